import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { postgresBin } from '../../../scripts/programs.mjs';
import { UsageError } from '../../base/problem.ts';
import type { Databases, LocalServer } from '../local-server.ts';
import { seedAt } from './clock.ts';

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
async function loadSeed(
  postgres: LocalServer,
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

async function dropDatabase(postgres: LocalServer, name: string): Promise<void> {
  await postgres.query(`drop database if exists ${pg.escapeIdentifier(name)} with (force)`);
}

export function postgresDatabases(postgres: LocalServer): Databases {
  return {
    async make(name, { file = '', script = '', time, zone }) {
      await dropDatabase(postgres, name);
      await loadSeed(postgres, name, file, time === undefined ? script : seedAt(script, time), zone);
      return name;
    },
    drop: (name) => dropDatabase(postgres, name),
    async stampOf(name) {
      const [found] = await postgres.query<{ stamp: string }>(
        "select shobj_description(oid, 'pg_database') as stamp from pg_database where datname = $1",
        [name],
      );
      return found && { stamp: found.stamp, database: name };
    },
    async stamp(_, database, stamp) {
      await postgres.query(`comment on database ${pg.escapeIdentifier(database)} is '${stamp}'`);
    },
  };
}
