import { type Host, WakeSignal } from './host.ts';
import { performBatch } from './perform-batch.ts';

/** Performs a batch that no check is performing, and keeps at whatever a server has deferred. */
export async function deliveryWorkflow(host: Host, batch: string, firstQueue: string): Promise<void> {
  const signal = new WakeSignal(host);
  try {
    for (let queue = firstQueue; ; ) {
      signal.reset();
      const left = await performBatch(host, { batch }, queue, true);
      if (!left.queue && !signal.woken) return;
      queue = left.queue ?? queue;
      if (left.wait) {
        const waiting = `Trying again at ${new Date(host.now() + left.wait).toISOString()}`;
        host.describe(waiting);
        await signal.wait(left.wait, waiting);
      }
      if (host.isLong()) await host.continueAsNew(batch, queue);
    }
  } catch (error) {
    await host.ifCancelled(() => host.steps().abandon(batch));
    throw error;
  }
}
