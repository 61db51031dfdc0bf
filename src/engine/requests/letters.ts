// How Rowbell writes about a request in its own words: to a person, and to the alert's owner.

import { isAddress } from '../../base/addresses.ts';
import type { RequestAction } from '../../definitions/alert/action.ts';
import { orderKey } from '../../rules/keys.ts';
import type { Block } from '../../rules/letter.ts';
import type { LetterPayload } from '../../rules/payload.ts';
import type { Seat } from '../../rules/seats.ts';
import { decide, nameOf, votedSeats, voterOf } from '../../rules/votes.ts';
import { batches } from '../../store/batches.ts';
import { getCheck } from '../../store/checks.ts';
import type { RequestRecord } from '../../store/requests.ts';
import { ENGLISH, type Speech } from '../../templates/speech.ts';
import { concerned } from '../checks/notices.ts';
import { recordLetters } from '../ledger.ts';
import { type Notice, tell } from '../notices.ts';
import type { LockedRequest } from './locked.ts';
import { localeOf } from './locked.ts';

export function describeEnd(request: RequestRecord, zone: string, speech = ENGLISH): string {
  const { status, responder, response, ended_at, deadline, carried_out } = request;
  const { say, time } = speech;
  const note = speech.retell(request.note ?? '').replace(/\.$/, '');
  if (status === 'withdrawn') return say`The request was withdrawn: ${note}.`;
  if (status !== 'answered') return say`The deadline passed on ${time(deadline as Date, zone)}.`;
  const last = votedSeats(request).find((seat) => voterOf(seat) === responder);
  const all = last && decide(last, request)?.map((seat) => nameOf(seat, speech));
  const answered = say`${all?.join(', ') ?? responder} answered ${response} on ${time(ended_at as Date, zone)}.`;
  return carried_out === false ? `${answered} ${say`It was not carried out: ${note}.`}` : answered;
}

/** Whoever replaced or removed the request's footer wants none of Rowbell's on what follows it. */
export function footerFor(
  { alert, id }: RequestRecord,
  { message }: RequestAction,
  { say }: Speech,
): string | undefined {
  return (message.footer ?? true) === true ? say`Sent by Rowbell for the alert ${alert}, request ${id}.` : undefined;
}

export interface Writing {
  /** What the ledger and the record call it. */
  name: string;
  subject: string;
  blocks: Block[];
  thread?: LetterPayload['thread'];
}

/** An operator may have only a login name, and then gets nothing. */
export async function writeTo(
  { context, tx, request, alert, action, speech }: LockedRequest,
  person: string,
  { name, subject, blocks, thread }: Writing,
): Promise<void> {
  if (!isAddress(person)) return;
  const letter = {
    subject,
    blocks,
    footer: footerFor(request, action, speech),
    locale: localeOf(request, alert),
    from: action.message.from,
  };
  const belonging = { ...batches.notice(), check_id: request.check_id, request_id: request.id };
  await recordLetters(context, tx, belonging, name, [{ to: [person], letter, thread }]);
}

export async function tellOwner(
  { context, tx, request, alert }: LockedRequest,
  notice: Omit<Notice, 'to'>,
): Promise<void> {
  await tell(context, tx, {
    ...notice,
    to: concerned(context, alert, await getCheck(tx, request.check_id)),
    subject: `${request.alert}: ${notice.subject}`,
    blocks: [...notice.blocks, { note: `For details: rowbell show request/${request.id}` }],
  });
}

const updating = new WeakSet<LockedRequest>();

/** Has its Slack messages show how it stands. They are written from the store, one update after the other. */
export async function showProgress(locked: LockedRequest): Promise<void> {
  const { context, tx, request, action } = locked;
  if (action.type !== 'slack' || updating.has(locked)) return;
  updating.add(locked);
  const belonging = { ...batches.notice(), check_id: request.check_id, request_id: request.id };
  const order = [orderKey(`update ${request.id}`)];
  await recordLetters(context, tx, belonging, 'update', [{ to: [], update: request.id, order }], 'slack');
}

/** Someone who has the request in their mailbox must not go on thinking that it is theirs. */
export async function tellSeatLost(locked: LockedRequest, { person, channel }: Seat, why: string): Promise<void> {
  const { say } = locked.speech;
  await showProgress(locked);
  // An update in Slack makes no sound, which will do for an ending, and not for a seat that goes to someone else.
  if (channel === 'slack' && locked.request.status !== 'open') return;
  return writeTo(locked, person, {
    name: 'no longer asked',
    subject: say`No answer needed: ${locked.request.subject}`,
    blocks: [{ text: `${why} ${say`You need not answer it, and a reply to it would not count.`}` }],
  });
}
