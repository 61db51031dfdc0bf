import { hash } from 'node:crypto';
import type { Address } from '../../base/addresses.ts';
import { LANGUAGES, speechFor } from '../../templates/speech.ts';
import { leadingChoice, readKeyword } from './keyword.ts';
import { keyOf, type Line, linesOf, REFERENCE, unwrap } from './lines.ts';
import { MOST_LINES, type OwnWords, ownWords, type SentMail } from './own-words.ts';
import { wordsOf } from './patterns.ts';
import { beginsWithHello, isCourtesy, isGreeting, MY_SIGNATURE } from './phrases.ts';
import { isSameSubject } from './subject.ts';
import type { Option } from './variables.ts';

/** These stand in a text that was made from HTML, where it could not say what the HTML shows. */
export const STRUCK = '[struck out: ';
export const HIDDEN = '[hidden: ';
export const UNREAD = '[the rest could not be read]';

/** All of a person's own words must fit in the mail that asks them to confirm. */
const MOST_OWN = 12_000;
const LONGEST_PART = 2_000_000;
/** A paragraph of so many words above the keyword may be a gateway's banner, which its sender cannot help. */
const BANNER_WORDS = 8;
const BANNER_LINES = 5;

export interface Written {
  /** Its text, and then the lines of its HTML. */
  parts: string[];
  subject: string;
  sender: Address;
  attachments: { name: string; checksum: string }[];
}

export interface Known {
  choices: Option[];
  sent: SentMail[];
  banners: string[];
  /** The keys of the lines that this sender has said are their signature. */
  signature: string[];
  /** The checksums of the files that we sent, such as a layout's logo, which a quote brings back. */
  files?: string[];
}

/** Something that a reply says besides its answer. */
export interface Extra {
  /** Empty where the reply's other part says the same. */
  text: string;
  key: string;
  /** It was put into our own words, so it is never a signature. */
  inserted?: true;
}

export interface Answer {
  keyword: string;
  /** Its variables, as they were typed. */
  given: Record<string, string>;
  extra: Extra[];
  /** It says that the extra text is the sender's signature. */
  signed?: true;
}

/** `words` is all that the sender wrote, for the record. */
export type Reading = { words: string } & (Answer | { problem: string });

const saysMySignature = (key: string): boolean =>
  LANGUAGES.some((language) => key.replace(/\.$/, '') === keyOf(speechFor(language).retell(MY_SIGNATURE)));

/** A key is stored, and the text that it was made from may hold a secret. */
const sealed = (key: string): string => hash('sha256', key).slice(0, 32);

const inserted = (text: string): Extra => ({ text, key: keyOf(text), inserted: true });

/**
 * A heading that we do not recognise has another time and subject in each reply. Without those it can be confirmed,
 * and remembered, like a signature.
 */
function steadyKey({ text, key, heads }: Line, sent: SentMail[]): string {
  const subjects = sent.map(({ subject }) => keyOf(subject)).sort((a, b) => b.length - a.length);
  const subject = subjects.find((each) => each && key.endsWith(`:${each}`));
  if (subject) return key.slice(0, -subject.length);
  return heads && /\d[:.]\d\d/.test(text) ? key.replace(/\d+/g, '0') : key;
}

function readPart(own: OwnWords, { sender }: Written, { choices, sent, signature }: Known): Answer | string {
  const remembered = (key: string): boolean => signature.length > 0 && signature.includes(sealed(key));
  const isKnown = (line: Line): boolean => isCourtesy(line.text, sender) || remembered(steadyKey(line, sent));
  const unknown = (lines: Line[]): Line[] => unwrap(lines, remembered).filter((line) => !isKnown(line));
  const fromFirstWords = (all: Line[]): Line[] => {
    const lines = unwrap(all, remembered);
    const first = lines.findIndex((line) => leadingChoice(line, choices) || !(isGreeting(line.text) || isKnown(line)));
    return first < 0 ? [] : lines.slice(first);
  };

  const above = fromFirstWords(own.above);
  const underQuote = above.every(({ heads }) => heads) && own.unbroken && own.below[0]?.opensParagraph;
  const lines = underQuote ? fromFirstWords(own.below) : above;
  const top = lines.slice(
    0,
    Math.max(
      0,
      lines.slice(0, BANNER_LINES + 1).findIndex((line) => leadingChoice(line, choices)),
    ),
  );
  const isParagraph = !top.slice(1).some(({ opensParagraph }) => opensParagraph);
  const opening = top.map(({ text }) => text).join(' ');
  const banner = isParagraph && (wordsOf(opening).length >= BANNER_WORDS || beginsWithHello(opening)) ? top : [];
  const said = readKeyword(lines.slice(banner.length), choices, sender);
  if (typeof said === 'string') return said;

  const rest = linesOf(said.rest).map((line) => lines.find(({ key, heads }) => heads && key === line.key) ?? line);
  const signed = rest.findIndex(({ key }) => saysMySignature(key));
  const outside = [
    underQuote ? above : [],
    banner,
    rest.filter((_, at) => at !== signed),
    own.altered ? [] : own.before,
    underQuote ? [] : own.below,
  ];
  const extra = [
    ...outside.flatMap(unknown).map((line) => ({ text: line.text, key: steadyKey(line, sent) })),
    ...[...(own.altered ? own.before : []), ...own.inside].map(({ text }) => inserted(`In the quote: ${text}`)),
    ...(own.altered ? [inserted('(Some of the quoted message was changed or left out.)')] : []),
  ];
  return { keyword: said.keyword, given: said.given, extra, ...(signed >= 0 && { signed: true }) };
}

function wordsIn({ above, before, inside, below }: OwnWords): string {
  const text = (lines: Line[]): string =>
    lines
      .map((line) => `${line.opensParagraph ? '\n' : ''}${line.quoted ? '> ' : ''}${line.text}`)
      .join('\n')
      .trim();
  const later = [[...before, ...inside], below].flatMap((lines) => (lines.length > 0 ? ['[quote]', text(lines)] : []));
  return [text(above), ...later].filter(Boolean).join('\n');
}

const gist = ({ keyword, given }: Answer): string =>
  JSON.stringify([keyword, Object.entries(given).map(([name, value]) => [name, keyOf(value)])]);

/** Takes away all that we know, and says what is left. Nothing passes for its shape or its place. */
export function readReply(written: Written, known: Known): Reading {
  const { parts, subject, sender, attachments } = written;
  const cut = parts.some((part) => part.length > LONGEST_PART || part.endsWith(UNREAD));
  // The HTML comes first from here on, since it is not wrapped.
  const [first = [], ...others] = parts.map((part) => linesOf(part.slice(0, LONGEST_PART))).reverse();
  const owns = [first, ...others].map((lines) => ownWords(lines, known.sent, sender, known.banners));
  const [main, ...plain] = owns as [OwnWords, ...OwnWords[]];
  const all = owns.map(wordsIn);
  if (cut || all.some((text) => text.length > MOST_OWN || text.split(/\n+/).length > MOST_LINES)) {
    const words = `${all[0]?.slice(0, MOST_OWN).toWellFormed()}\n[cut short]`;
    return { words, problem: 'Your reply is too long to be read as a response.' };
  }
  const whole = new Set([...main.above, ...main.before, ...main.below].map(({ key }) => key));
  for (const own of plain)
    for (const place of ['above', 'before', 'below'] as const) own[place] = unwrap(own[place], (key) => whole.has(key));
  const words = [...new Map(owns.map(wordsIn).map((text) => [keyOf(text), text])).values()].join(
    '\n— and in its other part —\n',
  );

  const readings = owns.map((own) => readPart(own, written, known));
  const problem = readings.find((reading) => typeof reading === 'string');
  if (problem) return { words, problem };
  const [answer, ...same] = readings as [Answer, ...Answer[]];
  if (same.some((other) => gist(other) !== gist(answer)))
    return { words, problem: 'The plain text and the HTML of your reply say different things.' };
  if (Object.values(answer.given).some((value) => value.includes(STRUCK) || value.includes(HIDDEN)))
    return { words, problem: 'A value in your reply has text that is struck out or hidden.' };

  const shown = answer.extra.map(({ key }) => key);
  const more = same.flatMap(({ extra }) => extra).filter(({ key }) => !shown.includes(key));
  const isSame = (known.sent.length > 0 ? known.sent : [{ subject: '' }]).some((mail) =>
    isSameSubject(subject, mail.subject, known.banners),
  );
  // Outlook calls any picture image001.png, so only its content tells a logo from a screenshot.
  const files = attachments.map(({ name, checksum }) => ({ text: `Attached: ${name}`, key: checksum }));
  const extra = [
    ...answer.extra,
    ...more.map((each) => (shown.join('').includes(each.key) ? { ...each, text: '' } : each)),
    ...files.filter(({ key }) => !known.signature.includes(sealed(key)) && !known.files?.includes(key)),
    ...(isSame ? [] : [inserted(`In the subject: ${subject.replace(REFERENCE, '').replace(' []', '')}`)]),
  ];
  return { ...answer, words, extra: extra.map((each) => ({ ...each, key: sealed(each.key) })) };
}
