import { randomUUID } from 'node:crypto';
import { sketchLetter } from '../mail/incoming-sketch.ts';
import { howToAnswer, referenceOf, replyAddress } from '../mail/request-letter.ts';
import type { Block, LetterPayload } from '../rules/payload.ts';
import { getCheck } from '../store/checks.ts';
import { type ReplyRecord, updateReply, writtenBackTo } from '../store/replies.ts';
import { addSketch, type RequestRecord } from '../store/requests.ts';
import { noticeBatch } from '../temporal/contract.ts';
import { audience } from './check-notices.ts';
import { recordLetters } from './ledger.ts';
import { admins, showTime, tell } from './notices.ts';
import type { HeldRequest } from './requests.ts';

/** A robot that we take for a person would otherwise keep us writing to each other. */
const ANSWERS_PER_REQUEST = 5;
const ANSWERS_PER_HOUR = 30;

/** True where we may write back, which then counts against the cap. */
export async function mayWriteBack({ tx, request }: HeldRequest, reply: ReplyRecord): Promise<boolean> {
  const { here, lately } = await writtenBackTo(tx, reply.sender, request.id);
  if (here >= ANSWERS_PER_REQUEST || lately >= ANSWERS_PER_HOUR) return false;
  await updateReply(tx, reply.id, { written_back_at: new Date() });
  return true;
}

export function describeEnd(
  { status, responder, response, ended_at, deadline, note }: RequestRecord,
  zone: string,
): string {
  if (status === 'answered') return `${responder} answered ${response} on ${showTime(ended_at as Date, zone, false)}.`;
  if (status === 'withdrawn') return `The request was withdrawn: ${note}.`;
  return `The deadline passed on ${showTime(deadline as Date, zone, false)}.`;
}

/** Says how to answer, or, without a `problem`, how the request had ended. */
export async function writeBack(
  { context, tx, request, responses, alert }: HeldRequest,
  reply: ReplyRecord,
  problem: string | undefined,
): Promise<void> {
  const { inbound } = context.settings;
  const thread: LetterPayload['thread'] = { inReplyTo: reply.message_id ?? undefined };
  const blocks: Block[] = [
    {
      text: problem
        ? `Your reply could not be taken as an answer, so nothing was done. ${problem}`
        : `Your reply came too late, so nothing was done. ${describeEnd(request, alert.timezone)}`,
    },
  ];
  if (problem && inbound) {
    thread.reference = referenceOf(request);
    thread.replyTo = replyAddress(inbound, thread.reference);
    blocks.push(...howToAnswer(responses.choices, thread.replyTo, request.subject, thread.reference));
  }
  const letter = {
    subject: `Re: ${request.subject}`,
    blocks,
    footer: `Sent by Rowbell for the alert ${request.alert}, request ${request.id}.`,
  };
  if (problem) await addSketch(tx, request.id, sketchLetter(letter, responses.choices));
  const belonging = { batch: noticeBatch(randomUUID()), check_id: request.check_id, request_id: request.id };
  return recordLetters(context, tx, belonging, problem ? 'how to answer' : 'too late', [
    { to: [reply.sender], letter, thread },
  ]);
}

export async function tellBounce({ context, tx, request, alert }: HeldRequest, reply: ReplyRecord): Promise<void> {
  const owners = audience(alert, await getCheck(tx, request.check_id));
  const next =
    request.status === 'open'
      ? `It stays open until its deadline. To ask someone else: rowbell reassign ${request.id} ADDRESS`
      : describeEnd(request, alert.timezone);
  await tell(context, tx, {
    to: [...owners, ...admins(context)],
    subject: `${request.alert}: the mail of request ${request.id} bounced`,
    blocks: [
      { text: `"${request.subject}" was sent to ${request.recipients.join(', ')}, and came back:` },
      { code: reply.detail ?? reply.subject ?? '' },
      { text: next },
    ],
    troubles: [`bounce/${request.id}/${request.recipients}`],
  });
}
