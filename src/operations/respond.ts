// What a person can do to a request by a command, a form or the API.
import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { isAddress } from '../base/addresses.ts';
import { suggest, UsageError } from '../base/problem.ts';
import { type Choice, followUpsOf } from '../definitions/alert/action.ts';
import { templatesOf } from '../definitions/alert/action-templates.ts';
import { retryRequest } from '../engine/checks/start-check.ts';
import type { Context } from '../engine/context.ts';
import { judgeReplies } from '../engine/requests/judge.ts';
import { describeEnd } from '../engine/requests/letters.ts';
import { addToTrail, type LockedRequest, withRequest } from '../engine/requests/locked.ts';
import { reassignTo } from '../engine/requests/reassign.ts';
import { withdrawIfOpen } from '../engine/requests/withdrawal.ts';
import type { Reading } from '../rules/reply/index.ts';
import { isExcepted } from '../rules/seats.ts';
import { now } from '../store/database.ts';
import { type Channel, repliesTo, storeReply } from '../store/replies.ts';
import { namesUsed } from '../templates/names.ts';
import { ids } from '../temporal/contract.ts';
import { wake } from '../temporal/workflows.ts';
import { Conflict, personNamed } from './find.ts';
import { type RequestLine, requestLine, requestNumbered } from './requests.ts';

/** The request has ended, so what was asked for did not happen. */
export class Ended extends Conflict {}

function ended({ request, alert }: LockedRequest): Ended {
  return new Ended(`Request ${request.id} has ended, so nothing was done. ${describeEnd(request, alert.timezone)}`);
}

/** Runs a step once the request's stored replies have been judged. A refusal is thrown after the commit, so that it stays in the trail. */
async function attempt(
  context: Context,
  id: string,
  step: (locked: LockedRequest) => Promise<Error | undefined>,
): Promise<RequestLine> {
  await requestNumbered(context, id);
  const refusal = await withRequest(context, id, async (locked) => {
    await judgeReplies(locked);
    locked.tx.afterCommit(() => wake(context.temporal, ids.response(id)));
    return step(locked);
  });
  if (refusal) throw refusal;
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

/** Whether what follows is addressed to whoever chose it, or keeps them out. */
function needsAddress({ actions }: Choice): boolean {
  return [...actions, ...actions.flatMap(followUpsOf)]
    .flatMap(templatesOf)
    .some(
      ({ source, addresses }) =>
        addresses && namesUsed(source).globals.some(({ name }) => /^(previous_)?responders?$/.test(name)),
    );
}

function readDirect(
  { request, responses: { choices } }: LockedRequest,
  { keyword, variables, responder }: DirectReply,
): Reading {
  const words = [keyword, ...Object.entries(variables).map(([name, value]) => `${name}: ${value}`)].join('\n');
  const choice = choices.find((each) =>
    [each.keyword, ...each.aliases].some((name) => name.toLowerCase() === keyword.toLowerCase()),
  );
  if (!choice)
    return {
      words,
      problem: `"${keyword}" is no answer to request ${request.id}. ${suggest(
        keyword,
        choices.map((each) => each.keyword),
      )}`,
    };
  if (!isAddress(responder) && needsAddress(choice))
    return {
      words,
      problem: `What follows ${choice.keyword} needs the e-mail address of whoever answers, and "${responder}" is none. Set ROWBELL_USER to yours, or say whose answer it is with --as ADDRESS ("as" in the API).`,
    };
  return { words, keyword: choice.keyword, given: variables, extra: [] };
}

export function respond(context: Context, id: string, direct: DirectReply): Promise<RequestLine> {
  const { responder, channel, operator } = direct;
  const sender = responder.toLowerCase();
  return attempt(context, id, async (locked) => {
    const { tx } = locked;
    const { reply } = await storeReply(tx, {
      request_id: id,
      fingerprint: randomUUID(),
      channel,
      sender,
      submitted_by: operator,
      kind: operator?.toLowerCase() === sender ? 'operator' : 'person',
      content: readDirect(locked, direct),
      received_at: new Date(await now(tx)),
    });
    await judgeReplies(locked);
    const { outcome, detail } = (await repliesTo(tx, id, false)).find((each) => each.id === reply.id) ?? reply;
    if (outcome === 'stranger')
      return new UsageError(`${responder} may not answer request ${id}. ${detail ?? ''}`.trim());
    if (outcome === 'invalid') return new UsageError(detail ?? '');
    return outcome === 'valid' ? undefined : ended(locked);
  });
}

export function reassign(context: Context, id: string, to: string, by: string): Promise<RequestLine> {
  const address = personNamed(to);
  return attempt(context, id, async (locked) => {
    if (locked.request.status !== 'open') return ended(locked);
    if (!isExcepted(address, locked.request)) return void (await reassignTo(locked, address, by));
    await addToTrail(locked, `${by} tried to reassign it to ${address}, whom "except" keeps out.`);
    return new UsageError(`"except" says that ${address} may not answer request ${id}.`);
  });
}

export function withdraw(context: Context, id: string, by: string): Promise<RequestLine> {
  return attempt(context, id, async (locked) =>
    (await withdrawIfOpen(locked, `${by} withdrew it`)) ? undefined : ended(locked),
  );
}

/** Performs what is not done of its actions, after a second look where none has taken effect. */
export async function retryActions(context: Context, id: string, by: string): Promise<RequestLine> {
  const request = await requestNumbered(context, id);
  if (!(await retryRequest(context, request, by))) {
    const why = request.outdated_by
      ? ': its answer was about a row that has changed'
      : request.carried_out === false
        ? ': its row has been asked about again'
        : '';
    throw new UsageError(`Request ${id} has nothing to retry${why}.`);
  }
  return requestLine(await requestNumbered(context, id));
}

/** Waits until it is known whether its response was carried out, but no longer than `patience`. */
export async function awaitOutcome(context: Context, line: RequestLine, patience: number): Promise<RequestLine> {
  let current = line;
  for (
    const end = Date.now() + patience;
    current.status === 'answered' && current.carried_out === null && Date.now() < end;
  ) {
    await pause(100);
    current = requestLine(await requestNumbered(context, line.id));
  }
  return current;
}
