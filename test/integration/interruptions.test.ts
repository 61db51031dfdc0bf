import { afterAll, beforeAll, expect, test } from 'vitest';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { insertCheck } from '../../src/store/checks.ts';
import { Project } from '../harness/project.ts';
import { QuietProxy } from '../soak/proxy.ts';

let project;
let proxy;
beforeAll(async () => {
  project = await Project.create({
    seed: 'create table payments (id int)',
    alerts: {
      pay: {
        timeout: '2s',
        query: 'select 7 as due',
        actions: { timeout: '2s', sql: 'insert into payments values (:due)' },
      },
      slow: { query: 'select 1 as id', actions: { timeout: '1s', sql: 'select pg_sleep(600)' } },
      many: { query: 'select 1 as id', actions: { timeout: '1s', sql: Array(1000).fill('select pg_sleep(0.002)') } },
      stalled: { query: 'select pg_advisory_xact_lock_shared(2)::text as id', actions: [] },
    },
  });
  const url = new URL(project.sourceUrl);
  proxy = await QuietProxy.to(Number(url.port));
  await project.configure({ sources: { shop: { url: Object.assign(url, { port: proxy.port }).href } } });
  await project.apply();
  await project.serve();
});
afterAll(() => project.close().finally(() => proxy.stop()));

test.each([
  ['a query', /select 7 as due/],
  ['a SQL action', /insert into rowbell\.performed/],
])('%s whose connection goes quiet is tried again, and not failed as too slow', async (_, pattern) => {
  await project.sql('truncate payments');
  const silenced = proxy.silenceAt(pattern, { delivered: false, patience: 60_000 });
  const { id } = await project.ask('pay');
  expect(await silenced).toHaveLength(1);
  await expect.poll(async () => (await project.show(id)).finished_at).not.toBeNull();
  expect(await project.show(id)).toMatchObject({ status: 'succeeded', error: null });
  expect(await project.sql('select id from payments')).toEqual([{ id: 7 }]);
});

test('a SQL action that really is too slow fails', async () => {
  const { id } = await project.ask('slow');
  expect((await project.waitForStatus(id, 'failed')).error).toContain('timeout of 1s');
});

test('so does one of many short statements, none of which the cancel catches', async () => {
  const { id } = await project.ask('many');
  expect((await project.waitForStatus(id, 'failed')).error).toContain('timeout of 1s');
});

/** What a worker commits that thaws in the middle of a claim, after another has taken the workflow to its end. */
async function claimLate(fields) {
  await project.sql('truncate payments');
  const earlier = await project.check('pay');
  const [same] = (
    await project.store.query('select alert_id, revision_id, workflow_id, run_id from rowbell.checks where id = $1', [
      earlier.id,
    ])
  ).rows;
  await project.temporal.workflow.getHandle(same.workflow_id).result();
  const time = new Date();
  const due = { cause: 'schedule', cause_key: time.toISOString(), scheduled_for: time, started_at: time };
  const { id } = await insertCheck(project.context.store, { ...same, ...due, status: 'running', ...fields });
  await sweep(project.context);
  await expect.poll(async () => (await project.show(id)).finished_at).not.toBeNull();
  return { status: (await project.show(id)).status, paid: (await project.sql('select id from payments')).length - 1 };
}

test.each([
  ['is run, and not failed', {}, { status: 'succeeded', paid: 1 }],
  ['stays cancelled, if it was', { cancel_reason: 'cancelled by tess' }, { status: 'aborted', paid: 0 }],
  ['goes no further after on_error: abort', { stop: true }, { paid: 0 }],
])('a check that was claimed for a workflow that had ended %s', async (_, fields, outcome) => {
  expect(await claimLate(fields)).toMatchObject(outcome);
});

test('a check that is cancelled as its step fails is aborted, and not failed', async () => {
  const release = await project.hold(2);
  const { id } = await project.ask('stalled');
  await project.waitForStall(2);
  await project.kill();
  const handle = project.temporal.workflow.getHandle((await project.show(id)).workflow_id);
  await handle.cancel();
  await project.serve();
  await expect(handle.result()).rejects.toThrow();
  expect(await project.show(id)).toMatchObject({ status: 'aborted' });
  release();
});

test('due times whose firings Temporal dropped are not taken for a pause when the waiting firing is terminated', async () => {
  const schedule = project.temporal.schedule.getHandle('alert/ticks');
  const info = async () => (await schedule.describe()).info;
  const terminateFiring = async () => {
    const { recentActions, numActionsTaken } = await info();
    await project.temporal.workflow.getHandle(recentActions.at(-1).action.workflow.workflowId).terminate();
    await expect.poll(async () => (await info()).numActionsTaken).toBeGreaterThan(numActionsTaken);
  };
  const dropFirings = async () => {
    const before = (await info()).numActionsSkippedOverlap;
    await expect.poll(async () => (await info()).numActionsSkippedOverlap).toBeGreaterThan(before + 1);
  };
  await project.kill();
  const release = await project.hold(1);
  await project.apply({
    ticks: {
      schedule: { every: '2s', misfire: { strategy: 'once', threshold: '1s' } },
      query: 'select pg_advisory_xact_lock_shared(1)::text as id',
      actions: [],
    },
  });
  // One firing runs and one waits, both older than the claim. Those that follow are dropped.
  await dropFirings();
  await project.serve();
  await expect.poll(() => project.history('ticks', 'running')).toHaveLength(1);
  await project.kill();
  await dropFirings();
  await terminateFiring();
  await terminateFiring();
  release();
  await project.serve();
  await expect.poll(() => project.history('ticks', 'succeeded')).not.toEqual([]);
  expect(await project.history('ticks', 'skipped')).toEqual([]);
});
