import { hash } from 'node:crypto';
import type { Address } from '../base/addresses.ts';
import type { ChannelName } from '../definitions/alert/action.ts';
import { insert, type Sql, update } from './database.ts';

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

export function markAccepted(sql: Sql, id: string, recipients: string[], place?: string): Promise<void> {
  return update(sql, 'messages', id, { accepted: true, recipients, place });
}

export async function deleteMessage(sql: Sql, id: string): Promise<void> {
  await sql.run('delete from rowbell.messages where id = $1', [id]);
}

/** In the order sent. */
export function messagesOf(sql: Sql, requestId: string): Promise<MessageRecord[]> {
  return sql.rows('select * from rowbell.messages where request_id = $1 order by at, id', [requestId]);
}
