import { draftInputs } from '../../actions/check.ts';
import type { Job, Outcome } from '../../actions/job.ts';
import type { CheckAction } from '../../definitions/alert/action.ts';
import { readInputs } from '../../definitions/alert/inputs.ts';
import { findAlert } from '../../store/alerts.ts';
import { findByCause, getCheck } from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import type { Lease } from '../../store/leases.ts';
import { retryCheck } from '../checks/retry.ts';
import { askForCheck } from '../checks/start-check.ts';
import type { Context } from '../context.ts';

/** The other check's cause is this action, so a second attempt finds it instead of starting another. */
export async function performCheck(context: Context, job: Job<CheckAction>, lease: Lease): Promise<Outcome> {
  const { store } = context;
  const { action, facts } = job;
  const record = await findAlert(store, action.alert);
  if (!record) return { status: 'failed', error: `there is no alert "${action.alert}" any more` };
  const alert = await context.revision(record.revision_id);
  const parent = await getCheck(store, facts.check.id);
  const rest = alert.enabled ? (record.paused ? 'the alert was paused' : undefined) : 'the alert is not enabled';
  // A suite passes over such a member. For anything else, skipping it would lose the row that it was meant for.
  if (rest && job.alert.source && !(await findByCause(store, record.id, 'check', job.id))) {
    return alert.enabled
      ? { status: 'pending', delay: 15_000, result: { summary: `waiting for ${action.alert} to be resumed` } }
      : { status: 'failed', error: `${action.alert} is not enabled` };
  }
  let child = await store.transaction(async (tx) =>
    askForCheck(context, tx, record, {
      cause: 'check',
      cause_key: job.id,
      parent_id: parent.id,
      root_id: parent.root_id ?? parent.id,
      scheduled_for: parent.scheduled_for,
      depth: parent.depth,
      actor: parent.actor,
      submitted_by: parent.submitted_by,
      inputs: readInputs(alert, draftInputs(job)),
      ...(rest && { status: 'skipped', error: rest, finished_at: new Date(await now(tx)) }),
    }),
  );
  const result = { summary: `check ${child.id} of ${child.alert}`, started: true };
  if (!action.wait) return { status: 'done', result };

  const endedBadly = (): boolean => child.status === 'failed' || (child.status === 'aborted' && !child.maintenance_id);
  // It had ended before this action was retried, so the retry is meant for it too.
  if (endedBadly() && (child.finished_at as Date) < lease.first_tried_at) {
    await retryCheck(context, child.id, `check ${parent.id}`);
    child = await getCheck(store, child.id);
  }
  // The workflow waits, since an activity that did would hold a slot that the other check needs.
  if (child.status === 'pending' || child.status === 'running' || child.maintenance_id)
    return { status: 'pending', delay: 0, result, awaits: true };
  return endedBadly()
    ? {
        status: 'failed',
        error: `check ${child.id} ${child.status === 'failed' ? 'failed' : 'was aborted'}: ${child.error}`,
        result,
      }
    : { status: 'done', result };
}
