import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { promptly } from './connection.ts';
import { ALERT_ATTRIBUTE, CHECK_ATTRIBUTE, type CheckInput, ids, SYSTEM_QUEUE, WAKE_SIGNAL } from './contract.ts';

export interface Placement {
  queue: string;
  priority: number;
}

/** Under a fixed id, so that starting twice starts once. */
export async function startCheck(
  client: Client,
  workflowId: string,
  input: CheckInput,
  { queue, priority }: Placement,
  summary: string,
): Promise<void> {
  await promptly(client, () =>
    client.workflow.start('check', {
      workflowId,
      taskQueue: queue,
      args: [input],
      workflowIdConflictPolicy: 'USE_EXISTING',
      priority: { priorityKey: priority },
      staticSummary: summary,
      typedSearchAttributes: [
        { key: ALERT_ATTRIBUTE, value: input.alert },
        ...(input.check ? [{ key: CHECK_ATTRIBUTE, value: input.check }] : []),
      ],
    }),
  );
}

export async function wakeDelivery(client: Client, batch: string, queue = SYSTEM_QUEUE): Promise<void> {
  await promptly(client, () =>
    client.workflow.signalWithStart('delivery', {
      workflowId: ids.delivery(batch),
      taskQueue: SYSTEM_QUEUE,
      args: [batch, queue],
      signal: WAKE_SIGNAL,
      signalArgs: [],
      priority: { priorityKey: batch.startsWith('notice/') ? 1 : 3 },
      staticSummary: `Performs what is left of ${batch}`,
    }),
  );
}

export async function startPlan(client: Client, plan: number, at: number, summary: string): Promise<void> {
  await promptly(client, () =>
    client.workflow.start('plan', {
      workflowId: ids.plan(plan),
      taskQueue: SYSTEM_QUEUE,
      args: [plan],
      startDelay: Math.max(0, at - Date.now()),
      workflowIdConflictPolicy: 'USE_EXISTING',
      staticSummary: summary,
    }),
  );
}

/** Nothing, where the workflow has closed or never was. */
async function ifOpen<T>(client: Client, call: () => Promise<T>): Promise<T | undefined> {
  try {
    return await promptly(client, call);
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

export async function wake(client: Client, workflowId: string): Promise<void> {
  await ifOpen(client, () => client.workflow.getHandle(workflowId).signal(WAKE_SIGNAL));
}

export async function cancelWorkflow(client: Client, workflowId: string): Promise<void> {
  await ifOpen(client, () => client.workflow.getHandle(workflowId).cancel());
}

/** Of its latest run, such as RUNNING or TERMINATED. Nothing, where Temporal does not know it. */
export async function workflowStatus(client: Client, workflowId: string): Promise<string | undefined> {
  return (await ifOpen(client, () => client.workflow.getHandle(workflowId).describe()))?.status.name;
}

/** When each worker of a queue last asked it for work. */
export async function lastPolls(client: Client, queue: string): Promise<number[]> {
  const { pollers } = await promptly(client, () =>
    client.workflowService.describeTaskQueue({
      namespace: client.options.namespace,
      taskQueue: { name: queue },
      taskQueueType: 1,
    }),
  );
  return pollers.map(({ lastAccessTime }) => Number(lastAccessTime?.seconds ?? 0) * 1000);
}
