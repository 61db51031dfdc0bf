// The `reply` step: a mail, or a press of a button, as a person would send it.

import { randomUUID } from 'node:crypto';
import MailComposer from 'nodemailer/lib/mail-composer';
import { suggest, UsageError } from '../base/problem.ts';
import type { Message } from '../channels/channel.ts';
import { letterSubject, letterText } from '../channels/text.ts';
import type { RequestAction } from '../definitions/alert/action.ts';
import { isRoom } from '../definitions/alert/action.ts';
import { replyTo } from '../dev/answer.ts';
import type { Context } from '../engine/context.ts';
import { receiveClick } from '../engine/requests/clicks.ts';
import { receive } from '../engine/requests/gateway.ts';
import { personNamed } from '../operations/find.ts';
import { readAssignments } from '../rules/reply/assignments.ts';
import type { RequestRecord } from '../store/requests.ts';
import { requestOfAction } from '../store/requests.ts';
import { hasPart, listed } from './match.ts';
import type { Step } from './read-test.ts';

export interface Answerable {
  message: Message;
  at: number;
}

type WrittenReply = NonNullable<Step['reply']>;

const subjectOf = ({ message }: Answerable): string => letterSubject(message.letter);

/** A message to a Slack channel is anyone's. */
function latestFor(all: Answerable[], { from, forwarded_by, subject = '' }: WrittenReply): Answerable {
  const person = personNamed(forwarded_by ?? from);
  const theirs = all.filter(({ message }) => message.recipients.some((each) => each === person || isRoom(each)));
  const found = theirs.findLast((each) => hasPart(subjectOf(each), subject));
  if (found) return found;
  const others = (theirs.length > 0 ? theirs : all).map((each) => `to ${each.message.recipients}: ${subjectOf(each)}`);
  const known = listed('These can be answered:', others.reverse());
  throw new UsageError(
    [`${person} has had no request${subject && ` with "${subject}" in its subject`}.`, ...known].join('\n'),
  );
}

async function mail(context: Context, found: Answerable, { from, text }: WrittenReply): Promise<string> {
  const { mailer, settings } = context;
  const { message, at } = found;
  const answered = {
    at: new Date(at),
    from: mailer.from.address,
    replyTo: message.replyTo,
    messageId: mailer.messageId(message.id),
    subject: subjectOf(found),
    text: letterText(message.letter),
  };
  // As the company's own mail server would pass it on.
  const server = settings.inbound?.trusted_server;
  const headers = server
    ? { 'Authentication-Results': `${server}; dmarc=pass header.from=${personNamed(from).split('@')[1]}` }
    : undefined;
  const raw = await new MailComposer({ ...replyTo(answered, text, from), headers }).compile().build();
  const { request } = await receive(context, 'smtp', raw, { from: personNamed(from), to: [message.replyTo as string] });
  return request as string;
}

/** The first word names the button, and what follows fills in its form. */
async function click(context: Context, actionId: string, { from, text }: WrittenReply): Promise<string> {
  const { id, payload } = (await requestOfAction(context.store, actionId)) as RequestRecord;
  const { choices } = ((await context.revision(payload.revision)).actions.get(payload.action) as RequestAction)
    .responses;
  const [, label = '', rest = ''] = /^\s*(\S*)(.*)$/s.exec(text) ?? [];
  const choice = choices.findIndex(({ keyword }) => keyword.toLowerCase() === label.toLowerCase());
  if (choice < 0)
    throw new UsageError(
      `That Slack message has no button "${label}". ${suggest(
        label,
        choices.map(({ keyword }) => keyword),
      )}`,
    );
  const form = readAssignments(rest, Object.keys(choices[choice]?.variables ?? {}));
  if (typeof form === 'string' || form.rest.trim())
    throw new UsageError(typeof form === 'string' ? form : `Its form has no field for "${form.rest.trim()}".`);
  await receiveClick(
    context,
    { id: randomUUID(), request: actionId, choice, person: personNamed(from), variables: form.given },
    async () => {},
  );
  return id;
}

export async function sendReply(
  context: Context,
  all: Answerable[],
  reply: WrittenReply,
): Promise<{ request: string; subject: string }> {
  const found = latestFor(all, reply);
  const buttons = found.message.letter.blocks.find((block) => 'choices' in block);
  const request = await (buttons ? click(context, buttons.choices.request, reply) : mail(context, found, reply));
  return { request, subject: subjectOf(found) };
}
