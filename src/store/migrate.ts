import { fileURLToPath } from 'node:url';
import Postgrator from 'postgrator';
import { UsageError } from '../base/problem.ts';
import { lock, type Sql, type Store, type Transaction } from './database.ts';

/** A migration may read every row of a large store. */
const MIGRATING = 3_600_000;

function migrator(sql: Sql): Postgrator {
  const folder = fileURLToPath(new URL('./migrations/', import.meta.url)).replaceAll('\\', '/');
  return new Postgrator({
    driver: 'pg',
    schemaTable: 'rowbell.migrations',
    migrationPattern: `${folder.replace(/[*?[\]{}()]/g, '[$&]')}*.sql`,
    newline: 'LF',
    // A DBA may have made the schema for a role that could not, and even IF NOT EXISTS asks for that permission.
    execQuery: async (query) => ({ rows: query.startsWith('CREATE SCHEMA') ? [] : await sql.rows(query) }),
  });
}

async function versions(sql: Sql): Promise<{ stored: number; known: number }> {
  const migrations = migrator(sql);
  const [stored, known] = [await migrations.getDatabaseVersion(), await migrations.getMaxVersion()];
  if (stored > known) {
    throw new UsageError(
      `The store has format ${stored}, and this Rowbell knows only up to ${known}. Upgrade Rowbell.`,
    );
  }
  return { stored, known };
}

/** In any other encoding, the first emoji in a row or a reply could not be stored. */
export async function requireUtf8(sql: Sql): Promise<void> {
  const { encoding } = (await sql.one("select current_setting('server_encoding') as encoding")) as { encoding: string };
  if (encoding !== 'UTF8')
    throw new UsageError(
      `The store's database has the encoding ${encoding}, and needs UTF8. Make one with "createdb --encoding=UTF8 --template=template0", and move any store there with "pg_dump --schema=rowbell".`,
    );
}

/** In one transaction under a lock, two starters take turns, and a crash leaves the old format whole. */
export async function migrateWithin(tx: Transaction): Promise<void> {
  await requireUtf8(tx);
  if (await isMigrated(tx)) return;
  await lock(tx, 'migrate');
  if (!(await tx.one("select from pg_namespace where nspname = 'rowbell'"))) await tx.run('create schema rowbell');
  await migrator(tx).migrate();
}

export function migrate(store: Store): Promise<void> {
  return store.transaction(migrateWithin, 'commit', MIGRATING);
}

/** Reads the store as migrating would leave it, and changes nothing. `read` gets nothing where there is no store yet. */
export async function asIfMigrated<T>(store: Store, read: (sql: Sql | undefined) => Promise<T>): Promise<T> {
  const { stored, known } = await versions(store);
  if (stored === 0 || stored === known) return read(stored === 0 ? undefined : store);
  return store.transaction((tx) => migrateWithin(tx).then(() => read(tx)), 'rollback', MIGRATING);
}

export async function isOutdated(sql: Sql): Promise<boolean> {
  const { stored, known } = await versions(sql);
  return stored > 0 && stored < known;
}

export async function isMigrated(sql: Sql): Promise<boolean> {
  const { stored, known } = await versions(sql);
  return stored === known;
}

export async function installationId(sql: Sql): Promise<string> {
  return ((await sql.one<{ id: string }>('select id from rowbell.installation')) as { id: string }).id;
}
