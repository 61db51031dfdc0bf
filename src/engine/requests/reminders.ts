import { HOUR } from '../../base/wall-clock.ts';
import type { ChannelName, RequestAction } from '../../definitions/alert/action.ts';
import { consoleUrl } from '../../definitions/project/settings.ts';
import { answerButtons, replyPath } from '../../mail/request-letter.ts';
import { addDuration } from '../../rules/calendar/business-days.ts';
import type { Block, Letter } from '../../rules/letter.ts';
import type { ListPayload } from '../../rules/payload.ts';
import type { Seat } from '../../rules/seats.ts';
import { chosenSeats, seatOf } from '../../rules/seats.ts';
import { isAwaited } from '../../rules/votes.ts';
import { batches } from '../../store/batches.ts';
import { lock } from '../../store/database.ts';
import { noteReminded, remindersDue, stillOpen, wasReminded } from '../../store/reminders.ts';
import type { RequestRecord } from '../../store/requests.ts';
import { findRequest } from '../../store/requests.ts';
import { tokenOfSeat } from '../../store/seats.ts';
import { speechFor } from '../../templates/speech.ts';
import type { Context } from '../context.ts';
import { recordLetters } from '../ledger.ts';
import type { LockedRequest } from './locked.ts';
import { amend, localeOf, run, zoneOf } from './locked.ts';

/** A reminder that is due this soon goes out with one that is due now. */
const SOON = HOUR;
/** Fewer are better off as reminders of their own, which take a reply. */
const SHORTEST_LIST = 3;

/** Reminds a person of all their requests in one list, where several are due. False where they are too few. */
async function remindInList(locked: LockedRequest, seat: Seat, dueAt: number, time: number): Promise<boolean> {
  const { context, tx, request } = locked;
  const { person, channel } = seat;
  await lock(tx, `remind ${person}`);
  if (await wasReminded(tx, seat.id, new Date(dueAt))) return true;
  const others = (await remindersDue(tx, person, new Date(time + SOON))).flatMap((other) => {
    const own = seatOf(person, other) as Seat;
    const through = new Date(Math.max(time, other.remind_at?.getTime() ?? 0));
    const joins = other.id !== request.id && own.channel === channel && isAwaited(own, other);
    return joins ? { request: other.id, id: own.id, through } : [];
  });
  const isList = others.length + 1 >= SHORTEST_LIST;
  await noteReminded(tx, [{ id: seat.id, through: new Date(time) }, ...(isList ? others : [])]);
  if (!isList) return false;
  const requests = [request.id, ...others.map((other) => other.request)];
  const belonging = { ...batches.request(request.id), check_id: request.check_id };
  await recordLetters(context, tx, belonging, 'reminder', [{ to: [person], requests }], channel);
  return true;
}

/** Sends one reminder for all that are due, to those who have not voted, and says when the next is. */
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
    // In one order, since each takes a lock.
    const awaited = request.seats
      .filter((seat) => isAwaited(seat, request))
      .sort((a, b) => (a.person < b.person ? -1 : 1));
    const listed: string[] = [];
    for (const seat of awaited)
      if (await remindInList(locked, seat, times[due - 1] as number, time)) listed.push(seat.person);
    const names = awaited.map(({ person }) => `${person}${listed.includes(person) ? ' (in a list of several)' : ''}`);
    const reminded = [...names, ...roomsToRemind(request)];
    await amend(locked, { reminders: due }, reminded.length > 0 ? `Reminded ${reminded.join(', ')}.` : undefined);
    if (reminded.length > listed.length)
      await run(locked, batches.request(request.id), [action], {}, { again: 'reminder', listed });
  }
  return times[due];
}

/** A Slack channel is reminded only where nobody in it is known by name. */
export const roomsToRemind = (request: RequestRecord): string[] =>
  chosenSeats(request).length === 0 ? request.rooms : [];

/** With more, a mail would be clipped. */
const MOST_LISTED = 50;

/** The list as it is now, without what has been answered since it fell due. Nothing, where that is all. */
export async function reminderList(
  context: Context,
  { to: [person], requests }: ListPayload,
  channel: ChannelName,
): Promise<Letter | undefined> {
  const { store, settings } = context;
  const waiting = (await stillOpen(store, requests)).filter((request) =>
    request.seats.some((seat) => seat.person === person && isAwaited(seat, request)),
  );
  if (waiting.length === 0) return undefined;
  const shown = waiting.slice(0, channel === 'slack' ? 15 : MOST_LISTED);
  const blocks: Block[] = [];
  let voice: (Pick<Letter, 'locale' | 'from'> & { signed: boolean }) | undefined;
  for (const { id } of shown) {
    const request = (await findRequest(store, id)) as RequestRecord;
    const alert = await context.revision(request.payload.revision);
    const {
      responses: { choices },
      message,
    } = alert.actions.get(request.payload.action) as RequestAction;
    // A list speaks as its first request does.
    voice ??= { locale: localeOf(request, alert), from: message.from, signed: (message.footer ?? true) === true };
    const { say, time } = speechFor(voice.locale as string);
    const deadline = time(request.deadline as Date, await zoneOf(store, person, alert));
    blocks.push({ text: `${request.subject}\n${say`Request ${id}, until ${deadline}.`}` });
    if (channel === 'slack')
      blocks.push({ choices: { request: request.action_id, keywords: choices.map(({ keyword }) => keyword) } });
    else if (settings.inbound) {
      const { token } = await tokenOfSeat(store, id, seatOf(person, request) as Seat);
      blocks.push(answerButtons(choices, request.subject, replyPath(settings.inbound, id, token)));
    }
  }
  const url = consoleUrl(settings);
  const count = waiting.length;
  const { locale = 'en', from, signed } = voice ?? {};
  const { say } = speechFor(locale);
  return {
    subject:
      count === 1
        ? say`Reminder: 1 request waits for your answer`
        : say`Reminder: ${count} requests wait for your answer`,
    locale,
    from,
    blocks: [
      ...(url ? [{ link: { label: say`Answer several at once`, href: `${url}/me` } }] : []),
      ...(channel === 'email'
        ? [{ note: say`A reply to this list answers nothing. Use a request's buttons, or reply to its own mail.` }]
        : []),
      ...blocks,
      ...(count > shown.length ? [{ note: say`And ${count - shown.length} more, with later deadlines.` }] : []),
    ],
    footer: signed ? say`Sent by Rowbell.` : undefined,
  };
}
