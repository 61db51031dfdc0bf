import { Client, Connection, type ConnectionOptions, isGrpcServiceError } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import type { Configuration } from '../definitions/project/project.ts';
import { required } from '../definitions/yaml/environment.ts';

export interface TemporalTarget {
  namespace: string;
  options: Pick<ConnectionOptions, 'address' | 'tls' | 'metadata'> & { apiKey?: string };
}

const CALL_DEADLINE = 20_000;

/** `rowbell.yaml` comes first, then the standard TEMPORAL_* variables and profile. */
export function temporalTarget({ settings, environment }: Configuration): TemporalTarget {
  const standard = loadClientConnectConfig({ overrideEnvVars: environment.variables as Record<string, string> });
  const {
    address = standard.connectionOptions.address ?? '127.0.0.1:7233',
    namespace = standard.namespace ?? 'default',
  } = settings.temporal;
  return {
    namespace: required(namespace, 'temporal.namespace'),
    options: {
      ...standard.connectionOptions,
      address: required(address, 'temporal.address'),
    } as TemporalTarget['options'],
  };
}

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
