import { continueAsNew, setCurrentDetails, workflowInfo } from '@temporalio/workflow';
import { performBatch } from './perform-batch.ts';
import { ifCancelled, steps } from './steps.ts';
import { WakeSignal } from './wake-signal.ts';

/** Performs a batch that no check is performing, and keeps at whatever a server has deferred. */
export async function delivery(batch: string, firstQueue: string): Promise<void> {
  const signal = new WakeSignal();
  try {
    for (let queue = firstQueue; ; ) {
      signal.reset();
      const left = await performBatch({ batch }, queue);
      if (!left.queue && !signal.woken) return;
      queue = left.queue ?? queue;
      if (left.wait) {
        setCurrentDetails(`Trying again at ${new Date(Date.now() + left.wait).toISOString()}`);
        await signal.wait(left.wait);
      }
      if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof delivery>(batch, queue);
    }
  } catch (error) {
    await ifCancelled(() => steps().abandon(batch));
    throw error;
  }
}
