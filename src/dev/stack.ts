import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { UsageError } from '../base/problem.ts';
import { dataDir } from './data-dir.ts';
import { type ArrivedMail, type Mailbox, startMailbox } from './mailbox.ts';
import { LocalServers } from './servers.ts';
import { type LocalTemporal, startTemporal } from './temporal.ts';

export interface Stack {
  dir: string;
  databases: LocalServers;
  temporal: LocalTemporal;
  /** Absent under `--live`, which uses the configured mail. */
  mailbox?: Mailbox;
  stop(): Promise<void>;
}

export async function startStack(
  project: string,
  { live, fresh }: { live?: boolean; fresh?: boolean },
  onMail: (mail: ArrivedMail) => void,
): Promise<Stack> {
  // What was only shown must not count as reported when it comes to the real thing.
  const dir = join(dataDir(project), live ? 'live' : 'preview');
  if (fresh && live)
    throw new UsageError(
      `--fresh would erase the live store, with its open requests and history. If you mean to, delete ${dir}.`,
    );
  if (fresh) await rm(dir, { recursive: true, force: true });
  const databases = new LocalServers(dir);
  const starting = [
    databases.get('postgres').then(() => databases),
    startTemporal({ dir: join(dir, 'temporal'), ui: true }),
    live ? undefined : startMailbox({ dir: join(dir, 'mail'), onMail }),
  ] as const;
  const stop = async (): Promise<void> =>
    void (await Promise.allSettled(starting.map(async (server) => (await server)?.stop())));
  try {
    const [, temporal, mailbox] = await Promise.all(starting);
    return { dir, databases, temporal, mailbox, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
