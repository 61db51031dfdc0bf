import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import PQueue from 'p-queue';
import type { TemporalTarget } from './target.ts';

const CALL_DEADLINE = 20_000;
const WAKE_UPS_AT_ONCE = 4;

const wakeUps = new WeakMap<Client, PQueue>();

export function temporalClient({ namespace, options }: TemporalTarget): Client {
  const connection = Connection.lazy({
    ...options,
    connectTimeout: 5000,
    channelArgs: { 'grpc.max_reconnect_backoff_ms': 2000 },
  });
  return new Client({ connection, namespace });
}

/** A call to a server that has gone quiet would otherwise never end. */
export function promptly<T>(client: Client, call: () => Promise<T>): Promise<T> {
  return client.withDeadline(Date.now() + CALL_DEADLINE, call);
}

/**
 * For the signals that come in bursts. A small server takes them faster than it can work them off, and its
 * Schedules then fire late. The wait for a turn counts towards the deadline.
 */
export function inTurn<T>(client: Client, call: () => Promise<T>): Promise<T> {
  const deadline = Date.now() + CALL_DEADLINE;
  const queue = wakeUps.get(client) ?? new PQueue({ concurrency: WAKE_UPS_AT_ONCE });
  wakeUps.set(client, queue);
  return queue.add(() => client.withDeadline(deadline, call));
}

export async function ping(client: Client): Promise<void> {
  await client.withDeadline(Date.now() + 3000, () =>
    client.workflowService.describeNamespace({ namespace: client.options.namespace }),
  );
}

export function isTemporalFailure(error: unknown): boolean {
  return (
    error instanceof Error &&
    (isGrpcServiceError(error) ||
      /Failed to connect before the deadline/.test(error.message) ||
      isTemporalFailure(error.cause))
  );
}
