import { reviveActions } from '../../store/actions.ts';
import { lockCheck } from '../../store/checks.ts';
import { addLog } from '../../store/logs.ts';
import type { RequestRecord } from '../../store/requests.ts';
import { NOT_DONE } from '../checks/retry.ts';
import type { Context } from '../context.ts';
import { wakeBatch } from '../ledger.ts';
import { lockRequest } from './locked.ts';
/** Performs what is not done of a request's actions. Its check may have been purged. False where there is nothing. */
export function retryRequest(context: Context, { id, check_id }: RequestRecord, by: string): Promise<boolean> {
  return context.store.transaction(async (tx) => {
    await lockCheck(tx, check_id);
    // A purge passes over a request that is locked.
    await lockRequest(context, tx, id);
    const revived = await reviveActions(tx, check_id, NOT_DONE, { request: id });
    if (revived.length > 0) await addLog(tx, check_id, `Retried by ${by}.`, id);
    for (const batch of revived) tx.afterCommit(() => wakeBatch(context, batch));
    return revived.length > 0;
  });
}
