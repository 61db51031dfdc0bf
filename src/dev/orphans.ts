import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

const GRACE_MS = 10_000;
const POLL_MS = 50;

interface ServerRecord {
  pid: number;
  owner: number;
  /** Tells the server from a later process that was given the same id. */
  args: string;
}

const recordFile = (dir: string): string => join(dir, 'server.json');

export function recordServer(dir: string, pid: number, args: string[]): void {
  const record: ServerRecord = { pid, owner: process.pid, args: args.join(' ') };
  writeFileSync(recordFile(dir), JSON.stringify(record));
}

export function forgetServer(dir: string): void {
  rmSync(recordFile(dir), { force: true });
}

/** Ends a server that a killed run left in `dir`, and says whether there was such a run. Refuses a folder in use. */
export async function endOrphan(dir: string): Promise<boolean> {
  if (!existsSync(recordFile(dir))) return false;
  const server: ServerRecord = JSON.parse(readFileSync(recordFile(dir), 'utf8'));
  const parent = parentOf(server);
  if (parent === server.owner) {
    throw new Error(`${dir} is in use by process ${server.owner}. Is \`rowbell dev\` already running?`);
  }
  if (parent !== undefined) signal(server.pid, 'SIGINT');
  const deadline = Date.now() + GRACE_MS;
  while (parentOf(server) !== undefined) {
    if (Date.now() > deadline) signal(server.pid, 'SIGKILL');
    await delay(POLL_MS);
  }
  return true;
}

/** The id of the server's parent process, or nothing once the server has ended. */
function parentOf({ pid, args }: ServerRecord): number | undefined {
  if (!signal(pid, 0)) return undefined;
  const { stdout, error } = spawnSync('ps', ['-ww', '-o', 'ppid=', '-o', 'args=', '-p', String(pid)], {
    encoding: 'utf8',
  });
  if (error) throw new Error(`Cannot tell whether process ${pid} is an earlier server: install \`ps\` (procps).`);
  return stdout.includes(args) ? Number.parseInt(stdout, 10) : undefined;
}

/** Says whether there was such a process of ours. */
function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}
