// What a person can do to a request by a command, a form or the API.

import { setTimeout as pause } from 'node:timers/promises';
import { UsageError } from '../base/problem.ts';
import { stillCarriedOut } from '../engine/checks/retry.ts';
import type { Context } from '../engine/context.ts';
import { seatDeputies } from '../engine/requests/deputies.ts';
import type { DirectReply } from '../engine/requests/direct-reply.ts';
import { answerDirectly } from '../engine/requests/direct-reply.ts';
import { judgeReplies } from '../engine/requests/judge.ts';
import { describeEnd } from '../engine/requests/letters.ts';
import { addToTrail, type LockedRequest, withRequest } from '../engine/requests/locked.ts';
import { reassignTo, seatsToMove } from '../engine/requests/reassign.ts';
import { retryRequest } from '../engine/requests/retry.ts';
import { withdrawIfOpen } from '../engine/requests/withdrawal.ts';
import { isExcepted } from '../rules/seats.ts';
import { now } from '../store/clock.ts';
import { ids } from '../workflows/contract.ts';
import type { Question } from './answering.ts';
import { Conflict, FieldError, personNamed } from './find.ts';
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
    const { closesAt } = await judgeReplies(locked);
    if (closesAt && locked.request.status === 'open') await seatDeputies(locked, await now(locked.tx));
    locked.tx.afterCommit(() => context.workflows.wake(ids.response(id)));
    return step(locked);
  });
  if (refusal) throw refusal;
  return requestLine(await requestNumbered(context, id));
}

export function respond(context: Context, id: string, direct: DirectReply): Promise<RequestLine> {
  return attempt(context, id, async (locked) => {
    const { outcome, detail } = await answerDirectly(locked, direct);
    if (outcome === 'stranger')
      return new UsageError(`${direct.responder} may not answer request ${id}. ${detail ?? ''}`.trim());
    if (outcome === 'invalid') return new UsageError(detail ?? '');
    return outcome === 'valid' ? undefined : ended(locked);
  });
}

export function reassign(context: Context, id: string, to: string, by: string, seat?: string): Promise<RequestLine> {
  const address = personNamed(to, 'to');
  const from = seat && personNamed(seat);
  return attempt(context, id, async (locked) => {
    if (locked.request.status !== 'open') return ended(locked);
    const moved = seatsToMove(locked.request, address, from);
    if (typeof moved === 'string') return new FieldError('to', moved, moved);
    if (!isExcepted(address, locked.request)) return void (await reassignTo(locked, address, moved, by));
    await addToTrail(locked, `${by} tried to reassign it to ${address}, whom "except" keeps out.`);
    const problem = `"except" says that ${address} may not answer request ${id}.`;
    return new FieldError('to', problem, problem);
  });
}

export function withdraw(context: Context, id: string, by: string): Promise<RequestLine> {
  return attempt(context, id, async (locked) =>
    (await withdrawIfOpen(locked, `${by} withdrew it`)) ? undefined : ended(locked),
  );
}

/** Gives one person's answer to each of these. One that is refused holds up no other; the result says why, by request. */
export async function respondToEach(
  context: Context,
  questions: Question[],
  direct: DirectReply,
): Promise<Map<string, string>> {
  const problems = new Map<string, string>();
  for (const { id, choices } of questions) {
    const declared = choices.find(({ keyword }) => keyword === direct.keyword)?.variables ?? {};
    const variables = Object.fromEntries(
      Object.entries(direct.variables).filter(([name]) => Object.hasOwn(declared, name)),
    );
    await respond(context, id, { ...direct, variables }).catch((error) => {
      if (!(error instanceof UsageError || error instanceof Ended)) throw error;
      // How it ended is shown anyway, and the form may have been sent twice.
      if (!(error instanceof Ended)) problems.set(id, error.message);
    });
  }
  return problems;
}

/** Performs what is not done of its actions, after a second look where none has taken effect. */
export async function retryActions(context: Context, id: string, by: string): Promise<RequestLine> {
  const request = await requestNumbered(context, id);
  if (!(await retryRequest(context, request, by))) {
    if (request.status === 'answered' && request.carried_out === null) throw new UsageError(stillCarriedOut(id));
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
    const end = performance.now() + patience;
    current.status === 'answered' && current.carried_out === null && performance.now() < end;
  ) {
    await pause(100);
    current = requestLine(await requestNumbered(context, line.id));
  }
  return current;
}
