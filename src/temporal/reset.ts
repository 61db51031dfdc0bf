import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { promptly } from './connection.ts';
import { ifOpen } from './workflows.ts';

/** The caller holds a lock meanwhile, and calls again. */
const CANCEL_CALL = 2000;

export async function cancelForWindow(client: Client, workflowId: string, window: number): Promise<void> {
  await client.withDeadline(Date.now() + CANCEL_CALL, () =>
    client.workflowService.requestCancelWorkflowExecution({
      namespace: client.options.namespace,
      workflowExecution: { workflowId },
      identity: client.options.identity,
      requestId: randomUUID(),
      reason: `Maintenance window ${window}`,
    }),
  );
}

export async function cancellingWindow(client: Client, workflowId: string, runId: string): Promise<number | undefined> {
  const history = await ifOpen(client, () => client.workflow.getHandle(workflowId, runId).fetchHistory());
  const [cause] = (history?.events ?? []).flatMap(
    (event) => event.workflowExecutionCancelRequestedEventAttributes?.cause ?? [],
  );
  const window = /^Maintenance window (\d+)$/.exec(cause ?? '')?.[1];
  return window === undefined ? undefined : Number(window);
}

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
