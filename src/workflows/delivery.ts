import {
  condition,
  continueAsNew,
  defineSignal,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { WAKE_SIGNAL } from '../temporal/contract.ts';
import { performBatch } from './perform-batch.ts';
import { ifCancelled, steps } from './steps.ts';

/** Performs a batch that no check is performing, and keeps at whatever a server has put off. */
export async function delivery(batch: string, firstQueue: string): Promise<void> {
  let woken = false;
  setHandler(defineSignal(WAKE_SIGNAL), () => {
    woken = true;
  });
  try {
    for (let queue = firstQueue; ; ) {
      woken = false;
      const left = await performBatch({ batch }, queue);
      if (!left.queue && !woken) return;
      queue = left.queue ?? queue;
      if (left.wait) {
        setCurrentDetails(`Trying again at ${new Date(Date.now() + left.wait).toISOString()}`);
        await condition(() => woken, left.wait);
      }
      if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof delivery>(batch, queue);
    }
  } catch (error) {
    await ifCancelled(() => steps().abandon(batch));
    throw error;
  }
}
