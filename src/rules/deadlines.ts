import { mergeSpans } from '../base/spans.ts';
import { backOff } from './back-off.ts';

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
