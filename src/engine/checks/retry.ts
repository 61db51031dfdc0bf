import { UsageError } from '../../base/problem.ts';
import type { ActionStatus } from '../../store/actions.ts';
import { overtakenAction, requestsWithSteps, reviveActions } from '../../store/actions.ts';
import { dueForRetry, lockCheck } from '../../store/checks.ts';
import { evaluationsOf } from '../../store/evaluations.ts';
import { addLog } from '../../store/logs.ts';
import type { Context } from '../context.ts';
import { wakeBatch } from '../ledger.ts';
import { restart } from './start-check.ts';

export const NOT_DONE: ActionStatus[] = ['failed', 'partial', 'skipped', 'aborted'];

export const stillCarriedOut = (request: string): string =>
  `The answer to request ${request} is still being carried out. Retry it once that has ended.`;

/** Performs only what is not done: all of it, or one action and those that waited for it. */
export async function retryCheck(
  context: Context,
  id: string,
  by: string,
  { action, daily }: { action?: string; daily?: true } = {},
): Promise<void> {
  await context.store.transaction(async (tx) => {
    const { record, check } = await lockCheck(tx, id);
    if (daily && (await dueForRetry(tx, id)).length === 0) return;
    if (record.dropped_at) throw new UsageError(`The alert of check ${id} was dropped.`);
    if (check.purged_at) throw new UsageError(`Check ${id} was purged.`);
    if (check.status === 'pending' || check.status === 'running')
      throw new UsageError(`Check ${id} is ${check.status}.`);
    if (check.maintenance_id) throw new UsageError(`Check ${id} resumes when maintenance ends.`);
    if (check.due_times > 1)
      throw new UsageError(
        `This line stands for ${check.due_times} due times. Check one with \`rowbell check ${check.alert} --as-of TIME\`.`,
      );
    const revived = await reviveActions(tx, id, NOT_DONE, { action, kind: daily && 'check' });
    const overtaken = action || check.cause !== 'event' ? undefined : await overtakenAction(tx, id);
    if (overtaken)
      throw new UsageError(
        `"${overtaken.name}" has since been performed, or begun, for a later change to the same row, which a retry could undo. Retry each action that you want by itself, such as: rowbell retry ${id} --action ${overtaken.id}`,
      );
    const unevaluated =
      (await evaluationsOf(tx, id)).length < (await context.revision(check.revision_id, tx)).sets.length;
    const own =
      revived.some(({ batch_kind }) => batch_kind === 'check') ||
      (!action && check.status !== 'succeeded' && (unevaluated || check.status === 'aborted'));
    const left = daily ? [] : await requestsWithSteps(tx, id, NOT_DONE);
    if (!own && revived.length === 0) {
      if (left.length > 0) throw new UsageError(stillCarriedOut(left[0] as string));
      throw new UsageError(
        `Check ${id} has nothing left to do${check.status === 'failed' && !action ? ': a later check has replaced what failed' : ''}.`,
      );
    }
    await addLog(tx, id, `Retried by ${by}.`);
    for (const request of action ? [] : left) await addLog(tx, id, stillCarriedOut(request));
    // Only a retry goes past an action with on_error: abort.
    if (own) await restart(context, tx, record, check, { stop: false });
    for (const batch of revived.filter(({ batch_kind }) => batch_kind !== 'check'))
      tx.afterCommit(() => wakeBatch(context, batch));
  });
}
