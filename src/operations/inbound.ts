import { UsageError } from '../base/problem.ts';
import type { Context } from '../engine/context.ts';
import { type Envelope, type Received, receive } from '../engine/requests/gateway.ts';

export { MAX_MAIL_BYTES } from '../mail/incoming.ts';

/** Accepting a form or JSON by mistake would acknowledge a reply that was never read. */
export async function takeInMail(
  context: Context,
  channel: 'http' | 'stdin',
  raw: Buffer,
  envelope: Envelope,
): Promise<Received> {
  if (!/^\s*(From |[\w-]+:)/.test(raw.toString('utf8', 0, 200)))
    throw new UsageError('This must be the raw mail, beginning with its headers.');
  return receive(context, channel, raw, envelope);
}
