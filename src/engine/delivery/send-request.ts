import type { ActionDeps, Job } from '../../actions/job.ts';
import { type Draft, draftMessage } from '../../actions/message.ts';
import { askedOpenly, copiedTo, plainCopy, seatingOf } from '../../actions/request.ts';
import { outageOf, sendDraft } from '../../actions/send.ts';
import type { Message } from '../../channels/channel.ts';
import { nothingSent } from '../../channels/channel.ts';
import { letterSubject } from '../../channels/text.ts';
import type { ChannelName, RequestAction } from '../../definitions/alert/action.ts';
import type { DefinedPayload } from '../../rules/payload.ts';
import { heldSeats, type Seat } from '../../rules/seats.ts';
import { isAwaited, seatsLacking, whyUnsendable } from '../../rules/votes.ts';
import type { ActionRecord } from '../../store/actions.ts';
import { getCheck } from '../../store/checks.ts';
import { retryOnOutage, type Sql } from '../../store/database.ts';
import { hasResolved } from '../../store/exceptions.ts';
import { findRequest, insertRequest, type RequestRecord, requestOfAction } from '../../store/requests.ts';
import { insertSeat } from '../../store/seats.ts';
import type { Context } from '../context.ts';
import { markAsked } from '../requests/asked.ts';
import { addToTrail, amend, type LockedRequest, lockRequest, withRequest } from '../requests/locked.ts';
import { questionOf, recordingChannels } from '../requests/record.ts';
import { roomsToRemind } from '../requests/reminders.ts';
import { restoreRecord } from '../requests/restore.ts';
import { tellNobodyAsked, withdrawUnsent } from '../requests/withdrawal.ts';
import { answerableCopy, named } from './request-copies.ts';
import type { Attempted } from './settle.ts';

async function isMoot(sql: Sql, { scope_id, key }: ActionRecord, { action }: Job<RequestAction>): Promise<boolean> {
  return Boolean(action.responses.withdrawWhenResolved && scope_id && key && (await hasResolved(sql, scope_id, key)));
}

/** The request exists before its message leaves, so that no reply can come too early. Nothing, where it would be withdrawn at once. */
async function openRequest(
  context: Context,
  record: ActionRecord,
  job: Job<RequestAction>,
  draft: Draft,
): Promise<RequestRecord | undefined> {
  const { seats, ...voting } = seatingOf(job, draft);
  return context.store.transaction(async (tx) => {
    if (await isMoot(tx, record, job)) return undefined;
    const id = await insertRequest(tx, {
      action_id: record.id,
      alert_id: (await getCheck(tx, job.facts.check.id)).alert_id,
      check_id: job.facts.check.id,
      parent_id: record.request_id,
      scope_id: record.scope_id,
      key_hash: record.key ? Buffer.from(record.key, 'hex') : null,
      payload: record.payload as DefinedPayload,
      subject: context.redact(letterSubject(draft.letter)),
      question: questionOf(context, draft.letter, job.action),
      locale: job.alert.locale,
      ...voting,
      withdraw_when_resolved: job.action.responses.withdrawWhenResolved,
    });
    for (const { id: _, ...seat } of id ? seats : []) await insertSeat(tx, id as string, seat);
    const request = (await requestOfAction(tx, record.id)) as RequestRecord;
    if (!id) return request;
    const locked = (await lockRequest(context, tx, id)) as LockedRequest;
    const barred = copiedTo({ ...draft, cc: [] }, seats).open;
    if (barred.length > 0) await addToTrail(locked, `Did not ask ${barred.join(', ')}, whom "except" keeps out.`);
    if (seatsLacking(request) > 0) await tellNobodyAsked(locked);
    return request;
  });
}

/** A retry of mail that had failed for good opens its request again. An attempt from before that failure must not. */
async function takeUp(
  context: Context,
  record: ActionRecord,
  job: Job<RequestAction>,
  request: RequestRecord,
  deps: ActionDeps,
): Promise<RequestRecord | undefined> {
  if (request.question && !request.undeliverable) return request;
  return context.store.transaction(async (tx) => {
    if (!request.sent_at && (await isMoot(tx, record, job))) return undefined;
    const locked = (await lockRequest(context, tx, request.id)) as LockedRequest;
    await restoreRecord(locked);
    if (locked.request.undeliverable && (await deps.isStillWanted(tx)))
      await amend(
        locked,
        { status: 'open', undeliverable: false, ask_again: false, ended_at: null, note: null },
        'Opened again, since its mail is retried.',
      );
    return locked.request;
  });
}

const notSent = (why: string): Attempted => ({
  outcome: { status: 'done', result: { summary: `not sent, since ${why}` } },
});

/** Sends one copy in each attempt: first to each seat, and then to those who are only to know. */
export async function sendRequest(
  context: Context,
  record: ActionRecord,
  job: Job<RequestAction>,
  deps: ActionDeps,
): Promise<Attempted> {
  const { store } = context;
  const { again, listed = [] } = record.payload as DefinedPayload;
  const draft = await draftMessage(job);
  const known = await (again ? findRequest(store, record.request_id as string) : requestOfAction(store, record.id));
  if (!known && draft.to.length === 0) return { outcome: await sendDraft(draft, deps) };
  const request = await (known ? takeUp(context, record, job, known, deps) : openRequest(context, record, job, draft));
  if (!request) return notSent('its exception had resolved');
  if (request.undeliverable) return { outcome: { status: 'pending', delay: 0 } };

  const held = heldSeats(request);
  const first = !again || again === 'delayed';
  const sendable = request.sent_at !== null || seatsLacking(request) === 0;
  // A channel's member who is not in Slack would never see it there.
  const strangers: Seat[] = [];
  try {
    for (const seat of first ? held.filter(({ role }) => role === 'member') : [])
      if ((await context.slack.knows?.(seat.person)) === false) strangers.push(seat);
  } catch (error) {
    return { outcome: outageOf(context.slack, { ...nothingSent(), outage: (error as Error).message }) };
  }
  const isOwn = (seat: Seat): boolean =>
    again === 'reminder'
      ? isAwaited(seat, request) && !listed.includes(seat.person)
      : seat.action_id === record.id && (seat.role !== 'member' || strangers.includes(seat));
  const asking = request.status === 'open' && sendable;
  const seats = asking ? held.filter(isOwn) : [];
  const rooms = asking && first ? request.rooms : asking && again === 'reminder' ? roomsToRemind(request) : [];
  const { open, blind } = copiedTo(draft, request.seats);
  const others = first && sendable && request.status !== 'withdrawn' ? [...new Set([...open, ...blind])] : [];
  // A copy says who was asked, so it waits until someone has been.
  const copies = request.sent_at || seats.length === 0 ? others : [];
  const people = [...rooms, ...seats.map(({ person }) => person)];
  if (people.length + copies.length === 0)
    return notSent(
      request.status !== 'open'
        ? `the request was ${request.status}`
        : (whyUnsendable(request) ?? 'it no longer waits for them'),
    );

  const asked = askedOpenly(held);
  const copyFor = async (address: string | undefined, channel: ChannelName): Promise<Partial<Message>> => {
    const seat = seats.find(({ person }) => person === address);
    if (people.includes(address ?? '')) return answerableCopy(context, job, draft, request, { seat, channel, again });
    return {
      to: named(draft, asked),
      cc: named(draft, open),
      letter: plainCopy(draft.letter, job.action, request.id, asked),
    };
  };
  const channels = recordingChannels(context, {
    request_id: request.id,
    action_id: record.id,
    kind: first ? 'request' : again,
  });
  const outcome = await sendDraft(
    {
      ...draft,
      to: named(draft, [...people, ...copies]),
      cc: undefined,
      bcc: undefined,
      bad: again ? [] : draft.bad,
      personal: { people, copyFor },
    },
    { ...deps, channels },
  );
  const delivered = outcome.result?.delivered ?? [];
  const isNew = (address: string): boolean =>
    delivered.includes(address) && !deps.previousResult.delivered?.includes(address);
  const reached = people.filter((address) => delivered.includes(address));
  for (const address of reached) {
    const seat = seats.find(({ person }) => person === address);
    const channel = outcome.result?.mailed?.includes(address) ? 'email' : draft.channel;
    if (seat?.asked === false || (channel === 'slack' && isNew(address)))
      await retryOnOutage(() =>
        withRequest(context, request.id, (locked) => markAsked(locked, seat ?? address, channel, people)),
      );
  }
  const copied = copies.filter(isNew);
  if (copied.length > 0)
    await retryOnOutage(() =>
      withRequest(context, request.id, (locked) => addToTrail(locked, `Sent a copy to ${copied.join(', ')}.`)),
    );
  if (reached.length > 0)
    return {
      outcome: copies.length < others.length ? { status: 'pending', delay: 0, result: outcome.result } : outcome,
    };
  return {
    outcome,
    async onSettled(tx, { error }) {
      const locked = (await lockRequest(context, tx, request.id)) as LockedRequest;
      // Unless someone else has been asked meanwhile.
      if (error && (rooms.length > 0 || heldSeats(locked.request).some(({ action_id }) => action_id === record.id)))
        await withdrawUnsent(
          locked,
          `its ${draft.channel === 'email' ? 'mail' : 'message'} could not be delivered: ${error}`,
        );
    },
  };
}
