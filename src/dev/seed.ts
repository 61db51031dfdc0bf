import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { postgresBin } from '../../scripts/programs.mjs';
import { readText } from '../base/files.ts';
import { UsageError } from '../base/problem.ts';
import type { LocalPostgres } from './postgres.ts';

const SCRATCH = 'rowbell_seeding';

/** By psql, since a dump holds COPY data and commands that only it reads. Returns the database that the script ended in. */
async function load(url: string, file: string, script: string, zone?: string): Promise<string> {
  const { hostname, port, username, password, pathname } = new URL(url);
  const env = {
    PGHOST: hostname,
    PGPORT: port,
    PGUSER: username,
    PGPASSWORD: password,
    PGDATABASE: decodeURIComponent(pathname.slice(1)),
    PGCLIENTENCODING: 'UTF8',
    PGTZ: zone,
  };
  const run = promisify(execFile)(
    join(postgresBin(), 'psql'),
    ['-Xq', '-v', 'ON_ERROR_STOP=1', '-o', '/dev/null', '-f', '-', '-c', '\\echo :DBNAME'],
    { env, maxBuffer: 2 ** 26 },
  );
  run.child.stdin?.on('error', () => {}).end(script);
  const { stdout } = await run.catch(({ stderr, message }) => {
    throw new UsageError(
      String(stderr || message)
        .replaceAll('psql:<stdin>', file)
        .trim(),
    );
  });
  return stdout.trimEnd().split('\n').at(-1) as string;
}

/** Makes the database. A script may make one of its own and connect to that, so whichever it ends in gets the name. */
export async function loadSeed(
  postgres: LocalPostgres,
  name: string,
  seed: string,
  script: string,
  zone?: string,
): Promise<void> {
  const databases = async (): Promise<string[]> =>
    (await postgres.query<{ datname: string }>('select datname from pg_database')).map(({ datname }) => datname);
  await dropDatabase(postgres, SCRATCH);
  const before = await databases();
  await postgres.query(`create database ${SCRATCH}`);
  try {
    const filled = await load(postgres.url(SCRATCH), seed, script, zone);
    if (before.includes(filled))
      throw new UsageError(
        `The seed ${seed} connects to the database ${filled}, which is not its own. Remove that line.`,
      );
    await postgres.query(`alter database ${pg.escapeIdentifier(filled)} rename to ${pg.escapeIdentifier(name)}`);
    before.push(name);
  } finally {
    for (const left of (await databases()).filter((each) => !before.includes(each))) await dropDatabase(postgres, left);
  }
}

export async function dropDatabase(postgres: LocalPostgres, name: string): Promise<void> {
  await postgres.query(`drop database if exists ${pg.escapeIdentifier(name)} with (force)`);
}

/** Makes the database, and fills it from the seed. It keeps its data for as long as the seed is unchanged. */
export async function ensureDatabase(postgres: LocalPostgres, name: string, seed?: string): Promise<string> {
  let script = '';
  try {
    if (seed) script = readText(seed);
  } catch (error) {
    throw new UsageError(`The dev_seed ${seed} cannot be read: ${(error as Error).message}`);
  }
  const stamp = hash('sha256', script);
  const [found] = await postgres.query<{ stamp: string }>(
    "select shobj_description(oid, 'pg_database') as stamp from pg_database where datname = $1",
    [name],
  );
  if (found?.stamp !== stamp) {
    await dropDatabase(postgres, name);
    await (seed
      ? loadSeed(postgres, name, seed, script)
      : postgres.query(`create database ${pg.escapeIdentifier(name)}`));
    await postgres.query(`comment on database ${pg.escapeIdentifier(name)} is '${stamp}'`);
  }
  return postgres.url(name);
}
