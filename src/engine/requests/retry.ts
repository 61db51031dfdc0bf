import { reviveActions } from '../../store/actions.ts';
import { lockCheck } from '../../store/checks.ts';
import { addLog } from '../../store/logs.ts';
import type { RequestRecord } from '../../store/requests.ts';
import { wakeDelivery } from '../../temporal/workflows.ts';
import { NOT_DONE } from '../checks/retry.ts';
import type { Context } from '../context.ts';
import { lockRequest } from './locked.ts';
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
