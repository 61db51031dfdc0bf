// Finds or gets the programs that Rowbell's local stack and tests run.
// Plain JavaScript with no dependencies, because it also runs before `npm install`.
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { aptInstall } from './programs/apt.mjs';
import { cached } from './programs/cache.mjs';
import { condaInstall } from './programs/conda.mjs';
import { output, which } from './programs/shell.mjs';
import { downloadTemporal, emulateTemporal } from './programs/temporal.mjs';

export function temporalPath() {
  return obtain({
    find: () => which('temporal') ?? which('temporal', [cached('temporal', 'bin')]),
    ways: [() => condaInstall('temporal', 'temporalio-cli'), emulateTemporal, downloadTemporal],
    advice:
      'Install the Temporal CLI so that `temporal` is on PATH: `brew install temporal`, or see https://docs.temporal.io/cli.',
  });
}

export function postgresBin() {
  return obtain({
    find: () => postgresFolders().find((bin) => ['initdb', 'postgres'].every((name) => which(name, [bin]))),
    // conda-forge first: it needs no root, and sets up no system service.
    ways: [() => condaInstall('postgresql', 'postgresql'), () => aptInstall('postgresql')],
    advice:
      'Install the PostgreSQL server: `sudo apt-get install postgresql`, `sudo dnf install postgresql-server postgresql-contrib` or `brew install postgresql@17`.',
  });
}

/** @param {'mariadbd' | 'mariadb' | 'mariadb-install-db'} name */
export function mariadbPath(name) {
  return obtain({
    find: () => which(name) ?? which(name, ['/usr/sbin', '/usr/libexec', '/usr/local/sbin']),
    // These two start no service.
    ways: [() => aptInstall('mariadb-server-core', 'mariadb-client-core')],
    advice:
      'A MySQL or MariaDB source needs MariaDB to stand in for it: `sudo apt-get install mariadb-server-core mariadb-client-core`, `sudo dnf install mariadb-server` or `brew install mariadb`.',
  });
}

export function dovecotPath() {
  return obtain({
    // Debian packages the IMAP server apart from the `dovecot` program.
    find: () =>
      existsSync('/usr/lib/dovecot/auth') && !existsSync('/usr/lib/dovecot/imap')
        ? undefined
        : (which('dovecot') ?? which('dovecot', ['/usr/sbin', '/usr/local/sbin', '/opt/homebrew/sbin'])),
    ways: [() => aptInstall('dovecot-imapd')],
    advice: 'The tests need Dovecot: `sudo apt-get install dovecot-imapd` or `brew install dovecot`.',
  });
}

export function pgbouncerPath() {
  return obtain({
    find: () => which('pgbouncer') ?? which('pgbouncer', ['/usr/sbin']),
    ways: [() => aptInstall('pgbouncer')],
    advice: 'The tests need PgBouncer: `sudo apt-get install pgbouncer` or `brew install pgbouncer`.',
  });
}

export function chromiumPath() {
  return obtain({
    find: () =>
      which('chromium') ??
      which('chromium-browser') ??
      which('google-chrome') ??
      which('Google Chrome', ['/Applications/Google Chrome.app/Contents/MacOS']),
    ways: [() => aptInstall('chromium')],
    advice: 'The tests need Chromium or Google Chrome: `sudo apt-get install chromium`.',
  });
}

/**
 * Tries each way of getting a program until it is found. A way that does not suit this machine does nothing.
 * @param {{ find: () => string | undefined, ways: (() => void)[], advice: string }} program
 * @returns {string}
 */
function obtain({ find, ways, advice }) {
  let found = find();
  for (const way of ways) {
    if (found) break;
    way();
    found = find();
  }
  if (!found) throw new Error(advice);
  return found;
}

/**
 * Most systems keep the server's programs off PATH.
 * @returns {string[]}
 */
function postgresFolders() {
  const initdb = which('initdb');
  return [
    initdb && dirname(realpathSync(initdb)),
    output('pg_config', ['--bindir']),
    ...versionedBins('/usr/lib/postgresql', ''),
    ...versionedBins('/usr', 'pgsql-'),
    ...versionedBins('/opt/homebrew/opt', 'postgresql'),
    ...versionedBins('/usr/local/opt', 'postgresql'),
    '/Applications/Postgres.app/Contents/Versions/latest/bin',
    cached('postgresql', 'bin'),
  ].filter((folder) => folder !== undefined);
}

/**
 * @param {string} parent
 * @param {string} prefix
 * @returns {string[]} newest first
 */
function versionedBins(parent, prefix) {
  if (!existsSync(parent)) return [];
  return readdirSync(parent)
    .filter((name) => name.startsWith(prefix))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((name) => join(parent, name, 'bin'));
}
