import type { ChannelName } from '../../definitions/alert/action.ts';
import { CHANNELS } from '../../definitions/alert/action.ts';
import { DEFAULT_GRACE } from '../../definitions/project/settings.ts';
import { closingTime } from '../../rules/deadlines.ts';
import { heldSeats } from '../../rules/seats.ts';
import { now } from '../../store/clock.ts';
import { listeningSince } from '../../store/listening.ts';
import { showTime } from '../../templates/formats.ts';
import type { Context } from '../context.ts';
import { amend, type LockedRequest } from './locked.ts';

/** Replies that a mail server passes on by HTTP or a pipe. They can come in while a `serve` runs and the store answers. */
export const HANDED_OVER = 'hand-over';

/** The ways in for answers to messages on these channels. */
export function inboundChannels(
  { settings: { inbound, slack } }: Context,
  channels: readonly ChannelName[] = CHANNELS,
): string[] {
  const own = (['smtp', 'imap'] as const).filter((channel) => inbound?.[channel]);
  const ways = { email: inbound && own.length === 0 ? [HANDED_OVER] : own, slack: slack?.app_token ? ['slack'] : [] };
  return [...new Set(channels)].flatMap((channel) => ways[channel]);
}

const graceOf = ({ settings }: Context): number => settings.inbound?.grace ?? DEFAULT_GRACE;

export async function closing({
  context,
  tx,
  request,
  action,
}: LockedRequest): Promise<{ at: number; certain: boolean } | undefined> {
  if (!request.deadline) return undefined;
  const time = await now(tx);
  if (request.deadline.getTime() > time) return { at: request.deadline.getTime(), certain: false };
  const spans = await listeningSince(tx, new Date(request.deadline.getTime() - 10_000));
  return closingTime(
    request.deadline.getTime(),
    inboundChannels(context, [
      action.type,
      ...heldSeats(request).flatMap(({ asked, channel }) => (asked ? channel : [])),
    ]),
    spans,
    graceOf(context),
    time,
  );
}

/** A reply that is judged within this of its arrival has lost no time. */
const PROMPT = 10_000;

/** Where Rowbell itself was late with a reply, its sender gets back the time to confirm it that they would have had. */
export async function allowForConfirmation(locked: LockedRequest, receivedAt: Date): Promise<void> {
  const { context, tx, request, alert } = locked;
  if (!request.deadline) return;
  const time = await now(tx);
  const left = request.deadline.getTime() - receivedAt.getTime();
  if (left > 0 && time - receivedAt.getTime() < PROMPT) return;
  const deadline = new Date(time + Math.max(left, graceOf(context)));
  await amend(
    locked,
    { deadline },
    `The reply could not be read when it was sent, so the deadline moves to ${showTime(deadline, alert.timezone)}.`,
  );
}
