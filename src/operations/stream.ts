import { letterText } from '../channels/text.ts';
import { filledIn, readerFor } from '../engine/changes/subscriptions.ts';
import type { Context } from '../engine/context.ts';
import { type ShownChange, showChange } from '../rules/row-message.ts';
import { type Listed, listed } from '../store/listing.ts';
import { countUnread, markRead, type StreamRecord, streamListing, streamOf } from '../store/stream.ts';
import { personNamed } from './find.ts';

export interface StreamLine extends Omit<ShownChange, 'operation'> {
  id: string;
  at: Date;
  read: boolean;
  watch: string | null;
  operation: ShownChange['operation'] | 'notice';
}

/** Entries are rendered now, in the person's present language. */
async function linesFor(context: Context, person: string): Promise<(record: StreamRecord) => StreamLine> {
  const reader = await readerFor(context, context.store, person);
  return ({ id, at, read, message }) => {
    if ('change' in message)
      return { id, at, read, watch: message.change.watch, ...showChange(filledIn(context, message.change), reader) };
    const text = letterText(message.notice).trim();
    return {
      id,
      at,
      read,
      watch: null,
      title: message.notice.subject,
      link: null,
      operation: 'notice',
      changes: [],
      headline: message.notice.subject,
      lines: [text],
      text,
    };
  };
}

/** Newest first. */
export async function stream(
  context: Context,
  user: string,
  page: { before?: string; after?: string; limit: number },
): Promise<StreamLine[]> {
  const person = personNamed(user);
  return (await streamOf(context.store, person, page)).map(await linesFor(context, person));
}

export async function streamList(context: Context, person: string): Promise<Listed<StreamLine>> {
  return listed(context.store, streamListing(person), await linesFor(context, person));
}

export function unreadCount({ store }: Context, person: string): Promise<number> {
  return countUnread(store, person);
}

export function markStreamRead({ store }: Context, person: string, through: string): Promise<void> {
  return markRead(store, person, through);
}
