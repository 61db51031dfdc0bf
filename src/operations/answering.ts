import { draftEmail } from '../actions/email.ts';
import type { Job } from '../actions/job.ts';
import type { Choice, EmailAction } from '../definitions/action.ts';
import { NotFound } from '../definitions/problem.ts';
import { jobOf } from '../engine/attempt.ts';
import type { Context } from '../engine/context.ts';
import { describeEnd } from '../engine/write-back.ts';
import { letterText } from '../mail/layout.ts';
import type { Block } from '../rules/payload.ts';
import { mayAnswer } from '../rules/requests.ts';
import { hashSecret } from '../rules/secrets.ts';
import { findLink, type RequestRecord } from '../store/requests.ts';
import { requestNumbered } from './requests.ts';

/** A request as the person who is asked sees it: its own words, and nothing of its trail. */
export interface Question extends Pick<RequestRecord, 'id' | 'subject' | 'status' | 'deadline'> {
  blocks: Block[];
  choices: Pick<Choice, 'keyword' | 'variables'>[];
  /** How it ended, where it has. */
  ending?: string;
  /** Whether it names this person, and whether they may answer it. */
  addressed: boolean;
  answerable: boolean;
}

export async function questionFor(context: Context, id: string, person: string): Promise<Question> {
  const request = await requestNumbered(context, id);
  const job = (await jobOf(context, context.store, request.action_id, request.payload)) as Job<EmailAction>;
  const own = (await draftEmail(job)).letter.blocks.map((block) =>
    'html' in block ? { text: letterText({ subject: '', blocks: [block] }) } : block,
  );
  return {
    id,
    subject: request.subject,
    status: request.status,
    deadline: request.deadline,
    blocks: JSON.parse(JSON.stringify(own), (_, value) => (typeof value === 'string' ? context.redact(value) : value)),
    choices: job.action.responses?.choices ?? [],
    ending: request.status === 'open' ? undefined : describeEnd(request, job.alert.timezone),
    addressed: [...request.recipients, ...request.responders].includes(person),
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
