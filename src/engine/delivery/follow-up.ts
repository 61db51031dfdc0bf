// What follows from a request's end is first tried by its own workflow, which spares Temporal one for each batch.

import { pendingBatchesOf } from '../../store/leases.ts';
import type { FreshBatch, Progress, RequestState } from '../../workflows/contract.ts';
import type { Context, Run } from '../context.ts';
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
  { signal }: Run,
  request: string,
  advance: () => Promise<RequestState>,
): Promise<RequestState> {
  return holding(context, request, async (held) => {
    const state = await advance();
    if (state.open || signal.aborted) return state;
    if (held.length > 0) return { ...state, batches: held.splice(0) };
    // An earlier try may have ended the request, and died with these in hand.
    held.push(...(await pendingBatchesOf(context.store, request)));
    return state;
  });
}

/** Also performs what these lead to, such as a receipt. Whatever is not over after one try passes to a delivery. */
export function followUp(
  context: Context,
  { signal }: Run,
  request: string,
  batches: FreshBatch[],
  tryOnce: (batch: FreshBatch) => Promise<Progress>,
): Promise<void> {
  return holding(context, request, async (held) => {
    const follow = async (batch: FreshBatch): Promise<void> => {
      const { queue }: Progress = await tryOnce(batch).catch(() => batch);
      // Once it is cancelled, the workflow says what becomes of its batches.
      if (queue && !(signal.aborted && batches.includes(batch))) await wakeAll(context, [{ ...batch, queue }]);
      await Promise.all(held.splice(0).map(follow));
    };
    await Promise.all(batches.map(follow));
    signal.throwIfAborted();
  });
}
