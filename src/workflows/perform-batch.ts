import type { Batch, Progress } from './contract.ts';
import type { Host } from './host.ts';

/** Performs every action whose turn has come, each on its own queue, and says what has to wait. */
export async function performBatch(host: Host, batch: Batch, firstQueue: string, quick = false): Promise<Progress> {
  let progress: Progress = { queue: firstQueue };
  for (let first = true; progress.queue && !progress.wait; first = false)
    progress = await host
      .steps({ taskQueue: progress.queue, quick: quick && first })
      .perform({ ...batch, queue: progress.queue });
  return progress;
}
