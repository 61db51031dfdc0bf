import type { Address } from '../../definitions/addresses.ts';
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

/** `banners` is text that a mail system is known to add. */
export function ownWords(all: Line[], sent: SentMail[], sender: Address, banners: string[]): OwnWords {
  const addresses = new Set([sender.address, ...sent.map(({ from }) => from.address)]);
  const captions = sent.flatMap((mail) => mail.captions.flatMap((caption) => [caption, `image: ${caption}`]));
  const added = new Set([...banners, ...[...addresses].flatMap(usualBanners), ...captions].map(keyOfText));
  const without = (lines: Line[]): Line[] =>
    (lines.length > MOST_LINES ? lines : unwrap(lines, (key) => added.has(key))).filter(({ key }) => !added.has(key));

  const { quote, mail } = bestQuote(all, sent);
  const { pieces } = quote;
  const top = all.slice(0, pieces[0]?.first);
  const heading =
    mail &&
    findHeading(top.slice(0, MOST_LINES), {
      from: mail.from,
      to: { name: sender.name, address: mail.to },
      subject: mail.subject,
      banners,
    });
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
