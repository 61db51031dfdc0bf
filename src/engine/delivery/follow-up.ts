// What follows from a request's end is first tried by its own workflow, which spares Temporal one for each batch.

import type { FreshBatch, Progress, RequestState } from '../../workflows/contract.ts';
import type { Context } from '../context.ts';
import { wakeBatch } from '../ledger.ts';

async function wakeAll(context: Context, batches: FreshBatch[]): Promise<void> {
  for (const batch of batches)
    await wakeBatch(context, batch, batch.queue).catch((error) => context.warn(error, 'left for the sweep to repeat'));
}

/** Batches that this process records for the request meanwhile go to `held`. Those that are still there afterwards are woken. */
async function holding<T>(context: Context, request: string, work: (held: FreshBatch[]) => Promise<T>): Promise<T> {
  const held: FreshBatch[] = [];
  if (context.held.has(request)) return work(held);
  context.held.set(request, held);
  try {
    return await work(held);
  } finally {
    context.held.delete(request);
    await wakeAll(context, held);
  }
}

/** While a request is open, its workflow must be free for the next reply, and so takes on nothing. */
export function withFollowUps(
  context: Context,
  request: string,
  advance: () => Promise<RequestState>,
): Promise<RequestState> {
  return holding(context, request, async (held) => {
    const state = await advance();
    return state.open || held.length === 0 ? state : { ...state, batches: held.splice(0) };
  });
}

/** Also performs what these lead to, such as a receipt. Whatever is not over after one try passes to a delivery. */
export function followUp(
  context: Context,
  request: string,
  batches: FreshBatch[],
  tryQuickly: (batch: FreshBatch) => Promise<Progress>,
): Promise<void> {
  const tryOnce = async (batch: FreshBatch): Promise<void> => {
    const { queue }: Progress = await tryQuickly(batch).catch(() => batch);
    if (queue) await wakeAll(context, [{ ...batch, queue }]);
  };
  return holding(context, request, async (held) => {
    for (let next = batches; next.length > 0; next = held.splice(0)) await Promise.all(next.map(tryOnce));
  });
}
