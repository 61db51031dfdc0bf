import { fold } from './patterns.ts';

export interface Line {
  text: string;
  /** What it says, however it is wrapped or set. */
  key: string;
  /** It stood behind a ">". */
  quoted: boolean;
  /** An empty line is above it. */
  opensParagraph: boolean;
  /** It stands where the heading of the quote would, in one that we do not recognise. */
  heads?: true;
}

/** What leads a reply back to its request: an id that fits a bigint, and a token. */
export const REFERENCE = /(?<![0-9a-z])\d{1,18}-[0-9a-f]{32}(?![0-9a-z])/gi;

const INVISIBLE = /[\u00ad\u200b\u200e\u200f\u202a-\u202c\u2060\u2066-\u2069\ufeff\ufffc]/g;
const TARGET = String.raw`[^<>\s]{0,4000}(?:\n[^<>\s]{40,200}){0,50}(?:\n[^<>\s]{0,200})?`;
/** A mail program spells out a link's target after its label, and may wrap it. Gmail leaves out "mailto:". */
const SPELT_LINK = new RegExp(
  String.raw`<\n?(?:(?:https?|mailto|tel):|[^<>\s@]{1,200}@[\w.-]{1,200}\?)${TARGET}>|\[(?:cid|https?|mailto):[^[\]\s]{1,4000}\]|(?<=\])\((?:https?|mailto):\S{1,4000}\)`,
  'gi',
);
/** Marks of type, lists, tables and quotes, which each program draws in its own way. Beside a digit, they are part of a number. */
const DRAWN = /[\s*_|[\]•·~#"'“”„‘’«»]|[-‐–—/](?!\p{Sc}?\d)|[<>=](?!=? ?-?\p{Sc}?\d)/gu;

/** Gateways rewrite links, so all of them are alike. A number's end is marked, so that "10 5" is not "105". */
export function keyOf(text: string): string {
  return fold(text.replace(/https?:\/\/[!#-;=?-~…]+/gi, '§'))
    .replace(/\d+/g, '$&;')
    .replace(DRAWN, '');
}

/** The lines that say something. */
export function linesOf(text: string): Line[] {
  const raw = text
    .replace(INVISIBLE, '')
    .replaceAll('\0', '\ufffd')
    .toWellFormed()
    .split(/\r\n|[\r\n\u2028\u2029]/)
    .map((line) => line.replace(/\s+/g, ' ').trim());
  const bare = raw
    .map((line) => line.replace(/^[> ]+/, ''))
    .join('\n')
    .replace(SPELT_LINK, (link) => link.replace(/.+/g, ''))
    .split('\n');
  return bare.flatMap((line, at) => {
    const key = keyOf(line);
    const quoted = raw[at]?.startsWith('>') === true;
    return key ? { text: line.trim().normalize(), key, quoted, opensParagraph: !bare[at - 1] } : [];
  });
}

export const keyOfText = (text: string): string =>
  linesOf(text)
    .map(({ key }) => key)
    .join('');

const MOST_WRAPPED = 40;

/** Makes one line again of those that together have a key that is known. */
export function unwrap(lines: Line[], isKnown: (key: string) => boolean): Line[] {
  const whole: Line[] = [];
  for (let at = 0; at < lines.length; at++) {
    let line = lines[at] as Line;
    const first = at;
    let { text, key } = line;
    for (const [index, next] of lines.slice(first + 1, first + MOST_WRAPPED).entries()) {
      [text, key] = [`${text} ${next.text}`, key + next.key];
      if (isKnown(key)) [line, at] = [{ ...line, text, key }, first + index + 1];
    }
    whole.push(line);
  }
  return whole;
}
