import type { Batch, Progress } from './contract.ts';
import { steps } from './steps.ts';

/** Performs every action whose turn has come, each on its own queue, and says what has to wait. */
export async function performBatch(batch: Batch, firstQueue: string): Promise<Progress> {
  let progress: Progress = { queue: firstQueue };
  while (progress.queue && !progress.wait) progress = await steps({ taskQueue: progress.queue }).perform(batch);
  return progress;
}
