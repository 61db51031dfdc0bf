import { type ActivityOptions, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';

/** Activities are tried without end: what fails for good is recorded in the store, and returned as an outcome. */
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
