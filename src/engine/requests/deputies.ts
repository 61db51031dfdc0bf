// A deputy has a seat beside their principal's, with a token of their own, for as long as the delegation lasts.

import { DAY } from '../../base/wall-clock.ts';
import type { Delegation } from '../../rules/deputies.ts';
import { isInForce, lapsedDeputies, whyNoSeat } from '../../rules/deputies.ts';
import { chosenSeats, heldSeats, mayAnswer, seatOf } from '../../rules/seats.ts';
import { hasVoted } from '../../rules/votes.ts';
import { batches } from '../../store/batches.ts';
import { now } from '../../store/clock.ts';
import { delegationsSince } from '../../store/delegations.ts';
import { takeTurnToTell } from '../../store/notices.ts';
import { tellOwner, tellSeatLost } from './letters.ts';
import type { LockedRequest } from './locked.ts';
import { addToTrail, amendSeat, run, seatFor } from './locked.ts';

const ONCE = 90 * DAY;

async function delegationsFor({ tx, request }: LockedRequest, since: number): Promise<Delegation[]> {
  return delegationsSince(
    tx,
    new Date(since),
    chosenSeats(request).map(({ person }) => person),
  );
}

/** Takes the seats of those whose delegation had ended by this time. The votes that they gave stand. */
export async function dismissDeputies(locked: LockedRequest, time: number): Promise<void> {
  const { request } = locked;
  if (request.status !== 'open' || !heldSeats(request).some(({ role }) => role === 'deputy')) return;
  const present = await now(locked.tx);
  const begun = (await delegationsFor(locked, time)).filter(({ starts }) => starts.getTime() <= present);
  for (const seat of lapsedDeputies(request, begun)) {
    // A vote on their own seat is one that `responders` let them give.
    await amendSeat(locked, seat, seat.vote ? { role: 'responder', deputy_for: null } : { lost: true });
    await addToTrail(locked, `${seat.person} is no longer the deputy of ${seat.deputy_for}.`);
    if (seat.asked && !hasVoted(seat.person, request))
      await tellSeatLost(locked, seat, locked.speech.say`You no longer answer it for ${seat.deputy_for}.`);
  }
}

/** Brings the deputies' seats into line with the delegations, and says when one of those next begins or ends. */
export async function seatDeputies(locked: LockedRequest, time: number): Promise<number> {
  await dismissDeputies(locked, time);
  const delegations = await delegationsFor(locked, time);
  for (const { id, person, deputy, actor } of delegations.filter((each) => isInForce(each, time))) {
    const { tx, request, action } = locked;
    if (seatOf(person, request)?.vote || seatOf(deputy, request)?.deputy_for === person) continue;
    const why = whyNoSeat(deputy, request);
    if (!why) {
      const [action_id] = await run(locked, batches.request(request.id), [action], {}, { again: 'deputy' });
      await seatFor(locked, deputy, { role: 'deputy', deputy_for: person, action_id });
      await addToTrail(locked, `${deputy} answers for ${person}, as ${actor} has arranged.`);
    } else if (await takeTurnToTell(tx, `deputy/${request.id}/${id}`, ONCE)) {
      const text = `${deputy} is not asked as the deputy of ${person}, since ${why}.`;
      await addToTrail(locked, text);
      if (request.quorum || !mayAnswer(deputy, request))
        await tellOwner(locked, {
          subject: `request ${request.id} waits for ${person}, who is away`,
          blocks: [{ text }, { text: `To ask someone else: rowbell reassign ${request.id} ADDRESS --seat ${person}` }],
        });
    }
  }
  const boundaries = delegations.flatMap(({ starts, until }) => [starts.getTime(), until.getTime()]);
  return Math.min(...boundaries.filter((boundary) => boundary > time));
}
