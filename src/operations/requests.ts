import { randomUUID } from 'node:crypto';
import type { Choice } from '../definitions/action.ts';
import { NotFound, suggest, UsageError } from '../definitions/problem.ts';
import type { Context } from '../engine/context.ts';
import { amend, type HeldRequest, holdRequest, judgeReplies, sendAgain, withdrawRequest } from '../engine/requests.ts';
import { describeEnd } from '../engine/write-back.ts';
import { readVariables, wordsText } from '../rules/reply/index.ts';
import { isExcepted, mayAnswer, type Outcome } from '../rules/requests.ts';
import { actionsOfRequest } from '../store/actions.ts';
import { now } from '../store/database.ts';
import { logOf } from '../store/logs.ts';
import { type Channel, type ReplyRecord, repliesTo, storeReply } from '../store/replies.ts';
import { findRequest, followUpsOf, listRequests, type RequestFilter, type RequestRecord } from '../store/requests.ts';
import { ids } from '../temporal/contract.ts';
import { wake } from '../temporal/workflows.ts';
import { Conflict, isId, personNamed } from './find.ts';
import { type ActionLine, actionLine } from './history.ts';

export interface RequestLine
  extends Pick<
    RequestRecord,
    | 'id'
    | 'alert'
    | 'status'
    | 'deadline'
    | 'response'
    | 'responder'
    | 'subject'
    | 'variables'
    | 'sent_at'
    | 'ended_at'
    | 'note'
  > {
  to: string[];
  check: string;
  follows: string | null;
}

function requestLine(request: RequestRecord): RequestLine {
  const {
    id,
    alert,
    status,
    recipients,
    deadline,
    response,
    responder,
    subject,
    variables,
    sent_at,
    ended_at,
    note,
    check_id,
    parent_id,
  } = request;
  return {
    id,
    alert,
    status,
    to: recipients,
    deadline,
    response,
    responder,
    subject,
    variables,
    sent_at,
    ended_at,
    note,
    check: check_id,
    follows: parent_id,
  };
}

export async function requests(context: Context, filter: RequestFilter): Promise<RequestLine[]> {
  return (await listRequests(context.store, { ...filter, person: filter.person?.toLowerCase() })).map(requestLine);
}

export async function requestNumbered(context: Context, id: string): Promise<RequestRecord> {
  const request = isId(id) ? await findRequest(context.store, id) : undefined;
  if (!request) throw new NotFound(`There is no request "${id}".`);
  return request;
}

const MEANING: Record<Outcome, string> = {
  valid: 'a valid response',
  invalid: 'invalid',
  late: 'too late, so nothing ran',
  stranger: 'not from someone who may answer',
  robot: 'automatic, so it was ignored',
  bounce: 'a bounce',
  unknown: 'for no request',
};

export interface RequestDetail extends RequestLine {
  responders: string[];
  except: string[];
  replies: (Pick<
    ReplyRecord,
    'id' | 'sender' | 'submitted_by' | 'channel' | 'message_id' | 'received_at' | 'outcome' | 'detail'
  > & { words: string })[];
  /** The replies and all else that happened, in order. */
  trail: { at: Date; message: string; words?: string }[];
  ledger: ActionLine[];
  follow_ups: RequestLine[];
}

function wordsOf({ content }: ReplyRecord): string {
  if ('parts' in content) return [...new Set(content.parts.map(wordsText))].join('\n— and in its other part —\n');
  const { reading } = content;
  return reading.valid
    ? [
        reading.keyword,
        ...Object.entries(reading.variables).flatMap(([name, value]) => (value === null ? [] : `${name}: ${value}`)),
      ].join('\n')
    : '';
}

async function detailOf({ store }: Context, request: RequestRecord): Promise<RequestDetail> {
  const replies = (await repliesTo(store, request.id, false)).map((reply) => {
    const { id, sender, submitted_by, channel, message_id, received_at, outcome, detail } = reply;
    return { id, sender, submitted_by, channel, message_id, received_at, outcome, detail, words: wordsOf(reply) };
  });
  const heard = replies.map(({ received_at, sender, submitted_by, channel, outcome, detail, words }) => ({
    at: received_at,
    message: `Reply from ${sender || 'nobody'} by ${channel}${submitted_by && submitted_by !== sender ? `, entered by ${submitted_by}` : ''}: ${outcome ? MEANING[outcome] : 'not judged yet'}.${detail ? ` ${detail}` : ''}`,
    words,
  }));
  return {
    ...requestLine(request),
    responders: request.responders,
    except: request.excepted,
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

export async function requestsOfCheck(context: Context, check: string, limit: number): Promise<RequestDetail[]> {
  const details: RequestDetail[] = [];
  for (const request of (await listRequests(context.store, { check, limit })).reverse())
    details.push(await detailOf(context, request));
  return details;
}

/** The request has ended, so what was asked for did not happen. */
export class Ended extends Conflict {}

/** Runs a step on a request that is still open once its stored replies have been judged. Those stay judged either way. */
async function whileOpen(
  context: Context,
  id: string,
  step: (held: HeldRequest) => Promise<boolean>,
): Promise<RequestLine> {
  await requestNumbered(context, id);
  const { held, done } = await context.store.transaction(async (tx) => {
    const opened = (await holdRequest(context, tx, id)) as HeldRequest;
    await judgeReplies(opened);
    tx.afterCommit(() => wake(context.temporal, ids.response(id)));
    return { held: opened, done: await step(opened) };
  });
  if (!done)
    throw new Ended(`Request ${id} has ended, so nothing was done. ${describeEnd(held.request, held.alert.timezone)}`);
  return requestLine(await requestNumbered(context, id));
}

export interface DirectReply {
  keyword: string;
  variables: Record<string, string>;
  responder: string;
  channel: Channel;
  /** The operator who enters it. Answering in their own name, they need not have been asked. */
  operator?: string;
}

export function respond(
  context: Context,
  id: string,
  { keyword, variables, responder, channel, operator }: DirectReply,
): Promise<RequestLine> {
  return whileOpen(context, id, async (held) => {
    const { tx, request, responses, alert } = held;
    const names = (choice: Choice): string[] => [choice.keyword, ...choice.aliases].map((name) => name.toLowerCase());
    const choice = responses.choices.find((each) => names(each).includes(keyword.toLowerCase()));
    if (!choice)
      throw new UsageError(
        `"${keyword}" is no answer to request ${id}. ${suggest(
          keyword,
          responses.choices.map((each) => each.keyword),
        )}`,
      );
    const reading = readVariables(choice, variables, alert.timezone);
    if (!reading.valid) throw new UsageError(reading.problem);
    const sender = responder.toLowerCase();
    const kind = operator?.toLowerCase() === sender ? 'operator' : 'person';
    if (isExcepted(sender, request) || (kind === 'person' && !mayAnswer(sender, request)))
      throw new UsageError(`${responder} may not answer request ${id}.`);
    const received_at = new Date(await now(tx));
    const { reply } = await storeReply(tx, {
      request_id: id,
      fingerprint: randomUUID(),
      channel,
      sender,
      submitted_by: operator,
      kind,
      content: { reading },
      received_at,
    });
    await judgeReplies(held);
    return (await repliesTo(tx, id, false)).some((each) => each.id === reply.id && each.outcome === 'valid');
  });
}

/** The new person takes the place of those who were asked. The deadline stays. */
export function reassign(context: Context, id: string, to: string, by: string): Promise<RequestLine> {
  const address = personNamed(to);
  return whileOpen(context, id, async (held) => {
    const { request } = held;
    if (request.status !== 'open') return false;
    if (isExcepted(address, request))
      throw new UsageError(`"except" says that ${address} may not answer request ${id}.`);
    await amend(
      held,
      { recipients: [address] },
      `${by} reassigned it from ${request.recipients.join(', ')} to ${address}.`,
    );
    await sendAgain(held, 'reassigned');
    return true;
  });
}

export function withdraw(context: Context, id: string, by: string): Promise<RequestLine> {
  return whileOpen(context, id, ({ tx }) => withdrawRequest(context, tx, id, `${by} withdrew it`));
}
