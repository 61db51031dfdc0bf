import { isAmong } from '../../base/addresses.ts';
import { DAY } from '../../base/wall-clock.ts';
import type { Judgement } from '../../rules/judge-reply.ts';
import type { Block } from '../../rules/letter.ts';
import type { Seat, Vote } from '../../rules/seats.ts';
import { chosenSeats, seatOf } from '../../rules/seats.ts';
import { decide, isDivided, seatToVoteOn, standing, votedSeats, voterOf, votesReplaced } from '../../rules/votes.ts';
import { takeTurnToTell } from '../../store/notices.ts';
import type { ReplyRecord } from '../../store/replies.ts';
import { isWritten } from '../../store/replies.ts';
import { noteConfirmed, signatureOf } from '../../store/signatures.ts';
import { ENGLISH, type Speech } from '../../templates/speech.ts';
import { mayWriteBack } from './auto-replies.ts';
import { accept } from './endings.ts';
import { showProgress, tellOwner, writeTo } from './letters.ts';
import type { LockedRequest } from './locked.ts';
import { addToTrail, amendSeat, seatFor } from './locked.ts';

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

/** Ends the request if this seat's vote has brought its choice enough. */
async function decideBy(locked: LockedRequest, { id }: Seat): Promise<boolean> {
  const voted = decide(locked.request.seats.find((seat) => seat.id === id) as Seat, locked.request);
  if (voted) await accept(locked, voted);
  return voted !== undefined;
}

/** Why this person's vote cannot be taken, if it cannot. */
export function objectionTo(
  { request }: LockedRequest,
  person: string,
  { received_at }: ReplyRecord,
): string | undefined {
  const own = seatOf(person, request);
  const seat = own && seatToVoteOn(own, request);
  if (own && !seat) return `${own.deputy_for} has answered in person, and a deputy cannot change that.`;
  // A mail may be read after a click that came later.
  const later = votedSeats(request).find(
    (each) => voterOf(each) === person && Date.parse(each.vote.at) > received_at.getTime(),
  );
  return later && `A later answer, ${later.vote.response}, stands.`;
}

function tellOverruled(locked: LockedRequest, deputy: string, person: string): Promise<void> {
  const { say } = locked.speech;
  const own = isAmong(deputy, locked.request.responders)
    ? ` ${say`You may vote in your own right: answer the request again.`}`
    : '';
  return writeTo(locked, deputy, {
    name: 'vote replaced',
    subject: say`Not counted: ${locked.request.subject}`,
    blocks: [{ text: say`${person} has voted in person, in place of your vote.` + own }],
  });
}

/** With nobody left to remind, it would otherwise wait for its deadline in silence. */
async function tellIfSplit(locked: LockedRequest): Promise<void> {
  const { tx, request } = locked;
  const chosen = chosenSeats(request);
  const isSplit = chosen.every((seat) => seat.vote) && isDivided(request);
  if (!isSplit || !(await takeTurnToTell(tx, `split/${request.id}`, DAY))) return;
  const blocksIn = (speech: Speech): Block[] => [
    {
      text: speech.say`Everyone has voted, and no choice has enough. It stays open until its deadline, and a vote can be changed.`,
    },
    { text: standing(request, speech) ?? '' },
  ];
  for (const seat of votedSeats(request))
    await writeTo(locked, voterOf(seat), {
      name: 'split',
      subject: locked.speech.say`Not decided: ${request.subject}`,
      blocks: blocksIn(locked.speech),
    });
  await tellOwner(locked, { subject: `the votes on request ${request.id} are split`, blocks: blocksIn(ENGLISH) });
}

export async function vote(
  locked: LockedRequest,
  reply: ReplyRecord,
  person: string,
  judgement: Judgement & { outcome: 'valid' },
): Promise<void> {
  const own = await seatFor(locked, person, {
    role: reply.kind === 'operator' ? 'operator' : 'responder',
    channel: reply.channel === 'slack' ? 'slack' : 'email',
  });
  const seat = seatToVoteOn(own, locked.request) as Seat;
  for (const earlier of votesReplaced(person, seat, locked.request)) {
    await amendSeat(locked, earlier, { vote: null });
    await addToTrail(
      locked,
      `The vote on the seat of ${earlier.person} no longer counts, since ${person} has only one.`,
    );
  }
  const given: Vote = {
    response: judgement.keyword,
    variables: judgement.variables,
    comment: await commentIn(locked, judgement),
    at: reply.received_at.toISOString(),
    channel: reply.channel,
    from: reply.sender,
    by: seat.person === person ? undefined : person,
  };
  await amendSeat(locked, seat, { vote: given });
  if (await decideBy(locked, seat)) return;
  if (seat.vote?.by && !given.by) await tellOverruled(locked, seat.vote.by, person);
  await tellIfSplit(locked);

  const behalf = given.by ? ` for ${seat.person}` : '';
  const changed = seat.vote && seat.vote.response !== given.response ? `, in place of ${seat.vote.response}` : '';
  await addToTrail(locked, `${person} voted ${given.response}${behalf}${changed}.`);
  await showProgress(locked);
  const { say } = locked.speech;
  const voted = given.by ? say`${given.response} for ${seat.person}` : given.response;
  const recorded = changed
    ? say`Your vote ${voted} is recorded, in place of ${seat.vote?.response}.`
    : say`Your vote ${voted} is recorded.`;
  if (isWritten(reply) && (await mayWriteBack(locked, reply)))
    await writeTo(locked, person, {
      name: 'receipt',
      subject: say`Vote recorded: ${locked.request.subject}`,
      blocks: [
        { text: `${recorded} ${say`Nothing is decided yet.`}` },
        { text: standing(locked.request, locked.speech) ?? '' },
        { note: say`To change it, or if it was not yours, answer the request's own mail again.` },
      ],
      thread: { inReplyTo: reply.message_id ?? undefined },
    });
}
