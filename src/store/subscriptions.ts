import type { Sql } from './database.ts';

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
