import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { mariadbPath } from '../../scripts/programs.mjs';
import { queryMysql } from '../sources/local.ts';
import type { LocalServer } from '../sources/local-server.ts';
import { endOrphan } from './orphans.ts';
import { choosePort, LOOPBACK } from './ports.ts';
import { retryingPorts, serverEnvironment, startServer } from './server-process.ts';

interface MariadbOptions {
  dir: string;
  port?: number;
  /** Its data is thrown away at its end, so it never waits for the disk. */
  disposable?: boolean;
}

const COMMON = [
  '--no-defaults',
  '--innodb-log-file-size=32M',
  // A server that starts deletes the temporary tables there, whoever's they are. Relative to the data, since a colon would split a path.
  '--tmpdir=..',
  ...(process.getuid?.() === 0 ? ['--user=root'] : []),
];

/** Works aside, so that an interrupted first start leaves nothing half made. Only root@localhost has a way in, and none by TCP. */
async function install(data: string): Promise<void> {
  const aside = `${data}.new`;
  await rm(aside, { recursive: true, force: true });
  const args = [
    ...COMMON,
    `--datadir=${aside}`,
    '--auth-root-authentication-method=socket',
    '--skip-test-db',
    '--skip-name-resolve',
  ];
  await promisify(execFile)(mariadbPath('mariadb-install-db'), args, { env: serverEnvironment() });
  await rename(aside, data);
}

/** Starts a private MariaDB that keeps its data and its superuser's password in `dir`. */
export function startMariadb(options: MariadbOptions): Promise<LocalServer> {
  return retryingPorts(async () => {
    const dir = resolve(options.dir);
    const [data, passwordFile, init] = ['data', 'password', 'init.sql'].map((name) => join(dir, name)) as [
      string,
      string,
      string,
    ];
    await mkdir(dir, { recursive: true, mode: 0o700 });
    await endOrphan(dir);
    if (!existsSync(data)) await install(data);
    if (!existsSync(passwordFile)) await writeFile(passwordFile, randomBytes(24).toString('hex'), { mode: 0o600 });
    const password = await readFile(passwordFile, 'utf8');
    await writeFile(init, `grant all on *.* to root@'${LOOPBACK}' identified by '${password}' with grant option;\n`, {
      mode: 0o600,
    });

    const port = await choosePort(join(dir, 'port'), options.port);
    const url = (database: string): string =>
      `mariadb://root:${password}@${LOOPBACK}:${port}/${encodeURIComponent(database)}`;
    const query: LocalServer['query'] = (text) => queryMysql(url('mysql'), text);
    const { stop } = await startServer({
      name: 'MariaDB',
      command: mariadbPath('mariadbd'),
      args: [
        ...COMMON,
        `--datadir=${data}`,
        `--port=${port}`,
        `--bind-address=${LOOPBACK}`,
        // A socket's path may have only 107 characters, so this one is relative to the data.
        '--socket=socket',
        `--init-file=${init}`,
        '--skip-name-resolve',
        '--character-set-server=utf8mb4',
        '--max-connections=300',
        ...(options.disposable ? ['--innodb-flush-log-at-trx-commit=0', '--debug-no-sync'] : []),
      ],
      dir,
      graceMs: 30_000,
      signal: 'TERM',
      ping: () => query('select 1'),
    });
    return { url, query, port, stop };
  });
}
