import { NotFound } from '../base/problem.ts';
import { plainRow, type Value } from '../base/rows.ts';
import type { Context } from '../engine/context.ts';
import { withRequest } from '../engine/requests/locked.ts';
import { restoreRecord } from '../engine/requests/restore.ts';
import type { Outcome } from '../rules/judge-reply.ts';
import { addressees, heldSeats, type Seat, type Vote } from '../rules/seats.ts';
import { standing } from '../rules/votes.ts';
import { actionsOfRequest } from '../store/actions.ts';
import type { ExceptionRef } from '../store/exception-lists.ts';
import { type Listed, listed, pageOf } from '../store/listing.ts';
import { logOf } from '../store/logs.ts';
import { type MessageRecord, messagesOf } from '../store/messages.ts';
import { type ReplyRecord, repliesTo } from '../store/replies.ts';
import { type RequestFilter, requestsListing } from '../store/request-lists.ts';
import { findRequest, followUpsOf, type RequestRecord } from '../store/requests.ts';
import { alertsEverNamed, isId } from './find.ts';
import { type ActionLine, actionLine } from './history.ts';

const LISTED = [
  'id',
  'alert',
  'status',
  'deadline',
  'response',
  'responder',
  'carried_out',
  'subject',
  'variables',
  'comment',
  'sent_at',
  'ended_at',
  'note',
] as const;

export interface RequestLine extends Pick<RequestRecord, (typeof LISTED)[number]> {
  to: string[];
  /** `person` is whose seat it is. A deputy's has `by`. */
  votes: (Vote & { person: string })[];
  /** How it stands, where one answer does not decide. */
  standing: string | null;
  /** That of a variable whose time has none. */
  timezone?: string;
  check: string;
  follows: string | null;
}

export function requestLine(request: RequestRecord): RequestLine {
  return {
    ...(Object.fromEntries(LISTED.map((field) => [field, request[field]])) as Pick<
      RequestRecord,
      (typeof LISTED)[number]
    >),
    to: [...request.rooms, ...addressees(request)],
    standing: standing(request) ?? null,
    votes: heldSeats(request).flatMap(({ person, vote }) => (vote ? { person, ...vote } : [])),
    check: request.check_id,
    follows: request.parent_id,
  };
}

/** Its status in a list, where a bare "answered" would pass for done. */
export function stateOf({ status, carried_out }: Pick<RequestLine, 'status' | 'carried_out'>): string {
  if (status !== 'answered' || carried_out) return status;
  return carried_out === false ? 'not carried out' : 'being carried out';
}

export function requestsList(context: Context, filter: RequestFilter): Listed<RequestLine> {
  return listed(
    context.store,
    requestsListing({ ...filter, person: filter.person?.toLowerCase() }),
    async (request) => ({
      ...requestLine(request),
      timezone: (await context.revision(request.payload.revision)).timezone,
    }),
  );
}

export async function requests(context: Context, filter: RequestFilter & { limit: number }): Promise<RequestLine[]> {
  if (filter.alert !== undefined) await alertsEverNamed(context, filter.alert);
  return requestsList(context, filter).page({}, 0, filter.limit);
}

async function withRecord(context: Context, request: RequestRecord): Promise<RequestRecord> {
  if (request.question) return request;
  await withRequest(context, request.id, restoreRecord);
  return (await findRequest(context.store, request.id)) ?? request;
}

export async function requestNumbered(context: Context, id: string): Promise<RequestRecord> {
  const request = isId(id) ? await findRequest(context.store, id) : undefined;
  if (!request) throw new NotFound(`There is no request "${id}".`);
  return withRecord(context, request);
}

export const MEANING: Record<Outcome, string> = {
  valid: 'a valid response',
  unconfirmed: 'not counted without a confirmation',
  invalid: 'invalid',
  late: 'too late, so nothing ran',
  stranger: 'not from someone who may answer',
  robot: 'automatic, so it was ignored',
  bounce: 'a bounce',
  unknown: 'for no request',
};

export type MessageLine = Pick<MessageRecord, 'id' | 'kind' | 'at' | 'accepted' | 'subject' | 'text' | 'attachment'> & {
  to: string[];
};

export function messageLine({
  id,
  kind,
  at,
  accepted,
  recipients,
  subject,
  text,
  attachment,
}: MessageRecord): MessageLine {
  return { id, kind, at, accepted, to: recipients, subject, text, attachment };
}

export interface RequestDetail extends RequestLine {
  /** As it was asked about. */
  row: Record<string, Value>;
  exception?: ExceptionRef;
  seats: Pick<Seat, 'person' | 'role' | 'asked' | 'lost' | 'deputy_for'>[];
  responders: string[];
  except: string[];
  /** As they went out. */
  messages: MessageLine[];
  replies: (Pick<
    ReplyRecord,
    'id' | 'sender' | 'submitted_by' | 'channel' | 'message_id' | 'received_at' | 'outcome' | 'detail'
  > & { words: string })[];
  /** The replies and all else that happened, in order. */
  trail: { at: Date; message: string; words?: string }[];
  ledger: ActionLine[];
  follow_ups: RequestLine[];
}

async function detailOf({ store }: Context, request: RequestRecord): Promise<RequestDetail> {
  const replies = (await repliesTo(store, request.id, false)).map((reply) => {
    const { id, sender, submitted_by, channel, message_id, received_at, outcome, detail, content } = reply;
    return { id, sender, submitted_by, channel, message_id, received_at, outcome, detail, words: content.words };
  });
  const heard = replies.map(({ received_at, sender, submitted_by, channel, outcome, detail, words }) => ({
    at: received_at,
    message: `Reply from ${sender || 'nobody'} by ${channel}${submitted_by && submitted_by !== sender ? `, entered by ${submitted_by}` : ''}: ${outcome ? MEANING[outcome] : 'not judged yet'}.${detail ? ` ${detail}` : ''}`,
    words,
  }));
  const { columns, row = [] } = request.payload.facts;
  return {
    ...requestLine(request),
    row: plainRow(columns, row),
    exception:
      request.scope_id && request.key_hash
        ? { scope: request.scope_id, key: request.key_hash.toString('hex') }
        : undefined,
    seats: request.seats.map(({ person, role, asked, lost, deputy_for }) => ({
      person,
      role,
      asked,
      lost,
      deputy_for,
    })),
    responders: request.responders,
    except: request.excepted,
    messages: (await messagesOf(store, request.id)).map(messageLine),
    replies,
    trail: [...heard, ...(await logOf(store, request.check_id, request.id))].sort(
      (a, b) => a.at.getTime() - b.at.getTime(),
    ),
    ledger: (await actionsOfRequest(store, request.id)).map(actionLine),
    follow_ups: (await followUpsOf(store, request)).map(requestLine),
  };
}

export async function showRequest(context: Context, id: string): Promise<RequestDetail> {
  return detailOf(context, await requestNumbered(context, id));
}

export async function htmlOfMessage(context: Context, id: string, message: string): Promise<string> {
  const found = (await messagesOf(context.store, (await requestNumbered(context, id)).id)).find(
    (each) => each.id === message,
  );
  if (!found) throw new NotFound(`Request ${id} has no message "${message}".`);
  return found.html;
}

export async function requestsOfCheck(context: Context, check: string, limit: number): Promise<RequestDetail[]> {
  const details: RequestDetail[] = [];
  for (const request of (await pageOf(context.store, requestsListing({ check }), limit)).reverse())
    details.push(await detailOf(context, await withRecord(context, request)));
  return details;
}
