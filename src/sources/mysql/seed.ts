import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { mariadbPath } from '../../../scripts/programs.mjs';
import { UsageError } from '../../base/problem.ts';
import { offsetsIn } from '../../base/wall-clock.ts';
import type { Databases, LocalServer, Seed } from '../local-server.ts';
import { connectAlone, send } from './connection.ts';
import { quoted, textLiteral } from './literals.ts';

const OWN = 'rowbell_seeds';
/** MySQL 8 puts this in every dump, and MariaDB 10 lacks it. */
const MYSQL_COLLATION = /\butf8mb4_0900_(ai_ci|as_ci|as_cs|bin)\b/g;

export async function queryAlone<Row>(url: string, text: string): Promise<Row[]> {
  const connection = connectAlone(url);
  try {
    return await send<Row[]>(connection, text);
  } finally {
    connection.end(() => {});
  }
}

/** By the server's own client, since a dump holds commands that only it reads. Returns the database that the script ended in. */
async function load(url: string, { file = '', script = '', time, zone = 'UTC' }: Seed): Promise<string> {
  const { hostname, port, username, password, pathname } = new URL(url);
  const clock =
    time === undefined
      ? []
      : [`--init-command=set timestamp = ${time / 1000}, time_zone = '${offsetsIn(zone)(time).label}'`];
  const run = promisify(execFile)(
    mariadbPath('mariadb'),
    [
      '--no-defaults',
      '-sN',
      '--default-character-set=utf8mb4',
      `-h${hostname}`,
      `-P${port}`,
      `-u${username}`,
      ...clock,
      decodeURIComponent(pathname.slice(1)),
    ],
    { env: { MYSQL_PWD: password }, maxBuffer: 2 ** 26 },
  );
  const own = script.replace(MYSQL_COLLATION, (_, kind: string) =>
    kind.endsWith('ci') ? 'utf8mb4_unicode_520_ci' : 'utf8mb4_bin',
  );
  run.child.stdin
    ?.on('error', () => {})
    .end(`${own}\n;\ndelimiter ;\nselect database();`.replace(/;\s*\n;\n(?=delimiter ;\nselect)/, ';\n'));
  const { stdout } = await run.catch(({ stderr, message }) => {
    throw new UsageError(
      String(stderr || message)
        .replace(/[\s\S]*ERROR \d+ \(\w+\) at line (\d+):/, `${file}:$1:`)
        .trim(),
    );
  });
  return stdout.trimEnd().split('\n').at(-1) as string;
}

export function mysqlDatabases(server: LocalServer): Databases {
  const drop = async (database: string): Promise<void> => {
    await server.query(`drop database if exists ${quoted(database)}`);
    await server.query(`delete from ${OWN}.stamps where base = ${textLiteral(database)}`);
  };
  const stamps = async (): Promise<Record<'name' | 'base' | 'stamp', string>[]> => {
    await server.query(`create database if not exists ${OWN}`);
    await server.query(
      `create table if not exists ${OWN}.stamps (name varchar(190) primary key, base varchar(64), stamp char(64))`,
    );
    return server.query(`select * from ${OWN}.stamps`);
  };
  return {
    drop,
    async make(name, seed) {
      const before = (await stamps()).find((each) => each.name === name);
      for (const database of [name, before?.base ?? name]) await drop(database);
      await server.query(`create database ${quoted(name)} character set utf8mb4`);
      const database = await load(server.url(name), seed);
      const other = (await stamps()).find(({ base }) => base === database);
      if (other)
        throw new UsageError(
          `The seed ${seed.file} uses the database ${database}, as that of ${other.name} does. Remove its USE.`,
        );
      await server.query(`insert into ${OWN}.stamps values (${textLiteral(name)}, ${textLiteral(database)}, '')`);
      return database;
    },
    async stampOf(name) {
      const found = (await stamps()).find((each) => each.name === name);
      return found && { stamp: found.stamp, database: found.base };
    },
    async stamp(name, _, stamp) {
      await server.query(`update ${OWN}.stamps set stamp = '${stamp}' where name = ${textLiteral(name)}`);
    },
  };
}
