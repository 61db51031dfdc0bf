import type { Seat } from '../../rules/seats.ts';
import { chosenSeats, untagged } from '../../rules/seats.ts';
import { seatsLacking, votedSeats, voterOf } from '../../rules/votes.ts';
import { batches } from '../../store/batches.ts';
import { now } from '../../store/clock.ts';
import type { RequestRecord } from '../../store/requests.ts';
import { dismissDeputies } from './deputies.ts';
import { tellSeatLost } from './letters.ts';
import type { LockedRequest } from './locked.ts';
import { addToTrail, amendSeat, run, seatFor } from './locked.ts';

function seatsNamed(request: RequestRecord, person: string, from?: string): Seat[] | string {
  const chosen = chosenSeats(request);
  const people = chosen.map((seat) => seat.person).join(', ') || 'nobody';
  const isTaken = [...chosen.map((seat) => seat.person), ...votedSeats(request).map(voterOf)]
    .map(untagged)
    .includes(untagged(person));
  const named = chosen.filter((seat) => seat.person === from);
  if (from && named.length === 0) return `${from} has no seat on request ${request.id}. It asks: ${people}.`;
  if (request.quorum && person !== from && isTaken)
    return `${person} has a seat or a vote on request ${request.id} already, and nobody has two.`;
  if (from) return named;
  if (!request.quorum) return chosen.filter(({ role }) => role === 'to' || role === 'member');
  if (seatsLacking(request) > 0) return [];
  return chosen.length > 1
    ? `Request ${request.id} has several seats. Say whose moves, with --seat: ${people}.`
    : chosen;
}

/** The seats that the new person takes the place of, or what is wrong with the wish. */
export function seatsToMove(request: RequestRecord, person: string, from?: string): Seat[] | string {
  const moved = seatsNamed(request, person, from);
  if (typeof moved === 'string' || !request.quorum || seatsLacking(request) > 0) return moved;
  const kept = request.seats.map((seat) => (moved.includes(seat) ? { ...seat, lost: true } : seat));
  const seats = [...kept, { ...(request.seats[0] as Seat), person, role: 'to' as const, lost: false }];
  return seatsLacking({ ...request, seats }) > 0
    ? `${person} may answer request ${request.id} already, so that would leave it too few people. Choose someone else.`
    : moved;
}

/** The new person takes the place of these, whose votes lapse. The deadline stays. */
export async function reassignTo(locked: LockedRequest, person: string, moved: Seat[], by: string): Promise<void> {
  const { request, action, tx } = locked;
  const send = async (again: 'reassigned' | 'delayed'): Promise<string | undefined> =>
    (await run(locked, batches.request(request.id), [action], {}, { again }))[0];
  await addToTrail(
    locked,
    `${by} reassigned it from ${moved.map((seat) => seat.person).join(', ') || 'nobody'} to ${person}.`,
  );
  for (const seat of moved.filter((each) => each.person !== person)) {
    await amendSeat(locked, seat, { lost: true });
    if (seat.asked) await tellSeatLost(locked, seat, locked.speech.say`This request has been passed on to ${person}.`);
  }
  const own = await seatFor(locked, person, { role: 'to' });
  await amendSeat(locked, own, { role: 'to', deputy_for: null });
  await dismissDeputies(locked, await now(tx));
  if (seatsLacking(locked.request) > 0) return;
  await amendSeat(locked, own, { action_id: await send('reassigned') });
  // It was too short of seats to be sent, so the others have yet to be asked.
  const waiting = chosenSeats(locked.request).filter(({ id, asked }) => id !== own.id && !asked);
  if (seatsLacking(request) === 0 || waiting.length + request.rooms.length === 0) return;
  const action_id = await send('delayed');
  for (const seat of waiting) await amendSeat(locked, seat, { action_id });
}
