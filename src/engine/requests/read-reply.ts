import { hash } from 'node:crypto';
import { quotedForms } from '../../mail/incoming-html.ts';
import { type Reading, readReply, type SentMail, type Written } from '../../rules/reply/index.ts';
import { type MessageRecord, messagesOf } from '../../store/messages.ts';
import { signatureOf } from '../../store/signatures.ts';
import type { Context } from '../context.ts';
import type { LockedRequest } from './locked.ts';
import { mask } from './record.ts';
import { restoreRecord } from './restore.ts';

/** A request with more reminders than this is answered from its first mail or one of its latest. */
const MOST_COMPARED = 12;

function sentMail(
  { configuration }: Context,
  { sender, recipients, subject, text, html }: MessageRecord,
  reader: string,
): SentMail[] {
  const to = recipients.includes(reader) ? reader : (recipients[0] as string);
  const captions = html.match(/(?<=\balt=")[^"]{1,200}/g) ?? [];
  const masked = [subject, text, ...quotedForms(html)];
  const revealed = masked.map((each) => configuration.environment.reveal(each));
  // Rowbell's own letters repeat stored text, so they went out with the mask in them.
  return (revealed.join() === masked.join() ? [masked] : [masked, revealed]).map(([title = '', ...bodies]) => ({
    from: sender,
    to,
    subject: title,
    bodies,
    captions,
  }));
}

/** Reads a reply against the mail that carried its token; with no token, against all that its sender was sent. */
export async function readAgainstRecord(
  locked: LockedRequest,
  written: Written,
  tokenId?: string | null,
): Promise<Reading> {
  const { context, tx, request, responses } = locked;
  const { address } = written.sender;
  await restoreRecord(locked);
  const messages = (await messagesOf(tx, request.id)).filter(({ token_id, recipients }) =>
    tokenId ? token_id === tokenId : recipients.includes(address),
  );
  const reading = readReply(written, {
    choices: responses.choices,
    sent: messages
      .filter((_, at) => at === 0 || at > messages.length - MOST_COMPARED)
      .flatMap((message) => sentMail(context, message, address)),
    files: locked.action.message.layout?.pictures.map(({ content }) => hash('sha256', content)),
    banners: context.settings.inbound?.banners ?? [],
    signature: (await signatureOf(tx, address)).map(({ key }) => key),
  });
  const words = mask(context, reading.words);
  if ('problem' in reading) return { words, problem: mask(context, reading.problem) };
  return { ...reading, words, extra: reading.extra.map((each) => ({ ...each, text: mask(context, each.text) })) };
}
