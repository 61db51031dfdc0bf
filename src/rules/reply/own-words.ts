import type { Address } from '../../base/addresses.ts';
import { findHeading } from './heading.ts';
import { keyOfText, type Line, unwrap } from './lines.ts';
import { usualBanners } from './phrases.ts';
import { findQuote, NO_QUOTE, type Quote } from './quote.ts';

/** A mail of ours that a reply may quote. */
export interface SentMail {
  from: Address;
  to: string;
  subject: string;
  /** Its text, and the lines of its HTML. */
  bodies: string[];
  /** What a mail program may write in place of its pictures. */
  captions: string[];
}

/** What is left of one part of a reply once what we sent is taken away, by where it stands. */
export interface OwnWords {
  above: Line[];
  /** Under the heading, and above our mail. */
  before: Line[];
  inside: Line[];
  below: Line[];
  /** Some of the quote was changed or left out. */
  altered: boolean;
  /** There is a quote, in one piece. */
  unbroken: boolean;
}

/** A reply with more lines of its own than this is too long to be read. */
export const MOST_LINES = 300;

/** A reply answers one mail, so only one is taken away: the one that it has most of. */
function bestQuote(lines: Line[], sent: SentMail[]): { quote: Quote; mail?: SentMail } {
  const worth = ({ size, faithful }: Quote): number => size + Number(faithful && size > 0) / 2;
  return sent
    .flatMap((mail) => mail.bodies.map((body) => ({ mail, quote: findQuote(lines, body) })))
    .reduce((best, each) => (worth(each.quote) > worth(best.quote) ? each : best), {
      quote: NO_QUOTE,
      mail: sent.at(-1) as SentMail,
    });
}

/** Marks the last paragraph above a quote, from the line that names our sender, or that wraps into it. */
function withUnknownHeading(top: Line[], { name, address }: Address): Line[] {
  const names = [name, address].map(keyOfText).filter(Boolean);
  const paragraph = top.findLastIndex(({ opensParagraph }) => opensParagraph);
  const named = top.findIndex(({ key }, at) => at >= paragraph && names.some((each) => key.includes(each)));
  const first = named > paragraph && /\d/.test(top[named - 1]?.text ?? '') ? named - 1 : named;
  return top.map((line, at) => (named >= 0 && at >= first ? { ...line, heads: true } : line));
}

/** `banners` is text that a mail system is known to add. */
export function ownWords(all: Line[], sent: SentMail[], sender: Address, banners: string[]): OwnWords {
  const addresses = new Set([sender.address, ...sent.map(({ from }) => from.address)]);
  const captions = sent.flatMap((mail) => mail.captions.flatMap((caption) => [caption, `image: ${caption}`]));
  const added = new Set([...banners, ...[...addresses].flatMap(usualBanners), ...captions].map(keyOfText));
  const without = (lines: Line[]): Line[] =>
    (lines.length > MOST_LINES ? lines : unwrap(lines, (key) => added.has(key))).filter(({ key }) => !added.has(key));

  const { quote: likeliest, mail } = bestQuote(all, sent);
  const [opening] = likeliest.pieces;
  const heading =
    mail &&
    findHeading(all.slice(0, opening?.first).slice(0, MOST_LINES), {
      from: mail.from,
      to: { name: sender.name, address: mail.to },
      subject: mail.subject,
      banners,
    });
  // A confirmation repeats the sender's signature, which their next mail has again without quoting anything.
  const quote = opening && (heading || opening.from === 0 || all[opening.first]?.quoted) ? likeliest : NO_QUOTE;
  const { pieces } = quote;
  const lines = all.slice(0, pieces[0]?.first);
  const top = mail && !heading && pieces.length > 0 ? withUnknownHeading(lines, mail.from) : lines;
  const inside = without(pieces.slice(1).flatMap(({ first }, index) => all.slice(pieces[index]?.end, first)));
  return {
    above: without(top.slice(0, heading?.first)),
    before: without(heading ? top.slice(heading.end) : []),
    inside,
    below: without(all.slice(pieces.at(-1)?.end ?? all.length)),
    altered: !quote.faithful,
    unbroken: pieces.length > 0 && quote.faithful && inside.length === 0,
  };
}
