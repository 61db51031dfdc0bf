import { letterText } from '../channels/text.ts';
import { filledIn, readerFor } from '../engine/changes/subscriptions.ts';
import type { Context } from '../engine/context.ts';
import { type ShownChange, showChange } from '../rules/row-message.ts';
import { countUnread, markRead, streamOf } from '../store/stream.ts';
import { personNamed } from './find.ts';

export interface StreamLine extends Omit<ShownChange, 'operation'> {
  id: string;
  at: Date;
  read: boolean;
  operation: ShownChange['operation'] | 'notice';
}

/** Newest first, rendered now, in the person's present language. */
export async function stream(
  context: Context,
  user: string,
  page: { before?: string; after?: string; limit: number },
): Promise<StreamLine[]> {
  const person = personNamed(user);
  const reader = await readerFor(context, context.store, person);
  return (await streamOf(context.store, person, page)).map(({ id, at, read, message }) => {
    if ('change' in message) return { id, at, read, ...showChange(filledIn(context, message.change), reader) };
    const text = letterText(message.notice).trim();
    return {
      id,
      at,
      read,
      title: message.notice.subject,
      link: null,
      operation: 'notice',
      changes: [],
      headline: message.notice.subject,
      lines: [text],
      text,
    };
  });
}

export function unreadCount({ store }: Context, person: string): Promise<number> {
  return countUnread(store, person);
}

export function markStreamRead({ store }: Context, person: string, through: string): Promise<void> {
  return markRead(store, person, through);
}
