import { type ActivityOptions, CancellationScope, CancelledFailure, proxyActivities } from '@temporalio/workflow';
import type { Activities } from './contract.ts';

/** Only activities/guard.ts ends the retries: what fails for good is recorded in the store, and returned as an outcome. */
export function steps(options: Pick<ActivityOptions, 'summary' | 'taskQueue'> = {}): Activities {
  return proxyActivities<Activities>({
    startToCloseTimeout: '30 days',
    // Heartbeats find a dead worker, and are also how a cancellation reaches the activity.
    heartbeatTimeout: '15s',
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    retry: { initialInterval: '1s', maximumInterval: '10s' },
    ...options,
  });
}

/**
 * If the workflow was cancelled, runs its last step and ends it so. The error in hand cannot tell: once a cancellation
 * is asked for, Temporal retries no activity, and reports one that was held or lost its worker as failed.
 */
export async function ifCancelled(lastStep: () => Promise<void>): Promise<void> {
  if (!CancellationScope.current().consideredCancelled) return;
  await CancellationScope.nonCancellable(lastStep);
  throw new CancelledFailure('Workflow cancelled');
}
