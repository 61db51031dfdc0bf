// What each recipient of a request gets.

import type { Job } from '../../actions/job.ts';
import type { Draft } from '../../actions/message.ts';
import { addAnswerOptions, askedOpenly, copiedTo } from '../../actions/request.ts';
import type { Address } from '../../base/addresses.ts';
import type { Message } from '../../channels/channel.ts';
import type { ChannelName, RequestAction } from '../../definitions/alert/action.ts';
import { consoleUrl } from '../../definitions/project/settings.ts';
import { bounceAddress, replyPath } from '../../mail/request-letter.ts';
import { addDuration } from '../../rules/calendar/business-days.ts';
import type { DefinedPayload } from '../../rules/payload.ts';
import type { Seat } from '../../rules/seats.ts';
import { heldSeats } from '../../rules/seats.ts';
import { hashSecret, newSecret } from '../../rules/secrets.ts';
import { standing } from '../../rules/votes.ts';
import { now } from '../../store/clock.ts';
import type { RequestRecord } from '../../store/requests.ts';
import { addLink } from '../../store/requests.ts';
import { tokenOfSeat } from '../../store/seats.ts';
import { speechFor } from '../../templates/speech.ts';
import type { Context } from '../context.ts';
import { zoneOf } from '../requests/locked.ts';

export const named = (draft: Draft, people: string[]): Address[] =>
  people.map(
    (address) =>
      [...draft.to, ...(draft.cc ?? []), ...(draft.bcc ?? [])].find(
        (each) => each.address.toLowerCase() === address,
      ) ?? { name: '', address },
  );

/** For one seat; or, with none, for a Slack channel. */
export async function answerableCopy(
  context: Context,
  job: Job<RequestAction>,
  draft: Draft,
  request: RequestRecord,
  { seat, channel, again }: { seat?: Seat; channel: ChannelName; again: DefinedPayload['again'] },
): Promise<Partial<Message>> {
  const { store, settings } = context;
  const { inbound } = settings;
  const { within, link } = job.action.responses;
  const byMail = channel === 'email';
  const path =
    byMail && inbound && seat
      ? replyPath(inbound, request.id, (await tokenOfSeat(store, request.id, seat)).token)
      : undefined;
  // A link answers as one person, so a Slack channel gets none.
  const url = seat && (link || (byMail && !path)) && consoleUrl(settings);
  if (byMail && !path && !url)
    throw new Error(
      `${seat?.person} ${job.action.type === 'slack' ? 'is not in Slack, and ' : ''}could not answer a mail: the rowbell.yaml of this process has no "inbound" or "web"`,
    );
  const secret = newSecret(24);
  if (url) await addLink(store, hashSecret(secret), request.id, seat.person);
  const letter = addAnswerOptions(draft.letter, job.action, {
    request: request.id,
    path,
    buttons: byMail ? undefined : request.action_id,
    deadline: request.deadline?.getTime() ?? addDuration(await now(store), within, job.alert),
    zone: await zoneOf(store, seat?.person ?? '', job.alert),
    again,
    others: seat && {
      asked: askedOpenly(heldSeats(request)).filter((person) => person !== seat.person && person !== seat.deputy_for),
      copied: copiedTo(draft, request.seats).open,
    },
    standing: standing(request, speechFor(job.alert.locale)),
    deputyFor: seat?.deputy_for,
    link: url ? `${url}/answer/${secret}` : undefined,
  });
  const to = named(draft, seat ? [seat.person] : []);
  if (!path) return { to, letter };
  return {
    id: again ? `${path.reference}.${job.id}` : path.reference,
    to,
    references: [context.mailer.messageId(path.reference)],
    replyTo: path.replyTo,
    bounceTo: bounceAddress(context.settings, path),
    letter,
  };
}
