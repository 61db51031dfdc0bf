// `doctor --mail`: a request that decides nothing takes the whole way out and back.

import { randomBytes } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { UsageError } from '../base/problem.ts';
import type { Context } from '../engine/context.ts';
import { TRIAL } from '../engine/requests/gateway.ts';
import { finding } from '../engine/upkeep/canary.ts';
import { bounceAddress, replyPath } from '../mail/request-letter.ts';
import { replyToTrial } from '../store/replies.ts';
import type { Finding } from '../workflows/contract.ts';
import { personNamed } from './find.ts';

const PATIENCE = 600_000;

async function awaitReply(context: Context, address: string, token: string): Promise<string> {
  for (const end = performance.now() + PATIENCE; performance.now() < end; await pause(250)) {
    const reply = await replyToTrial(context.store, token);
    if (!reply) continue;
    if (reply.kind === 'bounce') throw new Error(`the mail bounced: ${reply.detail}`);
    if (reply.sender !== address)
      throw new Error(`it came from ${reply.sender}, so it would not count at once as the answer of ${address}`);
    if (reply.content.vouched === false)
      throw new Error('it has no dmarc=pass from inbound.trusted_server, so every answer would need a confirmation');
    return `it came back by ${reply.channel}`;
  }
  throw new Error('none came within 10 minutes');
}

export async function tryMail(context: Context, typed: string, onSent: () => void): Promise<Finding[]> {
  const { settings, mailer } = context;
  const address = personNamed(typed);
  if (!settings.inbound) throw new UsageError('rowbell.yaml has no "inbound", so no reply could come back.');
  const token = randomBytes(16).toString('hex');
  const path = replyPath(settings.inbound, TRIAL, token);
  const letter = {
    subject: 'Does a reply reach Rowbell?',
    blocks: [{ text: 'Please reply to this mail, with any words. It is a test, and decides nothing.' }],
  };
  const route = { id: path.reference, replyTo: path.replyTo, bounceTo: bounceAddress(settings, path) };
  const sent = await finding(
    context,
    `a request to ${address}`,
    () => mailer.sendOnce([address], letter, route),
    'Check mail.url and mail.from.',
  );
  if (!sent.ok) return [sent];
  onSent();
  const fix = `See that \`rowbell serve\` runs, and that mail to ${path.replyTo.replace(token, '…')} reaches it. Where a + in an address does not, set inbound.plus_addressing to false.`;
  return [sent, await finding(context, 'its reply', () => awaitReply(context, address, token), fix)];
}
