import type { Outcome, Reply } from '../rules/judge-reply.ts';
import type { Reading } from '../rules/reply/index.ts';
import { insert, type Sql, update } from './database.ts';

export type ReplyChannel = 'smtp' | 'imap' | 'http' | 'stdin' | 'signal' | 'command' | 'console' | 'link' | 'slack';

export interface NewReply extends Omit<Reply, 'token'> {
  request_id: string | null;
  /** The token that a mail carried. */
  token_id?: string | null;
  fingerprint: string;
  channel: ReplyChannel;
  /** `unread` has the parts of one that is read only when it is judged, and `name` its sender's. `vouched`: inbound.trusted_server passed it. */
  content: (Reading | { words: string; unread?: string[]; name?: string }) & { vouched?: boolean; trial?: string };
  received_at: Date;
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

/** A form or a command shows its outcome by itself. Anything else hears of it by mail. */
export const isWritten = ({ channel, submitted_by }: NewReply): boolean =>
  !submitted_by && !['console', 'link', 'slack'].includes(channel);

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

/** The first that has come back to the mail of `doctor --mail` with this token, but for an automatic one. */
export function replyToTrial(sql: Sql, token: string): Promise<ReplyRecord | undefined> {
  return sql.one(
    "select * from rowbell.replies where request_id is null and received_at > now() - interval '1 day' and content ->> 'trial' = $1 and kind <> 'robot' order by id limit 1",
    [token],
  );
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

export interface WrittenBack {
  /** To this sender about this request: confirmations, and all else. */
  confirmations: number;
  others: number;
  /** Those others, about any request, in the last hour. */
  lately: number;
  /** To anyone about this request. */
  all: number;
}

/** How often a reply has made us write. */
export async function writtenBack(sql: Sql, sender: string, requestId: string): Promise<WrittenBack> {
  return (await sql.one(
    `select count(*) filter (where request_id = $2 and sender = $1 and outcome = 'unconfirmed')::int as confirmations,
       count(*) filter (where request_id = $2 and sender = $1 and outcome <> 'unconfirmed')::int as others,
       count(*) filter (where sender = $1 and outcome <> 'unconfirmed' and written_back_at > now() - interval '1 hour')::int as lately,
       count(*) filter (where request_id = $2)::int as all
     from rowbell.replies where written_back_at is not null and (request_id = $2 or sender = $1 and written_back_at > now() - interval '1 hour')`,
    [sender, requestId],
  )) as WrittenBack;
}
