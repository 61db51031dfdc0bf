import { hash } from 'node:crypto';
import type { Address } from '../base/addresses.ts';
import type { ChannelName } from '../definitions/alert/action.ts';
import { insert, type Sql } from './database.ts';

export interface NewMessage {
  request_id: string;
  action_id: string;
  token_id: string | null;
  /** Such as "request", "reminder" or "confirmation". */
  kind: string;
  channel: ChannelName;
  sender: Address;
  recipients: string[];
  subject: string;
  text: string;
  html: string;
  attachment: string | null;
}

export interface MessageRecord extends NewMessage {
  id: string;
  at: Date;
  accepted: boolean;
  place: string | null;
}

/** The one that is there already, where the same is sent again. */
export async function storeMessage(
  sql: Sql,
  message: NewMessage & Partial<MessageRecord>,
): Promise<{ id: string; fresh: boolean }> {
  const { request_id, action_id, recipients, subject, text, html } = message;
  const digest = hash('sha256', JSON.stringify([action_id, recipients, subject, text, html]), 'buffer');
  const stored = await insert<MessageRecord>(sql, 'messages', { ...message, digest });
  const known =
    stored ??
    (await sql.one('select id from rowbell.messages where request_id = $1 and digest = $2', [request_id, digest]));
  return { id: (known as MessageRecord).id, fresh: stored !== undefined };
}

/** Another attempt at the same message may have failed meanwhile, and taken it away. */
export async function markAccepted(
  sql: Sql,
  id: string,
  message: NewMessage,
  recipients: string[],
  place?: string,
): Promise<void> {
  const marking =
    'update rowbell.messages set accepted = true, recipients = $2, place = coalesce($3, place) where id = $1';
  if ((await sql.run(marking, [id, recipients, place])) === 0)
    await markAccepted(sql, (await storeMessage(sql, message)).id, message, recipients, place);
}

export async function deleteMessage(sql: Sql, id: string): Promise<void> {
  await sql.run('delete from rowbell.messages where id = $1 and not accepted', [id]);
}

/** In the order sent. */
export function messagesOf(sql: Sql, requestId: string): Promise<MessageRecord[]> {
  return sql.rows('select * from rowbell.messages where request_id = $1 order by at, id', [requestId]);
}
