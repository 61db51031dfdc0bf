import type { ChannelName } from '../../definitions/alert/action.ts';
import { addDuration } from '../../rules/calendar/business-days.ts';
import type { Seat } from '../../rules/seats.ts';
import { addressees, heldSeats } from '../../rules/seats.ts';
import { votedSeats } from '../../rules/votes.ts';
import { now } from '../../store/clock.ts';
import { ids } from '../../workflows/contract.ts';
import { describeEnd, showProgress, tellSeatLost } from './letters.ts';
import type { LockedRequest } from './locked.ts';
import { addToTrail, amend, amendSeat } from './locked.ts';

/** The deadline runs from when the first of those who were asked has it. */
async function markSent(locked: LockedRequest): Promise<void> {
  const { context, tx, request, alert, responses } = locked;
  if (request.sent_at || request.status === 'withdrawn') return;
  const time = new Date(await now(tx));
  const open = request.status === 'open';
  await amend(locked, {
    sent_at: time,
    deadline: new Date(addDuration(time.getTime(), responses.within, alert)),
    wake_at: open ? time : null,
  });
  if (open) tx.afterCommit(() => context.workflows.wakeResponse(request));
}

async function markSeat(locked: LockedRequest, seat: Seat, channel: ChannelName): Promise<void> {
  const { context, tx, request, alert, action, speech } = locked;
  await amendSeat(locked, seat, { asked: true, channel });
  await addToTrail(
    locked,
    `Asked ${seat.person}${channel === action.type ? '' : ' by mail, since Slack does not know them'}.`,
  );
  // It happened while their copy was on its way.
  if (seat.lost)
    return tellSeatLost(
      locked,
      { ...seat, channel },
      speech.say`This request has been passed on to ${addressees(request).join(', ')}.`,
    );
  if (request.status === 'withdrawn')
    return tellSeatLost(locked, { ...seat, channel }, describeEnd(request, alert.timezone, speech));
  // They may have a deputy.
  if (request.sent_at && request.status === 'open' && seat.action_id !== request.action_id) {
    await amend(locked, { wake_at: new Date(await now(tx)) });
    tx.afterCommit(() => context.workflows.wake(ids.response(request.id)));
  }
  await markSent(locked);
}

/** Notes that this seat, or this Slack channel, has the request now. `alsoAsked` get a copy of their own. */
export async function markAsked(
  locked: LockedRequest,
  target: Seat | string,
  channel: ChannelName,
  alsoAsked: string[],
): Promise<void> {
  const { request } = locked;
  if (channel === 'slack' && (request.status !== 'open' || votedSeats(request).length > 0)) await showProgress(locked);
  if (typeof target !== 'string') {
    const seat = request.seats.find(({ id }) => id === target.id) as Seat;
    return seat.asked ? undefined : markSeat(locked, seat, channel);
  }
  await addToTrail(locked, `Posted it in ${target}.`);
  for (const seat of heldSeats(request).filter(
    ({ role, asked, person }) => role === 'member' && !asked && !alsoAsked.includes(person),
  ))
    await amendSeat(locked, seat, { asked: true });
  await markSent(locked);
}
