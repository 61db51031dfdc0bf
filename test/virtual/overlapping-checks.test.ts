// Two hands reach one check at once: a second attempt, a person who cancels, or maintenance.
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { evaluate } from '../../src/engine/evaluation/evaluate.ts';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { cancel } from '../../src/operations/checks.ts';
import { endMaintenance, startMaintenance } from '../../src/operations/maintenance.ts';
import { releaseHalf } from '../../src/store/changes.ts';
import { getCheck } from '../../src/store/checks.ts';
import { waitingIn } from '../harness/locks.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const LOCK = 1000;

let project;
beforeAll(async () => {
  project = await VirtualProject.start({
    seed: `create table paid (alert text, id int); create table deadlocks (id int);
      create table readings (lock int, rows int); insert into readings values (0, 1);
      create function pay(text, int) returns void language plpgsql as $$ begin
        perform pg_advisory_xact_lock_shared($2);
        if exists (select from deadlocks where id = $2) then raise 'refused' using errcode = '40P01'; end if;
        insert into paid values ($1, $2);
      end $$`,
  });
});
afterAll(() => project.close());

const paid = async (name) =>
  (await project.sql('select id from paid where alert = $1 order by id', [name])).map(({ id }) => id);
const paying = (name) => ({ sql: `select pay('${name}', :id)` });
const reading = (lock, rows) => project.sql('update readings set lock = $1, rows = $2', [lock, rows]);

/** A check of four changes, whose query stalls on the first, and then gives that many rows for it. Later queries give one. */
async function stalledOnChanges(name, rows, more = { actions: paying(name) }) {
  await project.sql(`create table ${name} (id int primary key)`);
  const query =
    'select :new.id as id from readings, pg_advisory_xact_lock_shared(lock), generate_series(1, readings.rows)';
  await project.apply({ [name]: { event: { table: name, on: 'insert' }, query, limits: { rows: 4 }, ...more } });
  const release = await project.hold(LOCK);
  await reading(LOCK, rows);
  await project.sql(`insert into ${name} select generate_series(1, 4)`);
  const settling = project.settle();
  await project.waitForStall(LOCK);
  await reading(0, 1);
  const [{ id }] = await project.history(name);
  const goOn = async () => {
    release();
    await settling;
    await project.wait('10m');
  };
  return { id, goOn };
}

test('an attempt records nothing for changes that another has left to the next check', async () => {
  const { id, goOn } = await stalledOnChanges('released', 1);
  await releaseHalf(project.context.store, id);
  await goOn();
  expect(await paid('released')).toEqual([1, 2, 3, 4]);
});

test('nor does it fail for a limit that they made it pass', async () => {
  const { id, goOn } = await stalledOnChanges('halved', 2);
  for (const _ of [1, 2]) await releaseHalf(project.context.store, id);
  await goOn();
  expect([(await project.show(id)).status, await paid('halved')]).toEqual(['succeeded', [1, 2, 3, 4]]);
});

test('nor does it leave to the next check what another has recorded for one action set', async () => {
  const action_sets = ['first', 'second'].map((name) => ({ name, actions: paying(name) }));
  const { id, goOn } = await stalledOnChanges('recorded', 2, { action_sets });
  const { workflow_id: workflowId, run_id: runId } = await getCheck(project.context.store, id);
  await evaluate(project.context, { workflowId, runId, deaths: 0, signal: new AbortController().signal }, id, 0);
  await goOn();
  expect([await paid('first'), await paid('second')]).toEqual([
    [1, 2, 3, 4],
    [1, 2, 3, 4],
  ]);
});

/** A check with its last action in hand, which is about to leave its first to a delivery. */
async function aboutToHandOver(name) {
  await project.apply({ [name]: { query: 'select generate_series(1, 3) as id', key: 'id', actions: paying(name) } });
  await project.sql('insert into deadlocks values (1)');
  const release = await project.hold(3);
  const { id } = await project.ask(name);
  await project.waitForStall(3);
  await project.sql('delete from deadlocks');
  return { id, release };
}

async function endOf(id, name) {
  await sweep(project.context);
  await project.wait('10m');
  const { status, error } = await project.show(id);
  return [status, error, await paid(name)];
}

function loseCancellations() {
  for (const call of ['cancel', 'cancelForWindow']) vi.spyOn(project.context.workflows, call).mockResolvedValue();
  onTestFinished(() => vi.restoreAllMocks());
}

test('a cancel that its workflow has not heard of stops what the check would leave to a delivery', async () => {
  const { id, release } = await aboutToHandOver('unheard');
  loseCancellations();
  await cancel(project.context, id, 'tess');
  release();
  await project.settle();
  expect(await endOf(id, 'unheard')).toEqual(['aborted', 'cancelled by tess', [2, 3]]);
});

test('so does one that comes just before that hand-over', async () => {
  const { id, release } = await aboutToHandOver('between');
  loseCancellations();
  const holder = await project.store.connect();
  await holder.query("begin; select from rowbell.alerts where name = 'between' for no key update");
  const waiting = () => waitingIn(project.store);
  const cancelling = cancel(project.context, id, 'tess');
  await expect.poll(waiting).toBe(1);
  release();
  await expect.poll(waiting).toBe(2);
  holder.release(true);
  await cancelling;
  await project.settle();
  expect(await endOf(id, 'between')).toEqual(['aborted', 'cancelled by tess', [2, 3]]);
});

test('a check that a person cancels while maintenance is stopping it does not come back', async () => {
  await project.apply({
    stopping: { query: `select 1 as id from pg_advisory_xact_lock_shared(${LOCK})`, actions: paying('stopping') },
  });
  const release = await project.hold(LOCK);
  const { id } = await project.ask('stopping');
  await project.waitForStall(LOCK);
  vi.spyOn(project.context.workflows, 'cancelForWindow').mockImplementationOnce(() =>
    cancel(project.context, id, 'tess'),
  );
  onTestFinished(() => vi.restoreAllMocks());
  await startMaintenance(project.context, { grace: '0' }, 'tess');
  release();
  await endMaintenance(project.context, [], 'tess');
  expect(await endOf(id, 'stopping')).toEqual(['aborted', 'cancelled by tess', []]);
});

test('an owner who has heard that an action is stuck hears again once it may have taken effect', async () => {
  await project.apply({ doubtful: { query: 'select 1 as id', actions: paying('doubtful') } });
  await project.sql('insert into deadlocks values (1)');
  const { id } = await project.check('doubtful');
  await project.wait('30m');
  await project.store.query(
    "update rowbell.actions set lease_until = now() - interval '1s' where batch = 'check/' || $1",
    [id],
  );
  await project.sql('alter table rowbell.performed rename to away');
  await project.wait('2h');
  await project.sql('alter table rowbell.away rename to performed; delete from deadlocks');
  expect(project.mailbox.about(/doubtful.*cannot get through/)).toMatchObject([
    { text: expect.stringContaining('tried again') },
    { text: expect.stringContaining('may have taken effect') },
  ]);
});
