import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { UsageError } from '../base/problem.ts';
import type { Configuration } from '../definitions/project/project.ts';
import type { Settings } from '../definitions/project/settings.ts';
import { dataDir } from './data-dir.ts';
import { type ArrivedMail, type Mailbox, startMailbox } from './mailbox.ts';
import type { Marker } from './marker.ts';
import { choosePort, LOOPBACK } from './ports.ts';
import { type LocalPostgres, startPostgres } from './postgres.ts';
import { ensureDatabase } from './seed.ts';
import { type LocalTemporal, startTemporal } from './temporal.ts';

export interface Stack {
  dir: string;
  postgres: LocalPostgres;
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
  const starting = [
    startPostgres({ dir: join(dir, 'postgres') }),
    startTemporal({ dir: join(dir, 'temporal'), ui: true }),
    live ? undefined : startMailbox({ dir: join(dir, 'mail'), onMail }),
  ] as const;
  const stop = async (): Promise<void> =>
    void (await Promise.allSettled(starting.map(async (server) => (await server)?.stop())));
  try {
    const [postgres, temporal, mailbox] = await Promise.all(starting);
    return { dir, postgres, temporal, mailbox, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** What stands in for the configured servers. */
export async function standIns(
  { dir: data, postgres, temporal, mailbox }: Stack,
  { dir, settings }: Configuration,
): Promise<Marker> {
  const sources: Settings['sources'] = {};
  for (const [name, source] of Object.entries(settings.sources)) {
    const real = !mailbox && source.url !== undefined && !source.url.includes('${');
    if (!source.dev_seed || real) continue;
    const url = await ensureDatabase(
      postgres,
      ['postgres', 'rowbell'].includes(name) ? `${name}_source` : name,
      resolve(dir, source.dev_seed),
    );
    sources[name] = { ...source, url, write_url: url };
  }
  const own: Partial<Settings> = {
    store: await ensureDatabase(postgres, 'rowbell'),
    temporal: { address: temporal.address, namespace: 'default', ui: temporal.uiUrl },
    sources,
  };
  if (mailbox || !settings.web || settings.web.listen.includes('${')) {
    own.web = { listen: `${LOOPBACK}:${await choosePort(join(data, 'web-port'))}`, operators: settings.web?.operators };
  }
  if (mailbox) {
    const { from, connections, rate, max_size } = settings.mail;
    own.mail = {
      url: mailbox.url,
      from: from && !from.includes('${') ? from : 'Rowbell <rowbell@localhost>',
      connections,
      rate,
      max_size,
    };
    own.heartbeat_url = '';
    if (settings.inbound) {
      const { address, grace, plus_addressing, banners } = settings.inbound;
      const smtp = `${LOOPBACK}:${await choosePort(join(data, 'inbound-port'))}`;
      own.inbound = {
        address: address.includes('${') ? 'replies@localhost' : address,
        smtp,
        grace,
        plus_addressing,
        banners,
      };
    }
  }
  return {
    pid: process.pid,
    local: { preview: mailbox !== undefined, sources: Object.keys(sources) },
    settings: own,
    mailbox: mailbox?.dir,
  };
}
