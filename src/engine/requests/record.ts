// A request's record is what was sent. It is what its pages show, and what a reply's quote is compared with.

import type { ActionDeps } from '../../actions/job.ts';
import type { Channel, Message } from '../../channels/channel.ts';
import { attachedNames } from '../../channels/channel.ts';
import { letterHtml } from '../../channels/html.ts';
import { redirected } from '../../channels/redirect.ts';
import { letterSubject, letterText } from '../../channels/text.ts';
import type { ChannelName, RequestAction } from '../../definitions/alert/action.ts';
import { maskTokens } from '../../mail/request-letter.ts';
import type { Block, Letter } from '../../rules/letter.ts';
import { retryOnOutage } from '../../store/database.ts';
import { deleteMessage, markAccepted, type NewMessage, storeMessage } from '../../store/messages.ts';
import type { RequestRecord } from '../../store/requests.ts';
import { tokensOf } from '../../store/seats.ts';
import type { Context } from '../context.ts';

export const mask = (context: Context, text: string): string => maskTokens(context.redact(text));

/** A request's own words, without the ways to answer. A page cannot show a user's HTML, so that becomes text. */
export function questionOf(
  context: Context,
  { blocks, frame, footer }: Letter,
  { message }: RequestAction,
): RequestRecord['question'] {
  const around = (...texts: unknown[]): Block[] => texts.flatMap((text) => (text ? { text: String(text) } : []));
  const all = [
    ...around(frame?.plain[0]),
    ...blocks,
    ...around(typeof message.footer === 'string' && footer, frame?.plain[1]),
  ];
  const plain = all.map((block) => ('html' in block ? { text: letterText({ subject: '', blocks: [block] }) } : block));
  return {
    blocks: JSON.parse(JSON.stringify(plain), (_, value) =>
      typeof value === 'string' ? context.redact(value) : value,
    ),
  };
}

export type MessageOrigin = Pick<NewMessage, 'request_id' | 'action_id' | 'kind' | 'token_id' | 'channel'>;

export function messageOf(
  context: Context,
  origin: MessageOrigin,
  { letter, recipients, files }: Pick<Message, 'letter' | 'recipients'> & { files?: { filename: string }[] },
): NewMessage {
  const attachment = attachedNames(files);
  return {
    ...origin,
    sender: context.mailer.senderOf(letter),
    recipients,
    subject: mask(context, letterSubject(letter)),
    text: mask(context, letterText(letter)),
    html: mask(context, letterHtml(letter)),
    attachment: attachment ? context.redact(attachment) : null,
  };
}

/** Channels that add each message to a request's record. They do so first, so that no reply can come too early. */
export function recordingChannels(
  context: Context,
  origin: Omit<MessageOrigin, 'token_id' | 'channel'>,
): ActionDeps['channels'] {
  const { store } = context;
  const recording = (channel: ChannelName): Omit<Channel, 'connections'> => ({
    server: context.channels[channel].server,
    limits: context.channels[channel].limits,
    async send(message) {
      const tokens = message.replyTo ? await tokensOf(store, origin.request_id) : [];
      const token_id = tokens.find(({ token }) => message.id.includes(token))?.id ?? null;
      const answerable = token_id || message.letter.blocks.some((block) => 'choices' in block || 'link' in block);
      const kind = origin.kind === 'request' && !answerable ? 'copy' : origin.kind;
      const { letter } = redirected(message, context.settings.mail.redirect_to);
      const record = messageOf(context, { ...origin, kind, token_id, channel }, { ...message, letter });
      const { id, fresh } = await storeMessage(store, record);
      const sent = await context.channels[channel].send(message);
      if (sent.accepted.length > 0)
        await retryOnOutage(() => markAccepted(store, id, record, sent.accepted, sent.place));
      else if (fresh && !sent.doubtful) await retryOnOutage(() => deleteMessage(store, id));
      return sent;
    },
  });
  return { email: recording('email'), slack: recording('slack') };
}
