import { hash, timingSafeEqual } from 'node:crypto';
import { UsageError } from '../definitions/problem.ts';
import { type Incoming, MAX_MAIL_BYTES, type Envelope as MailEnvelope, parseIncoming } from '../mail/incoming.ts';
import type { Outcome } from '../rules/requests.ts';
import { now } from '../store/database.ts';
import { type Channel, storeReply } from '../store/replies.ts';
import { findRequest } from '../store/requests.ts';
import { wakeResponse } from '../temporal/workflows.ts';
import type { Context } from './context.ts';
import { holdRequest, judgeReplies } from './requests.ts';

export interface Envelope extends MailEnvelope {
  /** Where it reached a mailbox before it reached us. */
  receivedAt?: Date;
}

export interface Received {
  reply: string;
  request: string | null;
  /** `stored`: its request's workflow judges it next. */
  status: 'stored' | 'duplicate' | Extract<Outcome, 'unknown'>;
}

/** Each request that the envelope names; failing that, the most trustworthy one in the mail itself. */
async function requestsFor({ store }: Context, { references }: Incoming, { to = [] }: Envelope): Promise<string[]> {
  const known: { request: string; token: string }[] = [];
  for (const reference of references.slice(0, 100)) {
    const found = reference.request.length <= 18 ? await findRequest(store, reference.request) : undefined;
    if (found && timingSafeEqual(hash('sha256', found.token, 'buffer'), hash('sha256', reference.token, 'buffer')))
      known.push(reference);
  }
  const addressed = known.filter(({ token }) => to.some((address) => address.toLowerCase().includes(token)));
  return [...new Set((addressed.length > 0 ? addressed : known.slice(0, 1)).map(({ request }) => request))];
}

/** The one way in for mail. When it returns, the reply is stored and may be acknowledged. */
export async function receive(context: Context, channel: Channel, raw: Buffer, envelope: Envelope): Promise<Received> {
  if (raw.length > MAX_MAIL_BYTES) throw new UsageError('The mail is larger than 25 MB.');
  const incoming = await parseIncoming(raw, envelope, context.settings.inbound?.banners ?? []);
  const [first, ...others] = await requestsFor(context, incoming, envelope);
  const received = await keep(context, channel, incoming, envelope, first);
  for (const id of others) await keep(context, channel, incoming, envelope, id);
  return received;
}

function keep(
  context: Context,
  channel: Channel,
  incoming: Incoming,
  envelope: Envelope,
  id: string | undefined,
): Promise<Received> {
  const { from: sender, messageId, subject, kind, detail, parts } = incoming;
  return context.store.transaction(async (tx) => {
    const held = id === undefined ? undefined : await holdRequest(context, tx, id);
    const time = await now(tx);
    const { reply, fresh } = await storeReply(tx, {
      request_id: held?.request.id ?? null,
      // Not the bytes: each way in adds headers of its own.
      fingerprint: hash('sha256', JSON.stringify([id, sender, messageId, kind, parts])),
      channel,
      sender,
      message_id: messageId,
      subject: subject
        .replace(/\[\d+-[\da-f]{32}\]/gi, '')
        .trim()
        .slice(0, 500)
        .toWellFormed(),
      kind,
      detail,
      // Mail that is not for us is counted, and not kept.
      content: { parts: held ? parts : [] },
      received_at: new Date(Math.min(envelope.receivedAt?.getTime() ?? time, time)),
      outcome: held ? null : 'unknown',
    });
    if (held?.request.status === 'open' && reply.outcome === null)
      tx.afterCommit(() => wakeResponse(context.temporal, held.request, reply.id));
    else if (held) await judgeReplies(held);
    return { reply: reply.id, request: reply.request_id, status: fresh ? (held ? 'stored' : 'unknown') : 'duplicate' };
  });
}
