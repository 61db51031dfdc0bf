import { isAboutMail } from './boilerplate.ts';
import { fold, UNSPACED, wordsOf } from './patterns.ts';
import { withoutLinks } from './quoted-mail.ts';
import { FOOTER } from './quotes.ts';
import { HEDGE } from './vocabulary.ts';
import type { Words } from './words.ts';

/** So many words in a row that we never wrote are a remark, in whatever language. */
const FOREIGN_RUN = 3;
/** A line of so many words that we all wrote is ours. */
const OWN_LINE = 4;
const CHARACTER = new RegExp(UNSPACED.source, 'gu');
const TAG = /\[[^[\]]{1,80}\]|\*{1,5}[^*]{1,60}\*{1,5}|【[^【】]{1,40}】/g;
const GATEWAY = /extern|spam|verif|sender|virus|scan|encrypt|secure|phish|classif|marked|外部/i;
/** A button cuts a long subject short, perhaps within a word, and adds the request's reference. */
const REFERENCE = /(?:(?<=.{100})\S{1,30} )?\[\d{1,18}-[\da-f]{32}\]/gi;

type Knows = (entry: string) => boolean;

/** Lines break anywhere in a script without spaces, so there each character counts as a word. */
const tokensOf = (text: string): string[] => wordsOf(fold(text).replace(CHARACTER, ' $& '));

/** FNV-1a, so that a request keeps none of its mail's values a second time. */
function digest(entry: string): string {
  let hash = 0x811c9dc5;
  for (let at = 0; at < entry.length; at++) hash = Math.imul(hash ^ entry.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(36);
}

function cuesOf(keywords: string[]): Knows {
  const words = new Set(['struck', ...keywords.flatMap(tokensOf)]);
  return (word) => words.has(word) || HEDGE.test(word);
}

/**
 * What is kept of a mail that we send: its words, and the neighbours of each hedge word and keyword, since our own
 * "only" must not excuse another. `texts` are the forms in which its body may be quoted.
 */
export function sketchMail(subject: string, texts: string[], keywords: string[]): string {
  const isCue = cuesOf(keywords);
  const entries = (text: string): string[] =>
    tokensOf(withoutLinks(text)).flatMap((word, at, all) =>
      isCue(word) ? [word, `${all[at - 1] ?? ''} ${word}`, `${word} ${all[at + 1] ?? ''}`] : word,
    );
  const all = [...entries(subject).map((entry) => `subject:${entry}`), ...[subject, ...texts].flatMap(entries)];
  return [...new Set(all)].map(digest).join(' ');
}

/** For each line, whether it has a hedge word or a keyword where we put none. */
function strangeCues(lines: string[][], knows: Knows, isCue: Knows): boolean[] {
  const all = lines.flat();
  let at = -1;
  return lines.map((line) =>
    line
      .map((word) => {
        at++;
        return isCue(word) && !knows(`${all[at - 1] ?? ''} ${word}`) && !knows(`${word} ${all[at + 1] ?? ''}`);
      })
      .includes(true),
  );
}

const hasForeignRun = (line: string[], knows: Knows): boolean =>
  line
    .map((word) => (knows(word) ? ' ' : 'x'))
    .join('')
    .includes('x'.repeat(FOREIGN_RUN));

function isSubjectChanged(subject: string, knows: Knows, isCue: Knows): boolean {
  const bare = subject
    .replace(REFERENCE, ' ')
    .replace(TAG, (tag) => (GATEWAY.test(tag) && !tokensOf(tag).every(knows) ? ' ' : tag))
    .replace(/^(?:\s*(?:\p{L}{1,4}|antwort|external|ответ)(?:\[\d+\])? ?[:：])+/iu, (prefixes) =>
      tokensOf(prefixes).filter(isCue).join(' '),
    );
  const words = tokensOf(bare);
  return hasForeignRun(words, knows) || strangeCues([words], knows, isCue).includes(true);
}

function paragraphAt(lines: string[], at: number): string {
  const before = lines.slice(Math.max(at - 20, 0), at);
  const after = [...lines.slice(at, at + 20), ''];
  return [...before.slice(before.lastIndexOf('') + 1), ...after.slice(0, after.indexOf(''))].join(' ');
}

function addedLine({ quote = '', anonymous }: Words, mails: Set<string>[], isCue: Knows): string | undefined {
  const lines = quote.split('\n').map((line) => line.trim());
  const tokens = lines.map(tokensOf);
  const digests = tokens.flat().map(digest);
  // A mail that says how to answer repeats a remark, which must not excuse it in a quote of the request.
  const shared = mails.map((mail) => digests.filter((each) => mail.has(each)).length);
  const mail = mails[shared.indexOf(Math.max(...shared))] as Set<string>;
  const knows: Knows = (entry) => mail.has(digest(entry));

  const ours = tokens.map((line) => line.length >= OWN_LINE && line.every(knows));
  const footer = lines.findIndex((line) => line.startsWith(FOOTER));
  if (footer < 0 && !ours.includes(true) && !anonymous) return undefined;
  const begins = tokens.findIndex((line) => line.length > 1 && line.slice(0, OWN_LINE).every(knows));
  const ends = footer < 0 ? ours.lastIndexOf(true) : footer;
  const cued = strangeCues(tokens, knows, isCue);
  const inside = (at: number): boolean => begins >= 0 && at >= begins && at <= ends;
  const margins = lines.map((line, at) => (inside(at) ? '' : line));
  const verdicts = new Map<string, boolean>();
  return lines.find((_, at) => {
    const line = tokens[at] as string[];
    if (inside(at)) return cued[at] || hasForeignRun(line, knows);
    if (!cued[at]) return false;
    // Gateways put banners above our mail and disclaimers below it.
    const paragraph = paragraphAt(margins, at);
    if (!verdicts.has(paragraph)) verdicts.set(paragraph, isAboutMail(paragraph));
    return !verdicts.get(paragraph);
  });
}

/** What a person has added to the subject or written into the quote, if it may be a condition or another answer. */
export function addition(
  words: Words,
  sent: string[],
  otherKeywords: string[],
): { place: 'subject' | 'quote'; text: string } | undefined {
  if (sent.length === 0) return undefined;
  const mails = sent.map((sketch) => new Set(sketch.split(' ')));
  // "Go ahead" is not said by "go".
  const isCue = cuesOf(otherKeywords.filter((keyword) => tokensOf(keyword).length === 1));
  const inSubjects: Knows = (entry) => mails.some((mail) => mail.has(digest(`subject:${entry}`)));
  if (words.subject && isSubjectChanged(words.subject, inSubjects, isCue))
    return { place: 'subject', text: words.subject };
  const text = addedLine(words, mails, isCue);
  return text === undefined ? undefined : { place: 'quote', text };
}
