import { UsageError } from '../../base/problem.ts';
import type { Alert } from '../../definitions/alert/alert.ts';
import { type ActionStatus, overtakenAction, reviveActions } from '../../store/actions.ts';
import type { AlertRecord } from '../../store/alerts.ts';
import {
  type CheckRecord,
  findByCause,
  getCheck,
  insertCheck,
  isUnfinished,
  lockCheck,
  type NamedCheck,
  updateCheck,
} from '../../store/checks.ts';
import type { Transaction } from '../../store/database.ts';
import { evaluationsOf } from '../../store/evaluations.ts';
import { addLog } from '../../store/logs.ts';
import type { RequestRecord } from '../../store/requests.ts';
import { checkBatch, ids } from '../../temporal/contract.ts';
import { cancelWorkflow, startCheck, wakeDelivery } from '../../temporal/workflows.ts';
import type { Context } from '../context.ts';
import { lockRequest } from '../requests/locked.ts';
import { finishCheck } from '../runs/finish.ts';

const NOT_DONE: ActionStatus[] = ['failed', 'partial', 'skipped', 'aborted'];

export function startWorkflowOf(context: Context, check: NamedCheck, alert: Alert): Promise<void> {
  const summary = `${check.alert}: check ${check.id}${check.actor ? `, for ${check.actor}` : ''}`;
  return startCheck(
    context.temporal,
    check.workflow_id as string,
    { alert: check.alert, alertId: check.alert_id, check: check.id },
    alert,
    summary,
  );
}

/** Gives a pending check its workflow, which starts once the transaction has committed. */
export async function startPending(context: Context, tx: Transaction, check: NamedCheck, alert: Alert): Promise<void> {
  const workflow_id = ids.check(check.alert, check.id, check.attempt);
  await updateCheck(tx, check.id, { workflow_id, run_id: null });
  tx.afterCommit(() => startWorkflowOf(context, { ...check, workflow_id }, alert));
}

export type Ask = Pick<CheckRecord, 'cause' | 'cause_key' | 'scheduled_for'> & Partial<CheckRecord>;

/** Asking twice under one cause gives the same check. */
export async function askForCheck(
  context: Context,
  tx: Transaction,
  record: AlertRecord,
  ask: Ask,
): Promise<NamedCheck> {
  const check = await insertCheck(tx, {
    alert_id: record.id,
    revision_id: record.revision_id,
    status: 'pending',
    ...ask,
  });
  if (check?.status === 'pending')
    await startPending(context, tx, { ...check, alert: record.name }, await context.revision(record.revision_id, tx));
  return (await findByCause(tx, record.id, ask.cause, ask.cause_key)) as NamedCheck;
}

/** Starts a check anew under its own id. Its evaluations and the ledger make it skip what is done. */
export async function restart(
  context: Context,
  tx: Transaction,
  record: AlertRecord,
  check: NamedCheck,
): Promise<void> {
  // A query that failed may have been mended since. The new revision serves if its action sets begin with those that are done.
  const done = await evaluationsOf(tx, check.id);
  const [own, latest] = [await context.revision(check.revision_id, tx), await context.revision(record.revision_id, tx)];
  const follows =
    done.length < own.sets.length &&
    done.every(({ action_set }, position) => latest.sets[position]?.name === action_set);
  const revision_id = follows ? record.revision_id : check.revision_id;
  const fresh = {
    status: 'pending',
    attempt: check.attempt + 1,
    revision_id,
    error: null,
    finished_at: null,
    retry_at: null,
    run_at: null,
    maintenance_id: null,
    slow_notices: 0,
  } as const;
  await updateCheck(tx, check.id, fresh);
  await startPending(context, tx, { ...check, ...fresh }, await context.revision(revision_id, tx));
}

/** Performs only what is not done: all of it, or one action and those that waited for it. */
export async function retryCheck(context: Context, id: string, by: string, action?: string): Promise<void> {
  await context.store.transaction(async (tx) => {
    const { record, check } = await lockCheck(tx, id);
    if (record.dropped_at) throw new UsageError(`The alert of check ${id} was dropped.`);
    if (check.purged_at) throw new UsageError(`Check ${id} was purged.`);
    if (check.status === 'pending' || check.status === 'running')
      throw new UsageError(`Check ${id} is ${check.status}.`);
    if (check.maintenance_id) throw new UsageError(`Check ${id} resumes when maintenance ends.`);
    if (check.due_times > 1)
      throw new UsageError(
        `This line stands for ${check.due_times} due times. Check one with \`rowbell check ${check.alert} --as-of TIME\`.`,
      );
    const batches = await reviveActions(tx, id, NOT_DONE, { action });
    const overtaken = action || check.cause !== 'event' ? undefined : await overtakenAction(tx, id);
    if (overtaken)
      throw new UsageError(
        `"${overtaken.name}" has since been performed for a later change to the same row, which a retry could undo. Retry each action that you want by itself, such as: rowbell retry ${id} --action ${overtaken.id}`,
      );
    const unevaluated =
      (await evaluationsOf(tx, id)).length < (await context.revision(check.revision_id, tx)).sets.length;
    const own =
      batches.includes(checkBatch(id)) ||
      (!action && check.status !== 'succeeded' && (unevaluated || check.status === 'aborted'));
    if (!own && batches.length === 0) {
      throw new UsageError(
        `Check ${id} has nothing left to do${check.status === 'failed' && !action ? ': a later check has replaced what failed' : ''}.`,
      );
    }
    await addLog(tx, id, `Retried by ${by}.`);
    if (own) {
      // Only a retry goes past an action with on_error: abort.
      await updateCheck(tx, id, { stop: false });
      await restart(context, tx, record, check);
    }
    for (const batch of batches.filter((each) => each !== checkBatch(id)))
      tx.afterCommit(() => wakeDelivery(context.temporal, batch));
  });
}

/** Performs what is not done of a request's actions. Its check may have been purged. False where there is nothing. */
export function retryRequest(context: Context, { id, check_id }: RequestRecord, by: string): Promise<boolean> {
  return context.store.transaction(async (tx) => {
    await lockCheck(tx, check_id);
    // A purge passes over a request that is locked.
    await lockRequest(context, tx, id);
    const batches = await reviveActions(tx, check_id, NOT_DONE, { request: id });
    if (batches.length > 0) await addLog(tx, check_id, `Retried by ${by}.`, id);
    for (const batch of batches) tx.afterCommit(() => wakeDelivery(context.temporal, batch));
    return batches.length > 0;
  });
}

/** A running check is stopped through its workflow, which waits for the query or action in hand to end. */
export async function cancelCheck(context: Context, id: string, by: string): Promise<void> {
  const aborted = `cancelled by ${by}`;
  const before = await getCheck(context.store, id);
  if (!isUnfinished(before)) return;
  await finishCheck(context, id, { aborted }, ({ status }) => status !== 'running');
  const check = await getCheck(context.store, id);
  if (check.status === 'running') await updateCheck(context.store, id, { error: aborted });
  // A workflow that has handed its check over to a delivery may have gone on to the next one.
  if (check.workflow_id && (check.status === 'running' || before.status === 'pending'))
    await cancelWorkflow(context.temporal, check.workflow_id, check.run_id ?? undefined);
}
