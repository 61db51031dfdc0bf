import type { Batch, Progress } from './contract.ts';
import type { Host } from './host.ts';

/** Performs every action whose turn has come, each on its own queue, and says what has to wait. */
export async function performBatch(host: Host, batch: Batch, firstQueue: string): Promise<Progress> {
  let progress: Progress = { queue: firstQueue };
  while (progress.queue && !progress.wait) progress = await host.steps({ taskQueue: progress.queue }).perform(batch);
  return progress;
}
