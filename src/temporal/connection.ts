import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import type { TemporalTarget } from './target.ts';

const CALL_DEADLINE = 20_000;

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
