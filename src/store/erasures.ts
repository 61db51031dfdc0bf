import { type Sql, type Transaction, update } from './database.ts';

export interface Erasure {
  id: string;
  at: Date;
  actor: string;
  /** Null where it was a person. */
  alert: string | null;
  counts: Record<string, number>;
}

/** What stands for an erased person, so that an auditor can still tell two of them apart. No mail can reach it. */
export const pseudonym = (erasure: string): string => `erased-${erasure}@erased.invalid`;

export const ERASED = '[erased]';

/**
 * Must come first in its transaction. One erasure runs at a time, and sees the store as it was when its turn came: it
 * leaves alone whatever begins meanwhile, and fails where a row of its own has changed.
 */
export async function beginErasure(tx: Transaction): Promise<void> {
  await tx.run('set transaction isolation level repeatable read; lock table rowbell.erasures in exclusive mode');
}

export async function isErasing(sql: Sql): Promise<boolean> {
  const held = `select from pg_locks where relation = 'rowbell.erasures'::regclass and mode = 'ExclusiveLock'
    and database = (select oid from pg_database where datname = current_database())`;
  return (await sql.run(held)) > 0;
}

export async function insertErasure(sql: Sql, actor: string, alert: string | null): Promise<string> {
  // Numbered under its lock and not by the sequence, since a gap would look like a record that was removed.
  const next =
    'insert into rowbell.erasures (id, actor, alert) select coalesce(max(id), 0) + 1, $1, $2 from rowbell.erasures returning id';
  return ((await sql.one<Erasure>(next, [actor, alert])) as Erasure).id;
}

export function noteCounts(sql: Sql, id: string, counts: Erasure['counts']): Promise<void> {
  return update(sql, 'erasures', id, { counts });
}

/** Newest first. */
export function listErasures(sql: Sql): Promise<Erasure[]> {
  return sql.rows('select * from rowbell.erasures order by id desc');
}

export interface TextColumn {
  name: string;
  type: string;
}

/** By table. They are read from the catalog, so that no later table is forgotten. */
export async function textColumns(sql: Sql): Promise<Map<string, TextColumn[]>> {
  const rows = await sql.rows<{ table: string; columns: TextColumn[] }>(
    `select c.relname as table, json_agg(json_build_object('name', quote_ident(attname), 'type', format_type(atttypid, null))) as columns
     from pg_class c join pg_attribute on attrelid = c.oid
     where relnamespace = 'rowbell'::regnamespace and relkind = 'r' and not attisdropped and atttypid = any('{text,text[],json,jsonb}'::regtype[])
     group by 1 order by 1`,
  );
  return new Map(rows.map(({ table, columns }) => [table, columns]));
}

export const literally = (text: string): string => text.replace(/[^\p{L}\p{N}]/gu, '\\$&');

/** Runs the statements of one erasure, and counts the rows that they touch. */
export class Eraser {
  readonly counts: Erasure['counts'] = {};

  constructor(readonly sql: Sql) {}

  async #count(table: string, statement: string, values: unknown[]): Promise<void> {
    const count = await this.sql.run(statement, values);
    if (count > 0) this.counts[table] = Math.max(count, this.counts[table] ?? 0);
  }

  delete(table: string, condition: string, values: unknown[]): Promise<void> {
    return this.#count(table, `delete from rowbell.${table} t where ${condition}`, values);
  }

  update(table: string, assignments: string, condition: string, values: unknown[]): Promise<void> {
    return this.#count(table, `update rowbell.${table} t set ${assignments} where ${condition}`, values);
  }

  /** Puts `$2` wherever `$1` matches. */
  replace(
    table: string,
    columns: TextColumn[],
    condition: string,
    values: [string, string, ...unknown[]],
  ): Promise<void> {
    const assignments = columns.map(
      ({ name, type }) => `${name} = regexp_replace(${name}::text, $1, $2, 'gi')::${type}`,
    );
    return this.update(table, assignments.join(', '), `(${condition}) and (${mentions(columns)})`, values);
  }
}

export const mentions = (columns: TextColumn[]): string =>
  columns.map(({ name }) => `t.${name}::text ~* $1`).join(' or ');

/** So that no retry performs it with a pseudonym or a gap in place of a value. */
export const MARK = `payload || '{"erased": true}'`;

/** Requests that have not ended, or whose answer or follow-up is still on its way. */
export const REQUEST_IN_USE = `(r.status = 'open' or exists (select from rowbell.actions x where x.request_id = r.id and x.status = 'pending' and x.batch_kind <> 'notice'))`;

export async function logErasure(sql: Sql, requests: string[], message: string): Promise<void> {
  await sql.run(
    'insert into rowbell.logs (check_id, request_id, message) select check_id, id, $2 from rowbell.requests where id = any($1)',
    [requests, message],
  );
}
