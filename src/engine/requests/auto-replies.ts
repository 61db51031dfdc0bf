// What a reply that decided nothing is answered with. A token only ever goes to its own seat.

import { howToAnswer, howToConfirm, type ReplyPath, replyPath } from '../../mail/request-letter.ts';
import type { Refusal, Unconfirmed } from '../../rules/judge-reply.ts';
import type { Block } from '../../rules/letter.ts';
import { addressees } from '../../rules/seats.ts';
import { now } from '../../store/clock.ts';
import { type ReplyRecord, updateReply, writtenBack } from '../../store/replies.ts';
import { newToken, type Token, tokenOfSeat } from '../../store/seats.ts';
import type { Speech } from '../../templates/speech.ts';
import { describeEnd, tellOwner, writeTo } from './letters.ts';
import { addToTrail, type LockedRequest, seatFor, zoneOf } from './locked.ts';

/** A robot that we take for a person would otherwise keep us writing to each other. */
const PER_SENDER = 5;
const PER_SENDER_AND_HOUR = 30;
const PER_REQUEST = 50;

/** True where we may write back, which then counts against the caps. */
export async function mayWriteBack(locked: LockedRequest, reply: ReplyRecord, confirmation = false): Promise<boolean> {
  const { tx, request } = locked;
  const { confirmations, others, lately, all } = await writtenBack(tx, reply.sender, request.id);
  // Someone with many requests may need a confirmation for each, so those have no cap by the hour.
  const own = confirmation ? confirmations < PER_SENDER : others < PER_SENDER && lately < PER_SENDER_AND_HOUR;
  if (own && all < PER_REQUEST) {
    await updateReply(tx, reply.id, { written_back_at: new Date(await now(tx)) });
    return true;
  }
  await addToTrail(locked, `Nothing was written back to that reply from ${reply.sender}, since too many have come.`);
  if (request.status === 'open')
    await tellOwner(locked, {
      subject: `replies from ${reply.sender} get no more answers`,
      blocks: [
        {
          text: `Too many replies to "${request.subject}" could not be counted, so Rowbell has stopped saying so. If they are a person's, enter the answer with: rowbell respond ${request.id} KEYWORD --as ADDRESS`,
        },
      ],
      troubles: [`capped/${request.alert_id}/${reply.sender}`],
    });
  return false;
}

function pathOf({ context, request }: LockedRequest, { token }: Token): ReplyPath | undefined {
  const { inbound } = context.settings;
  return inbound && replyPath(inbound, request.id, token);
}

const whose = ({ sender }: ReplyRecord, person: string, { say }: Speech): string =>
  sender === person ? say`Your reply` : say`A reply from ${sender || say`an unknown sender`}, sent in your place,`;

function answer(
  locked: LockedRequest,
  reply: ReplyRecord,
  person: string,
  name: string,
  blocks: Block[],
  path?: ReplyPath,
): Promise<void> {
  const thread = { inReplyTo: reply.message_id ?? undefined, ...path };
  return writeTo(locked, person, { name, subject: `Re: ${locked.request.subject}`, blocks, thread });
}

export async function explainHowToAnswer(
  locked: LockedRequest,
  reply: ReplyRecord,
  person: string,
  problem: string,
): Promise<void> {
  const { tx, request, responses, alert, speech } = locked;
  const { say, retell } = speech;
  const path = pathOf(locked, await tokenOfSeat(tx, request.id, await seatFor(locked, person)));
  const blocks = [
    {
      text: say`${whose(reply, person, speech)} could not be taken as an answer, so nothing was done. ${retell(problem)}`,
    },
    ...(path ? howToAnswer(responses.choices, request.subject, path, speech, await zoneOf(tx, person, alert)) : []),
  ];
  await answer(locked, reply, person, 'how to answer', blocks, path);
}

export async function explainTooLate(locked: LockedRequest, reply: ReplyRecord, person: string): Promise<void> {
  const { speech } = locked;
  const ending = describeEnd(locked.request, await zoneOf(locked.tx, person, locked.alert), speech);
  await answer(locked, reply, person, 'too late', [
    { text: speech.say`${whose(reply, person, speech)} came too late, so nothing was done. ${ending}` },
  ]);
}

/** `holder` is the person whose token it carried. A stranger with nobody's token is told nothing. */
export async function explainRefusal(
  locked: LockedRequest,
  reply: ReplyRecord,
  refusal: Refusal,
  holder?: string,
): Promise<void> {
  const { say } = locked.speech;
  const asked = addressees(locked.request).join(', ');
  const deputised = locked.request.seats.findLast(({ person }) => person === (holder ?? reply.sender))?.deputy_for;
  const [person, why] = {
    forged: [
      holder,
      say`It failed the DMARC check, so it may not be from its sender. If it was yours, answer from your usual mail program, or ask your mail administrator.`,
    ],
    excepted: [reply.sender, say`You are not allowed to answer this request.`],
    'passed-on': [
      holder ?? reply.sender,
      deputised
        ? say`You are no longer the deputy of ${deputised}.`
        : say`This request has been passed on to ${asked}.`,
    ],
    stranger: [],
  }[refusal];
  if (person && (await mayWriteBack(locked, reply)))
    await answer(locked, reply, person, 'not counted', [
      { text: say`${whose(reply, person, locked.speech)} was not counted, so nothing was done. ${why}` },
    ]);
}

/** Under a new token, so that only this person's mailbox can confirm it. */
export async function askToConfirm(
  locked: LockedRequest,
  reply: ReplyRecord,
  person: string,
  unconfirmed: Unconfirmed,
  why: string,
): Promise<void> {
  const { tx, request, alert, speech } = locked;
  const { say, retell, time } = speech;
  const path = pathOf(locked, await newToken(tx, request.id, await seatFor(locked, person), unconfirmed));
  if (!path) return;
  const subject = say`Please confirm: ${request.subject}`;
  const until = request.deadline
    ? say`It counts only if you confirm it by ${time(request.deadline, await zoneOf(tx, person, alert))}.`
    : say`It counts only if you confirm it.`;
  const blocks = [
    {
      text: say`${whose(reply, person, speech)} has not been counted yet, because ${retell(why)}. ${until}`,
    },
    ...howToConfirm(unconfirmed, subject, path, speech),
    { note: say`If this is not your answer, do not confirm it. The request stays open.` },
  ];
  await addToTrail(locked, `Asked ${person} to confirm ${unconfirmed.keyword}.`);
  await writeTo(locked, person, {
    name: 'confirmation',
    subject,
    blocks,
    thread: { inReplyTo: reply.message_id ?? undefined, ...path },
  });
}

export function tellBounce(locked: LockedRequest, reply: ReplyRecord, holder?: string): Promise<void> {
  const { request, alert } = locked;
  const to = holder ?? addressees(request).join(', ');
  const next =
    request.status === 'open'
      ? `It stays open until its deadline. To ask someone else: rowbell reassign ${request.id} ADDRESS`
      : describeEnd(request, alert.timezone);
  return tellOwner(locked, {
    subject: `the mail of request ${request.id} bounced`,
    blocks: [
      { text: `"${request.subject}" was sent to ${to}, and came back:` },
      { code: reply.detail ?? reply.subject ?? '' },
      { text: next },
    ],
    troubles: [`bounce/${request.id}/${to}`],
  });
}
