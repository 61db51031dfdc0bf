import type { Letter } from '../rules/letter.ts';
import type { RowMessage } from '../rules/row-message.ts';
import type { Sql } from './database.ts';
import type { Listing } from './listing.ts';

export type StreamMessage = { notice: Letter } | { change: RowMessage };

export interface StreamRecord {
  id: string;
  at: Date;
  message: StreamMessage;
  read: boolean;
}

export async function addToStream(sql: Sql, entries: { person: string; message: StreamMessage }[]): Promise<void> {
  if (entries.length === 0) return;
  await sql.run(
    'insert into rowbell.stream (person, message) select person, message from jsonb_to_recordset($1) as s(person text, message jsonb)',
    [JSON.stringify(entries)],
  );
}

/** Newest first. With `after`, the page is the one next to it, so that a reader who follows skips nothing. */
export function streamOf(
  sql: Sql,
  person: string,
  page: { before?: string; after?: string; limit: number },
): Promise<StreamRecord[]> {
  return sql.rows(
    `select * from (
       select id, at, message, read from rowbell.stream
       where person = $1 and ($2::bigint is null or id < $2) and ($3::bigint is null or id > $3)
       order by id ${page.after === undefined ? 'desc' : 'asc'} limit $4) page
     order by id desc`,
    [person, page.before, page.after, page.limit],
  );
}

export function streamListing(person: string): Listing<StreamRecord> {
  return {
    query: 'select id, at, message, read from rowbell.stream where person = $1',
    values: [person],
    usual: 'id desc',
    orders: { at: 'id', watch: "message -> 'change' ->> 'watch'" },
  };
}

/** Counted only up to 100, which is all that a badge can show. */
export async function countUnread(sql: Sql, person: string): Promise<number> {
  return (
    (
      await sql.one<{ count: number }>(
        'select count(*)::int from (select from rowbell.stream where person = $1 and not read limit 100) unread',
        [person],
      )
    )?.count ?? 0
  );
}

export async function markRead(sql: Sql, person: string, through: string): Promise<void> {
  await sql.run('update rowbell.stream set read = true where person = $1 and not read and id <= $2', [person, through]);
}
