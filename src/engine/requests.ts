import { randomUUID } from 'node:crypto';
import type { Action, Choice, EmailAction, Responses } from '../definitions/action.ts';
import type { Alert } from '../definitions/alert.ts';
import { addDuration } from '../rules/calendar/index.ts';
import { closingTime, type Judgement, judgeReply } from '../rules/requests.ts';
import { now, type Transaction } from '../store/database.ts';
import { listeningSince } from '../store/listening.ts';
import { addLog } from '../store/logs.ts';
import { type ReplyRecord, repliesTo, updateReply } from '../store/replies.ts';
import { lockRequest, type RequestRecord, updateRequest } from '../store/requests.ts';
import type { Typed } from '../templates/values.ts';
import { ids } from '../temporal/contract.ts';
import { wake } from '../temporal/workflows.ts';
import type { Context } from './context.ts';
import { recordActions } from './ledger.ts';
import { mayWriteBack, tellBounce, writeBack } from './write-back.ts';

/** A locked request with its definition. `request` follows what is done to it. */
export interface HeldRequest {
  context: Context;
  tx: Transaction;
  request: RequestRecord;
  alert: Alert;
  action: EmailAction;
  responses: Responses;
}

export function responseBatch(request: string): string {
  return `request/${request}/response`;
}

/** Replies that a mail server passes on by HTTP or a pipe. They can come in while a `serve` runs and the store answers. */
export const HANDED_OVER = 'hand-over';

export function inboundChannels({ settings: { inbound } }: Context): string[] {
  const own = (['smtp', 'imap'] as const).filter((channel) => inbound?.[channel]);
  return inbound && own.length === 0 ? [HANDED_OVER] : own;
}

export async function holdRequest(context: Context, tx: Transaction, id: string): Promise<HeldRequest | undefined> {
  const request = await lockRequest(tx, id);
  if (!request) return undefined;
  const alert = await context.revision(request.payload.revision, tx);
  const action = alert.actions.get(request.payload.action) as EmailAction;
  return { context, tx, request, alert, action, responses: action.responses as Responses };
}

export async function amend(held: HeldRequest, fields: Partial<RequestRecord>, message?: string): Promise<void> {
  const { tx, request } = held;
  await updateRequest(tx, request.id, fields);
  if (message) await addLog(tx, request.check_id, message, request.id);
  held.request = { ...request, ...fields };
}

function run(
  { context, tx, request, alert }: HeldRequest,
  batch: string,
  actions: Action[],
  extras: Record<string, Typed>,
  again?: 'reminder' | 'reassigned',
): Promise<void> {
  const { revision, facts } = request.payload;
  const belonging = {
    batch,
    check_id: request.check_id,
    request_id: request.id,
    scope_id: request.scope_id,
    key: request.key_hash?.toString('hex'),
  };
  return recordActions(context, tx, belonging, {
    alert,
    revision,
    actions,
    again,
    facts: { ...facts, extras: { ...facts.extras, ...extras } },
  });
}

export function sendAgain(held: HeldRequest, again: 'reminder' | 'reassigned'): Promise<void> {
  return run(held, `request/${held.request.id}/${randomUUID()}`, [held.action], {}, again);
}

async function end(held: HeldRequest, fields: Partial<RequestRecord>, message: string): Promise<void> {
  await amend(held, { ...fields, ended_at: new Date(await now(held.tx)), wake_at: null }, message);
}

const text = (value: string | null): Typed => ({ type: 'text', value });

async function accept(
  held: HeldRequest,
  reply: ReplyRecord,
  { keyword, variables }: Judgement & { outcome: 'valid' },
): Promise<void> {
  const choice = held.responses.choices.find((each) => each.keyword === keyword) as Choice;
  await end(
    held,
    { status: 'answered', response: keyword, responder: reply.sender, variables },
    `${reply.sender} decided: ${keyword}.`,
  );
  const values = Object.fromEntries(
    Object.entries(choice.variables).map(([name, { type }]) => [name, { type, value: variables[name] ?? null }]),
  );
  const previous = held.request.payload.facts.extras?.responder;
  await run(held, responseBatch(held.request.id), choice.actions, {
    ...values,
    ...(previous && { previous_responder: previous }),
    responder: text(reply.sender),
    response: text(keyword),
  });
}

async function expire(held: HeldRequest): Promise<void> {
  await end(held, { status: 'expired' }, 'The deadline passed with no response.');
  await run(held, `request/${held.request.id}/no-response`, held.responses.noResponse, {});
}

async function judge(held: HeldRequest, reply: ReplyRecord, inTime: boolean): Promise<void> {
  const { tx, request, responses, alert } = held;
  const judgement = judgeReply(reply, request, request.status === 'open' && inTime, responses.choices, alert.timezone);
  const problem = 'problem' in judgement ? judgement.problem : undefined;
  await updateReply(tx, reply.id, { outcome: judgement.outcome, detail: problem ?? reply.detail });
  if (judgement.outcome === 'valid') return accept(held, reply, judgement);
  if (judgement.outcome === 'bounce') return tellBounce(held, reply);
  // A form or a command shows its outcome by itself.
  if (
    (judgement.outcome !== 'invalid' && judgement.outcome !== 'late') ||
    'reading' in reply.content ||
    !(await mayWriteBack(held, reply))
  )
    return;
  if (judgement.outcome === 'late' || !responses.invalid) return writeBack(held, reply, problem);
  return run(held, `request/${request.id}/invalid-${reply.id}`, responses.invalid, {
    responder: text(reply.sender),
    problem: text(problem ?? null),
  });
}

async function closing({ context, tx, request }: HeldRequest): Promise<{ at: number; certain: boolean } | undefined> {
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

/**
 * Judges the stored replies in the order received, and then the deadline. Only the workflow passes `seenThrough`,
 * since only it knows that no direct signal is still waiting; without it, the request never expires here.
 */
export async function judgeReplies(held: HeldRequest, seenThrough?: number): Promise<{ closesAt?: number }> {
  const closes = held.request.status === 'open' ? await closing(held) : undefined;
  const over = closes?.certain && seenThrough !== undefined && seenThrough >= closes.at;
  for (const reply of await repliesTo(held.tx, held.request.id, true)) {
    const inTime = !closes?.certain || reply.received_at.getTime() <= closes.at;
    if (!inTime && over && held.request.status === 'open') await expire(held);
    await judge(held, reply, inTime);
  }
  if (over && held.request.status === 'open') await expire(held);
  return { closesAt: closes?.at };
}

/** Sends one reminder for all that are due, and says when the next is. */
export async function remind(held: HeldRequest, time: number): Promise<number | undefined> {
  const { request, responses, alert } = held;
  const { sent_at, deadline } = request;
  if (!sent_at || !deadline) return undefined;
  const times = responses.remind
    .map((after) => addDuration(sent_at.getTime(), after, alert))
    .filter((at) => at < deadline.getTime())
    .sort((a, b) => a - b);
  const due = times.filter((at) => at <= time).length;
  if (due > request.reminders && time < deadline.getTime()) {
    await amend(held, { reminders: due }, `Reminded ${request.recipients.join(', ')}.`);
    await sendAgain(held, 'reminder');
  }
  return times[due];
}

/** A reply that came before still counts. False where the request has ended, by that or earlier. */
export async function withdrawRequest(context: Context, tx: Transaction, id: string, reason: string): Promise<boolean> {
  const held = await holdRequest(context, tx, id);
  if (held?.request.status !== 'open') return false;
  await judgeReplies(held);
  tx.afterCommit(() => wake(context.temporal, ids.response(id)));
  if (held.request.status !== 'open') return false;
  await end(held, { status: 'withdrawn', note: reason }, `Withdrawn: ${reason}.`);
  return true;
}

/** Ends a request whose mail nobody has had, in such a way that a retry of the mail opens it again. */
export async function withdrawUnsent(context: Context, tx: Transaction, id: string, reason: string): Promise<void> {
  if (!(await lockRequest(tx, id))?.sent_at && (await withdrawRequest(context, tx, id, reason)))
    await updateRequest(tx, id, { undeliverable: true });
}
