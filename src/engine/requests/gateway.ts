import { hash, timingSafeEqual } from 'node:crypto';
import { UsageError } from '../../base/problem.ts';
import { type Incoming, MAX_MAIL_BYTES, type Envelope as MailEnvelope, parseIncoming } from '../../mail/incoming.ts';
import type { Outcome } from '../../rules/judge-reply.ts';
import { now } from '../../store/clock.ts';
import { type NewReply, type ReplyChannel, storeReply } from '../../store/replies.ts';
import { type Token, tokensOf } from '../../store/seats.ts';
import type { Context } from '../context.ts';
import { judgeReplies } from './judge.ts';
import { type LockedRequest, lockRequest } from './locked.ts';
import { readAgainstRecord } from './read-reply.ts';
import { mask } from './record.ts';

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

const isSame = (a: string, b: string): boolean =>
  timingSafeEqual(hash('sha256', a, 'buffer'), hash('sha256', b, 'buffer'));

/** One for each request that the envelope names; failing that, the most trustworthy one in the mail itself. */
async function tokensIn({ store }: Context, { references }: Incoming, { to = [] }: Envelope): Promise<Token[]> {
  const known: Token[] = [];
  for (const reference of references) {
    const found = (await tokensOf(store, reference.request)).find(({ token }) => isSame(token, reference.token));
    if (found && !known.some(({ request_id }) => request_id === found.request_id)) known.push(found);
  }
  const addressed = known.filter(({ token }) => to.some((address) => address.toLowerCase().includes(token)));
  return addressed.length > 0 ? addressed : known.slice(0, 1);
}

export async function hasValidToken(context: Context, raw: Buffer): Promise<boolean> {
  const incoming = await parseIncoming(raw, {});
  return trialIn(incoming) !== undefined || (await tokensIn(context, incoming, {})).length > 0;
}

/** The one way in for mail. When it returns, the reply is stored and may be acknowledged. */
export async function receive(
  context: Context,
  channel: ReplyChannel,
  raw: Buffer,
  envelope: Envelope,
): Promise<Received> {
  if (raw.length > MAX_MAIL_BYTES) throw new UsageError('The mail is larger than 25 MB.');
  const incoming = await parseIncoming(raw, envelope);
  const [first, ...others] = await tokensIn(context, incoming, envelope);
  const received = await keep(context, channel, incoming, envelope, first);
  for (const token of others) await keep(context, channel, incoming, envelope, token);
  return received;
}

/** No request has this number. It is that of the one which `doctor --mail` sends. */
export const TRIAL = '0';

const trialIn = ({ references }: Incoming): string | undefined =>
  references.find(({ request }) => request === TRIAL)?.token;

function isVouched({ settings }: Context, { vouchedBy }: Incoming): boolean | undefined {
  const trusted = settings.inbound?.trusted_server?.toLowerCase();
  return trusted ? vouchedBy.includes(trusted) : undefined;
}

async function contentOf(locked: LockedRequest, incoming: Incoming, token: Token): Promise<NewReply['content']> {
  return { ...(await readAgainstRecord(locked, incoming, token.id)), vouched: isVouched(locked.context, incoming) };
}

function keep(
  context: Context,
  channel: ReplyChannel,
  incoming: Incoming,
  envelope: Envelope,
  token: Token | undefined,
): Promise<Received> {
  const { messageId, subject, kind, detail, parts } = incoming;
  const sender = incoming.sender.address;
  return context.store.transaction(async (tx) => {
    const locked = token && (await lockRequest(context, tx, token.request_id));
    const time = await now(tx);
    const { reply, fresh } = await storeReply(tx, {
      request_id: locked?.request.id ?? null,
      token_id: token?.id,
      // Not the bytes: each way in adds headers and line ends of its own.
      fingerprint: hash(
        'sha256',
        JSON.stringify([token?.id, sender, messageId, kind, parts.join().replace(/\s+/g, '')]),
      ),
      channel,
      sender,
      message_id: messageId,
      subject: mask(
        context,
        subject
          .replace(/\[\d+-[\da-f]{32}\]/gi, '')
          .trim()
          .slice(0, 500),
      ),
      kind,
      detail: detail && mask(context, detail),
      // Mail that is not for us is counted, and not kept.
      content: locked
        ? await contentOf(locked, incoming, token)
        : { words: '', trial: trialIn(incoming), vouched: isVouched(context, incoming) },
      received_at: new Date(Math.min(envelope.receivedAt?.getTime() ?? time, time)),
      outcome: locked ? null : 'unknown',
    });
    if (locked?.request.status === 'open' && reply.outcome === null)
      tx.afterCommit(() => context.workflows.wakeResponse(locked.request, reply.id));
    else if (locked) await judgeReplies(locked);
    return {
      reply: reply.id,
      request: reply.request_id,
      status: fresh ? (locked ? 'stored' : 'unknown') : 'duplicate',
    };
  });
}
