import { randomBytes } from 'node:crypto';
import { type Draft, draftEmail, sendDraft } from '../../actions/email.ts';
import type { ActionDeps, Job } from '../../actions/job.ts';
import { addAnswerOptions, askedOpenly, copiedTo, plainCopy, seatingOf } from '../../actions/request.ts';
import type { Address } from '../../base/addresses.ts';
import type { RequestAction } from '../../definitions/alert/action.ts';
import { consoleUrl } from '../../definitions/project/settings.ts';
import { letterSubject } from '../../mail/layout.ts';
import type { Mail } from '../../mail/mailer.ts';
import { replyPath } from '../../mail/request-letter.ts';
import { addDuration } from '../../rules/calendar/index.ts';
import type { DefinedPayload } from '../../rules/payload.ts';
import { addressees, heldSeats, type Seat } from '../../rules/seats.ts';
import { hashSecret } from '../../rules/secrets.ts';
import type { ActionRecord } from '../../store/actions.ts';
import { getCheck } from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import { retryOnOutage } from '../../store/database.ts';
import { findExceptions } from '../../store/exceptions.ts';
import { addLink, findRequest, insertRequest, type RequestRecord, requestOfAction } from '../../store/requests.ts';
import { insertSeat, tokenOfSeat } from '../../store/seats.ts';
import type { Context } from '../context.ts';
import { describeEnd, tellSeatLost } from '../requests/letters.ts';
import {
  addToTrail,
  amend,
  amendSeat,
  type LockedRequest,
  lockRequest,
  withRequest,
  zoneOf,
} from '../requests/locked.ts';
import { questionOf, recordingMailer } from '../requests/record.ts';
import { restoreRecord } from '../requests/restore.ts';
import { tellNobodyAsked, withdrawUnsent } from '../requests/withdrawal.ts';
import type { Attempted } from './settle.ts';

/** The request exists before its mail leaves, so that no reply can come too early. */
async function openRequest(
  context: Context,
  record: ActionRecord,
  job: Job<RequestAction>,
  draft: Draft,
): Promise<RequestRecord> {
  const { seats, responders, excepted } = seatingOf(job, draft);
  return context.store.transaction(async (tx) => {
    const id = await insertRequest(tx, {
      action_id: record.id,
      alert_id: (await getCheck(tx, job.facts.check.id)).alert_id,
      check_id: job.facts.check.id,
      parent_id: record.request_id,
      scope_id: record.scope_id,
      key_hash: record.key ? Buffer.from(record.key, 'hex') : null,
      payload: record.payload as DefinedPayload,
      subject: context.redact(letterSubject(draft.letter)),
      question: questionOf(context, draft.letter),
      responders,
      excepted,
      withdraw_when_resolved: job.action.responses.withdrawWhenResolved,
    });
    for (const seat of id ? seats : []) await insertSeat(tx, id as string, { ...seat, action_id: record.id });
    const request = (await requestOfAction(tx, record.id)) as RequestRecord;
    if (!id) return request;
    const locked = { context, tx, request, alert: job.alert, action: job.action, responses: job.action.responses };
    const barred = copiedTo({ ...draft, cc: [] }, seats).open;
    if (barred.length > 0) await addToTrail(locked, `Did not ask ${barred.join(', ')}, whom "except" keeps out.`);
    if (seats.length === 0) await tellNobodyAsked(locked);
    tx.afterCommit(() => context.workflows.wakeResponse(request));
    return request;
  });
}

/** A retry of mail that had failed for good opens its request again. */
async function takeUp(context: Context, request: RequestRecord): Promise<RequestRecord> {
  if (request.question && !request.undeliverable) return request;
  const current = await withRequest(context, request.id, async (locked) => {
    await restoreRecord(locked);
    if (locked.request.undeliverable)
      await amend(
        locked,
        { status: 'open', undeliverable: false, ask_again: false, ended_at: null, note: null },
        'Opened again, since its mail is retried.',
      );
    return locked.request;
  });
  return current as RequestRecord;
}

/** The deadline runs from when the first of those who were asked has the mail. */
async function markAsked(locked: LockedRequest, { id }: Seat): Promise<void> {
  const { context, tx, request, alert, responses } = locked;
  const seat = request.seats.find((each) => each.id === id) as Seat;
  if (seat.asked) return;
  await amendSeat(locked, seat, { asked: true });
  await addToTrail(locked, `Asked ${seat.person}.`);
  // It happened while their mail was on its way.
  if (seat.lost)
    return tellSeatLost(locked, seat.person, `This request has been passed on to ${addressees(request).join(', ')}.`);
  if (request.status === 'withdrawn') return tellSeatLost(locked, seat.person, describeEnd(request, alert.timezone));
  if (request.sent_at) return;
  const time = new Date(await now(tx));
  const open = request.status === 'open';
  await amend(locked, {
    sent_at: time,
    deadline: new Date(addDuration(time.getTime(), responses.within, alert)),
    wake_at: open ? time : null,
  });
  if (open) tx.afterCommit(() => context.workflows.wakeResponse(request));
}

async function hasResolved({ store }: Context, { scope_id, key }: ActionRecord): Promise<boolean> {
  return Boolean(scope_id && key && (await findExceptions(store, scope_id, [key]))[0]?.resolvedAt);
}

const named = (draft: Draft, people: string[]): Address[] =>
  people.map(
    (address) =>
      [...draft.to, ...(draft.cc ?? []), ...(draft.bcc ?? [])].find(
        (each) => each.address.toLowerCase() === address,
      ) ?? { name: '', address },
  );

async function seatCopy(
  context: Context,
  job: Job<RequestAction>,
  draft: Draft,
  request: RequestRecord,
  seat: Seat,
  again: DefinedPayload['again'],
): Promise<Partial<Mail>> {
  const { store, settings } = context;
  const { inbound, mail } = settings;
  if (!inbound) throw new Error('the rowbell.yaml of this process has no "inbound", so nobody could answer');
  const { within, link } = job.action.responses;
  const path = replyPath(inbound, request.id, (await tokenOfSeat(store, request.id, seat)).token);
  const url = link && consoleUrl(settings);
  const secret = randomBytes(24).toString('base64url');
  if (url) await addLink(store, hashSecret(secret), request.id, seat.person);
  return {
    id: again ? `${path.reference}.${job.id}` : path.reference,
    to: named(draft, [seat.person]),
    references: [context.mailer.messageId(path.reference)],
    replyTo: path.replyTo,
    // A provider that wants a login usually refuses any other envelope sender than the account's own.
    bounceTo: (inbound.bounces ?? !mail.url?.includes('@')) ? path.replyTo : undefined,
    letter: addAnswerOptions(draft.letter, job.action, {
      request: request.id,
      path,
      deadline: request.deadline?.getTime() ?? addDuration(await now(store), within, job.alert),
      zone: await zoneOf(store, seat.person, job.alert),
      again,
      others: {
        asked: askedOpenly(heldSeats(request)).filter((person) => person !== seat.person),
        copied: copiedTo(draft, request.seats).open,
      },
      link: url ? `${url}/answer/${secret}` : undefined,
    }),
  };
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
  const { again } = record.payload as DefinedPayload;
  const draft = await draftEmail(job);
  const known = await (again ? findRequest(store, record.request_id as string) : requestOfAction(store, record.id));
  if (!known && draft.to.length === 0) return { outcome: await sendDraft(draft, deps) };
  if (!known?.sent_at && !again && job.action.responses.withdrawWhenResolved && (await hasResolved(context, record)))
    return notSent('its exception had resolved');
  const request = known ? await takeUp(context, known) : await openRequest(context, record, job, draft);

  const held = heldSeats(request);
  const isOwn = (seat: Seat): boolean =>
    again === 'reminder' ? seat.role === 'to' && seat.asked && !seat.vote : seat.action_id === record.id;
  const seats = request.status === 'open' ? held.filter(isOwn) : [];
  const { open, blind } = copiedTo(draft, request.seats);
  const others = again || request.status === 'withdrawn' || held.length === 0 ? [] : [...new Set([...open, ...blind])];
  // A copy says who was asked, so it waits until someone has been.
  const copies = request.sent_at || seats.length === 0 ? others : [];
  if (seats.length + copies.length === 0)
    return notSent(
      request.status !== 'open'
        ? `the request was ${request.status}`
        : held.length > 0
          ? 'it had been passed on'
          : 'nobody may answer it',
    );

  const people = seats.map(({ person }) => person);
  const asked = askedOpenly(held);
  const copyFor = async (address?: string): Promise<Partial<Mail>> => {
    const seat = seats.find(({ person }) => person === address);
    if (seat) return seatCopy(context, job, draft, request, seat, again);
    return { to: named(draft, asked), cc: named(draft, open), letter: plainCopy(draft.letter, request.id, asked) };
  };
  const mailer = recordingMailer(context, { request_id: request.id, action_id: record.id, kind: again ?? 'request' });
  const outcome = await sendDraft(
    {
      ...draft,
      to: named(draft, [...people, ...copies]),
      cc: undefined,
      bcc: undefined,
      bad: again ? [] : draft.bad,
      personal: { people, copyFor },
    },
    { ...deps, mailer },
  );
  const delivered = outcome.result?.delivered ?? [];
  const reached = seats.filter(({ person }) => delivered.includes(person));
  for (const seat of reached.filter((each) => !each.asked))
    await retryOnOutage(() => withRequest(context, request.id, (locked) => markAsked(locked, seat)));
  const copied = copies.filter(
    (address) => delivered.includes(address) && !deps.previousResult.delivered?.includes(address),
  );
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
      if (error && heldSeats(locked.request).some(({ action_id }) => action_id === record.id))
        await withdrawUnsent(locked, `its mail could not be delivered: ${error}`);
    },
  };
}
