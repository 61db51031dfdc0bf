import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import pRetry from 'p-retry';
import { forgetServer, recordServer } from './orphans.ts';

const START_TIMEOUT_MS = 120_000;
const POLL_MS = 50;

// The server replaces this shell, and leaves a watcher on our end of a pipe. The pipe closes however we end, even by
// kill -9, and the watcher then interrupts the server's process group.
const TETHER = 'exec 9<&0; (read -r _ <&9; kill -s "$0" 0) & exec "$@" </dev/null 9<&-';

export interface ServerOptions {
  name: string;
  command: string;
  args: string[];
  /** Keeps its log and its process id. */
  dir: string;
  account?: { uid: number; gid: number };
  /** Open files, which it inherits as descriptors 3 and up. */
  descriptors?: number[];
  /** How long it may take to stop before it is killed. */
  graceMs: number;
  /** What stops it. Default: INT. */
  signal?: 'INT' | 'TERM';
  /** Rejects until the server is ready. */
  ping(): Promise<unknown>;
}

export interface ServerProcess {
  stop(): Promise<void>;
}

/** Our environment holds the user's secrets, and settings meant for their own PostgreSQL or Temporal. */
export function serverEnvironment(): NodeJS.ProcessEnv {
  const { PATH, HOME } = process.env;
  return { PATH, HOME, LC_ALL: 'C' };
}

class Exited extends Error {}

/** Another program may take a port between its choice and its use, so `start` is to choose its ports each time. */
export function retryingPorts<T>(start: () => Promise<T>): Promise<T> {
  return pRetry(start, { retries: 2, minTimeout: 0, shouldRetry: ({ error }) => error instanceof Exited });
}

/** Starts a server, and resolves once it is ready. */
export async function startServer(options: ServerOptions): Promise<ServerProcess> {
  const { name, command, args, dir, account, descriptors = [], graceMs, ping, signal = 'INT' } = options;
  const logFile = join(dir, 'server.log');
  const log = openSync(logFile, 'w', 0o600);
  const child = spawn('/bin/sh', ['-c', TETHER, signal, command, ...args], {
    ...account,
    cwd: '/',
    env: serverEnvironment(),
    stdio: ['pipe', log, log, ...descriptors],
    // Out of reach of the terminal's Ctrl-C, so that it still answers while our workers drain.
    detached: true,
  });
  closeSync(log);
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  recordServer(dir, child.pid as number, args);

  async function end(): Promise<void> {
    child.kill(`SIG${signal}`);
    const timer = setTimeout(() => child.kill('SIGKILL'), graceMs);
    await exited;
    clearTimeout(timer);
    forgetServer(dir);
  }

  const deadline = Date.now() + START_TIMEOUT_MS;
  while (true) {
    try {
      await ping();
      break;
    } catch {
      const died = child.exitCode !== null || child.signalCode !== null;
      if (died || Date.now() > deadline) {
        await end();
        const lastLines = (await readFile(logFile, 'utf8')).trim().split('\n').slice(-10).join('\n');
        throw new (died ? Exited : Error)(`${name} did not start. The end of ${logFile}:\n${lastLines}`);
      }
      await delay(POLL_MS);
    }
  }

  let ending: Promise<void> | undefined;
  return { stop: () => (ending ??= end()) };
}
