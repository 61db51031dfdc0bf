import { authorOf, judgeAnswer, type Refusal, type Reply } from '../../rules/judge-reply.ts';
import type { Reading } from '../../rules/reply/index.ts';
import { batches } from '../../store/batches.ts';
import { isWritten, type ReplyRecord, repliesTo, updateReply } from '../../store/replies.ts';
import { tokensOf } from '../../store/seats.ts';
import {
  askToConfirm,
  explainHowToAnswer,
  explainRefusal,
  explainTooLate,
  mayWriteBack,
  tellBounce,
} from './auto-replies.ts';
import { allowForConfirmation, closing } from './deadline.ts';
import { dismissDeputies } from './deputies.ts';
import { expire, text } from './endings.ts';
import { type LockedRequest, run, zoneOf } from './locked.ts';
import { readAgainstRecord } from './read-reply.ts';
import { objectionTo, vote } from './voting.ts';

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
  if (!responses.operatorsMayAnswer && !reply.token_id) return 'an operator could have sent it';
  const trusted = context.settings.inbound?.trusted_server;
  return trusted && reply.token_id && !reply.content.vouched ? `${trusted} did not vouch for its sender` : undefined;
}

async function judge(locked: LockedRequest, stored: ReplyRecord, inTime: boolean): Promise<void> {
  await dismissDeputies(locked, stored.received_at.getTime());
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
  if (stored.submitted_by && !responses.operatorsMayAnswer)
    return settle('stranger', 'It has "operators_may_answer: false", so each person must answer by their own hand.');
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
  const problem = objectionTo(locked, person, stored);
  const judgement = judgeAnswer(reply, author, problem ? { words: reading.words, problem } : reading, {
    choices: responses.choices,
    zones,
    doubt: doubtAbout(locked, stored),
  });
  if (judgement.outcome === 'valid') {
    await settle(
      'valid',
      stored.sender === person ? undefined : `It counts as the answer of ${person}, whose mailbox confirmed it.`,
    );
    return vote(locked, stored, person, judgement);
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
  if (!responses.invalid || problem || person !== stored.sender)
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
