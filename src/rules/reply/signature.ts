import { BANNER, boilerplateLength, DISCLAIMER } from './boilerplate.ts';
import { fold, wordsOf } from './patterns.ts';
import { isJobTitle, isTagline, isWorkingHours } from './taglines.ts';
import { CLOSINGS, CONNECTOR, CONTACT_LABEL, DEVICE, HEDGE, STREET, TRADE, WHOLE_CLOSING } from './vocabulary.ts';
import type { Sender } from './words.ts';

const MAX_LINE = 300;
const LINK = /<(?:https?|mailto|tel):[^<>\s]{1,2000}>|\[(?:cid:|image:|https?:)[^[\]]{0,500}\]/gi;
const CONTACT =
  /[\w.+'-]{1,64}@[\w.-]{3,200}|(?:https?:\/\/|www\.)\S+|\b[a-z\d-]{2,63}\.(?:com|org|net|io|co\.uk|de|fr|nl)\b\S*|(?:\+|\(|\b0)\d[\d ()./-]{5,22}\d|\b\d{3}[ .-]\d{3,4}(?:[ .-]\d{4})?\b(?![ .,]?\d)(?<=[.-]\d{4})/g;
const REGISTER =
  /\b(?:VAT|Company|Reg|Registration|HR[AB]|USt|UID|SIRE[NT]|RCS|KvK|BTW|ABN)\b[\p{L} .:-]{0,16}\d[\d ]{3,20}/gu;
const POSTCODE = /\b[A-Z]{2} \d{5}\b|\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|(?:^|, )(?:[A-Z]-)?\d{5} \p{Lu}\p{Ll}|〒/u;
const EXTENSION = /(?<= {2})x\d{1,5}\b/;
const DATE = /(?<![\d./-])\d\d?[./-]\d\d?[./-](?:20)?\d\d(?![./-]?\d)/;
const RULE = /^[-_=*~—–─━#+.·• ]*$/;
const FRIENDLY = /[👍🙂😊🙏✅]\p{Emoji_Modifier}?|:-?\)/gu;
const BY_PROXY = /^(?:i\. ?[AV]\.|ppa?\.) /;
const DASH = /^[-–—•] ?(?=[\p{L}\p{N}])/u;
const COMPANY_PREFIX = /\b(?:First|Next) (?=(?:\p{Lu}\p{L}{1,20} ){0,3}(?:Bank|Group|Ltd|Limited|Inc|LLC|plc|Corp)\b)/u;
const CASELESS = /\p{Lo}/u;

/** What is known about the lines under a response. */
interface Context {
  /** The words of the sender's name and address. */
  own: Set<string>;
  /** The same without the domain, which names a company. */
  personal: Set<string>;
  mailbox: string;
  keywords: Set<string>;
}

const plain = (text: string): string =>
  fold(text)
    .normalize('NFD')
    .replace(/[\u0300-\u036f]/g, '');

function contextOf(sender: Sender | undefined, keywords: string[]): Context {
  const name = wordsOf(plain(sender?.name ?? ''));
  const initials = name.map((word) => word[0]).join('');
  const address = plain(sender?.address ?? '');
  const mailbox = address.split('@')[0] as string;
  const personal = [...name, name.join(''), initials, ...wordsOf(mailbox)];
  return {
    own: new Set([...personal, ...wordsOf(address.replace(/\.\w+$/, ''))]),
    personal: new Set(personal),
    mailbox,
    keywords: new Set(keywords.map(fold)),
  };
}

const isOwn = (word: string, { own }: Context): boolean => own.has(plain(word));

const hasKeyword = (text: string, { keywords }: Context): boolean => {
  const spaced = ` ${wordsOf(fold(text)).join(' ')} `;
  return [...keywords].some((keyword) => spaced.includes(` ${wordsOf(keyword).join(' ')} `));
};

/** Whether the text is capitalised as a name, a title or an address is, and as no sentence is. */
function isLabel(text: string, context: Context): boolean {
  if (/[^\p{L}\p{M}\p{N} .,:;|/&()<>[\]'’"#+·•–—®™©〒・：（）☎📞📱✉📧🌐📍-]/u.test(text)) return false;
  const words = wordsOf(text);
  const others = words.filter((word) => !isOwn(word, context));
  // "Max Weber" is a name, and "Max 500" is not.
  const said = others
    .join(' ')
    .replace(/\bMax (?=\p{Lu}\p{Ll})/u, '')
    .replace(COMPANY_PREFIX, '');
  if (HEDGE.test(said) || /\p{L}['’]t\b|\.\.\./iu.test(text)) return false;
  if (hasKeyword(text, context)) return false;
  return others.every((word) => {
    if (CASELESS.test(word)) return word.length <= 20 && !/\p{sc=Hiragana}/u.test(word);
    return !/^\p{Ll}/u.test(word) || CONNECTOR.test(word) || CONTACT_LABEL.test(word) || TRADE.test(word);
  });
}

function isName(text: string, context: Context): boolean {
  const words = wordsOf(text);
  if (words.length === 0 || words.length > 5 || /\d/.test(text) || !isLabel(text, context)) return false;
  if (isSender(text, context)) return true;
  if (CASELESS.test(text)) return words.join('').length <= 4;
  return /^\p{Lu}/u.test(words[0] as string) && (/\p{Ll}/u.test(text) || words.join('').length <= 3);
}

const isPersonal = (word: string, { personal, mailbox }: Context): boolean =>
  personal.has(plain(word)) || (word.length > 2 && mailbox.endsWith(plain(word)));

function isSender(text: string, context: Context): boolean {
  const known = wordsOf(text).map((word) => isPersonal(word, context));
  return known.includes(true) && !(CASELESS.test(text) && known.includes(false));
}

/** The sender's name with no other word, though perhaps with an initial or with a surname that we do not know. */
function isJustSender(text: string, context: Context): boolean {
  const [first = '', ...later] = wordsOf(text.split(/[,|(]/, 1)[0] as string);
  const unknown = later.filter((word) => word.length > 1 && !isPersonal(word, context));
  return isPersonal(first, context) && unknown.length <= (context.personal.size > 3 ? 0 : 1);
}

/** What is left of a line after its "Thanks," or "Kind regards", if it begins with one. */
function afterClosing(line: string): string | undefined {
  if (WHOLE_CLOSING.test(line.replace(/[ ,.!。]{1,4}$/, ''))) return '';
  let end = 0;
  CLOSINGS.lastIndex = 0;
  while (CLOSINGS.test(line)) end = CLOSINGS.lastIndex;
  return end > 0 ? line.slice(end) : undefined;
}

/** A `tagline` is harmless only in a signature that is plainly the sender's, and so is a `job`, which makes it one. */
type Kind =
  | 'nothing'
  | 'rule'
  | 'closing'
  | 'signed'
  | 'contact'
  | 'title'
  | 'name'
  | 'label'
  | 'hours'
  | 'job'
  | 'tagline'
  | 'remark';

/** Outside an address, a number may be an amount. */
const hasLooseNumber = (text: string): boolean =>
  /(?<![\p{L}\d])\d+k?(?![\p{L}\d])/u.test(text) &&
  !(STREET.test(text) || POSTCODE.test(text) || /^\d{1,5}(?: \p{Lu}\p{L}{1,20}){2}|^\d{4} \p{Lu}/u.test(text));

function kindOf(line: string, context: Context): Kind {
  if (line === '' || DEVICE.test(line)) return 'nothing';
  if (line.length > MAX_LINE) return 'remark';
  if (RULE.test(line)) return /^\.+$/.test(line) ? 'remark' : 'rule';
  // A dash also begins an item of a list.
  if (DASH.test(line) && !isJustSender(line, context)) return 'remark';
  const rest = afterClosing(line);
  if (rest === '') return 'closing';
  if (rest !== undefined && isName(rest, context) && (isSender(rest, context) || isNickname(rest, context)))
    return 'signed';
  // A date looks much like a telephone number.
  if (DATE.test(line)) return 'remark';
  if (isWorkingHours(line)) return 'hours';
  const text = line.replace(REGISTER, ' ').replace(CONTACT, ' ').replace(EXTENSION, ' ');
  const label = isLabel(text, context);
  const words = wordsOf(text);
  if (label && text !== line && words.every((word) => CONTACT_LABEL.test(word) || /^\d+$/.test(word))) return 'contact';
  if (!label || hasLooseNumber(text.replace(/\bext\.? ?\d{1,5}\b/i, ''))) {
    if (hasKeyword(text, context) || !isTagline(text.replace(COMPANY_PREFIX, '').trim())) return 'remark';
    return isJobTitle(text) ? 'job' : 'tagline';
  }
  if (text !== line || TRADE.test(text) || POSTCODE.test(text)) return 'title';
  return isName(text, context) ? 'name' : 'label';
}

/** Robert signs as Bob, so after a closing one word need not be known. */
const isNickname = (text: string, context: Context): boolean =>
  !CASELESS.test(text) && (wordsOf(text).length === 1 || context.mailbox === '');

function tidy(line: string): string {
  const text = line.replaceAll('\ufe0f', '').replace(LINK, ' ').replace(FRIENDLY, ' ').replace(BY_PROXY, '');
  return (RULE.test(text) ? text : text.replace(/[*_]/g, '')).replace(/ {2,}/g, ' ').trim();
}

/** Whether the rest of a keyword's line is only thanks, perhaps with the sender's name. */
export function isCourtesy(rest: string, sender: Sender | undefined): boolean {
  if (rest.length > MAX_LINE) return false;
  const text = tidy(rest);
  const name = afterClosing(text.replace(/^[,;–—-] ?/, ''));
  const context = contextOf(sender, []);
  return text === '' || name === '' || (name !== undefined && isName(name, context) && isJustSender(name, context));
}

/**
 * The first line that is not known to be harmless: thanks, a signature, a device's footer or a disclaimer.
 * A condition can be put in any words of any language, so only under the sender's name and title is a line let through
 * for merely looking innocent.
 */
export function firstRemark(
  lines: string[],
  sender: Sender | undefined,
  keywords: string[],
  underQuote = false,
): string | undefined {
  const context = contextOf(sender, keywords);
  const texts = lines.map(tidy);
  const kinds = texts.map((text) => kindOf(text, context));
  const lastDetail = kinds.findLastIndex((kind) => kind === 'contact' || kind === 'title');
  let stage: 'open' | 'closed' | 'signed' = 'open';
  let bySender = false;
  let titled = false;
  for (let at = 0; at < lines.length; at++) {
    const kind = kinds[at] as Kind;
    if (kind === 'nothing') continue;
    const strict: boolean = stage !== 'signed' && !underQuote;
    const length =
      kind === 'rule'
        ? 0
        : boilerplateLength(lines, at, DISCLAIMER, strict) || boilerplateLength(lines, at, BANNER, strict);
    if (length > 0) {
      at += length - 1;
      continue;
    }
    if (kind === 'remark') return lines[at];
    const text = texts[at] as string;
    const several = wordsOf(text).length > 1;
    if (kind === 'signed') stage = 'signed';
    else if (kind === 'closing' || kind === 'rule') stage = stage === 'signed' ? stage : 'closed';
    else if (kind === 'contact') titled ||= bySender;
    else if (stage === 'signed') {
      // Otherwise a word that could be anything passes only inside a signature, never as its last line.
      const inside = kind !== 'tagline' && kind !== 'job' && at < lastDetail;
      const known = kind === 'title' || kind === 'hours' || (kind === 'job' && bySender);
      const innocent = kind === 'tagline' || (kind === 'name' && CASELESS.test(text)) || isTagline(text);
      const named = kind === 'name' && (isSender(text, context) || (several && innocent));
      if (!(known || inside || named || (titled && innocent))) return lines[at];
    } else {
      if (kind !== 'name' && kind !== 'title') return lines[at];
      const next = kinds.slice(at + 1, at + 5).find((each) => each !== 'nothing');
      const detailed = next === 'title' || next === 'contact';
      const fullName = several && !CASELESS.test(text) && (context.mailbox === '' || detailed);
      const expected = stage === 'closed' && (isNickname(text, context) || detailed);
      if (!(expected || isSender(text, context) || fullName || (kind === 'title' && detailed))) return lines[at];
      stage = 'signed';
    }
    if (kind === 'signed' || kind === 'name' || kind === 'title') bySender ||= isSender(text, context);
    if (kind === 'title' || kind === 'job') titled ||= bySender;
  }
  return undefined;
}
