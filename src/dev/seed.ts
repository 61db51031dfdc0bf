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
async function load(url: string, file: string, script: string): Promise<string> {
  const { hostname, port, username, password, pathname } = new URL(url);
  const env = {
    PGHOST: hostname,
    PGPORT: port,
    PGUSER: username,
    PGPASSWORD: password,
    PGDATABASE: decodeURIComponent(pathname.slice(1)),
    PGCLIENTENCODING: 'UTF8',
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

/** A script may make a database of its own and connect to that, so whichever it ends in gets the name. */
async function loadAs(
  client: pg.Client,
  postgres: LocalPostgres,
  name: string,
  seed: string,
  script: string,
): Promise<void> {
  const databases = async (): Promise<string[]> =>
    (await client.query('select datname from pg_database')).rows.map(({ datname }) => datname);
  await client.query(`drop database if exists ${SCRATCH} with (force)`);
  const before = await databases();
  await client.query(`create database ${SCRATCH}`);
  try {
    const filled = await load(postgres.url(SCRATCH), seed, script);
    if (before.includes(filled))
      throw new UsageError(
        `The dev_seed ${seed} connects to the database ${filled}, which is not its own. Remove that line.`,
      );
    await client.query(`alter database ${pg.escapeIdentifier(filled)} rename to ${pg.escapeIdentifier(name)}`);
    before.push(name);
  } finally {
    for (const left of (await databases()).filter((each) => !before.includes(each)))
      await client.query(`drop database ${pg.escapeIdentifier(left)} with (force)`);
  }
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
  const client = new pg.Client(postgres.url('postgres'));
  await client.connect();
  try {
    const { rows } = await client.query(
      "select shobj_description(oid, 'pg_database') as stamp from pg_database where datname = $1",
      [name],
    );
    if (rows[0]?.stamp !== stamp) {
      await client.query(`drop database if exists ${pg.escapeIdentifier(name)} with (force)`);
      await (seed
        ? loadAs(client, postgres, name, seed, script)
        : client.query(`create database ${pg.escapeIdentifier(name)}`));
      await client.query(`comment on database ${pg.escapeIdentifier(name)} is '${stamp}'`);
    }
  } finally {
    await client.end();
  }
  return postgres.url(name);
}
