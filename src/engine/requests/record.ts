// A request's record is what was sent. It is what its pages show, and what a reply's quote is compared with.

import { letterHtml, letterSubject, letterText } from '../../mail/layout.ts';
import type { Mail, Mailer } from '../../mail/mailer.ts';
import { maskTokens } from '../../mail/request-letter.ts';
import type { Letter } from '../../rules/letter.ts';
import { retryOnOutage } from '../../store/database.ts';
import { deleteMessage, markAccepted, type NewMessage, storeMessage } from '../../store/messages.ts';
import type { RequestRecord } from '../../store/requests.ts';
import { tokensOf } from '../../store/seats.ts';
import type { Context } from '../context.ts';

export const mask = (context: Context, text: string): string => maskTokens(context.redact(text));

/** A request's own words, without the ways to answer. A page cannot show a user's HTML, so that becomes text. */
export function questionOf(context: Context, { blocks }: Letter): RequestRecord['question'] {
  const plain = blocks.map((block) =>
    'html' in block ? { text: letterText({ subject: '', blocks: [block] }) } : block,
  );
  return {
    blocks: JSON.parse(JSON.stringify(plain), (_, value) =>
      typeof value === 'string' ? context.redact(value) : value,
    ),
  };
}

export type MessageOrigin = Pick<NewMessage, 'request_id' | 'action_id' | 'kind' | 'token_id'>;

export function messageOf(
  context: Context,
  origin: MessageOrigin,
  { letter, recipients, attachment }: Pick<Mail, 'letter' | 'recipients'> & { attachment?: { filename: string } },
): NewMessage {
  return {
    ...origin,
    sender: context.mailer.from,
    recipients,
    subject: mask(context, letterSubject(letter)),
    text: mask(context, letterText(letter)),
    html: mask(context, letterHtml(letter)),
    attachment: attachment ? context.redact(attachment.filename) : null,
  };
}

/** A mailer that adds each mail to a request's record. It does so first, so that no reply can come too early. */
export function recordingMailer(
  context: Context,
  origin: Omit<MessageOrigin, 'token_id'>,
): Pick<Mailer, 'send' | 'settings'> {
  const { store } = context;
  return {
    settings: context.mailer.settings,
    async send(mail) {
      const tokens = mail.replyTo ? await tokensOf(store, origin.request_id) : [];
      const token_id = tokens.find(({ token }) => mail.id.includes(token))?.id ?? null;
      const kind = origin.kind === 'request' && !token_id ? 'copy' : origin.kind;
      const { id, fresh } = await storeMessage(store, messageOf(context, { ...origin, kind, token_id }, mail));
      const sent = await context.mailer.send(mail);
      if (sent.accepted.length > 0) await retryOnOutage(() => markAccepted(store, id, sent.accepted));
      else if (fresh && !sent.doubtful) await retryOnOutage(() => deleteMessage(store, id));
      return sent;
    },
  };
}
