import { addressees, heldSeats } from '../../rules/seats.ts';
import { batches } from '../../store/batches.ts';
import { tellSeatLost } from './letters.ts';
import { addToTrail, amendSeat, type LockedRequest, run, seatFor } from './locked.ts';

/** The new person takes the place of those that it is addressed to. The deadline stays. */
export async function reassignTo(locked: LockedRequest, person: string, by: string): Promise<void> {
  const { request, action } = locked;
  await addToTrail(locked, `${by} reassigned it from ${addressees(request).join(', ') || 'nobody'} to ${person}.`);
  for (const seat of heldSeats(request).filter((each) => each.role === 'to' && each.person !== person)) {
    await amendSeat(locked, seat, { lost: true });
    if (seat.asked) await tellSeatLost(locked, seat.person, `This request has been passed on to ${person}.`);
  }
  const [action_id] = await run(locked, batches.request(request.id), [action], {}, { again: 'reassigned' });
  await amendSeat(locked, await seatFor(locked, person, 'to'), { role: 'to', action_id });
}
