import { DAY } from '../../base/wall-clock.ts';
import type { Alert } from '../../definitions/alert/alert.ts';
import { bindsName } from '../../definitions/alert/statement.ts';
import { mayComeLate } from '../../rules/changes.ts';
import { isAboutValues, isSourceDown } from '../../sources/errors.ts';
import { abortBatch, findAction, type Tally, tallyOf } from '../../store/actions.ts';
import { type AlertRecord, updateAlert } from '../../store/alerts.ts';
import { batches } from '../../store/batches.ts';
import * as states from '../../store/check-states.ts';
import {
  type CheckRecord,
  childrenOf,
  getCheck,
  isUnfinished,
  lockCheck,
  type NamedCheck,
  supersedeRetries,
} from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import type { Transaction } from '../../store/database.ts';
import { advanceLastChecked, isEvaluated } from '../../store/evaluations.ts';
import { addLog } from '../../store/logs.ts';
import { checkBatch } from '../../workflows/contract.ts';
import { dispatchChanges } from '../changes/dispatch.ts';
import { checkFacts } from '../checks/facts.ts';
import { noteFailure, noteSuccess } from '../checks/failing.ts';
import { tellAborted, tellFailure, tellGroups } from '../checks/notices.ts';
import { pauseSoon } from '../checks/pauses.ts';
import type { Context } from '../context.ts';
import { recordActions, wakeBatch } from '../ledger.ts';

/** With neither, the ledger says how the check went. */
export interface Conclusion {
  failed?: string;
  aborted?: string;
  /** The source's error, where the query failed. */
  cause?: unknown;
  /** The action set that it fails for want of. Where another attempt has recorded that meanwhile, the check does not end. */
  position?: number;
}

/** One that maintenance has aborted is yet to resume. */
export const isCancellable = (check: CheckRecord): boolean => isUnfinished(check) || check.maintenance_id !== null;

function actionFailures(check: CheckRecord, tally: Tally[]): { count: number; errors: string[] } {
  // An action that was replaced had failed, unless a retry has since made a fresh start.
  const failed = tally.filter(
    ({ status, errors }) =>
      ['failed', 'partial'].includes(status) ||
      (errors && (status === 'aborted' || (status === 'replaced' && check.attempt === 1))),
  );
  const causes = failed.some(({ status }) => status !== 'aborted')
    ? failed.filter(({ status }) => status !== 'aborted')
    : failed;
  return {
    count: causes.reduce((sum, { count }) => sum + count, 0),
    errors: causes.flatMap(({ errors }) => errors ?? []),
  };
}

async function onFailure(
  context: Context,
  tx: Transaction,
  record: AlertRecord,
  alert: Alert,
  check: NamedCheck,
): Promise<void> {
  const facts = { check: checkFacts(check, ''), columns: [], extras: { error: { type: 'text', value: check.error } } };
  await recordActions(
    context,
    tx,
    { ...batches.errors(check.id), check_id: check.id },
    { alert, revision: check.revision_id, actions: alert.errorActions, facts },
  );
  if (alert.on_failure === 'pause') await pauseSoon(context, tx, record, `check ${check.id} failed`);
}

function mayEndGroup(context: Context, tx: Transaction, { group_open, root_id }: CheckRecord): void {
  if (group_open || root_id) tx.afterCommit(() => tellGroups(context));
}

async function abort(
  context: Context,
  tx: Transaction,
  alert: Alert,
  check: NamedCheck,
  reason: string,
): Promise<void> {
  await abortBatch(tx, checkBatch(check.id), reason);
  const ended = await states.abort(tx, check, reason, new Date(await now(tx)));
  await addLog(tx, check.id, `Aborted: ${reason}.`);
  await tellAborted(context, tx, alert, ended);
  // Maintenance aborts each check itself.
  if (!check.maintenance_id) await cancelMembers(context, tx, check);
  mayEndGroup(context, tx, check);
}

/** A suite takes its running member with it. */
async function cancelMembers(context: Context, tx: Transaction, { id, revision_id }: CheckRecord): Promise<void> {
  if ((await context.revision(revision_id, tx)).source) return;
  for (const member of (await childrenOf(tx, id)).filter(isCancellable))
    tx.afterCommit(() => cancelCheck(context, member.id, `the end of check ${id}`));
}

/** The action that started this check may be waiting for it. */
async function wakeParent(context: Context, { parent_id, cause_key }: CheckRecord): Promise<void> {
  const { store, workflows } = context;
  const action = await findAction(store, cause_key);
  const parent = await getCheck(store, parent_id as string);
  if (action?.batch_kind === 'check' && (parent.status === 'running' || parent.status === 'aborted'))
    await workflows.wake(parent.workflow_id as string);
  else if (action?.status === 'pending') await wakeBatch(context, action, action.queue);
}

async function finishLocked(
  context: Context,
  tx: Transaction,
  { record, check }: Awaited<ReturnType<typeof lockCheck>>,
  { failed, aborted, cause }: Conclusion,
): Promise<void> {
  const { id } = check;
  const alert = await context.revision(check.revision_id, tx);
  if (alert.event) tx.afterCommit(() => dispatchChanges(context, record.id));
  if (check.cause === 'check' && check.parent_id) tx.afterCommit(() => wakeParent(context, check));
  if (aborted && isUnfinished(check)) return abort(context, tx, alert, check, check.cancel_reason ?? aborted);

  const tally = await tallyOf(tx, id);
  const waiting = tally.some(({ status }) => status === 'pending');
  // Its workflow may not have heard of a person's cancel. Neither a delivery nor the daily retry may go on with it.
  if (check.cancel_reason && !check.maintenance_id && (waiting || failed))
    return abort(context, tx, alert, check, check.cancel_reason);
  const failures = actionFailures(check, tally);
  const summary =
    failures.count > 0 ? `${failures.count} of ${check.actions} actions failed. ${failures.errors[0]}` : null;
  if (waiting && check.status !== 'delivering' && check.status !== 'failed')
    tx.afterCommit(() => wakeBatch(context, batches.check(id), alert.queue));
  // What has failed is told at once, though other mail may wait for days.
  if (check.status === 'failed' || (waiting && !failed)) {
    if (check.status !== 'failed') await states.handOver(tx, check);
    if (summary) await tellFailure(context, tx, alert, { ...check, error: summary }, failures.errors);
    return;
  }

  const error = failed ?? summary;
  const time = new Date(await now(tx));
  const passesOn = cause !== undefined && !isAboutValues(cause);
  check = await states.conclude(tx, check, {
    error,
    finished_at: time,
    passes_on: passesOn,
    retry_at: failed && !check.baseline && (passesOn || mayComeLate(alert)) ? new Date(time.getTime() + DAY) : null,
  });
  await addLog(tx, id, error ? `Failed: ${error}` : 'Succeeded.');
  if (!alert.event && !bindsName(alert, 'scheduled_for')) await supersedeRetries(tx, check);
  if (!failed && (check.started_at ?? time) > (record.last_checked ?? new Date(0)))
    await updateAlert(tx, record.id, { last_checked: check.started_at });
  if (error) await onFailure(context, tx, record, alert, check);
  else await advanceLastChecked(tx, id, check.started_at ?? time);
  if (error)
    await noteFailure(
      context,
      tx,
      record,
      alert,
      check,
      failed ? [failed, ...failures.errors] : failures.errors,
      isSourceDown(cause),
    );
  else await noteSuccess(context, tx, record, alert, check);
  mayEndGroup(context, tx, check);
}

/** Records how a check ended, and tells whoever should hear. `only` keeps a stale caller from ending a newer attempt. */
export function finishCheck(
  context: Context,
  id: string,
  conclusion: Conclusion,
  only: (check: CheckRecord) => boolean = () => true,
): Promise<void> {
  return context.store.transaction(async (tx) => {
    const locked = await lockCheck(tx, id);
    const { check } = locked;
    if (!only(check) || (!isUnfinished(check) && check.status !== 'failed')) return;
    if (conclusion.position !== undefined && (await isEvaluated(tx, id, conclusion.position))) return;
    await finishLocked(context, tx, locked, conclusion);
  });
}

/** A running check is stopped through its workflow, which waits for the query or action in hand to end. */
export async function cancelCheck(context: Context, id: string, by: string): Promise<void> {
  const aborted = `cancelled by ${by}`;
  const was = await context.store.transaction(async (tx) => {
    const locked = await lockCheck(tx, id);
    const { check } = locked;
    if (check.status === 'running') await states.requestCancel(tx, check, aborted);
    else if (isUnfinished(check)) await finishLocked(context, tx, locked, { aborted });
    else if (check.maintenance_id) {
      await states.release(tx, check);
      await addLog(tx, id, `Not resumed, since it was ${aborted}.`);
      await cancelMembers(context, tx, check);
    }
    return check;
  });
  // A workflow that has handed its check over to a delivery may have gone on to the next one.
  if (was.workflow_id && (was.status === 'running' || was.status === 'pending'))
    await context.workflows.cancel(was.workflow_id, was.run_id ?? undefined);
}
