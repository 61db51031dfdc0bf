import type { ConnectionOptions } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import type { Configuration } from '../definitions/project/project.ts';
import { required } from '../definitions/yaml/environment.ts';

export interface TemporalTarget {
  namespace: string;
  options: Pick<ConnectionOptions, 'address' | 'tls' | 'metadata'> & { apiKey?: string };
}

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
