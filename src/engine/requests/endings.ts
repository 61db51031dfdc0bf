// The three ways in which a request ends.

import type { Typed } from '../../base/rows.ts';
import { arrayLiteral } from '../../base/types.ts';
import { type Choice, responseNames } from '../../definitions/alert/action.ts';
import { type Decision, heldSeats } from '../../rules/seats.ts';
import { batches } from '../../store/batches.ts';
import { now } from '../../store/clock.ts';
import type { RequestFields } from '../../store/requests.ts';
import { tokensOf } from '../../store/seats.ts';
import { describeEnd, tellSeatLost, writeTo } from './letters.ts';
import { amend, type LockedRequest, run, zoneOf } from './locked.ts';
import { conclude } from './outcome.ts';
import { needsOwnLook } from './second-look.ts';

export const text = (value: string | null): Typed => ({ type: 'text', value });

async function end(locked: LockedRequest, fields: RequestFields, message: string): Promise<void> {
  await amend(locked, { ...fields, ended_at: new Date(await now(locked.tx)), wake_at: null }, message);
}

/** Someone who answered, and never confirmed it, may believe that it is done. */
async function tellUnconfirmed(locked: LockedRequest): Promise<void> {
  const { tx, request, alert } = locked;
  const waiting = (await tokensOf(tx, request.id)).filter(({ confirms }) => confirms);
  for (const { person } of heldSeats(request).filter(
    ({ id, vote }) => !vote && waiting.some(({ seat_id }) => seat_id === id),
  )) {
    const ending = describeEnd(request, await zoneOf(tx, person, alert));
    await writeTo(locked, person, {
      name: 'not confirmed',
      subject: `Not counted: ${request.subject}`,
      blocks: [{ text: `Your answer had not been confirmed when the request ended, so it was not counted. ${ending}` }],
    });
  }
}

export async function accept(locked: LockedRequest, { vote, responders }: Decision): Promise<void> {
  const { alert, action, responses } = locked;
  const { response, variables, comment } = vote;
  const responder = responders.at(-1) as string;
  const { actions, variables: declared } = responses.choices.find(({ keyword }) => keyword === response) as Choice;
  await end(
    locked,
    { status: 'answered', response, responder, variables, comment },
    `${responder} decided: ${response}.`,
  );
  await tellUnconfirmed(locked);
  const [first] = actions;
  if (!first) return conclude(locked);
  const usual: Record<string, string | null> = { comment, responders: arrayLiteral(responders) };
  const previous = locked.request.payload.facts.extras?.responder;
  const extras = {
    ...Object.fromEntries(
      Object.entries(responseNames(first, alert.inputs)).map(([name, type]) => [
        name,
        { type, value: usual[name] ?? null },
      ]),
    ),
    ...Object.fromEntries(
      Object.entries(declared).map(([name, { type }]) => [name, { type, value: variables[name] ?? null }]),
    ),
    ...(previous && { previous_responder: previous }),
    responder: text(responder),
    response: text(response),
  };
  await run(locked, batches.response(locked.request.id), actions, extras, {
    look: needsOwnLook(alert, action, actions),
  });
}

export async function expire(locked: LockedRequest): Promise<void> {
  await end(locked, { status: 'expired' }, 'The deadline passed with no response.');
  await tellUnconfirmed(locked);
  await run(locked, batches.request(locked.request.id, 'no-response'), locked.responses.noResponse, {});
}

export async function withdraw(locked: LockedRequest, reason: string): Promise<void> {
  await end(locked, { status: 'withdrawn', note: reason }, `Withdrawn: ${reason}.`);
  // A responder got their seat by replying, and so has the request too.
  for (const { person } of heldSeats(locked.request).filter(({ asked, role }) => asked || role === 'responder'))
    await tellSeatLost(locked, person, describeEnd(locked.request, locked.alert.timezone));
}
