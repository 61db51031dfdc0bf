// Sends a draft over its channel, and keeps track of who has it.

import { BASE64_ROOM } from '../base/files.ts';
import type { Channel, Message, Sent } from '../channels/channel.ts';
import { nothingSent } from '../channels/channel.ts';
import { letterHtml } from '../channels/html.ts';
import { letterText } from '../channels/text.ts';
import type { Attachment, Form } from '../mail/attachment.ts';
import { FORMS, fitAttachments } from '../mail/attachment.ts';
import type { ActionDeps, Outcome } from './job.ts';
import type { Draft } from './message.ts';
import { bare } from './message.ts';

/** A mail that is too large still goes out: with its attachment zipped, or else saying where to get it. */
async function withAttachment(
  mail: Message,
  attachments: Attachment[],
  most: number,
  least?: Form,
): Promise<{ mail: Message; form: Form; missing: string[] }> {
  const { letter, files: pictures = [] } = mail;
  // With room for the headers, and for quoted-printable.
  const rest = pictures.reduce(
    (sum, { content }) => sum + content.length / BASE64_ROOM,
    5000 + 1.2 * Buffer.byteLength(letterText(letter) + letterHtml(letter)),
  );
  const { form, files, missing } = await fitAttachments(attachments, most - rest, least);
  const blocks = [...letter.blocks, ...missing.map((text) => ({ text }))];
  return { form, missing, mail: { ...mail, files: [...files, ...pictures], letter: { ...letter, blocks } } };
}

export function outageOf(
  { server }: Pick<Channel, 'server'>,
  { outage, retryAfter }: Sent,
): Outcome & { status: 'pending' } {
  return { status: 'pending', error: `${server} cannot be used: ${outage}`, outage: true, delay: retryAfter };
}

/** Sends to whoever does not have it yet, so that a recipient who was deferred costs the others no second copy. */
export async function sendDraft(
  draft: Draft,
  { channels, previousResult, awaitMailTurn }: Pick<ActionDeps, 'channels' | 'previousResult' | 'awaitMailTurn'>,
): Promise<Outcome> {
  const to = bare(draft.to);
  const summary = draft.letter.subject.slice(0, 200);
  const badness = draft.bad.map((text) => `"${text.slice(0, 100)}" is not an address`);
  if (to.length === 0)
    return { status: 'failed', error: badness[0] ?? '"to" is empty for this row', result: { summary } };

  const { delivered = [], refused = {}, deferred: waiting = [], mailed = [] } = previousResult;
  const left = bare([...draft.to, ...(draft.cc ?? []), ...(draft.bcc ?? [])]).filter(
    (address) => !delivered.includes(address) && !(address in refused),
  );
  // One copy for each attempt, and its outcome recorded, keeps a crash from repeating more than one.
  const inTurn = [
    ...left.filter((address) => !waiting.includes(address)),
    ...waiting.filter((address) => left.includes(address)),
  ];
  const people = channels[draft.channel].limits.oneByOne ? left : (draft.personal?.people ?? []);
  const person = people.find((address) => address === inTurn[0]);
  const recipients = person ? [person] : left.filter((address) => !people.includes(address));
  const name = person && mailed.includes(person) ? 'email' : draft.channel;
  // The performer paces an action by its own channel, and knows nothing of a mail that goes in its place.
  const later = name === 'email' && mailed.length > 0 ? await awaitMailTurn() : undefined;
  if (later) return { status: 'pending', delay: later.askAgainIn, paced: true };
  const channel = channels[name];
  const most = channel.limits.max_size;
  const mail = {
    ...draft,
    ...(name !== draft.channel && { to: draft.to.filter(({ address }) => address.toLowerCase() === person) }),
    ...(recipients.length > 0 && (await draft.personal?.copyFor(person, name))),
    recipients,
  };
  const fitted =
    draft.attachments?.length && most && recipients.length > 0
      ? await withAttachment(mail, draft.attachments, most, previousResult.attachment)
      : undefined;
  const sent = recipients.length > 0 ? await channel.send(fitted?.mail ?? mail) : nothingSent();
  if (sent.unknown) return { status: 'pending', delay: 0, result: { summary, to, mailed: [...mailed, ...recipients] } };
  const smaller = sent.tooLarge && fitted && FORMS[FORMS.indexOf(fitted.form) + 1];
  if (smaller) return { status: 'pending', delay: 0, result: { summary, to, attachment: smaller } };
  if (sent.outage)
    return { ...outageOf(channel, sent), result: { summary, to, ...(sent.doubtful && { doubtful: true }) } };

  const deferred = [...waiting.filter((address) => !recipients.includes(address)), ...Object.keys(sent.deferred)];
  const result = {
    summary,
    to,
    delivered: [...delivered, ...sent.accepted],
    refused: { ...refused, ...sent.refused },
    deferred,
    attachment: fitted?.form,
    mailed: previousResult.mailed,
  };
  const said = (answers: Record<string, string>): string[] =>
    Object.entries(answers).map(([address, answer]) => `${address}: ${answer}`);
  if (left.some((address) => !recipients.includes(address) && !deferred.includes(address)))
    return { status: 'pending', delay: 0, result };
  if (deferred.length > 0)
    return {
      status: 'pending',
      error: said(sent.deferred).join('; ') || 'the mail server deferred a recipient',
      result,
    };
  const missing = draft.outward
    ? (fitted?.missing ?? []).map((text) => `${text} To get it: rowbell attachment ${draft.id}`)
    : [];
  const error = [...badness, ...missing, ...said(result.refused)].join('; ');
  return error
    ? { status: result.delivered.length > 0 ? 'partial' : 'failed', error, result }
    : { status: 'done', result };
}
