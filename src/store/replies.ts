import type { Outcome, Reply } from '../rules/requests.ts';
import { insert, type Sql, update } from './database.ts';

export type Channel = 'smtp' | 'imap' | 'http' | 'stdin' | 'signal' | 'command' | 'console' | 'link';

export interface NewReply extends Reply {
  request_id: string | null;
  fingerprint: string;
  channel: Channel;
  submitted_by?: string | null;
  message_id?: string | null;
  subject?: string | null;
  detail?: string | null;
}

export interface ReplyRecord extends NewReply {
  id: string;
  outcome: Outcome | null;
  written_back_at: Date | null;
}

/** The one that is there already, where it is delivered a second time. */
export async function storeReply(
  sql: Sql,
  reply: NewReply & Partial<ReplyRecord>,
): Promise<{ reply: ReplyRecord; fresh: boolean }> {
  const stored = await insert<ReplyRecord>(sql, 'replies', reply);
  return {
    reply:
      stored ??
      ((await sql.one('select * from rowbell.replies where fingerprint = $1', [reply.fingerprint])) as ReplyRecord),
    fresh: stored !== undefined,
  };
}

export function updateReply(sql: Sql, id: string, fields: Partial<ReplyRecord>): Promise<void> {
  return update(sql, 'replies', id, fields);
}

/** In the order received. */
export function repliesTo(sql: Sql, requestId: string, unjudgedOnly: boolean): Promise<ReplyRecord[]> {
  return sql.rows(
    'select * from rowbell.replies where request_id = $1 and (outcome is null or not $2) order by received_at, id',
    [requestId, unjudgedOnly],
  );
}

/** How often we have answered this sender: about this request, and about any in the last hour. */
export async function writtenBackTo(
  sql: Sql,
  sender: string,
  requestId: string,
): Promise<{ here: number; lately: number }> {
  return (await sql.one(
    `select count(*) filter (where request_id = $2)::int as here, count(*) filter (where written_back_at > now() - interval '1 hour')::int as lately
     from rowbell.replies where sender = $1 and written_back_at is not null`,
    [sender, requestId],
  )) as { here: number; lately: number };
}
