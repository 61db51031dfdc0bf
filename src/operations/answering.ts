import { NotFound } from '../base/problem.ts';
import type { Choice, RequestAction } from '../definitions/alert/action.ts';
import type { Context } from '../engine/context.ts';
import { describeEnd } from '../engine/requests/letters.ts';
import { localeOf, zoneOf } from '../engine/requests/locked.ts';
import type { Block } from '../rules/letter.ts';
import { mayAnswer, seatOf } from '../rules/seats.ts';
import { hashSecret } from '../rules/secrets.ts';
import { standing, votedSeats, voterOf } from '../rules/votes.ts';
import { findLink, type RequestRecord } from '../store/requests.ts';
import { ENGLISH, type Speech, speechFor } from '../templates/speech.ts';
import { requestNumbered } from './requests.ts';

/** A request as the person who is asked sees it: its own words as they were sent, and nothing of its trail. */
export interface Question extends Pick<RequestRecord, 'id' | 'subject' | 'status' | 'deadline' | 'carried_out'> {
  blocks: Block[];
  choices: Pick<Choice, 'keyword' | 'variables'>[];
  /** The one that this person's times are read in. */
  zone: string;
  speech: Speech;
  /** How it ended, where it has. */
  ending?: string;
  standing?: string;
  /** What this person has voted, and whom they stand in for. */
  voted?: string;
  deputyFor?: string;
  /** Whether it names this person, and whether they may answer it. */
  addressed: boolean;
  answerable: boolean;
}

/** The console is in English, and in the visitor's zone. Without one, it speaks as its mail did. */
export async function questionFor(context: Context, id: string, person: string, ownZone?: string): Promise<Question> {
  const request = await requestNumbered(context, id);
  const { subject, status, deadline, carried_out, question, payload } = request;
  const alert = await context.revision(payload.revision);
  const zone = ownZone ?? (await zoneOf(context.store, person, alert));
  const voted = votedSeats(request).find((seat) => voterOf(seat) === person)?.vote.response;
  const speech = ownZone ? ENGLISH : speechFor(localeOf(request, alert));
  return {
    speech,
    id,
    subject,
    status,
    deadline,
    carried_out,
    blocks: question?.blocks ?? [],
    choices: (alert.actions.get(payload.action) as RequestAction).responses.choices,
    zone,
    ending: status === 'open' ? undefined : describeEnd(request, zone, speech),
    standing: standing(request, speech),
    voted,
    deputyFor: seatOf(person, request)?.deputy_for ?? undefined,
    addressed:
      seatOf(person, request) !== undefined ||
      (request.responders.includes(person) && mayAnswer(person, request)) ||
      voted !== undefined,
    answerable: mayAnswer(person, request),
  };
}

/** Whoever holds a request's link answers as the person it was mailed to. */
export async function holderOfLink(context: Context, secret: string): Promise<{ request: string; person: string }> {
  const link = await findLink(context.store, hashSecret(secret));
  if (!link)
    throw new NotFound('This link is not known. It may have been cut short, or its request may have ended long ago.');
  return { request: link.request_id, person: link.address };
}
