import type { Address } from '../../base/addresses.ts';
import { escapePattern } from '../../base/text.ts';
import { isDate } from './dates.ts';
import { LANGUAGES } from './languages.ts';
import type { Line } from './lines.ts';
import { exactly, fold, wordsOf } from './patterns.ts';
import { isOwnName } from './phrases.ts';
import { isSameSubject } from './subject.ts';

/** All that a heading may repeat. */
export interface Envelope {
  from: Address;
  /** Who it was for, under the name that they reply with. */
  to: Address;
  subject: string;
  banners: string[];
}

const MOST_WRAPPED = 3;
const MOST_HEADERS = 7;
const LONGEST = 1000;
/** Stands for the sender, once they have been found in a line. */
const WHO = '\ue000';

const plain = (text: string): string =>
  text
    .normalize('NFKC')
    .replace(/[\s<>"“”'()[\],;*、،]+|:(?!\d)|(?<=^|\s)-{2,}/g, ' ')
    .replace(/ +/g, ' ')
    .trim();

const FORMS = Object.entries(LANGUAGES).map(([language, { attributions, labels, original }]) => {
  const word = (each: string): string =>
    ({ DATE: '(?<date>.+?) ?', WHO: `${WHO} ?` })[each] ??
    (each.endsWith('?') ? `(?:${each.slice(0, -1)} ?)?` : `${each} ?`);
  return {
    language,
    attributions: attributions.split(/,\s+/).map((form) => new RegExp(`^${form.split(' ').map(word).join('')}$`, 'iu')),
    labels: labels.map((list) => exactly(list)),
    original: exactly(original ?? 'original message'),
  };
});
const REPLY_TO = exactly('reply-? ?to, antworten an, répondre à, responder a, rispondi a, beantwoorden');

/**
 * The text with this person taken out, in each way that it may name them. Before the address, an address book may put
 * a name of its own, of up to three capitalised words; but never our name with something added.
 */
function withoutPerson(text: string, { name, address }: Address): string[] {
  const own = escapePattern(plain(name));
  const at = `${escapePattern(address)}(?: ${escapePattern(address)})?`;
  const named = text.replace(new RegExp(own ? `(?:${own} )?${at}|${own}(?! ${at})` : at, 'iu'), WHO);
  const ours = wordsOf(fold(name));
  if (!fold(text).includes(fold(address)) || (ours.length > 1 && text.includes(plain(name)))) return [named];
  const renamed = [1, 2, 3].flatMap((count) => {
    const [other] = new RegExp(`(?<=^| )(?:\\p{Lu}[\\p{L}&.-]{0,30} ){${count}}${WHO}`, 'u').exec(named) ?? [];
    return other && !wordsOf(fold(other)).some((word) => ours.includes(word)) ? named.replace(other, WHO) : [];
  });
  return [named, ...renamed];
}

function isAttribution(line: string, { from }: Envelope, mayRename: boolean): boolean {
  if (!/[:：-]$|のメール$/.test(line)) return false;
  return withoutPerson(plain(line), from)
    .slice(0, mayRename ? undefined : 1)
    .some((text) =>
      FORMS.some(({ language, attributions }) =>
        attributions.some((form) => {
          const match = text.includes(WHO) ? form.exec(text) : null;
          return match && (match.groups?.date === undefined || isDate(match.groups.date, language, language === 'ja'));
        }),
      ),
    );
}

function isRecipient(value: string, to: Address): boolean {
  const name = value.replace(new RegExp(escapePattern(to.address), 'gi'), '');
  return isOwnName(name, to) || withoutPerson(plain(value), to).includes(WHO);
}

/** Which of Outlook's headers this line is, where it says only what we know. */
function headerIn(line: string, envelope: Envelope): string | undefined {
  const [, written = '', value = ''] = /^[*| ]{0,4}([^:：*]{1,24})\*{0,2}[:：]\*{0,2}(.*)$/u.exec(line) ?? [];
  const label = written.trim();
  if (REPLY_TO.test(label)) return /^(\S+@\S+ ?){1,2}$/.test(plain(value)) ? 'reply-to' : undefined;
  for (const { language, labels } of FORMS) {
    const [from, date, to, subject] = labels.map((each) => each.test(label));
    if (from && withoutPerson(plain(value), envelope.from).includes(WHO)) return 'from';
    if (date && isDate(plain(value), language, true)) return 'date';
    if (to && isRecipient(value, envelope.to)) return 'to';
    if (subject && isSameSubject(value, envelope.subject, envelope.banners, true)) return 'subject';
  }
  return undefined;
}

/** The text of one, two and three lines from here, since any may be wrapped. */
function joinings(lines: Line[], first: number): string[] {
  const texts = lines.slice(first, first + MOST_WRAPPED).map(({ text }) => text);
  return texts.map((_, last) => texts.slice(0, last + 1).join(' ')).filter((text) => text.length < LONGEST);
}

function endOfHeaders(lines: Line[], first: number, envelope: Envelope): number | undefined {
  const title = wordsOf(lines[first]?.text ?? '').length < 5 && /^-{2,}(.+?)-{2,}$/.exec(lines[first]?.text ?? '')?.[1];
  let end =
    title && FORMS.some(({ original }) => original.test(title.replace(/^[- ]+|[- ]+$/g, ''))) ? first + 1 : first;
  const seen = new Set<string>();
  while (seen.size < MOST_HEADERS) {
    const headers = joinings(lines, end).map((text) => headerIn(text, envelope));
    const last = headers.findLastIndex((header) => header && !seen.has(header));
    if (last < 0) break;
    seen.add(headers[last] as string);
    end += last + 1;
  }
  return seen.has('from') && seen.size > 1 ? end : undefined;
}

/** The lines, from `first` to before `end`, with which a mail program introduces our mail. */
export function findHeading(lines: Line[], envelope: Envelope): { first: number; end: number } | undefined {
  for (const first of lines.keys()) {
    const headers = endOfHeaders(lines, first, envelope);
    if (headers) return { first, end: headers };
    const starts = Array.from({ length: Math.min(MOST_WRAPPED, first + 1) }, (_, up) => first - up);
    const fits = (start: number, mayRename: boolean): boolean =>
      isAttribution(joinings(lines, start)[first - start] ?? '', envelope, mayRename);
    // Under another name the shortest comes first, so that a line of the person's own is not taken for part of that name.
    const start = starts.findLast((each) => fits(each, false)) ?? starts.find((each) => fits(each, true));
    if (start !== undefined) return { first: start, end: first + 1 };
  }
  return undefined;
}
