import { abortBatch } from '../../store/actions.ts';
import { requestOfBatch } from '../../store/requests.ts';
import { checkOfBatch } from '../../workflows/contract.ts';
import type { Context } from '../context.ts';
import { concludeResponse } from '../requests/outcome.ts';
import { finishCheck } from '../runs/finish.ts';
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
