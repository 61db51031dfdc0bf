// A check's SQL actions are leased many at a time. Whatever stops them, the ledger must say what the source says.
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { perform } from '../../src/engine/delivery/perform.ts';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { endMaintenance, startMaintenance } from '../../src/operations/maintenance.ts';
import { abortBatch, reviveActions } from '../../src/store/actions.ts';
import { abortLeased, releaseLeases, settleAndLease } from '../../src/store/leases.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const ROWS = 200;
const upTo = (last, first = 1) => Array.from({ length: last - first + 1 }, (_, index) => first + index);

let project;
// It stands still, so that every action is quick, and rows 64 to 127 are leased together.
let clock = 0;
beforeAll(async () => {
  vi.spyOn(performance, 'now').mockImplementation(() => clock);
  project = await VirtualProject.start({
    seed: `create table paid (n serial, alert text, id int); create table faults (alert text, id int, code text);
      create function pay(text, int) returns void language plpgsql as $$
      declare fault text;
      begin
        perform pg_advisory_xact_lock_shared($2);
        select code into fault from faults where alert = $1 and coalesce(id, $2) = $2;
        if found then raise 'refused' using errcode = fault; end if;
        insert into paid (alert, id) values ($1, $2);
      end $$`,
  });
});
afterAll(() => project.close().finally(() => vi.restoreAllMocks()));

const define = (name, more) =>
  project.apply({
    [name]: {
      query: `select generate_series(1, ${ROWS}) as id`,
      key: 'id',
      actions: { sql: `select pay('${name}', :id)`, ...more },
    },
  });
const [FINAL, DEADLOCK] = ['P0001', '40P01'];
const fail = (name, id, code) => project.sql('insert into faults values ($1, $2, $3)', [name, id, code]);
const fix = (name) => project.sql('delete from faults where alert = $1', [name]);
const paid = async (name) =>
  (await project.sql('select id from paid where alert = $1 order by n', [name])).map(({ id }) => id);
const actionsOf = async (check) =>
  (await project.store.query("select * from rowbell.actions where batch = 'check/' || $1 order by seq", [check])).rows;
const statuses = async (check) => (await actionsOf(check)).map(({ status }) => status);
const counted = (counts) => Object.entries(counts).flatMap(([status, count]) => Array(count).fill(status));
const leased = async (check) =>
  (await actionsOf(check)).flatMap((action, index) => (action.lease_until ? index + 1 : []));

/** A check that has handed over to a delivery, with no action tried yet. */
async function delivering(name, more) {
  await define(name, more);
  await fail(name, null, DEADLOCK);
  const { id } = await project.check(name);
  await fix(name);
  await project.store.query('update rowbell.actions set attempts = 0 where check_id = $1', [id]);
  return id;
}

/** Lets time pass until this row's SQL waits for a lock. Gives a function that lets it all go on. */
async function blockAt(row) {
  const release = await project.hold(row);
  const waiting = project.wait('10m');
  await project.waitForStall(row);
  return () => {
    release();
    return waiting;
  };
}

/** As a worker leaves a check that dies with the first 50 leased, and 20 of them committed. */
async function crashed(name, more) {
  const id = await delivering(name, more);
  const ids = (await actionsOf(id)).map((action) => action.id);
  await project.sql('insert into rowbell.performed (id) select unnest($1::uuid[])', [ids.slice(0, 20)]);
  await project.sql('select pay($1, generate_series(1, 20))', [name]);
  await project.store.query(
    "update rowbell.actions set attempts = 1, lease_until = now() - interval '1s' where id = any($1)",
    [ids.slice(0, 50)],
  );
  return id;
}

test('behind a slow action, those before it are recorded, and the leases after it released', async () => {
  const id = await delivering('slow');
  const [goOn, release] = [await blockAt(100), await project.hold(101)];
  await expect.poll(() => leased(id)).toEqual(upTo(127, 100));
  expect(await statuses(id)).toEqual(counted({ done: 99, pending: 101 }));
  clock += 1000;
  const ended = goOn();
  await project.waitForStall(101);
  expect(await leased(id)).toEqual([101]);
  release();
  await ended;
  expect(await paid('slow')).toEqual(upTo(ROWS));
});

test('a failure holds up no other row, and the leases that it cut short count as no attempt', async () => {
  await define('failing');
  await fail('failing', 100, FINAL);
  await fail('failing', 150, DEADLOCK);
  const { id, ledger } = await project.check('failing');
  expect(await paid('failing')).toEqual(upTo(ROWS).filter((row) => row !== 100 && row !== 150));
  expect(ledger.map(({ attempts }) => attempts)).toEqual(Array(ROWS).fill(1));
  await fix('failing');
  await project.wait('10m');
  expect((await statuses(id)).toSorted()).toEqual(counted({ done: ROWS - 1, failed: 1 }));
});

test('on_error: abort stops every later row, until a retry', async () => {
  await define('aborting', { on_error: 'abort' });
  await fail('aborting', 100, FINAL);
  const { id, status } = await project.check('aborting');
  expect([status, await statuses(id)]).toEqual(['failed', counted({ done: 99, failed: 1, aborted: 100 })]);
  expect(await paid('aborting')).toEqual(upTo(99));
  await fix('aborting');
  await project.json('retry', id, '--no-wait');
  await project.waitForStatus(id, 'succeeded');
  expect(await paid('aborting')).toEqual(upTo(ROWS));
});

test('a cancel keeps what was done, and the next check does the rest', async () => {
  await define('cancelled');
  const release = await project.hold(100);
  const { id } = await project.ask('cancelled');
  await project.waitForStall(100);
  await project.json('cancel', id);
  await project.waitForStatus(id, 'aborted');
  release();
  expect(await statuses(id)).toEqual(counted({ done: 99, aborted: 101 }));
  await project.check('cancelled');
  expect(await paid('cancelled')).toEqual(upTo(ROWS));
});

test('after a cancel, none that was leased ahead begins', async () => {
  const id = await delivering('ahead');
  const goOn = await blockAt(100);
  await project.json('cancel', id);
  await goOn();
  expect([await statuses(id), await paid('ahead')]).toEqual([counted({ done: 100, aborted: 100 }), upTo(100)]);
});

test('nor in a running check, though its workflow has not heard of the cancel', async () => {
  await define('unheard');
  const release = await project.hold(100);
  const { id } = await project.ask('unheard');
  await project.waitForStall(100);
  await project.store.query("update rowbell.checks set cancel_reason = 'cancelled by tess' where id = $1", [id]);
  release();
  await project.settle();
  expect((await actionsOf(id)).slice(100).map(({ attempts }) => attempts)).toEqual([1, ...Array(99).fill(0)]);
  await sweep(project.context);
  await project.waitForStatus(id, 'aborted');
  expect([await statuses(id), await paid('unheard')]).toEqual([counted({ done: 100, aborted: 100 }), upTo(100)]);
});

test('a worker that was suspended runs none that another has taken since', async () => {
  const id = await delivering('suspended');
  const goOn = await blockAt(100);
  await project.store.query(
    `update rowbell.actions set attempts = attempts + 1, lease_until = null, status = 'aborted'
     where id in (select id from rowbell.actions where check_id = $1 order by seq offset 100)`,
    [id],
  );
  await goOn();
  expect([await statuses(id), await paid('suspended')]).toEqual([counted({ done: 100, aborted: 100 }), upTo(100)]);
});

test('an action that was in hand at a cancel is not tried again', async () => {
  await define('held');
  await fail('held', 7, DEADLOCK);
  const { id } = await project.check('held');
  const goOn = await blockAt(7);
  await project.json('cancel', id);
  await goOn();
  expect((await actionsOf(id))[6]).toMatchObject({ status: 'aborted', error: expect.stringMatching(/^cancelled by/) });
});

test('after a crash, each is done once', async () => {
  const id = await crashed('resumed');
  await project.wait('10m');
  expect([(await project.show(id)).status, await paid('resumed')]).toEqual(['succeeded', upTo(ROWS)]);
});

test('after a crash, a cancel stops those that had not taken effect, and only they are due again', async () => {
  const id = await crashed('doubted');
  await project.json('cancel', id);
  await project.wait('10m');
  expect([await statuses(id), await paid('doubted')]).toEqual([counted({ done: 20, aborted: 180 }), upTo(20)]);
  expect(project.mailbox.about(/doubted.*(failed|stopped)/)).toEqual([]);
  await project.check('doubted');
  expect(await paid('doubted')).toEqual(upTo(ROWS));
});

test('so does on_error: abort', async () => {
  const id = await crashed('halted', { on_error: 'abort' });
  await fail('halted', 21, FINAL);
  await project.wait('10m');
  expect(await statuses(id)).toEqual(counted({ done: 20, failed: 1, aborted: 179 }));
  expect([(await project.show(id)).status, await paid('halted')]).toEqual(['failed', upTo(20)]);
});

test('a retry withdraws such a cancel, even from an action whose source is being asked', async () => {
  const id = await crashed('retried');
  await project.json('cancel', id);
  const { store } = project.context;
  const action = (await actionsOf(id))[20].id;
  await store.run('update rowbell.actions set not_before = null where id = $1', [action]);
  const [lease] = await settleAndLease(store, [], [action], { running: false, notice: false, durable: true });
  expect(lease.result).toMatchObject({ doubtful: true, abort: expect.any(String) });
  await project.json('retry', id, '--no-wait');
  await abortLeased(store, lease);
  await project.wait('10m');
  expect((await project.show(id)).status).toBe('succeeded');
  expect((await paid('retried')).toSorted((a, b) => a - b)).toEqual(upTo(ROWS));
});

test('while the source cannot be asked, they stay pending for however long, and the owner is told', async () => {
  const id = await crashed('unknown');
  await project.json('cancel', id);
  await project.sql('alter table rowbell.performed rename to away');
  const restore = () => project.sql('alter table if exists rowbell.away rename to performed');
  onTestFinished(restore);
  await project.downtime('4d');
  await project.wait('1m');
  expect(await statuses(id)).toEqual(counted({ pending: 50, aborted: 150 }));
  expect(project.mailbox.about(/unknown.*cannot get through/)).toMatchObject([
    { text: expect.stringContaining('may have taken effect') },
  ]);
  await restore();
  await project.wait('2h');
  expect(await statuses(id)).toEqual(counted({ done: 20, aborted: 180 }));
});

test('one that the source has not seen is given up after three days, like any other', async () => {
  const id = await crashed('late');
  await fail('late', 21, DEADLOCK);
  await project.wait('10m');
  await project.downtime('4d');
  await project.wait('1h');
  expect((await actionsOf(id))[20]).toMatchObject({ status: 'failed', error: expect.stringMatching(/^given up/) });
});

test.each([
  ['resumes', false, ROWS],
  ['drops', true, 20],
])('maintenance that %s a check does so with what a dead worker held', async (name, drops, count) => {
  await define(name);
  const release = await project.hold(21);
  const { id } = await project.ask(name);
  await project.waitForStall(21);
  // The worker lives, so these stand for what it would have left.
  await expect.poll(() => leased(id)).toEqual(upTo(31, 21));
  await project.store.query(
    `update rowbell.actions set result = '{"doubtful": true}' where check_id = $1 and lease_until is not null`,
    [id],
  );
  expect(await startMaintenance(project.context, { grace: '0s' }, 'tess')).toMatchObject({ quiet: true });
  release();
  await endMaintenance(project.context, drops ? [id] : [], 'tess');
  await project.wait('1m');
  await sweep(project.context);
  await project.settle();
  expect(await paid(name)).toEqual(upTo(count));
  expect(await statuses(id)).toEqual(counted({ done: count, aborted: ROWS - count }));
});

test("each row's changes keep their order, whichever of them meet a deadlock", async () => {
  await project.sql(`create table prices (id int primary key, price int); insert into prices select generate_series(1, 25), 0;
    create table journal (n serial, id int, entry text); create sequence tries;
    create function note(id int, entry text) returns void language plpgsql as $$ begin
      if nextval('tries') % 19 = 0 then raise deadlock_detected; end if;
      insert into journal (id, entry) values (id, entry); end $$`);
  await project.apply({
    mirror: {
      event: { table: 'prices', on: 'update' },
      query: 'select :new.id as id, :new.price as price',
      actions: ['a', 'b'].map((step) => ({ sql: `select note(:id, :price || '${step}')` })),
    },
  });
  for (const times of [1, 3]) {
    await project.sql('update prices set price = price + 1;'.repeat(times));
    await project.settle();
  }
  await project.wait('2h');
  const journals = await project.sql("select string_agg(entry, ' ' order by n) as entries from journal group by id");
  expect(journals).toEqual(Array(25).fill({ entries: '1a 1b 2a 2b 3a 3b 4a 4b' }));
});

test('a timeout that was spent waiting for the mark fails nothing', async () => {
  await project.apply({
    marking: { query: 'select 1 as id', actions: { sql: "select pay('marking', :id)", timeout: '1s' } },
  });
  const holder = await project.source.connect();
  await holder.query('begin; lock table rowbell.performed');
  const { id, status } = await project.check('marking').finally(() => holder.release(true));
  await project.wait('10m');
  expect([status, (await project.show(id)).status, await paid('marking')]).toEqual(['delivering', 'succeeded', [1]]);
});

test('a release leaves alone a lease that another has taken since', async () => {
  const id = await crashed('released');
  const [action] = await actionsOf(id);
  await releaseLeases(project.context.store, [{ id: action.id, attempts: action.attempts - 1 }]);
  expect((await actionsOf(id))[0]).toEqual(action);
  await project.wait('10m');
});

test('a release, an abort and a retry lock actions in the order in which they are settled, so none deadlocks', async () => {
  const id = await crashed('ordered-locks');
  const { store } = project.context;
  const actions = await actionsOf(id);
  const unlocked = 'select id from rowbell.actions where check_id = $1 order by seq for no key update skip locked';
  for (const statement of [
    () => releaseLeases(store, actions.toReversed()),
    () => abortBatch(store, `check/${id}`, 'cancelled'),
    () => reviveActions(store, id, ['aborted']),
  ]) {
    const settler = await project.store.connect();
    onTestFinished(() => settler.release(true));
    await settler.query('begin');
    await settler.query('select from rowbell.actions where id = $1 for no key update', [actions[25].id]);
    const blocked = statement();
    const behind = 'select from pg_stat_activity where $1 = any(pg_blocking_pids(pid))';
    await expect.poll(() => project.sql(behind, [settler.processID])).toHaveLength(1);
    const { rows } = await project.store.query(unlocked, [id]);
    await settler.query('commit');
    await blocked;
    expect(rows).toEqual(actions.slice(26).map(({ id }) => ({ id })));
  }
  await project.wait('10m');
});

test.each([
  ['last', ROWS, {}],
  ['not last', 100, { queue: 'checks' }],
])('a quick step whose time runs out in an action that is %s hands on only what is left', async (_, row, progress) => {
  const id = await delivering(`overrun-${row}`);
  await project.store.query('update rowbell.actions set not_before = null where check_id = $1', [id]);
  const [{ batch, batch_kind, queue }] = await actionsOf(id);
  const release = await project.hold(row);
  const run = { quick: true, queue, signal: new AbortController().signal };
  const performing = perform(project.context, run, { batch, batch_kind });
  await project.waitForStall(row);
  clock += 3000;
  release();
  expect(await performing).toEqual(progress);
  expect(await paid(`overrun-${row}`)).toEqual(upTo(row));
  await project.wait('10m');
});

test('what took effect is done, though its condition no longer holds', async () => {
  const id = await crashed('unmet', { if: 'id > 0' });
  await project.store.query(
    `update rowbell.actions set payload = jsonb_set(payload, '{facts,row}', '["0"]') where batch = 'check/' || $1`,
    [id],
  );
  await project.wait('10m');
  expect(await statuses(id)).toEqual(counted({ done: 20, unmet: 180 }));
});

test('what has committed is done, though the reset of its session fails', async () => {
  // From the commit on, dropping the tables takes longer than the session allows.
  await project.sql(`create table hurried (id int);
    create function hurry() returns trigger language plpgsql as $$ begin
      for n in 1..200 loop execute format('create temp table t%s (a text primary key)', n); end loop;
      set statement_timeout = 1; return null; end $$;
    create constraint trigger hurry after insert on hurried initially deferred for each row execute function hurry()`);
  await project.apply({ hurried: { query: 'select 1 as id', actions: { sql: 'insert into hurried values (:id)' } } });
  expect((await project.check('hurried')).ledger).toMatchObject([{ status: 'done', summary: 'INSERT 1' }]);
});
