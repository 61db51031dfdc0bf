import {
  type Author,
  authorOf,
  type Judgement,
  judgeAnswer,
  type Refusal,
  type Reply,
} from '../../rules/judge-reply.ts';
import type { Reading } from '../../rules/reply/index.ts';
import { decide } from '../../rules/seats.ts';
import { batches } from '../../store/batches.ts';
import { isWritten, type ReplyRecord, repliesTo, updateReply } from '../../store/replies.ts';
import { tokensOf } from '../../store/seats.ts';
import { noteConfirmed, signatureOf } from '../../store/signatures.ts';
import {
  askToConfirm,
  explainHowToAnswer,
  explainRefusal,
  explainTooLate,
  mayWriteBack,
  tellBounce,
} from './auto-replies.ts';
import { allowForConfirmation, closing } from './deadline.ts';
import { accept, expire, text } from './endings.ts';
import { addToTrail, amendSeat, type LockedRequest, run, seatFor, zoneOf } from './locked.ts';
import { readAgainstRecord } from './read-reply.ts';

const REFUSALS: Record<Refusal, string | undefined> = {
  forged: undefined,
  excepted: '"except" keeps its sender out.',
  'passed-on': 'The request had been passed on to someone else.',
  stranger: undefined,
};

async function readingOf(
  locked: LockedRequest,
  { id, content, sender, subject, token_id }: ReplyRecord,
): Promise<Reading> {
  if ('keyword' in content || 'problem' in content) return content;
  const written = {
    parts: content.unread ?? [],
    subject: subject ?? '',
    sender: { name: content.name ?? '', address: sender },
    attachments: [],
  };
  const reading = await readAgainstRecord(locked, written, token_id);
  await updateReply(locked.tx, id, { content: reading });
  return reading;
}

function doubtAbout({ context, responses }: LockedRequest, reply: ReplyRecord): string | undefined {
  if (!isWritten(reply)) return undefined;
  if (responses.confirmation === 'always') return 'every answer to this request must be confirmed';
  const trusted = context.settings.inbound?.trusted_server;
  return trusted && reply.token_id && !reply.content.vouched ? `${trusted} did not vouch for its sender` : undefined;
}

/** Confirmed text is a signature from now on, or else the answer's comment. */
async function commentIn(
  locked: LockedRequest,
  { confirmed }: Judgement & { outcome: 'valid' },
): Promise<string | null> {
  if (!confirmed) return null;
  const { sender, extra, signed = false } = confirmed;
  await noteConfirmed(
    locked.tx,
    sender,
    locked.request.id,
    extra.filter(({ inserted }) => !inserted),
    signed,
  );
  const signature = (await signatureOf(locked.tx, sender)).map(({ key }) => key);
  const lines = (own: boolean): string =>
    extra.flatMap(({ key, text }) => (text && signature.includes(key) === own ? text : [])).join('\n');
  if (lines(true)) await addToTrail(locked, `Taken as the signature of ${sender} from now on:\n${lines(true)}`);
  return lines(false) || null;
}

async function vote(
  locked: LockedRequest,
  reply: ReplyRecord,
  { person }: Author,
  judgement: Judgement & { outcome: 'valid' },
): Promise<void> {
  await amendSeat(locked, await seatFor(locked, person, reply.kind === 'operator' ? 'operator' : 'responder'), {
    vote: {
      response: judgement.keyword,
      variables: judgement.variables,
      comment: await commentIn(locked, judgement),
      at: reply.received_at.toISOString(),
      channel: reply.channel,
      from: reply.sender,
    },
  });
  const decision = decide(locked.request);
  if (decision) await accept(locked, decision);
}

async function judge(locked: LockedRequest, stored: ReplyRecord, inTime: boolean): Promise<void> {
  const { tx, request, responses, alert } = locked;
  const settle = (outcome: ReplyRecord['outcome'], detail?: string): Promise<void> =>
    updateReply(tx, stored.id, { outcome, detail: detail ?? stored.detail });
  const reading = await readingOf(locked, stored);
  const token = stored.token_id ? (await tokensOf(tx, request.id)).find(({ id }) => id === stored.token_id) : undefined;
  const seat = request.seats.find(({ id }) => id === token?.seat_id);
  const reply: Reply = { ...stored, token: token && { seat, confirms: token.confirms ?? undefined } };
  if (stored.kind === 'robot' || stored.kind === 'bounce') {
    await settle(stored.kind);
    return stored.kind === 'bounce' ? tellBounce(locked, stored, seat?.person) : undefined;
  }
  const author = authorOf(reply, request);
  if (typeof author === 'string') {
    await settle('stranger', REFUSALS[author]);
    return isWritten(stored) ? explainRefusal(locked, stored, author, seat?.person) : undefined;
  }
  const { person } = author;
  const mayWrite = async (confirmation?: boolean): Promise<boolean> =>
    isWritten(stored) && mayWriteBack(locked, stored, confirmation);
  if (request.status !== 'open' || !inTime) {
    await settle('late');
    return (await mayWrite()) ? explainTooLate(locked, stored, person) : undefined;
  }

  const zones = { person: await zoneOf(tx, person, alert), alert: alert.timezone };
  const judgement = judgeAnswer(reply, author, reading, {
    choices: responses.choices,
    zones,
    doubt: doubtAbout(locked, stored),
  });
  if (judgement.outcome === 'valid') {
    await settle(
      'valid',
      stored.sender === person ? undefined : `It counts as the answer of ${person}, whose mailbox confirmed it.`,
    );
    return vote(locked, stored, author, judgement);
  }
  if (judgement.outcome === 'unconfirmed') {
    await settle('unconfirmed', `That is because ${judgement.why}.`);
    if (!(await mayWrite(true))) return;
    await allowForConfirmation(locked, stored.received_at);
    return askToConfirm(locked, stored, person, judgement.answer, judgement.why);
  }
  await settle('invalid', judgement.problem);
  if (!(await mayWrite())) return;
  // What may be a stranger's runs nothing of the user's.
  if (!responses.invalid || person !== stored.sender)
    return explainHowToAnswer(locked, stored, person, judgement.problem);
  await run(locked, batches.request(request.id, `invalid-${stored.id}`), responses.invalid, {
    responder: text(person),
    problem: text(judgement.problem),
  });
}

/**
 * Judges the stored replies in the order received, and then the deadline. Only the workflow passes `seenThrough`,
 * since only it knows that no direct signal is still waiting; without it, the request never expires here.
 */
export async function judgeReplies(locked: LockedRequest, seenThrough?: number): Promise<{ closesAt?: number }> {
  const isOpen = (): boolean => locked.request.status === 'open';
  let closes = isOpen() ? await closing(locked) : undefined;
  const isOver = (): boolean =>
    isOpen() && closes?.certain === true && seenThrough !== undefined && seenThrough >= closes.at;
  for (const reply of await repliesTo(locked.tx, locked.request.id, true)) {
    const inTime = !closes?.certain || reply.received_at.getTime() <= closes.at;
    if (!inTime && isOver()) await expire(locked);
    await judge(locked, reply, inTime);
    if (isOpen()) closes = await closing(locked);
  }
  if (isOver()) await expire(locked);
  return { closesAt: closes?.at };
}
