// The databases of `rowbell dev` and `rowbell test`.

import { hash } from 'node:crypto';
import pg from 'pg';
import { readText } from '../base/files.ts';
import { UsageError } from '../base/problem.ts';
import type { Dialect } from '../definitions/alert/statement.ts';
import { dialectOfUrl } from '../definitions/project/settings.ts';
import type { Databases, LocalServer } from './local-server.ts';
import { mysqlDatabases } from './mysql/seed.ts';
import { setClock } from './postgres/clock.ts';
import { postgresDatabases } from './postgres/seed.ts';

export { queryAlone as queryMysql } from './mysql/seed.ts';

export const databasesOn = (dialect: Dialect, server: LocalServer): Databases =>
  ({ postgres: postgresDatabases, mysql: mysqlDatabases })[dialect](server);

/** Makes the database, and fills it from the seed. It keeps its data for as long as the seed is unchanged. Returns its URL. */
export async function ensureDatabase(
  dialect: Dialect,
  server: LocalServer,
  name: string,
  file?: string,
): Promise<string> {
  let script = '';
  try {
    if (file) script = readText(file);
  } catch (error) {
    throw new UsageError(`The dev_seed ${file} cannot be read: ${(error as Error).message}`);
  }
  const databases = databasesOn(dialect, server);
  const stamp = hash('sha256', script);
  const found = await databases.stampOf(name);
  if (found?.stamp === stamp) return server.url(found.database);
  const database = await databases.make(name, { file, script });
  await databases.stamp(name, database, stamp);
  return server.url(database);
}

/** The virtual clocks of these databases. PostgreSQL keeps one in each, and a MySQL session is told the time as it begins. */
export function clocksOf(urls: string[]): { set(time: number): Promise<unknown>; close(): Promise<unknown> } {
  const pools = urls
    .filter((url) => dialectOfUrl(url) === 'postgres')
    .map((connectionString) => new pg.Pool({ connectionString }).on('error', () => {}));
  return {
    set: (time) => Promise.all(pools.map((pool) => pool.query(setClock(time)))),
    close: () => Promise.allSettled(pools.map((pool) => pool.end())),
  };
}
