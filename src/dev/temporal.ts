import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Connection } from '@temporalio/client';
import { temporalPath } from '../../scripts/programs.mjs';
import { endOrphan } from './orphans.ts';
import { choosePort, LOOPBACK } from './ports.ts';
import { retryingPorts, startServer } from './server-process.ts';

export interface LocalTemporal {
  address: string;
  port: number;
  uiUrl?: string;
  stop(): Promise<void>;
}

interface TemporalOptions {
  dir?: string;
  port?: number;
  ui?: boolean;
}

/** Starts Temporal's dev server. It keeps its data in `dir`, or in memory when there is none. */
export function startTemporal(options: TemporalOptions = {}): Promise<LocalTemporal> {
  return retryingPorts(() => start(options));
}

async function start(options: TemporalOptions): Promise<LocalTemporal> {
  const command = temporalPath();
  const dir = options.dir ? resolve(options.dir) : await mkdtemp(join(tmpdir(), 'rowbell-temporal-'));
  await mkdir(dir, { recursive: true, mode: 0o700 });
  await endOrphan(dir);

  const port = await choosePort(join(dir, 'port'), options.port);
  const uiPort = options.ui ? await choosePort(join(dir, 'ui-port')) : undefined;
  const address = `${LOOPBACK}:${port}`;
  const server = await startServer({
    name: 'Temporal',
    command,
    args: [
      'server',
      'start-dev',
      `--ip=${LOOPBACK}`,
      `--port=${port}`,
      uiPort ? `--ui-port=${uiPort}` : '--headless',
      // One process needs no partitions, and each costs it polls.
      ...['Read', 'Write'].map((side) => `--dynamic-config-value=matching.numTaskqueue${side}Partitions=1`),
      ...(options.dir ? [`--db-filename=${join(dir, 'temporal.db')}`] : []),
    ],
    dir,
    // In memory there is nothing to save, and a clean stop takes seconds.
    graceMs: options.dir ? 10_000 : 0,
    ping: () => ping(address),
  });

  return {
    address,
    port,
    uiUrl: uiPort ? `http://${LOOPBACK}:${uiPort}` : undefined,
    async stop() {
      await server.stop();
      if (!options.dir) await rm(dir, { recursive: true, force: true });
    },
  };
}

async function ping(address: string): Promise<void> {
  // A new connection with no retries, since their back-off would outlast the start.
  const connection = Connection.lazy({ address, interceptors: [] });
  try {
    await connection.withDeadline(Date.now() + 5_000, () =>
      connection.workflowService.describeNamespace({ namespace: 'default' }),
    );
  } finally {
    await connection.close();
  }
}
