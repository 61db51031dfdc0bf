import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chown, mkdir, open, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { postgresBin } from '../../scripts/programs.mjs';
import { SafeClient } from '../base/postgres-client.ts';
import type { LocalServer } from '../sources/local-server.ts';
import { endOrphan } from './orphans.ts';
import { choosePort, LOOPBACK } from './ports.ts';
import { retryingPorts, serverEnvironment, startServer } from './server-process.ts';

const SUPERUSER = 'postgres';
const isRoot = process.getuid?.() === 0;

interface PostgresOptions {
  dir: string;
  port?: number;
  /** Its data is thrown away at its end, so it never waits for the disk. */
  disposable?: boolean;
}

interface Account {
  uid: number;
  gid: number;
}

/** Starts a private PostgreSQL that keeps its data and its superuser's password in `dir`. */
export function startPostgres(options: PostgresOptions): Promise<LocalServer> {
  return retryingPorts(() => start(options));
}

async function start(options: PostgresOptions): Promise<LocalServer> {
  const dir = resolve(options.dir);
  const cluster = join(dir, 'cluster');
  const passwordFile = join(dir, 'password');
  const bin = postgresBin();
  await mkdir(dir, { recursive: true, mode: 0o700 });

  // PostgreSQL would believe its stale lock if another process now had that id.
  if (await endOrphan(dir)) await rm(join(cluster, 'data', 'postmaster.pid'), { force: true });
  if (!existsSync(cluster)) await createCluster(bin, cluster, passwordFile, options.disposable);

  const password = await readFile(passwordFile, 'utf8');
  const port = await choosePort(join(dir, 'port'), options.port);
  const url = (database: string): string =>
    `postgres://${SUPERUSER}:${password}@${LOOPBACK}:${port}/${encodeURIComponent(database)}`;

  const query: LocalServer['query'] = (text, values) => queryOnce(url('postgres'), text, values);

  const { uid, gid } = await stat(cluster);
  const settings = [`listen_addresses=${LOOPBACK}`, `port=${port}`, 'unix_socket_directories=', 'max_connections=300'];
  if (options.disposable) settings.push('fsync=off', 'full_page_writes=off');
  const { stop } = await handOver(cluster, (path, descriptor) =>
    startServer({
      name: 'PostgreSQL',
      command: join(bin, 'postgres'),
      args: ['-D', join(path, 'data'), ...settings.flatMap((setting) => ['-c', setting])],
      dir,
      account: isRoot ? { uid, gid } : undefined,
      descriptors: [descriptor],
      graceMs: 30_000,
      ping: () => query('select'),
    }),
  );
  return { url, query, port, stop };
}

/** Works aside, so that an interrupted first start leaves no half-made cluster. */
async function createCluster(bin: string, cluster: string, passwordFile: string, disposable = false): Promise<void> {
  const aside = `${cluster}.new`;
  await rm(aside, { recursive: true, force: true });
  await mkdir(aside, { mode: 0o700 });

  const password = randomBytes(24).toString('hex');
  await writeFile(passwordFile, password, { mode: 0o600 });
  await writeFile(join(aside, 'password'), password, { mode: 0o600 });
  const account = isRoot ? unprivilegedAccount() : undefined;
  if (account) {
    await chown(join(aside, 'password'), account.uid, account.gid);
    await chown(aside, account.uid, account.gid);
  }

  const { status, stderr, error } = await handOver(aside, async (path, descriptor) =>
    spawnSync(
      join(bin, 'initdb'),
      [
        `--pgdata=${join(path, 'data')}`,
        `--username=${SUPERUSER}`,
        `--pwfile=${join(path, 'password')}`,
        '--auth=scram-sha-256',
        '--encoding=UTF8',
        ...(disposable ? ['--no-sync'] : []),
        `--locale=${process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8'}`,
      ],
      {
        ...account,
        cwd: '/',
        env: serverEnvironment(),
        stdio: ['ignore', 'ignore', 'pipe', descriptor],
        encoding: 'utf8',
      },
    ),
  );
  if (status !== 0) throw new Error(`Could not create a database in ${cluster}: ${error?.message ?? stderr}`);
  await rm(join(aside, 'password'));
  await rename(aside, cluster);
}

/** PostgreSQL refuses to run as root. */
function unprivilegedAccount(): Account {
  for (const name of ['postgres', 'nobody']) {
    const id = (flag: string): number => Number(spawnSync('id', [flag, name], { encoding: 'utf8' }).stdout);
    const uid = id('-u');
    if (uid > 0) return { uid, gid: id('-g') };
  }
  throw new Error('PostgreSQL refuses to run as root. Add an account named postgres, or run as an ordinary user.');
}

/**
 * Gives `use` the folder as an open descriptor, and the path by which a child that inherits it as number 3 finds it.
 * That is how PostgreSQL's account reaches a folder under /root, with nothing above it opened to other users.
 */
async function handOver<T>(folder: string, use: (path: string, descriptor: number) => Promise<T>): Promise<T> {
  const handle = await open(folder);
  try {
    return await use(isRoot && process.platform === 'linux' ? '/proc/self/fd/3' : folder, handle.fd);
  } finally {
    await handle.close();
  }
}

/** On a connection of its own. */
export async function queryOnce<Row>(url: string, text: string, values?: unknown[]): Promise<Row[]> {
  const client = new SafeClient({ connectionString: url, ssl: false, connectionTimeoutMillis: 20_000 });
  try {
    await client.connect();
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}
