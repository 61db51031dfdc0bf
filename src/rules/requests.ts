import type { Choice } from '../definitions/action.ts';
import { isAmong } from '../definitions/addresses.ts';
import { mergeSpans } from '../definitions/spans.ts';
import { backOff } from './back-off.ts';
import { type Reading, readResponse, type Words } from './reply/index.ts';

export interface Reply {
  sender: string;
  /** An `operator` answers by command, and need not be among those who were asked. */
  kind: 'person' | 'operator' | 'forward' | 'robot' | 'bounce' | 'forged';
  /** The words of a mail, or an answer that a form or a command has read already. */
  content: { parts: Words[] } | { reading: Reading };
  received_at: Date;
}

export type Outcome = 'valid' | 'invalid' | 'late' | 'stranger' | 'robot' | 'bounce' | 'unknown';

export interface Asked {
  recipients: string[];
  responders: string[];
  excepted: string[];
}

export function isExcepted(address: string, { excepted }: Asked): boolean {
  // ann+x@ is still Ann.
  const plain = (each: string): string => each.replace(/\+[^@]*@/, '@');
  return isAmong(plain(address), excepted.map(plain));
}

export function mayAnswer(address: string, asked: Asked): boolean {
  return isAmong(address, [...asked.recipients, ...asked.responders]) && !isExcepted(address, asked);
}

export type Judgement =
  | { outcome: 'valid'; keyword: string; variables: Record<string, string | null> }
  | { outcome: Exclude<Outcome, 'valid'>; problem?: string };

export function judgeReply(
  reply: Reply,
  asked: Asked & { sketches: string[] },
  open: boolean,
  choices: Choice[],
  timezone: string,
): Judgement {
  const { kind, sender, content } = reply;
  if (kind === 'robot' || kind === 'bounce') return { outcome: kind };
  if (kind === 'forged' || (kind === 'operator' ? isExcepted(sender, asked) : !mayAnswer(sender, asked)))
    return { outcome: 'stranger' };
  if (!open) return { outcome: 'late' };
  if (kind === 'forward')
    return { outcome: 'invalid', problem: 'It was a forwarded mail. Please reply to the request instead.' };
  const reading =
    'reading' in content ? content.reading : readResponse(content.parts, choices, timezone, asked.sketches);
  return reading.valid
    ? { outcome: 'valid', keyword: reading.keyword, variables: reading.variables }
    : { outcome: 'invalid', problem: reading.problem };
}

/** An unbroken time in which a gateway took replies in. */
export interface Span {
  channel: string;
  since: number;
  through: number;
}

/** Breaks do not start the grace anew, or a gateway that stumbles every few minutes would keep a request open for ever. */
function closingOn(spans: Span[], deadline: number, grace: number, now: number): { at: number; certain: boolean } {
  const unbroken = mergeSpans(spans.map(({ since, through }) => [since, through]));
  if (unbroken.some(([since, through]) => since <= deadline && deadline <= through))
    return { at: deadline, certain: true };
  let left = grace;
  for (const [since, through] of unbroken.filter(([since]) => since > deadline)) {
    if (through - since >= left) return { at: since + left, certain: true };
    left -= through - since;
  }
  const [since = 0, through = 0] = unbroken.at(-1) ?? [];
  if (through <= now - 10_000) return { at: now + backOff(now - deadline), certain: false };
  return { at: since <= deadline ? deadline : through + left, certain: false };
}

/**
 * When a request really closes: at its deadline if every channel was listening then, or else once each has listened for
 * the grace since. `certain` is false while that time has not been reached, and `at` is then a guess.
 */
export function closingTime(
  deadline: number,
  channels: string[],
  spans: Span[],
  grace: number,
  now: number,
): { at: number; certain: boolean } {
  const closings = channels.map((channel) =>
    closingOn(
      spans.filter((span) => span.channel === channel),
      deadline,
      grace,
      now,
    ),
  );
  return { at: Math.max(deadline, ...closings.map(({ at }) => at)), certain: closings.every(({ certain }) => certain) };
}
