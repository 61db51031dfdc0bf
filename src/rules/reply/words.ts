import { escapePattern, fold, wordsOf } from './patterns.ts';
import { abridge, quotedMail, withoutLinks } from './quoted-mail.ts';
import { afterFooter, attributionLength, headerBlockLength, isSeparator } from './quotes.ts';
import { AFTERTHOUGHT } from './vocabulary.ts';

/** What a person wrote themselves, by where it stands. */
export interface Words {
  /** Above the quoted request, or everything if nothing is quoted. */
  above: string;
  between?: string;
  below?: string;
  /** What is below may be the tail of a rewrapped quote, so it cannot be the response. */
  loose?: true;
  /** There was more than is kept here. */
  cut?: true;
  sender?: Sender;
  /** The mail that is answered, and the reply's subject. Only what we sent can show what was added to them. */
  quote?: string;
  subject?: string;
  /** Nothing says whose the quote is, so it may be the person's own words behind a ">". */
  anonymous?: true;
}

/** Helps to tell a name under a response from any other word. */
export interface Sender {
  name?: string;
  address: string;
}

/** These stand in a text that was made from HTML, where it could not say what the HTML shows. */
export const STRUCK = '[struck out: ';
export const HIDDEN = '[hidden: ';
export const UNREAD = '[the rest could not be read]';

const MAX_KEPT = 12_000;
const MAX_LINES = 200_000;
const INVISIBLE = /[\u00ad\u200b\u200e\u200f\u202a-\u202c\u2060\u2066-\u2069\ufeff\ufffc]/g;

const storable = (text: string, length: number): string =>
  text.slice(0, length).toWellFormed().replaceAll('\0', '\ufffd');

function linesOf(text: string): string[] {
  return (
    text
      .replace(INVISIBLE, '')
      .replace(/[^\S\r\n\u2028\u2029]+/g, ' ')
      // Gmail may wrap an attribution just before the ">" that closes the address.
      .replace(/(<[^\s<>@]{1,64}@[^\s<>]{1,200}) ?\r?\n(>[^\r\n<>]{0,20}: ?\r?\n)/g, '$1$2')
      .split(/\r\n|[\r\n\u2028\u2029]/, MAX_LINES + 1)
      .map((line) => line.trim())
  );
}

function nextFilled(lines: string[], from: number): number {
  let at = from;
  while (lines[at] === '') at++;
  return at;
}

interface Split {
  /** The person's lines: before the first quote, and after each. */
  runs: string[][];
  /** The other lines, with those that introduce a quote. */
  quoted: string[];
  broken: boolean;
  /** Where a quote begins that has no ">" to show where it ends. */
  unmarked?: number;
}

function split(lines: string[]): Split {
  let run: string[] = [];
  const result: Split = { runs: [run], quoted: [], broken: false };
  let filled = false;
  let introduced = false;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as string;
    // ">500 needs a second signature" is no quote.
    if (line.startsWith('>') && !(filled && !introduced && /^> ?[\d\p{Sc}=]/u.test(line))) {
      if (result.runs.length > 1 && run.length > 0) result.broken = true;
      if (result.runs.length === 1 || filled) result.runs.push([]);
      run = result.runs.at(-1) as string[];
      run.length = 0;
      filled = introduced = false;
      result.quoted.push(line);
      continue;
    }
    const heading = line === '' ? 0 : isSeparator(line) ? 1 : headerBlockLength(lines, at);
    const attribution = line === '' || heading > 0 ? 0 : attributionLength(lines, at);
    if (heading === 0 && attribution === 0) {
      run.push(line);
      filled ||= line !== '';
      continue;
    }
    if (attribution > 1) run.splice(1 - attribution);
    const next = nextFilled(lines, at + Math.max(heading, 1));
    introduced = true;
    result.quoted.push(...lines.slice(at + 1 - Math.max(attribution, 1), at + Math.max(heading, 1)));
    at = next - 1;
    if (lines[next]?.startsWith('>') || headerBlockLength(lines, next) > 0) continue;
    // Without a time or an address, "Raj wrote:" may as well begin a remark of the person's own.
    if (heading > 0 || attribution > 1 || /\d[:.h]\d\d|@/.test(line)) return { ...result, unmarked: next };
    result.quoted.pop();
    run.push(line);
    filled = true;
  }
  return result;
}

function withoutBanners(text: string, banners: string[]): string {
  return banners.reduce((rest, banner) => {
    if (wordsOf(banner).length === 0) return rest;
    const words = banner
      .replace(INVISIBLE, '')
      .normalize()
      .split(/[\s*]+/)
      .filter(Boolean);
    const pattern = `^[* ]{0,9}${words.map(escapePattern).join('[\\s*]{1,9}')}(?![\\p{L}\\p{N}])[.!* ]{0,9}`;
    return rest.replace(new RegExp(pattern, 'gimu'), '');
  }, text);
}

/** Takes the quoted request out of a reply, and the texts named in `banners`. */
export function ownWords(text: string, banners: string[], sender?: Sender, subject?: string): Words {
  const lines = linesOf(text);
  const { runs, quoted, broken, unmarked } = split(lines);
  const words: Words = { above: '' };
  const keep = (own: string[]): string => {
    const whole = own.join('\n').trim();
    const kept = withoutBanners(whole.slice(0, 4 * MAX_KEPT).normalize(), banners).replace(/\n{3,}/g, '\n\n');
    if (whole.length > 4 * MAX_KEPT || kept.length > MAX_KEPT) words.cut = true;
    return storable(kept, MAX_KEPT).trim();
  };
  const [above = [], ...later] = runs;
  const last = later.pop() ?? [];
  const end = unmarked === undefined ? undefined : afterFooter(lines, unmarked);
  const trailing = end === undefined ? [] : lines.slice(end).filter((line) => !line.startsWith('>'));
  const mail = quotedMail(unmarked === undefined ? quoted : quoted.concat('', lines.slice(unmarked, end)), sender);
  // Without the footer, only what is plainly an afterthought can be told from such a quote.
  const ending =
    unmarked === undefined || end !== undefined || mail.own ? [] : lines.slice(unmarked).filter(Boolean).slice(-3);
  const afterthoughts = ending.filter((line) => AFTERTHOUGHT.test(fold(line.slice(0, 40))));
  words.above = keep(above);
  const between = keep([...mail.stray, ...later.flat(), ...afterthoughts]);
  const below = keep([...last, ...trailing]);
  if (between) words.between = between;
  if (below) words.below = below;
  if (below && (broken || last[0] !== '' || unmarked !== undefined)) words.loose = true;
  const quote = withoutBanners(abridge(mail.lines).normalize(), banners).trim();
  if (quote) words.quote = storable(quote, quote.length);
  if (quote && !mail.introduced) words.anonymous = true;
  if (subject) words.subject = storable(withoutLinks(withoutBanners(subject.slice(0, 2000), banners)), 2000);
  if (lines.length > MAX_LINES) words.cut = true;
  if (sender) words.sender = { name: storable(sender.name ?? '', 200), address: storable(sender.address, 320) };
  return words;
}

export function wordsText({ above, between, below, cut }: Words): string {
  const later = [between, below].flatMap((text) => (text ? ['[quote]', text] : []));
  return [above, ...later, cut && '[cut short]'].filter(Boolean).join('\n');
}
