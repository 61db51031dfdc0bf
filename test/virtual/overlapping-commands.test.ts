// A person's command reaches a check or an alert while a worker or the sweep is at it.
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { changePause } from '../../src/engine/checks/pauses.ts';
import { perform } from '../../src/engine/delivery/perform.ts';
import { evaluate } from '../../src/engine/evaluation/evaluate.ts';
import { claimDueTime } from '../../src/engine/runs/due-times.ts';
import { carryOutPlan } from '../../src/engine/upkeep/plans.ts';
import { setPauses, syncSchedules } from '../../src/engine/upkeep/schedules.ts';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { cancel, retry } from '../../src/operations/checks.ts';
import { endMaintenance, maintenanceStatus, startMaintenance } from '../../src/operations/maintenance.ts';
import { findAlert } from '../../src/store/alerts.ts';
import { getCheck } from '../../src/store/checks.ts';
import { frozenAt } from '../harness/freezing.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const LOCK = 1000;

let project;
beforeAll(async () => {
  project = await VirtualProject.start({
    settings: { suites: { suite: { alerts: ['alone'] } } },
    alerts: { alone: { query: upTo(3), actions: paying('alone') } },
    seed: `create table paid (n serial, alert text, id int); create table refused (id int);
      create function pay(text, int) returns void language plpgsql as $$ begin
        perform pg_advisory_xact_lock_shared($2);
        if exists (select from refused where id = $2) then raise 'refused'; end if;
        insert into paid (alert, id) values ($1, $2);
      end $$`,
  });
});
afterAll(() => project.close());

const paid = async (name) =>
  (await project.sql('select id from paid where alert = $1 order by n', [name])).map(({ id }) => id);
const paying = (name) => ({ sql: `select pay('${name}', :id)` });
const upTo = (last, more = '') =>
  `select id${more} from pg_advisory_xact_lock_shared(${LOCK}), generate_series(1, ${last}) id`;
const define = (name, more, options) =>
  project.apply({ [name]: { query: upTo(3), key: 'id', actions: paying(name), ...more } }, options);

async function stalled(name, lock = LOCK) {
  const release = await project.hold(lock);
  const { id } = await project.ask(name);
  await project.waitForStall(lock);
  return { id, release };
}

async function expectToStayAborted(id, name) {
  await sweep(project.context);
  await project.wait('10m');
  expect([(await project.show(id)).status, await paid(name)]).toEqual(['aborted', []]);
}

test('a check whose alert is dropped does not act again on what was known', async () => {
  await define('dropped');
  await project.check('dropped');
  const { release } = await stalled('dropped');
  await project.apply({ dropped: null }, { reset: true });
  release();
  await project.settle();
  expect(await paid('dropped')).toEqual([1, 2, 3]);
});

test.each([
  ['widened', { query: upTo(4), key: 'id' }, { baseline: true }, [1]],
  ['keyless', { query: upTo(1, ', 0 as more'), repeat: 'never' }, { reset: true }, [1, 1]],
])('a check of the revision before does not undo what apply has settled: %s', async (name, alert, flag, expected) => {
  const action_sets = [
    { name: 'first', actions: { sql: "select pay('first', 500)", level: 'summary' } },
    { name: 'second', actions: paying(name) },
  ];
  await project.apply({ [name]: { ...alert, query: upTo(1), action_sets } });
  await project.check(name);
  await project.store.query(
    "delete from rowbell.exceptions e using rowbell.scopes s where s.id = scope_id and action_set = 'first'",
  );
  const { release } = await stalled(name, 500);
  await project.apply({ [name]: { ...alert, action_sets } }, flag);
  release();
  await project.settle();
  await project.check(name);
  expect(await paid(name)).toEqual(expected);
});

test('an edit that settles nothing leaves the first check of an alert with no key its rows', async () => {
  const alert = { query: upTo(3), repeat: 'never', actions: paying('edited') };
  await project.apply({ edited: alert });
  const { release } = await stalled('edited');
  await project.apply({ edited: { ...alert, description: 'changed' } });
  release();
  await project.settle();
  expect(await paid('edited')).toEqual([1, 2, 3]);
});

// These two come before any event alert: the runner watches its triggers, and would wait for the apply.
test('a change of key forgets no exception that a check records while it is applied', async () => {
  const earlier = { query: 'select 1 as id', actions: [] };
  await project.apply({ earlier });
  await define('rekeyed', { query: upTo(3, ', 0 as other') });
  const { release } = await stalled('rekeyed');
  const holder = await project.store.connect();
  await holder.query("begin; select from rowbell.alerts where name = 'earlier' for no key update");
  const applying = project.apply({
    earlier: { ...earlier, description: 'changed' },
    rekeyed: { query: 'select 1 as id, 0 as other', key: ['id', 'other'], actions: paying('rekeyed') },
  });
  const blocked = 'select from pg_stat_activity where $1 = any(pg_blocking_pids(pid))';
  await expect.poll(() => project.sql(blocked, [holder.processID])).toHaveLength(1);
  release();
  await project.settle();
  holder.release(true);
  await expect(applying).rejects.toThrow('3 open exceptions or requests would look new');
  await project.apply({ rekeyed: null }, { reset: true });
});

test('an apply that waits for a table holds up no check of another alert that it changes', async () => {
  await project.sql('create table busy (id int primary key)');
  await define('beside');
  const writer = await project.source.connect();
  await writer.query('begin; insert into busy values (1)');
  const applying = project.apply({
    beside: { query: upTo(3), key: 'id', description: 'changed', actions: paying('beside') },
    busy: { event: { table: 'busy', on: 'insert' }, query: 'select :new.id as id', actions: [] },
  });
  const waiting = "select from pg_locks where relation = 'busy'::regclass and not granted";
  await expect.poll(() => project.sql(waiting), { interval: 10 }).toHaveLength(1);
  expect((await project.check('beside')).status).toBe('succeeded');
  writer.release(true);
  await applying;
});

test('the sweep does not restart a check that has been cancelled since it listed it as pending', async () => {
  await define('listed');
  const release = await project.hold(LOCK);
  const { workflows } = project.context;
  const start = workflows.startCheck.bind(workflows);
  const lost = vi.spyOn(workflows, 'startCheck').mockResolvedValueOnce();
  onTestFinished(() => lost.mockRestore());
  const { id } = await project.ask('listed');
  lost.mockImplementationOnce(async (...late) => {
    await start(...late);
    await project.waitForStall(LOCK);
    await cancel(project.context, id, 'tess');
    await project.settle();
    release();
    await start(...late);
  });
  await expectToStayAborted(id, 'listed');
});

test('nor does an attempt of an earlier run', async () => {
  await define('earlier-run');
  const { id, release } = await stalled('earlier-run');
  await cancel(project.context, id, 'tess');
  await project.settle();
  release();
  const { workflow_id: workflowId } = await getCheck(project.context.store, id);
  const run = { workflowId, runId: 'before a reset', deaths: 0, signal: new AbortController().signal };
  await expect(evaluate(project.context, run, id, 0)).rejects.toThrow('a later run has the check');
  await expectToStayAborted(id, 'earlier-run');
});

test('nor does the daily retry', async () => {
  await project.sql('create table divisors as select 0 as n');
  await define('daily', { query: `${upTo(3)}, divisors where 1 / n = 1`, retries: 0 });
  const { id } = await project.check('daily');
  await project.store.query('update rowbell.checks set retry_at = now() where id = $1', [id]);
  await project.sql('update divisors set n = 1');
  const thaw = await frozenAt(project, new RegExp(`where c.id = \\$1 \\["${id}"\\]`), sweep);
  const release = await project.hold(LOCK);
  await retry(project.context, id, 'tess');
  await cancel(project.context, id, 'tess');
  await project.settle();
  release();
  await thaw();
  await expectToStayAborted(id, 'daily');
});

test.each([
  ['alone', 'alone'],
  ['with its suite', 'suite'],
])('a check that maintenance has aborted can be cancelled %s', async (_, asked) => {
  const { id, release } = await stalled(asked);
  await startMaintenance(project.context, { grace: '0' }, 'olga');
  release();
  await cancel(project.context, id, 'tess');
  expect((await endMaintenance(project.context, [], 'olga')).resumed).toEqual([]);
  await expectToStayAborted(id, 'alone');
});

test('a check that is not to resume is not retried by the one that waits for it', async () => {
  await define('child');
  await project.apply({ parent: { query: 'select 1 as id', actions: { check: 'child', wait: true } } });
  const { release } = await stalled('parent');
  const [{ id }] = await project.history('child');
  await startMaintenance(project.context, { grace: '0' }, 'olga');
  release();
  await project.wait('1m');
  await endMaintenance(project.context, [id], 'olga');
  await expectToStayAborted(id, 'child');
  expect(await project.history('parent')).toMatchObject([{ status: 'failed' }]);
});

test('the time that maintenance held an action does not count towards giving it up', async () => {
  await define('held', { query: upTo(1) });
  const { id, release } = await stalled('held', 1);
  await startMaintenance(project.context, { grace: '0' }, 'olga');
  release();
  await project.settle();
  await project.downtime('73h');
  await endMaintenance(project.context, [], 'olga');
  await project.settle();
  const tried =
    "select first_tried_at > now() - interval '1h' as afresh from rowbell.actions where batch = 'check/' || $1";
  expect([(await project.store.query(tried, [id])).rows, await paid('held')]).toEqual([[{ afresh: true }], [1]]);
});

test('a run that a reset has made takes a cancelled suite up again, with its member', async () => {
  const { id, release } = await stalled('suite');
  await cancel(project.context, id, 'tess');
  // The runner gives the suite its turn only once the member's query has ended.
  await cancel(project.context, (await project.history('alone', 'running'))[0].id, 'the end of its suite');
  await project.settle();
  release();
  await project.wait('1m');
  const { workflow_id: workflowId } = await getCheck(project.context.store, id);
  const latest = vi.spyOn(project.context.workflows, 'status').mockResolvedValueOnce({ runId: 'reset' });
  onTestFinished(() => latest.mockRestore());
  const run = { workflowId, runId: 'reset', queue: 'checks', signal: new AbortController().signal };
  await perform(project.context, run, { batch: `check/${id}`, check: id });
  await project.settle();
  expect(await paid('alone')).toEqual([1, 2, 3]);
});

test('a retry is refused while the action for a later change to its row is in hand', async () => {
  await project.sql('create table levels (k int primary key, v int); insert into levels values (1, 0)');
  await project.apply({
    level: { event: { table: 'levels', on: 'update' }, query: 'select :new.v as id', actions: paying('level') },
  });
  await project.sql('insert into refused values (1); update levels set v = 1');
  await project.settle();
  const [{ id }] = await project.history('level');
  const release = await project.hold(2);
  await project.sql('delete from refused; update levels set v = 2');
  const settling = project.settle();
  await project.waitForStall(2);
  await expect(retry(project.context, id, 'tess').finally(release)).rejects.toThrow('for a later change');
  await settling;
  expect(await paid('level')).toEqual([2]);
});

test('but not for a later change of its own check, which once failed in doubt', async () => {
  await project.sql('insert into refused values (3), (4); update levels set v = 3; update levels set v = 4');
  await project.settle();
  const [{ id }] = await project.history('level');
  await project.store.query(`update rowbell.actions set result = '{"doubtful": true}' where batch = 'check/' || $1`, [
    id,
  ]);
  await project.sql('delete from refused');
  await retry(project.context, id, 'tess');
  await project.settle();
  expect(await paid('level')).toEqual([2, 3, 4]);
});

test('resuming all finds an alert whose pause was killed halfway, even after a sweep', async () => {
  const { context } = project;
  await define('paused');
  const { schedules } = context.workflows;
  const setPaused = schedules.setPaused.bind(schedules);
  vi.spyOn(schedules, 'setPaused').mockImplementationOnce(async (...args) => {
    await setPaused(...args);
    throw new Error('killed');
  });
  onTestFinished(() => vi.restoreAllMocks());
  const pause = { paused: true, by: 'tess', all: true };
  await expect(changePause(context, await findAlert(context.store, 'paused'), false, pause)).rejects.toThrow('killed');
  await syncSchedules(context);
  expect(await setPauses(context, undefined, false, 'tess')).toEqual(['paused']);
});

test('but not one that was resumed in Temporal since, and paused there by itself', async () => {
  const { context } = project;
  await define('timed', { schedule: { every: '1m' } });
  await setPauses(context, undefined, true, 'tess');
  await context.workflows.schedules.setPaused('timed', false);
  await project.wait('3m');
  await context.workflows.schedules.setPaused('timed', true);
  await syncSchedules(context);
  expect(await setPauses(context, undefined, false, 'tess')).not.toContain('timed');
});

test('an attempt at planned maintenance that has stood still does not begin it again after its end', async () => {
  await startMaintenance(project.context, { at: '2027-06-01T12:00Z', grace: '0' }, 'olga');
  const [{ id }] = (await project.store.query('select id from rowbell.plans')).rows;
  const thaw = await frozenAt(project, /delete from rowbell.plans|pg_advisory/, (context) => carryOutPlan(context, id));
  await carryOutPlan(project.context, id);
  await endMaintenance(project.context, [], 'olga');
  await thaw();
  expect((await maintenanceStatus(project.context)).active).toBe(false);
});

test('a claim takes no due time that fell in a pause which began after it had looked', async () => {
  await project.kill();
  await define('hourly', { schedule: { every: '1h', misfire: { strategy: 'all', threshold: '1d' } } });
  const record = await findAlert(project.context.store, 'hourly');
  const due = record.next_due_at;
  await project.setTime(due.getTime());
  const run = { workflowId: 'firing', runId: 'firing' };
  const thaw = await frozenAt(project, /gate_open/, (context) => claimDueTime(context, run, record, due.getTime()));
  await project.context.workflows.schedules.setPaused('hourly', true);
  await project.setTime(due.getTime() + 3_600_000);
  expect(await thaw()).toMatchObject({ check: { scheduled_for: due }, more: false });
});
