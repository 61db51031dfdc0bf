import { z } from 'zod';
import { mayAnswer } from '../../rules/seats.ts';
import { standing } from '../../rules/votes.ts';
import type { Click, Reaction } from '../../slack/socket.ts';
import { requestOfAction } from '../../store/requests.ts';
import { ids } from '../../workflows/contract.ts';
import type { Context } from '../context.ts';
import { answerDirectly } from './direct-reply.ts';
import { judgeReplies } from './judge.ts';
import { describeEnd } from './letters.ts';
import type { LockedRequest } from './locked.ts';
import { withRequest, zoneOf } from './locked.ts';

const NO_ADDRESS =
  'Slack gives no address for you that Rowbell can go by, so nothing was done. Only members of this workspace can answer.';
const NOT_KNOWN = 'This request is not known here, so nothing was done. It may have ended long ago.';

async function react(locked: LockedRequest, click: Click & { person: string }): Promise<Reaction> {
  const { context, tx, responses, alert, speech } = locked;
  const { say, retell } = speech;
  const { id, person, variables } = click;
  const choice = responses.choices[click.choice];
  if (!choice) return { say: NOT_KNOWN };
  await judgeReplies(locked);
  const zone = await zoneOf(tx, person, alert);
  const mayGoOn = locked.request.status === 'open' && mayAnswer(person, locked.request);
  if (!variables && Object.keys(choice.variables).length > 0 && mayGoOn)
    return { ask: choice, subject: locked.request.subject, zone, speech };

  const direct = {
    id,
    keyword: choice.keyword,
    variables: variables ?? {},
    responder: person,
    channel: 'slack',
  } as const;
  const { outcome, detail } = await answerDirectly(locked, direct);
  const { request } = locked;
  if (outcome === 'invalid') return { problem: retell(detail ?? '') };
  if (outcome === 'stranger')
    return { say: say`You (${person}) may not answer this request, so nothing was done. ${retell(detail ?? '')}` };
  if (outcome === 'late')
    return {
      say: say`The request had ended already, so this click did nothing. ${describeEnd(request, zone, speech)}`,
    };
  tx.afterCommit(() => context.workflows.wake(ids.response(request.id)));
  return {
    say:
      request.status === 'open'
        ? `${say`Your vote ${choice.keyword} is recorded.`} ${standing(request, speech)}`
        : say`Your answer ${choice.keyword} is recorded.`,
  };
}

/** The one way in for a press of a button. */
export async function receiveClick(context: Context, click: Click, stored: () => Promise<void>): Promise<Reaction> {
  const { person } = click;
  if (!person) return { say: NO_ADDRESS };
  const request = z.uuid().safeParse(click.request).success && (await requestOfAction(context.store, click.request));
  const reaction =
    request &&
    (await withRequest(context, request.id, async (locked) => {
      let result: Reaction | undefined;
      // Slack waits three seconds, so this comes before any call to Temporal. A form's problem goes in the acknowledgement.
      locked.tx.afterCommit(async () => result && 'say' in result && stored());
      result = await react(locked, { ...click, person });
      return result;
    }));
  return reaction || { say: NOT_KNOWN };
}
