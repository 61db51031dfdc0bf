import type { Sql } from './database.ts';

export interface WatchRecord {
  name: string;
  source: string;
  relation: string;
  key_columns: string[];
  types: Record<string, string>;
  /** As written, with `${NAME}` not filled in. */
  definition: unknown;
}

export function listWatches(sql: Sql): Promise<(WatchRecord & { subscribed: boolean })[]> {
  return sql.rows(
    'select *, exists (select from rowbell.subscriptions where watch = name) as subscribed from rowbell.watches order by name',
  );
}

export async function putWatch(
  sql: Sql,
  { name, source, relation, key_columns, types, definition }: WatchRecord,
): Promise<void> {
  await sql.run(
    `insert into rowbell.watches values ($1, $2, $3, $4, $5, $6)
     on conflict (name) do update set (source, relation, key_columns, types, definition) = ($2, $3, $4, $5, $6)`,
    [name, source, relation, key_columns, types, JSON.stringify(definition)],
  );
}

/** With its subscriptions. */
export async function deleteWatch(sql: Sql, name: string): Promise<void> {
  await sql.run('delete from rowbell.watches where name = $1', [name]);
}
