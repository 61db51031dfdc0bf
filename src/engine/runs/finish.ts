import { randomUUID } from 'node:crypto';
import { DAY } from '../../base/wall-clock.ts';
import type { Alert } from '../../definitions/alert/alert.ts';
import { bindsName } from '../../definitions/alert/statement.ts';
import { mayComeLate } from '../../rules/changes.ts';
import { isAboutValues, isSourceDown } from '../../sources/errors.ts';
import { abortBatch, findAction, type Tally, tallyOf } from '../../store/actions.ts';
import { type AlertRecord, updateAlert } from '../../store/alerts.ts';
import {
  type CheckRecord,
  childrenOf,
  findByWorkflow,
  findCheck,
  getCheck,
  isUnfinished,
  lockCheck,
  type NamedCheck,
  supersedeRetries,
  updateCheck,
} from '../../store/checks.ts';
import { now, type Transaction } from '../../store/database.ts';
import { advanceLastChecked } from '../../store/evaluations.ts';
import { addLog } from '../../store/logs.ts';
import { requestOfBatch } from '../../store/requests.ts';
import { type CheckInput, checkBatch, checkOfBatch, type Ending } from '../../temporal/contract.ts';
import { cancellingWindow } from '../../temporal/reset.ts';
import { wake, wakeDelivery } from '../../temporal/workflows.ts';
import { dispatchChanges } from '../changes/dispatch.ts';
import { enter } from '../checks/acquire.ts';
import { noteFailure, noteSuccess } from '../checks/failing.ts';
import { tellAborted, tellFailure, tellGroups } from '../checks/notices.ts';
import { cancelCheck } from '../checks/start-check.ts';
import type { Context, Run } from '../context.ts';
import { checkFacts } from '../evaluation/rows.ts';
import { recordActions } from '../ledger.ts';
import { concludeResponse } from '../requests/outcome.ts';
import { pauseSoon } from '../upkeep/plans.ts';

/** With neither, the ledger says how the check went. */
export interface Conclusion {
  failed?: string;
  aborted?: string;
  /** The source's error, where the query failed. */
  cause?: unknown;
}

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
    { batch: `errors/${check.id}/${randomUUID().slice(0, 8)}`, check_id: check.id },
    { alert, revision: check.revision_id, actions: alert.errorActions, facts },
  );
  if (alert.on_failure === 'pause') await pauseSoon(context, tx, record, `check ${check.id} failed`);
}

async function abort(
  context: Context,
  tx: Transaction,
  alert: Alert,
  check: NamedCheck,
  reason: string,
): Promise<void> {
  await abortBatch(tx, checkBatch(check.id), reason);
  const ended = { status: 'aborted', error: reason, finished_at: new Date(await now(tx)) } as const;
  await updateCheck(tx, check.id, ended);
  await addLog(tx, check.id, `Aborted: ${reason}.`);
  await tellAborted(context, tx, alert, { ...check, ...ended });
  // A suite takes its running member with it. Maintenance aborts each check itself.
  const members = alert.source || check.maintenance_id ? [] : (await childrenOf(tx, check.id)).filter(isUnfinished);
  for (const member of members) tx.afterCommit(() => cancelCheck(context, member.id, `the end of check ${check.id}`));
}

/** The action that started this check may be waiting for it. */
async function wakeParent({ store, temporal }: Context, { parent_id, cause_key }: CheckRecord): Promise<void> {
  const action = await findAction(store, cause_key);
  const parent = await getCheck(store, parent_id as string);
  if (action?.batch === checkBatch(parent.id) && (parent.status === 'running' || parent.status === 'aborted'))
    await wake(temporal, parent.workflow_id as string);
  else if (action?.status === 'pending') await wakeDelivery(temporal, action.batch, action.queue);
}

/** Records how a check ended, and tells whoever should hear. `only` keeps a stale caller from ending a newer attempt. */
export async function finishCheck(
  context: Context,
  id: string,
  { failed, aborted, cause }: Conclusion,
  only: (check: CheckRecord) => boolean = () => true,
): Promise<void> {
  const ended = await context.store.transaction(async (tx) => {
    let { record, check } = await lockCheck(tx, id);
    if (!only(check) || (!isUnfinished(check) && check.status !== 'failed')) return undefined;
    const alert = await context.revision(check.revision_id, tx);
    if (alert.event) tx.afterCommit(() => dispatchChanges(context, record.id));
    if (check.cause === 'check' && check.parent_id) tx.afterCommit(() => wakeParent(context, check));
    if (aborted && isUnfinished(check)) {
      await abort(context, tx, alert, check, check.status === 'running' ? (check.error ?? aborted) : aborted);
      return check;
    }

    const tally = await tallyOf(tx, id);
    const failures = actionFailures(check, tally);
    const summary =
      failures.count > 0 ? `${failures.count} of ${check.actions} actions failed. ${failures.errors[0]}` : null;
    const waiting = tally.some(({ status }) => status === 'pending');
    if (waiting && check.status !== 'delivering' && check.status !== 'failed')
      tx.afterCommit(() => wakeDelivery(context.temporal, checkBatch(id), alert.queue));
    // What has failed is told at once, though other mail may wait for days.
    if (check.status === 'failed' || (waiting && !failed)) {
      if (check.status !== 'failed')
        await updateCheck(tx, id, { status: 'delivering', error: null, maintenance_id: null });
      if (summary) await tellFailure(context, tx, alert, { ...check, error: summary }, failures.errors);
      return undefined;
    }

    const error = failed ?? summary;
    const time = new Date(await now(tx));
    const passesOn = cause !== undefined && !isAboutValues(cause);
    const fields = {
      status: error ? 'failed' : 'succeeded',
      error,
      finished_at: time,
      passes_on: passesOn,
      maintenance_id: null,
      retry_at: failed && !check.baseline && (passesOn || mayComeLate(alert)) ? new Date(time.getTime() + DAY) : null,
    } as const;
    await updateCheck(tx, id, fields);
    await addLog(tx, id, error ? `Failed: ${error}` : 'Succeeded.');
    check = { ...check, ...fields };
    if (!alert.event && !bindsName(alert.query, 'scheduled_for')) await supersedeRetries(tx, check);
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
    return check;
  });
  if (ended && (ended.group_open || ended.root_id)) await tellGroups(context);
}

/**
 * A slow Temporal can deliver a window's cancellation after the window's end. The check then keeps its claim, as it does
 * at that end, and the mark has the sweep resume it. Aborted, it would be overtaken by the alert's next check.
 */
async function keptForResuming(context: Context, run: Run, id: string): Promise<boolean> {
  const window = await cancellingWindow(context.temporal, run.workflowId, run.runId);
  if (window === undefined) return false;
  return context.store.transaction(async (tx) => {
    const { check } = await lockCheck(tx, id);
    if (check.status !== 'running' || check.run_id !== run.runId || check.error) return false;
    await updateCheck(tx, id, { maintenance_id: check.maintenance_id ?? window });
    return true;
  });
}

/** The end of a `check` workflow. A run that was cancelled while claiming may not know its check's id. */
export async function finishRun(context: Context, run: Run, input: CheckInput, ending: Ending): Promise<void> {
  const check = await (input.check
    ? findCheck(context.store, input.check)
    : findByWorkflow(context.store, input.alertId, run.workflowId));
  if (!check || (ending === 'completed' && !(await enter(context, run, check.id)))) return;
  if (ending === 'cancelled' && !check.error && (await keptForResuming(context, run, check.id))) return;
  const conclusion = {
    completed: {},
    cancelled: { aborted: 'its workflow was cancelled' },
    broken: { failed: "Rowbell met an unexpected error. The worker's log has it." },
  }[ending];
  await finishCheck(
    context,
    check.id,
    conclusion,
    // A run that was cancelled must not end the one that a reset has since made.
    ({ workflow_id, run_id, status }) =>
      workflow_id === run.workflowId && (status === 'pending' || (status === 'running' && run_id === run.runId)),
  );
}

/** After a delivery's round: its check or its response, if it has one, may now be over. */
export async function concludeDelivery(context: Context, batch: string): Promise<void> {
  const id = checkOfBatch(batch);
  if (id) await finishCheck(context, id, {}, ({ status }) => status === 'delivering' || status === 'failed');
  const request = requestOfBatch(batch);
  if (request) await concludeResponse(context, request);
}

/** Someone cancelled a delivery workflow. */
export async function abandonBatch(context: Context, batch: string): Promise<void> {
  const aborted = 'its delivery workflow was cancelled';
  const id = checkOfBatch(batch);
  if (id) await finishCheck(context, id, { aborted }, ({ status }) => status === 'delivering');
  await context.store.transaction((tx) => abortBatch(tx, batch, aborted));
  if (!id) await concludeDelivery(context, batch);
}
