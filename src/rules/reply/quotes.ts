import { among, anyOf, exactly } from './patterns.ts';
import { HEDGE } from './vocabulary.ts';

const WROTE = among(`wrote, writes, schrieb, écrit, escribió, escriure, scritto, escreveu, schreef, geschreven, skrev,
  skreiv, kirjoitti, napisał*, pisze, napsal*, napísal*, írta, scris, yazdı, έγραψε, написал*, пишет, пише, menulis,
  viết, כתב*, מאת, كتب*, 写道, 寫道, 書きました, のメール, 작성, เขียนว่า`);
const ON = anyOf(`on, at, am, le, el, il, em, no dia, op, den, på, w dniu, dnia, dne, dňa, în, pe, στις, pada, vào,
  בתאריך, في, 在, 于, 於, เมื่อ`);
const DATE_FIRST = new RegExp(`^(?:${ON} ?(?:[\\p{L}.,-]{1,14} ){0,3}|\\p{L}{2,4}[.,]{0,2} )?\\d`, 'iu');
const NAME_FIRST = /^["']?[\p{Lu}\p{Lo}]|^[^\s<>@]{1,64}@/u;
const TIME = /\d[:.h]\d\d(?!\d)|\d{4}/;
const ADDRESS = /<[^\s<>@]{1,64}@[^\s<>]{1,200} ?[<>]/;

const FROM = exactly(`from, von, de, da, van, från, fra, lähettäjä, od, nadawca, feladó, de la, kimden, gönderen, από,
  от, от кого, від, dari, từ, מאת, من, 发件人, 寄件者, 寄件人, 差出人, 送信元, 보낸 ?사람, จาก`);
const SUBJECT = exactly(`subject, betreff, objet, sujet, asunto, assumpte, oggetto, assunto, onderwerp, ämne, emne,
  aihe, temat, předmět, predmet, tárgy, subiect, konu, θέμα, тема, subjek, perihal, chủ đề, נושא, الموضوع, 主题, 主旨,
  主題, 件名, 제목, เรื่อง`);
const ORIGINAL = exactly(`original( message| e?-?mail)?, reply message, replied message, forwarded message,
  (ursprüngliche|weitergeleitete) nachricht, original-?nachricht, (message|e-mail) (d['’]origine|original|transféré),
  mensaje (original|reenviado), messaggio (originale|inoltrato), mensagem (original|encaminhada),
  oorspronkelijk bericht, ursprungligt meddelande, originalmeddelande, oprindelig meddelelse, opprinnelig melding,
  alkuperäinen viesti, oryginalna wiadomość, wiadomość oryginalna, původní (zpráva|e-mail), eredeti üzenet,
  исходное сообщение, 原始邮件, 邮件原件, 回复的原邮件, 原始郵件, 元のメッセージ, 원본 메시지`);

export const FOOTER = 'Sent by Rowbell';

const MAX_LINE = 400;
/** No mail program wraps a line that is shorter. */
const WRAPPED = 40;

function isDatedAttribution(text: string): boolean {
  const bare = text.replace(/^-{2,} ?/, '').replace(/ ?-{2,}$/, ':');
  if (!/[:：]$|のメール$/.test(bare) || !TIME.test(bare) || !(WROTE.test(bare) || ADDRESS.test(bare))) return false;
  if (DATE_FIRST.test(bare)) return !HEDGE.test(bare.slice(0, bare.search(/\d/)).replace(/^no dia|\w{3,6}day/gi, ''));
  return beginsWithName(bare);
}

function beginsWithName(text: string): boolean {
  const ends = [text.search(WROTE), text.indexOf('<'), text.search(/, \d/)].filter((at) => at > 0);
  const name = text.slice(0, Math.min(...ends)).trim();
  return NAME_FIRST.test(name) && name.split(' ').length <= 5 && (name.includes('@') || !HEDGE.test(name));
}

/** How many of the lines that end at `last` say "On Tuesday, Ann wrote:". */
export function attributionLength(lines: string[], last: number): number {
  const final = lines[last] ?? '';
  if (final.length > MAX_LINE || !/[:：-]$|のメール$/.test(final)) return 0;
  let text = final;
  for (let length = 1; length <= 3; length++) {
    const first = lines[last - length + 1] ?? '';
    if (length > 1) text = `${first} ${text}`.replace('< ', '<');
    if (first === '' || text.length > MAX_LINE) break;
    // A wrapped one has its date on its first line; otherwise that line may be the person's own.
    if ((length === 1 || (first.length >= WRAPPED && /\d/.test(text) && isStart(first))) && isDatedAttribution(text))
      return length;
  }
  const undated =
    /^Quoting [^<>]{0,80}<[^<>]{3,200}>:$/.test(final) || /^[^<>]{1,80}(<[^<>]{3,200}>)? wrote:$/.test(final);
  return undated && beginsWithName(final) ? 1 : 0;
}

const isStart = (line: string): boolean => (DATE_FIRST.test(line) && TIME.test(line)) || ADDRESS.test(line);

function labelOf(line = ''): string | undefined {
  if (line.length > 2000) return undefined;
  return /^[*| ]{0,4}([\p{L}\p{M} -]{1,24})\*{0,2}[:：]/u.exec(line)?.[1]?.trim();
}

/** How many lines from `first` on are the From, Sent, To and Subject that Outlook puts above a quote. */
export function headerBlockLength(lines: string[], first: number): number {
  const from = labelOf(lines[first]);
  // The names of variables, such as "from", are in lower case.
  if (!from || /^\p{Ll}/u.test(from)) return 0;
  if (!FROM.test(from)) return foreignBlockLength(lines, first);
  let labels = 0;
  let unlabelled = 0;
  for (let at = first + 1; at < first + 14; at++) {
    const label = labelOf(lines[at]);
    if (label && FROM.test(label)) return 0;
    if (label && SUBJECT.test(label))
      return labels > 0 || ADDRESS.test(lines[first] as string) ? blockEnd(lines, at) - first : 0;
    if (label) labels++;
    else if (lines[at] && !lines[at]?.includes('@') && ++unlabelled > 1) return 0;
  }
  return 0;
}

/** In a language that is not listed, the shape tells: a sender, a time, a recipient and one more. */
function foreignBlockLength(lines: string[], first: number): number {
  const block = lines.slice(first, first + 4);
  if (block.length < 4 || !block.every(labelOf)) return 0;
  const [sender = '', sent = ''] = block;
  return ADDRESS.test(sender) && /\d{4}/.test(sent) && /\d[:.]\d\d/.test(sent) ? blockEnd(lines, first + 3) - first : 0;
}

function blockEnd(lines: string[], known: number): number {
  let end = known + 1;
  while (end < known + 5 && labelOf(lines[end])) end++;
  return end;
}

/** The line after the last footer of Rowbell's own, which shows where a quote without marks ends. */
export function afterFooter(lines: string[], from: number): number | undefined {
  const start = lines.findLastIndex((line) => line.startsWith(FOOTER));
  const wrapped = lines.slice(start, start + 4).findIndex((line) => line.endsWith('.'));
  return start < from || wrapped < 0 ? undefined : start + wrapped + 1;
}

/** Whether this is a line such as "-----Original Message-----". */
export function isSeparator(line: string): boolean {
  const title = line.length < 120 && /^[-_=]{2,} ?([^-_=].{0,50}?) ?[-_=]{2,}$/.exec(line)?.[1];
  return title ? ORIGINAL.test(title) : false;
}
