import { hash, randomUUID } from 'node:crypto';
import { isAddress } from '../../base/addresses.ts';
import { suggest } from '../../base/problem.ts';
import type { Choice } from '../../definitions/alert/action.ts';
import { followUpsOf } from '../../definitions/alert/action.ts';
import { templatesOf } from '../../definitions/alert/action-templates.ts';
import type { Reading } from '../../rules/reply/index.ts';
import { mayAnswer } from '../../rules/seats.ts';
import { now } from '../../store/clock.ts';
import type { ReplyChannel, ReplyRecord } from '../../store/replies.ts';
import { repliesTo, storeReply } from '../../store/replies.ts';
import { namesUsed } from '../../templates/names.ts';
import { judgeReplies } from './judge.ts';
import type { LockedRequest } from './locked.ts';
export interface DirectReply {
  keyword: string;
  variables: Record<string, string>;
  responder: string;
  channel: ReplyChannel;
  /** The operator who enters it. Answering in their own name, they need not have been asked. */
  operator?: string;
  /** The same where it is delivered twice. */
  id?: string;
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

/** Stores and judges an answer that comes by a command, a form, a button or the API. */
export async function answerDirectly(locked: LockedRequest, direct: DirectReply): Promise<ReplyRecord> {
  const { tx, request } = locked;
  const { responder, channel, id } = direct;
  const sender = responder.toLowerCase();
  // Only the console knows who an operator is. On the command line, anyone can set ROWBELL_USER.
  const inPerson = !locked.responses.operatorsMayAnswer && channel === 'console' && direct.operator === sender;
  const operator = inPerson && mayAnswer(sender, request) ? undefined : direct.operator;
  const { reply } = await storeReply(tx, {
    request_id: request.id,
    fingerprint: id ? hash('sha256', JSON.stringify([request.id, id, direct.keyword, direct.variables])) : randomUUID(),
    channel,
    sender,
    submitted_by: operator,
    kind: operator?.toLowerCase() === sender ? 'operator' : 'person',
    content: readDirect(locked, direct),
    received_at: new Date(await now(tx)),
  });
  await judgeReplies(locked);
  return (await repliesTo(tx, request.id, false)).find(({ id }) => id === reply.id) ?? reply;
}
