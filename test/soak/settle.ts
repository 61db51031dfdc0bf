import { expect, vi } from 'vitest';
import { pauseOrResume } from '../../src/operations/alerts.ts';
import { ids } from '../../src/workflows/contract.ts';
import { SQL } from './dialects.ts';
import { persist } from './installation.ts';

const CAUGHT_UP =
  "exists (select from rowbell.checks where alert_id = a.id and status = 'succeeded' and scheduled_for > $1)";

const UNFINISHED = `
  select concat('check ', id, ' (', workflow_id, ', due ', now() - scheduled_for, ' ago, begun ', now() - started_at, ' ago) is ', status, ': ' || error) as what from rowbell.checks
    where status in ('pending', 'running', 'delivering')
      or status = 'failed' and error ~ $2
  union all select type || ' in ' || batch || ' is pending' || coalesce(': ' || error, '') from rowbell.actions where status = 'pending'
  union all select 'request ' || id || ' is open' from rowbell.requests where status = 'open'
  union all select 'reply ' || id || ' is not judged' from rowbell.replies where outcome is null
  union all select 'change ' || id || ' waits' from rowbell.changes
  union all select name || ' has not been checked since the load stopped' from rowbell.alerts a
    where next_due_at is not null and not ${CAUGHT_UP}`;

/** These are tried again only daily. Any other failure is not the faults' to excuse. */
const NEVER_QUERIED = /^(its workflow ended as terminated|the query failed)/;

const PROGRESS =
  'select max(finished_at) as at from (select finished_at from rowbell.checks union all select finished_at from rowbell.actions) work';
/** Longer than any lease, back-off or deadline of the load. */
const STANDSTILL = 120_000;

/** The servers are gone once the test has ended, so what explains a failure goes into its message. */
async function storyOfWhatIsLeft({ store, temporal }) {
  const { rows } = await store.query(`
    select to_jsonb(r) - 'payload' - 'question' as request,
      (select jsonb_agg(s) from rowbell.seats s where request_id = r.id) as seats,
      (select jsonb_agg(to_jsonb(p) - 'content') from rowbell.replies p where request_id = r.id) as replies,
      (select jsonb_agg(to_jsonb(a) - 'payload') from rowbell.actions a where a.id = r.action_id or request_id = r.id) as actions,
      (select jsonb_agg(jsonb_build_array(id, status, note)) from rowbell.requests where key_hash = r.key_hash) as same_row
    from rowbell.requests r where status = 'open' limit 3`);
  const checks = await store.query(`
    select to_jsonb(c) as check, (select jsonb_agg(l) from rowbell.logs l where check_id = c.id) as log
    from rowbell.checks c where id in (select check_id from rowbell.changes) or status = 'running' limit 3`);
  rows.push(...checks.rows);
  for (const row of rows) {
    const { events = [] } = await temporal.workflow
      .getHandle(row.check?.workflow_id ?? ids.response(row.request?.id))
      .fetchHistory()
      .catch(() => ({}));
    row.history = events.slice(-12).map((event) => JSON.stringify(event).slice(0, 400));
  }
  for (const alert of (await store.query('select *, now() from rowbell.alerts')).rows)
    rows.push(alert, (await temporal.schedule.getHandle(ids.schedule(alert.name)).describe()).raw.info);
  for await (const { workflowId } of temporal.workflow.list({ query: "ExecutionStatus = 'Running'" })) {
    const { raw } = await temporal.workflow.getHandle(workflowId).describe();
    rows.push({ workflowId, task: raw.pendingWorkflowTask, activities: raw.pendingActivities });
  }
  return JSON.stringify(rows, null, 1);
}

/**
 * Waits until nothing is left to do, and returns the checks that an operator had to retry. A backlog takes as long as the
 * machine needs, so work is stuck only once nothing ends any more.
 */
export async function settle(project, load) {
  const retried = [];
  let sweptAt = 0;
  const unfinished = async () => {
    if (Date.now() - sweptAt > 15_000) {
      sweptAt = Date.now();
      await project.temporal.schedule.getHandle('rowbell/sweep').trigger();
    }
    const failed = (await project.history(undefined, 'failed')).filter(({ error }) => NEVER_QUERIED.test(error));
    for (const check of failed) {
      await project.json('retry', check.id, '--no-wait');
      retried.push(check);
    }
    // On a busy machine, their further checks would keep an alert that has a backlog from ever working it off.
    const caughtUp = `select name from rowbell.alerts a where next_due_at is not null and not paused and ${CAUGHT_UP}`;
    for (const { name } of (await project.store.query(caughtUp, [new Date(load.stoppedAt)])).rows)
      await persist(() => pauseOrResume(project.context, 'pause', { alert: name }, 'tess'));
    // In the order in which work flows, so that none slips between two looks.
    const replies = load.sending > 0 ? [`${load.sending} buyers are still replying`] : [];
    const outbox = await project.sql(`select concat('the outbox holds ', seq) as what from ${SQL.outbox}`);
    const { rows } = await project.store.query(UNFINISHED, [new Date(load.stoppedAt), NEVER_QUERIED.source]);
    return [...replies, ...[...outbox, ...rows].map(({ what }) => what)];
  };
  const left = await vi.waitUntil(
    async () => {
      const what = await unfinished();
      const [{ at }] = (await project.store.query(PROGRESS)).rows;
      return (what.length === 0 || Date.now() - Math.max(at, load.stoppedAt) > STANDSTILL) && what;
    },
    { timeout: 86_400_000, interval: 500 },
  );
  expect(left, `what is stuck\n${left.length > 0 ? await storyOfWhatIsLeft(project) : ''}`).toEqual([]);
  return retried;
}
