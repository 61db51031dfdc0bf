import type { Alert } from '../../definitions/alert/alert.ts';
import { firesAt, firingSpec, isDue } from '../../rules/calendar/index.ts';
import { type AlertRecord, getAlert, getRevision, updateAlert } from '../../store/alerts.ts';
import * as states from '../../store/check-states.ts';
import {
  type Cause,
  type CheckRecord,
  findByCause,
  getCheck,
  insertCheck,
  latestOfWorkflow,
  lockCheck,
} from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import { gateIsOpen } from '../../store/maintenance.ts';
import type { CheckInput, Claim } from '../../workflows/contract.ts';
import { refreshPaused, takeChanges } from '../changes/dispatch.ts';
import { awaitTurn, GATE_CLOSED } from '../checks/acquire.ts';
import { type Context, RetryLater, type Run } from '../context.ts';
import { claimDueTime } from './due-times.ts';
import { finishCheck } from './finish.ts';
import { nextDueAt } from './owed-times.ts';

function claimed(check: CheckRecord, alert: Alert, more: boolean, fresh?: boolean): Claim {
  return { check: check.id, actionSets: alert.sets.map(({ name }) => name), more, fresh };
}

/** Nothing flags a trigger or a backfill, so they are told from a firing by their nominal time. */
async function causeOf(
  context: Context,
  record: AlertRecord,
  revisionId: number,
  firedAt: number,
): Promise<Cause | undefined> {
  const { schedule } = await context.revision(revisionId);
  if (schedule && firedAt < record.scheduled_since.getTime() && isDue(schedule, firedAt)) return 'backfill';
  if (schedule && firesAt(firingSpec(schedule), firedAt)) return undefined;
  // A firing that waited through an apply has the old spec's time and the new revision's input.
  const { applied_at } = await getRevision(context.store, revisionId);
  return firedAt >= Math.floor(applied_at.getTime() / 1000) * 1000 ? 'trigger' : undefined;
}

/** Starts a check that is in the store already: one that was asked for, triggered, or is being retried. */
async function claimPending(
  context: Context,
  run: Run,
  { reset }: CheckInput,
  id: string,
  more: boolean,
): Promise<Claim> {
  const { alert_id, cause } = await getCheck(context.store, id);
  if (cause === 'event') await refreshPaused(context, alert_id);
  const result = await context.store.transaction(async (tx): Promise<Claim | 'dropped'> => {
    const open = await gateIsOpen(tx);
    const { record, check } = await lockCheck(tx, id);
    if (check.workflow_id !== run.workflowId) return { more };
    if (check.status !== 'pending') {
      // The sweep too can start another run, for a check that has been cancelled since it looked.
      const resumed =
        check.status === 'running' ||
        (check.status === 'aborted' && reset && check.run_id !== run.runId && check.run_id !== null);
      return resumed ? claimed(check, await context.revision(check.revision_id, tx), more) : { more };
    }
    if (record.dropped_at) return 'dropped';
    const time = await now(tx);
    if (check.run_at && check.run_at.getTime() > time) return { until: check.run_at.getTime(), more };
    if (!open) throw new RetryLater(GATE_CLOSED);
    if (cause === 'event' && record.paused && check.attempt === 1) return { until: time + 10_000, more };
    // Until it has begun, a check follows the alert's latest revision.
    const revisionId = check.attempt === 1 ? record.revision_id : check.revision_id;
    const alert = await context.revision(revisionId, tx);
    await awaitTurn(tx, alert, alert_id);
    await states.start(tx, check, {
      revision_id: revisionId,
      started_at: new Date(time),
      run_id: run.runId,
      group_open: alert.notify.when === 'group',
    });
    if (alert.event && check.changes === null) await takeChanges(tx, alert, check);
    if (!check.baseline && check.cause !== 'schedule' && alert.schedule?.countedFromLastRun) {
      await updateAlert(tx, alert_id, { last_run: new Date(time), next_due_at: nextDueAt(alert.schedule, time, time) });
    }
    return claimed(check, alert, more, run.quick && check.attempt === 1);
  });
  if (result !== 'dropped') return result;
  await finishCheck(context, id, { aborted: 'its alert was dropped' });
  return { more: false };
}

export async function claim(
  context: Context,
  run: Run,
  input: CheckInput,
  firedAt: number | undefined,
): Promise<Claim> {
  if (input.check) return claimPending(context, run, input, input.check, false);
  const record = await getAlert(context.store, input.alertId);
  if (!record || record.dropped_at) return { more: false };
  const before = input.reset && (await latestOfWorkflow(context.store, record.id, run.workflowId));
  if (before) return claimPending(context, run, input, before.id, true);
  const cause =
    input.revision && firedAt !== undefined ? await causeOf(context, record, input.revision, firedAt) : undefined;
  if (!cause || firedAt === undefined) {
    const { check, alert, more, fresh } = await claimDueTime(context, run, record, firedAt);
    return check ? claimed(check, alert, more, fresh && run.quick) : { more };
  }
  const scheduled_for = new Date(firedAt);
  const key = cause === 'backfill' ? scheduled_for.toISOString() : `${scheduled_for.toISOString()} ${run.runId}`;
  const fields = { alert_id: record.id, revision_id: record.revision_id, cause, cause_key: key, scheduled_for };
  await insertCheck(context.store, {
    ...fields,
    status: 'pending',
    actor: `temporal schedule ${cause}`,
    workflow_id: run.workflowId,
  });
  return claimPending(
    context,
    run,
    input,
    ((await findByCause(context.store, record.id, cause, key)) as CheckRecord).id,
    false,
  );
}
