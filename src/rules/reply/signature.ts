import { BANNER, boilerplateLength, DISCLAIMER } from './boilerplate.ts';
import { fold, wordsOf } from './patterns.ts';
import { CLOSINGS, CONNECTOR, CONTACT_LABEL, DEVICE, HEDGE, TRADE, WHOLE_CLOSING } from './vocabulary.ts';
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
const CASELESS = /\p{Lo}/u;

/** What is known about the lines under a response. */
interface Context {
  /** The words of the sender's name and address. */
  own: Set<string>;
  mailbox: string;
  named: boolean;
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
  return {
    own: new Set([...name, name.join(''), initials, ...wordsOf(address.replace(/\.\w+$/, ''))]),
    mailbox: address.split('@')[0] as string,
    named: name.length > 0 && !sender?.name?.includes('@'),
    keywords: new Set(keywords.map(fold)),
  };
}

const isOwn = (word: string, { own }: Context): boolean => own.has(plain(word));

/** Whether the text is capitalised as a name, a title or an address is, and as no sentence is. */
function isLabel(text: string, context: Context): boolean {
  if (/[^\p{L}\p{M}\p{N} .,:;|/&()<>[\]'’"#+·•–—®™©〒・：（）☎📞📱✉📧🌐📍-]/u.test(text.replaceAll('\ufe0f', '')))
    return false;
  const words = wordsOf(text);
  const others = words.filter((word) => !isOwn(word, context));
  // "Max Weber" is a name, and "Max 500" is not.
  const said = others.join(' ').replace(/\bMax (?=\p{Lu}\p{Ll})/u, '');
  if (HEDGE.test(said) || /\p{L}['’]t\b|\.\.\./iu.test(text)) return false;
  if ([text, ...words].some((word) => context.keywords.has(fold(word)))) return false;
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

function isSender(text: string, context: Context): boolean {
  const words = wordsOf(text);
  const known = (word: string): boolean =>
    isOwn(word, context) || (word.length > 2 && context.mailbox.endsWith(plain(word)));
  return words.some(known) && (!CASELESS.test(text) || words.every(known));
}

/** What is left of a line after its "Thanks," or "Kind regards", if it begins with one. */
function afterClosing(line: string): string | undefined {
  if (WHOLE_CLOSING.test(line.replace(/[ ,.!。]{1,4}$/, ''))) return '';
  let end = 0;
  CLOSINGS.lastIndex = 0;
  while (CLOSINGS.test(line)) end = CLOSINGS.lastIndex;
  return end > 0 ? line.slice(end) : undefined;
}

type Kind = 'nothing' | 'rule' | 'closing' | 'signed' | 'contact' | 'title' | 'name' | 'label' | 'remark';

function kindOf(line: string, context: Context): Kind {
  if (line === '' || DEVICE.test(line)) return 'nothing';
  if (line.length > MAX_LINE) return 'remark';
  if (RULE.test(line)) return /^\.+$/.test(line) ? 'remark' : 'rule';
  const rest = afterClosing(line);
  if (rest === '') return 'closing';
  if (rest !== undefined && isName(rest, context) && (!CASELESS.test(rest) || isSender(rest, context))) return 'signed';
  // A date looks much like a telephone number.
  if (DATE.test(line)) return 'remark';
  const text = line.replace(REGISTER, ' ').replace(CONTACT, ' ').replace(EXTENSION, ' ');
  if (!isLabel(text, context)) return 'remark';
  const words = wordsOf(text);
  if (text !== line && words.every((word) => CONTACT_LABEL.test(word) || /^\d+$/.test(word))) return 'contact';
  if (text !== line || TRADE.test(text) || POSTCODE.test(text)) return 'title';
  return isName(text, context) ? 'name' : 'label';
}

function tidy(line: string): string {
  const text = line.replace(LINK, ' ').replace(FRIENDLY, ' ').replace(BY_PROXY, '');
  return (RULE.test(text) ? text : text.replace(/[*_]/g, '')).replace(/ {2,}/g, ' ').trim();
}

/**
 * The first line that is not known to be harmless: thanks, a signature, a device's footer or a disclaimer.
 * A condition can be put in any words of any language, so nothing is let through for merely looking innocent.
 */
export function firstRemark(lines: string[], sender: Sender | undefined, keywords: string[]): string | undefined {
  const context = contextOf(sender, keywords);
  const texts = lines.map(tidy);
  const kinds: Kind[] = [];
  while (kinds.length < lines.length) {
    const at = kinds.length;
    const kind = kindOf(texts[at] as string, context);
    const settled = kind === 'nothing' || kind === 'rule';
    const length = settled ? 0 : boilerplateLength(lines, at, DISCLAIMER) || boilerplateLength(lines, at, BANNER);
    if (length === 0 && kind === 'remark') return lines[at];
    kinds.push(...(length > 0 ? Array<Kind>(length).fill('nothing') : [kind]));
  }

  const lastDetail = kinds.findLastIndex((kind) => kind === 'contact' || kind === 'title');
  let stage: 'open' | 'closed' | 'signed' = 'open';
  for (const [at, kind] of kinds.entries()) {
    const text = texts[at] as string;
    const several = wordsOf(text).length > 1;
    const next = kinds.slice(at + 1, at + 5).find((each) => each !== 'nothing');
    if (kind === 'signed') stage = 'signed';
    else if (kind === 'closing' || kind === 'rule') stage = stage === 'signed' ? stage : 'closed';
    else if (kind === 'nothing' || kind === 'contact') continue;
    else if (stage === 'signed') {
      // A word that could be anything passes only inside a signature, never as its last line.
      const harmless = kind === 'title' || at < lastDetail || (kind === 'name' && (several || isSender(text, context)));
      if (!harmless) return lines[at];
    } else {
      const detailed = next === 'title' || next === 'contact';
      const fullName = several && !CASELESS.test(text) && (!context.named || detailed);
      // Without capitals, a name looks like any other word.
      const expected = stage === 'closed' && (!CASELESS.test(text) || detailed);
      const vouched = expected || isSender(text, context) || fullName || /^[-–—] ?\p{Lu}/u.test(text);
      if (kind === 'label' || !(vouched || (kind === 'title' && detailed))) return lines[at];
      stage = 'signed';
    }
  }
  return undefined;
}
