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

export interface Subscription {
  id: string;
  watch: string;
  /** The values of the primary key, as JSON. */
  key: string;
  person: string;
  /** Null for all. */
  columns: string[] | null;
  email: boolean;
  /** In milliseconds, by the source's clock. */
  since: number;
}

export interface Person {
  locale: string | null;
  timezone: string | null;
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

export async function putSubscription(
  sql: Sql,
  { watch, key, person, columns, email, since }: Omit<Subscription, 'id'>,
): Promise<void> {
  await sql.run(
    `insert into rowbell.subscriptions (watch, key, person, columns, email, since) values ($1, $2, $3, $4, $5, $6)
     on conflict (watch, key, person) do update set columns = $4, email = $5`,
    [watch, key, person, columns, email, since],
  );
}

export function subscriptionsTo(sql: Sql, watch: string, keys: string[]): Promise<Subscription[]> {
  return sql.rows('select * from rowbell.subscriptions where watch = $1 and key = any($2) order by id', [watch, keys]);
}

export function subscriptionsOf(
  sql: Sql,
  person: string | undefined,
  limit: number,
  before?: string,
): Promise<Subscription[]> {
  return sql.rows(
    'select * from rowbell.subscriptions where ($1::text is null or person = $1) and ($3::bigint is null or id < $3) order by id desc limit $2',
    [person, limit, before],
  );
}

export async function deleteSubscriptions(sql: Sql, ids: string[]): Promise<void> {
  if (ids.length > 0) await sql.run('delete from rowbell.subscriptions where id = any($1)', [ids]);
}

export async function personOf(sql: Sql, address: string): Promise<Person> {
  return (
    (await sql.one<Person>('select locale, timezone from rowbell.people where address = $1', [address])) ?? {
      locale: null,
      timezone: null,
    }
  );
}

export async function putPerson(sql: Sql, address: string, { locale, timezone }: Partial<Person>): Promise<void> {
  await sql.run(
    `insert into rowbell.people values ($1, $2, $3)
     on conflict (address) do update set locale = coalesce($2, people.locale), timezone = coalesce($3, people.timezone)`,
    [address, locale, timezone],
  );
}
