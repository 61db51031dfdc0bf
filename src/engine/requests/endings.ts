// The three ways in which a request ends.

import type { Typed } from '../../base/rows.ts';
import { arrayLiteral } from '../../base/types.ts';
import { type Choice, responseNames } from '../../definitions/alert/action.ts';
import type { Seat } from '../../rules/seats.ts';
import { heldSeats, principalOf } from '../../rules/seats.ts';
import type { Voted } from '../../rules/votes.ts';
import { hasVoted, votedSeats, voterOf } from '../../rules/votes.ts';
import { batches } from '../../store/batches.ts';
import { now } from '../../store/clock.ts';
import type { RequestFields } from '../../store/requests.ts';
import { tokensOf } from '../../store/seats.ts';
import { describeEnd, showProgress, tellSeatLost, writeTo } from './letters.ts';
import { amend, type LockedRequest, run, zoneOf } from './locked.ts';
import { conclude } from './outcome.ts';
import { needsOwnLook } from './second-look.ts';

export const text = (value: string | null): Typed => ({ type: 'text', value });

async function end(locked: LockedRequest, fields: RequestFields, message: string): Promise<void> {
  await amend(locked, { ...fields, ended_at: new Date(await now(locked.tx)), wake_at: null, remind_at: null }, message);
  await showProgress(locked);
}

/** Someone who answered, and never confirmed it, may believe that it is done. */
async function tellUnconfirmed(locked: LockedRequest): Promise<Seat[]> {
  const { tx, request, alert, speech } = locked;
  const { say } = speech;
  const waiting = (await tokensOf(tx, request.id)).filter(({ confirms }) => confirms);
  const unconfirmed = heldSeats(request).filter(
    (seat) => !hasVoted(seat.person, request) && waiting.some(({ seat_id }) => seat_id === seat.id),
  );
  for (const { person } of unconfirmed) {
    const ending = describeEnd(request, await zoneOf(tx, person, alert), speech);
    await writeTo(locked, person, {
      name: 'not confirmed',
      subject: say`Not counted: ${request.subject}`,
      blocks: [
        { text: say`Your answer had not been confirmed when the request ended, so it was not counted. ${ending}` },
      ],
    });
  }
  return unconfirmed;
}

/** Those who share a decision, with a team or with their deputy, hear how it ended. In Slack, their message says so. */
async function tellOthers(locked: LockedRequest, concerns: (seat: Seat) => boolean): Promise<void> {
  const { tx, request, alert, speech } = locked;
  const { say } = speech;
  const told = await tellUnconfirmed(locked);
  for (const seat of heldSeats(request).filter(
    (each) => !told.includes(each) && each.channel !== 'slack' && concerns(each),
  ))
    await writeTo(locked, seat.person, {
      name: 'ending',
      subject: request.status === 'answered' ? say`Decided: ${request.subject}` : say`Not decided: ${request.subject}`,
      blocks: [
        {
          text: `${describeEnd(request, await zoneOf(tx, seat.person, alert), speech)} ${say`The request takes no more answers.`}`,
        },
      ],
    });
}

/** `voted` are all who chose it, with the one who decided last. */
export async function accept(locked: LockedRequest, voted: Voted[]): Promise<void> {
  const last = voted.at(-1) as Voted;
  const responders = voted.map(voterOf);
  const { alert, action, responses } = locked;
  const { response, variables, by } = last.vote;
  const responder = voterOf(last);
  const comments = voted.flatMap((seat) =>
    seat.vote.comment ? `${voted.length > 1 ? `${voterOf(seat)}: ` : ''}${seat.vote.comment}` : [],
  );
  const comment = comments.join('\n') || null;
  const { actions, variables: declared } = responses.choices.find(({ keyword }) => keyword === response) as Choice;
  await end(
    locked,
    { status: 'answered', response, responder, variables, comment },
    `${voted.map((seat) => (seat.vote.by ? `${seat.vote.by} for ${seat.person}` : seat.person)).join(', ')} decided: ${response}.`,
  );
  const { request } = locked;
  await tellOthers(locked, (seat) => {
    const shares = request.quorum !== null || principalOf(seat, request).id === last.id;
    return shares && seat.person !== responder && (seat.asked || hasVoted(seat.person, request));
  });
  const [first] = actions;
  if (!first) return conclude(locked);
  const usual: Record<string, string | null> = {
    comment,
    responders: arrayLiteral(responders),
    on_behalf_of: by ? last.person : null,
  };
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
  await end(
    locked,
    { status: 'expired' },
    `The deadline passed with ${votedSeats(locked.request).length > 0 ? 'too few votes' : 'no response'}.`,
  );
  await tellOthers(locked, ({ person }) => hasVoted(person, locked.request));
  await run(locked, batches.noResponse(locked.request.id), locked.responses.noResponse, {});
}

export async function withdraw(locked: LockedRequest, reason: string): Promise<void> {
  await end(locked, { status: 'withdrawn', note: reason }, `Withdrawn: ${reason}.`);
  // A responder got their seat by replying, and so has the request too.
  for (const seat of heldSeats(locked.request).filter(({ asked, role }) => asked || role === 'responder'))
    await tellSeatLost(locked, seat, describeEnd(locked.request, locked.alert.timezone, locked.speech));
}
