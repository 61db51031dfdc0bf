import { fileURLToPath } from 'node:url';
import Postgrator from 'postgrator';
import { UsageError } from '../definitions/problem.ts';
import { lock, type Sql, type Store, type Transaction } from './database.ts';

function migrator(sql: Sql): Postgrator {
  const folder = fileURLToPath(new URL('./migrations/', import.meta.url)).replaceAll('\\', '/');
  return new Postgrator({
    driver: 'pg',
    schemaTable: 'rowbell.migrations',
    migrationPattern: `${folder.replace(/[*?[\]{}()]/g, '[$&]')}*.sql`,
    newline: 'LF',
    // A DBA may have made the schema for a role that could not, and even IF NOT EXISTS asks for that right.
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

/** In one transaction under a lock, two starters take turns, and a crash leaves the old format whole. */
export async function migrateWithin(tx: Transaction): Promise<void> {
  if (await isMigrated(tx)) return;
  await lock(tx, 'migrate');
  if (!(await tx.one("select from pg_namespace where nspname = 'rowbell'"))) await tx.run('create schema rowbell');
  await migrator(tx).migrate();
}

export function migrate(store: Store): Promise<void> {
  return store.transaction(migrateWithin);
}

export async function isMigrated(sql: Sql): Promise<boolean> {
  const { stored, known } = await versions(sql);
  return stored === known;
}

export async function installationId(sql: Sql): Promise<string> {
  return ((await sql.one<{ id: string }>('select id from rowbell.installation')) as { id: string }).id;
}
