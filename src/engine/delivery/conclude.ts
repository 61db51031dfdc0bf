import { abortBatch } from '../../store/actions.ts';
import { ownerOf } from '../../store/batches.ts';
import type { Context } from '../context.ts';
import { concludeResponse } from '../requests/outcome.ts';
import { finishCheck } from '../runs/finish.ts';
import { tellCancelled } from './notices.ts';

/** After a delivery's round: its check or its response, if it has one, may now be over. */
export async function concludeDelivery(context: Context, batch: string): Promise<void> {
  const { check, request } = ownerOf(batch);
  if (check) await finishCheck(context, check, {}, ({ status }) => status === 'delivering' || status === 'failed');
  if (request) await concludeResponse(context, request);
}

/** Someone cancelled the workflow that was performing it. */
export async function abandonBatch(context: Context, batch: string): Promise<void> {
  const aborted = 'its delivery workflow was cancelled';
  const { check } = ownerOf(batch);
  if (check) await finishCheck(context, check, { aborted }, ({ status }) => status === 'delivering');
  await context.store.transaction(async (tx) => {
    const first = await abortBatch(tx, batch, aborted);
    if (first) await tellCancelled(context, tx, first);
  });
  if (!check) await concludeDelivery(context, batch);
}
