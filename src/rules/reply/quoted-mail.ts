import { fold } from './patterns.ts';
import { attributionLength, FOOTER, headerBlockLength, isSeparator } from './quotes.ts';
import { HEDGE } from './vocabulary.ts';
import type { Sender } from './words.ts';

export interface QuotedMail {
  /** Marked as a quote, yet above the line that introduces the quote. */
  stray: string[];
  /** The mail that is answered, unless it is plainly a person's. */
  lines: string[];
  introduced: boolean;
  /** The sender answers a mail of their own. */
  own: boolean;
}

const MAX_LINES = 20_000;
const MAX_KEPT = 16_000;

/** Gateways rewrite links, and one of ours is a secret. */
export const withoutLinks = (text: string): string =>
  text
    .replace(/<(?:https?|mailto|tel):[^<>]{1,4000}>|\[(?:cid:|image:|https?:)[^[\]]{0,4000}\]/gi, ' ')
    .replace(/[!-~]+/g, (run) => (/:\/\/|mailto:|www\.|\w@\w|%[\dA-F]{2}/.test(run) ? ' ' : run));

/** The quote, cut at each attribution and block of headers. Only the first three pieces matter. */
function messagesOf(lines: string[]): { intro: string; lines: string[] }[] {
  let message = { intro: '', lines: [] as string[] };
  const messages = [message];
  for (let at = 0; at < lines.length && messages.length < 3; at++) {
    const line = lines[at] as string;
    if (line !== '' && isSeparator(line)) continue;
    const headers = line === '' ? 0 : headerBlockLength(lines, at);
    const attribution = line === '' || headers > 0 ? 0 : attributionLength(lines, at);
    // Inside a quote, a bare "Raj wrote:" may begin a remark.
    const bare = attribution === 1 && messages.length > 1 && !/[\d@]/.test(line);
    const overlaps = attribution > message.lines.length + 1;
    if (bare || overlaps || (headers === 0 && attribution === 0)) {
      message.lines.push(line);
      continue;
    }
    const start = attribution > 1 ? message.lines.splice(1 - attribution) : [];
    message = { intro: [...start, line].join(' '), lines: [] };
    messages.push(message);
    at += Math.max(headers - 1, 0);
  }
  return messages;
}

const hasFooter = (lines: string[]): boolean => lines.some((line) => line.startsWith(FOOTER));

/** Picks from all quoted lines those that can be compared with what we sent. Earlier replies are other people's say. */
export function quotedMail(quoted: string[], sender: Sender | undefined): QuotedMail {
  const [top, first, earlier] = messagesOf(quoted.slice(0, MAX_LINES).map((line) => line.replace(/^[> ]+/, '')));
  const above = top?.lines ?? [];
  if (!first || hasFooter(above)) return { stray: [], lines: above, introduced: false, own: false };
  const ours = hasFooter(first.lines);
  const own = !ours && [sender?.address, sender?.name].some((each) => each && fold(first.intro).includes(fold(each)));
  const stray = above.filter((line) => /[\p{L}\p{N}]/u.test(line));
  return { stray, lines: !ours && (own || earlier) ? [] : first.lines, introduced: true, own };
}

/** Of a long mail, the beginning, the end, and the lines around each hedge word between them. */
export function abridge(lines: string[]): string {
  const whole = withoutLinks(lines.join('\n')).trim();
  if (whole.length <= MAX_KEPT) return whole;
  const all = whole.split('\n').map((line) => line.slice(0, 2000));
  const hedged = all.map((line) => HEDGE.test(line));
  const kept = all.filter(
    (_, at) => at < 20 || at >= all.length - 20 || hedged[at - 1] || hedged[at] || hedged[at + 1],
  );
  const text = kept.join('\n');
  return text.slice(0, text.length > MAX_KEPT ? text.lastIndexOf('\n', MAX_KEPT) : undefined);
}
