import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { promptly } from './connection.ts';
import { ifOpen } from './workflows.ts';

/** Resets a workflow to just before its cancellation. False where it neither can be reset nor is running as it is. */
export async function resumeCancelled(client: Client, workflowId: string): Promise<boolean> {
  const latest = await ifOpen(client, () => client.workflow.getHandle(workflowId).describe());
  if (!latest) return false;
  const { runId, status } = latest;
  const events =
    (await promptly(client, () => client.workflow.getHandle(workflowId, runId).fetchHistory())).events ?? [];
  const cancelled = events.findIndex((event) => event.workflowExecutionCancelRequestedEventAttributes);
  if (cancelled < 0) return status.name === 'RUNNING';
  const point = events.slice(0, cancelled).findLast((event) => event.workflowTaskCompletedEventAttributes);
  if (!point) return false;
  await promptly(client, () =>
    client.workflowService.resetWorkflowExecution({
      namespace: client.options.namespace,
      workflowExecution: { workflowId, runId },
      workflowTaskFinishEventId: point.eventId,
      requestId: randomUUID(),
      reason: 'Maintenance has ended',
    }),
  );
  return true;
}
