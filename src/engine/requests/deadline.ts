import { addDuration } from '../../rules/calendar/index.ts';
import { closingTime } from '../../rules/deadlines.ts';
import { addressees } from '../../rules/seats.ts';
import { batches } from '../../store/batches.ts';
import { now } from '../../store/clock.ts';
import { listeningSince } from '../../store/listening.ts';
import { showTime } from '../../templates/formats.ts';
import type { Context } from '../context.ts';
import { amend, type LockedRequest, run } from './locked.ts';

/** Replies that a mail server passes on by HTTP or a pipe. They can come in while a `serve` runs and the store answers. */
export const HANDED_OVER = 'hand-over';

export function inboundChannels({ settings: { inbound } }: Context): string[] {
  const own = (['smtp', 'imap'] as const).filter((channel) => inbound?.[channel]);
  return inbound && own.length === 0 ? [HANDED_OVER] : own;
}

export async function closing({
  context,
  tx,
  request,
}: LockedRequest): Promise<{ at: number; certain: boolean } | undefined> {
  if (!request.deadline) return undefined;
  const time = await now(tx);
  if (request.deadline.getTime() > time) return { at: request.deadline.getTime(), certain: false };
  const spans = await listeningSince(tx, new Date(request.deadline.getTime() - 10_000));
  return closingTime(
    request.deadline.getTime(),
    inboundChannels(context),
    spans,
    context.settings.inbound?.grace ?? 0,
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
  const deadline = new Date(time + Math.max(left, context.settings.inbound?.grace ?? 0));
  await amend(
    locked,
    { deadline },
    `The reply could not be read when it was sent, so the deadline moves to ${showTime(deadline, alert.timezone)}.`,
  );
}

/** Sends one reminder for all that are due, and says when the next is. */
export async function remind(locked: LockedRequest, time: number): Promise<number | undefined> {
  const { request, responses, alert, action } = locked;
  const { sent_at, deadline } = request;
  if (!sent_at || !deadline) return undefined;
  const times = responses.remind
    .map((after) => addDuration(sent_at.getTime(), after, alert))
    .filter((at) => at < deadline.getTime())
    .sort((a, b) => a - b);
  const due = times.filter((at) => at <= time).length;
  if (due > request.reminders && time < deadline.getTime()) {
    await amend(locked, { reminders: due }, `Reminded ${addressees(request).join(', ')}.`);
    await run(locked, batches.request(request.id), [action], {}, { again: 'reminder' });
  }
  return times[due];
}
