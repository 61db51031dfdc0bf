// A request's Slack messages, kept true to how it stands.

import type { ActionDeps, Outcome } from '../../actions/job.ts';
import { outageOf } from '../../actions/send.ts';
import type { RequestAction } from '../../definitions/alert/action.ts';
import { isRoom } from '../../definitions/alert/action.ts';
import type { Block, Letter } from '../../rules/letter.ts';
import { mayAnswer, seatOf } from '../../rules/seats.ts';
import { standing } from '../../rules/votes.ts';
import type { MessageRecord } from '../../store/messages.ts';
import { messagesOf } from '../../store/messages.ts';
import type { RequestRecord } from '../../store/requests.ts';
import { findRequest } from '../../store/requests.ts';
import { speechFor } from '../../templates/speech.ts';
import type { Context } from '../context.ts';
import { describeEnd, footerFor } from '../requests/letters.ts';
import { localeOf, zoneOf } from '../requests/locked.ts';

async function currentLetter(
  context: Context,
  request: RequestRecord,
  { subject, recipients: [recipient = ''] }: MessageRecord,
): Promise<Letter> {
  const { status, deadline, carried_out } = request;
  const alert = await context.revision(request.payload.revision);
  const action = alert.actions.get(request.payload.action) as RequestAction;
  const { choices } = action.responses;
  const locale = localeOf(request, alert);
  const speech = speechFor(locale);
  const { say, time } = speech;
  const zone = await zoneOf(context.store, recipient, alert);
  const principal = seatOf(recipient, request)?.deputy_for;
  let state: (Block | false | null | undefined | '')[];
  if (status !== 'open')
    state = [{ note: `${describeEnd(request, zone, speech)}${carried_out ? ` ${say`It was carried out.`}` : ''}` }];
  else if (!isRoom(recipient) && !mayAnswer(recipient, request))
    state = [{ note: say`This is no longer for you to answer.` }];
  else
    state = [
      principal && { note: say`You answer on behalf of ${principal}.` },
      request.quorum && { note: standing(request, speech) ?? '' },
      { choices: { request: request.action_id, keywords: choices.map(({ keyword }) => keyword) } },
      deadline && { note: say`Please answer by ${time(deadline, zone)}.` },
    ];
  const blocks = [...(request.question?.blocks ?? []), ...state.filter((block): block is Block => Boolean(block))];
  return { subject, blocks, locale, footer: footerFor(request, action, speech) };
}

/** One that someone has deleted is no failure. */
export async function updateMessages(context: Context, id: string, { previousResult }: ActionDeps): Promise<Outcome> {
  const request = await findRequest(context.store, id);
  const delivered = [...(previousResult.delivered ?? [])];
  for (const message of request ? await messagesOf(context.store, id) : []) {
    const { place } = message;
    const channel = context.channels[message.channel];
    if (!place || !channel.update || delivered.includes(place)) continue;
    const sent = await channel.update(place, await currentLetter(context, request as RequestRecord, message));
    if (sent.outage) return { ...outageOf(channel, sent), result: { delivered } };
    delivered.push(place);
  }
  return { status: 'done', result: { summary: `updated ${delivered.length} in Slack` } };
}
