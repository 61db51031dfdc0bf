import { randomUUID } from 'node:crypto';
import {
  type Client,
  defaultPayloadConverter,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import type { Placement, RunStatus, UsersWorkflow } from '../workflows/client.ts';
import {
  ALERT_ATTRIBUTE,
  type Canary,
  CHECK_ATTRIBUTE,
  type CheckInput,
  type Finding,
  ids,
  QUICK_STEPS,
  REPLY_SIGNAL,
  SYSTEM_QUEUE,
  WAKE_SIGNAL,
} from '../workflows/contract.ts';
import { inTurn, promptly } from './connection.ts';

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
      args: [input, QUICK_STEPS],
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

export async function wakeDelivery(client: Client, batch: string, { queue, priority }: Placement): Promise<void> {
  await inTurn(client, () =>
    client.workflow.signalWithStart('delivery', {
      workflowId: ids.delivery(batch),
      taskQueue: SYSTEM_QUEUE,
      args: [batch, queue, QUICK_STEPS],
      signal: WAKE_SIGNAL,
      signalArgs: [],
      priority: { priorityKey: priority },
      staticSummary: `Performs what is left of ${batch}`,
    }),
  );
}

export async function wakeResponse(
  client: Client,
  request: { id: string; alert: string; check_id: string },
  reply?: string,
): Promise<void> {
  await inTurn(client, () =>
    client.workflow.signalWithStart('response', {
      workflowId: ids.response(request.id),
      taskQueue: SYSTEM_QUEUE,
      args: [request.id, QUICK_STEPS],
      signal: reply ? REPLY_SIGNAL : WAKE_SIGNAL,
      signalArgs: [{ stored: reply }],
      staticSummary: `${request.alert}: request ${request.id}`,
      typedSearchAttributes: [
        { key: ALERT_ATTRIBUTE, value: request.alert },
        { key: CHECK_ATTRIBUTE, value: request.check_id },
      ],
    }),
  );
}

/** One signal that cannot be read must not hide the others. */
function decoded(payload: Payload | undefined): unknown {
  try {
    return payload && defaultPayloadConverter.fromPayload(payload);
  } catch {
    return undefined;
  }
}

export async function replySignals(
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<{ at: Date; value: unknown }[]> {
  const { events } = await promptly(client, () => client.workflow.getHandle(workflowId, runId).fetchHistory());
  return (events ?? []).flatMap(({ eventTime, workflowExecutionSignaledEventAttributes: signal }) => {
    if (signal?.signalName !== REPLY_SIGNAL) return [];
    const [payload] = signal.input?.payloads ?? [];
    return {
      at: new Date(Number(eventTime?.seconds) * 1000 + (eventTime?.nanos ?? 0) / 1e6),
      value: decoded(payload),
    };
  });
}

export function terminatedResponses(client: Client): Promise<string[]> {
  const query = `WorkflowType = 'response' and ExecutionStatus = 'Terminated' and CloseTime > '${new Date(Date.now() - 600_000).toISOString()}'`;
  return promptly(client, async () => {
    const found: string[] = [];
    for await (const { workflowId } of client.workflow.list({ query }))
      found.push(workflowId.slice(ids.response('').length));
    return found;
  });
}

export async function startPlan(client: Client, plan: number, delay: number, summary: string): Promise<void> {
  await promptly(client, () =>
    client.workflow.start('plan', {
      workflowId: ids.plan(plan),
      taskQueue: SYSTEM_QUEUE,
      args: [plan],
      startDelay: delay,
      workflowIdConflictPolicy: 'USE_EXISTING',
      staticSummary: summary,
    }),
  );
}

const INVALID_ARGUMENT = 3;

export async function startUsers(
  client: Client,
  { id, type, queue, args }: UsersWorkflow,
): Promise<{ error: string; permanent: boolean } | undefined> {
  try {
    await promptly(client, () =>
      client.workflow.start(type, {
        workflowId: id,
        taskQueue: queue,
        args,
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
      }),
    );
  } catch (error) {
    const { cause, message } = error as Error;
    if (!(error instanceof WorkflowExecutionAlreadyStartedError))
      return {
        error: cause instanceof Error ? cause.message : message,
        permanent: isGrpcServiceError(cause) && cause.code === INVALID_ARGUMENT,
      };
  }
  return undefined;
}

/** Nothing, where the workflow has closed or never was. */
export async function ifOpen<T>(client: Client, call: () => Promise<T>): Promise<T | undefined> {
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

export async function cancelWorkflow(client: Client, workflowId: string, runId?: string): Promise<void> {
  await ifOpen(client, () => client.workflow.getHandle(workflowId, runId).cancel());
}

export async function terminateWorkflow(client: Client, workflowId: string, reason: string): Promise<void> {
  await ifOpen(client, () => client.workflow.getHandle(workflowId).terminate(reason));
}

export async function workflowStatus(client: Client, workflowId: string): Promise<RunStatus> {
  const described = await ifOpen(client, () => client.workflow.getHandle(workflowId).describe());
  return {
    status: described?.status.name,
    runId: described?.runId,
    stuck: (described?.raw.pendingWorkflowTask?.attempt ?? 0) > 4,
  };
}

export async function runCanary(
  client: Client,
  taskQueue: string,
  canary: Canary,
  patience: number,
): Promise<Finding[] | undefined> {
  const options = {
    workflowId: ids.canary(taskQueue, randomUUID()),
    taskQueue,
    args: [canary],
    workflowExecutionTimeout: patience,
    priority: { priorityKey: 1 },
  };
  try {
    return await client.withDeadline(Date.now() + patience * 2, () => client.workflow.execute('canary', options));
  } catch (error) {
    if (error instanceof WorkflowFailedError) return undefined;
    throw error;
  }
}

/** Temporal remembers a worker for five minutes, and a live one asks for work at least every minute. */
export async function hasWorker(client: Client, queue: string, now: number): Promise<boolean> {
  const { pollers } = await promptly(client, () =>
    client.workflowService.describeTaskQueue({
      namespace: client.options.namespace,
      taskQueue: { name: queue },
      taskQueueType: 1,
    }),
  );
  return pollers.some(({ lastAccessTime }) => Number(lastAccessTime?.seconds ?? 0) * 1000 > now - 90_000);
}
