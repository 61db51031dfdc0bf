import { join, resolve } from 'node:path';
import type { Configuration } from '../definitions/project/project.ts';
import type { Settings } from '../definitions/project/settings.ts';
import { ensureDatabase } from '../sources/local.ts';
import type { Marker } from './marker.ts';
import { choosePort, LOOPBACK } from './ports.ts';
import type { Stack } from './stack.ts';
/** A setting, unless it is absent or its variable is not set. */
export function orElse(setting: string | undefined, standIn: string): string {
  return setting && !setting.includes('${') ? setting : standIn;
}

export const LOCAL_SENDER = 'Rowbell <rowbell@localhost>';
export const LOCAL_REPLIES = 'replies@localhost';

/** What stands in for the configured servers. */
export async function standIns(
  { dir: data, databases, temporal, mailbox }: Stack,
  { dir, settings, environmentName }: Configuration,
): Promise<Marker> {
  const sources: Settings['sources'] = {};
  for (const [name, source] of Object.entries(settings.sources)) {
    const real = !mailbox && source.url !== undefined && !source.url.includes('${');
    if (!source.dev_seed || real) continue;
    const url = await ensureDatabase(
      source.dialect,
      await databases.get(source.dialect),
      ['postgres', 'rowbell', 'mysql', 'sys'].includes(name) ? `${name}_source` : name,
      resolve(dir, source.dev_seed),
    );
    sources[name] = { ...source, url, write_url: url };
  }
  const own: Partial<Settings> = {
    store: await ensureDatabase('postgres', await databases.get('postgres'), 'rowbell'),
    temporal: { address: temporal.address, namespace: 'default', ui: temporal.uiUrl },
    sources,
  };
  if (mailbox || !settings.web || settings.web.listen.includes('${')) {
    own.web = {
      listen: `${LOOPBACK}:${await choosePort(join(data, 'web-port'))}`,
      operators: settings.web?.operators,
      auditors: settings.web?.auditors ?? [],
    };
  }
  if (mailbox) {
    const { from, connections, rate, max_size, redirect_to } = settings.mail;
    own.mail = {
      url: mailbox.url,
      from: orElse(from, LOCAL_SENDER),
      connections,
      rate,
      max_size,
      redirect_to: orElse(redirect_to, '') || undefined,
    };
    own.heartbeat_url = '';
    if (settings.inbound) {
      const { address, grace, plus_addressing, banners } = settings.inbound;
      const smtp = `${LOOPBACK}:${await choosePort(join(data, 'inbound-port'))}`;
      own.inbound = {
        address: orElse(address, LOCAL_REPLIES),
        smtp,
        grace,
        plus_addressing,
        banners,
      };
    }
  }
  return {
    pid: process.pid,
    environmentName,
    local: { preview: mailbox !== undefined, sources: Object.keys(sources) },
    settings: own,
    mailbox: mailbox?.dir,
  };
}
