import { among, anyOf, exactly } from './patterns.ts';

/** A kind of text that a mail system adds. Every sentence of it must be on its topic. */
export interface Boilerplate {
  heading: RegExp;
  /** How it begins. */
  opening: RegExp;
  /** One of these makes a sentence part of it. */
  strong: RegExp;
  /** So do two of these. */
  weak: RegExp;
}

const begins = (list: string): RegExp => new RegExp(`^${anyOf(list)}`, 'iu');

const MAIL = `e-?mails?, mail, messages?, communications?, transmissions?, attachments?, senders?, recipients?, contents?,
  nachricht*, absender*, anhänge*, anlagen, inhalt*, courriel, expéditeur, pièces? jointes?, contenu, mensaje, correo,
  remitente, adjuntos?, contenido, messaggio, mittente, allegat*, mensagem, remetente, anexos?, bericht, afzender, bijlage*,
  meddeland*, avsändare*, afsender*, avsender*, wiadomoś*, nadawc*, письмо, сообщени*, отправител*, メール, 送信者, 添付, 邮件, 郵件, 附件`;

const THIS_MAIL = `this (e-?mail|electronic|message|mail|communication|transmission|is an? (external|confidential)),
  (diese|die vorliegende) (e-?mail|nachricht|mail), (ce|cet|le présent) (message|courriel|e-?mail|mail|courrier),
  (este|esta|el presente) (mensaje|correo|e-?mail|mensagem), (questo|questa|il presente|la presente) (messaggio|e-?mail|mail|comunicazione),
  (dit|deze) (bericht|e-?mail|mail), (detta|det här|denna|denne|dette) (e-?post|e-?mail|mail|mejl|meddelande),
  ta wiadomość, niniejsza wiadomość, (это|данное) (письмо|сообщение), この(電子)?メール, 本メール, [本此该這](电子|電子)?(邮件|郵件)`;

const ALARM = `caution, warning, attention, notice, note, alert, important, security (notice|warning|alert), achtung,
  vorsicht, warnung, hinweis, avertissement, atención, precaución, aviso, advertencia, attenzione, atenção, cuidado, let op,
  waarschuwing, varning, advarsel, obs, uwaga, внимание, 注意, 警告`;

const EXTERNAL = `ext, extern(al|e[rs]?|o)?( (e-?mail|mail|sender|message|absender|nachricht))?,
  (e-?mail|mail|courriel|message|correo|expéditeur) e[xs]tern*, 外部(メール|邮件|郵件)?`;

export const BANNER: Boilerplate = {
  heading: exactly(`${ALARM}, ${EXTERNAL}`),
  opening: begins(`${THIS_MAIL}, ${EXTERNAL}, you don['’]t often get, some people who received this,
    (do not|don['’]t) (click|open), (use|exercise) caution, the sender of this, sie erhalten nicht (oft|häufig),
    vous (ne recevez|n['’]obtenez) pas souvent, no suele recibir, u ontvangt niet vaak`),
  strong: among(
    `(from|originated|sent|came) outside, outside (of )?(the|your|our), external (sender|source|e-?mail|address|party),
    often get e-?mail, learn why this is important, phishing, suspicious, (use|exercise) caution, be (careful|cautious|vigilant),
    außerhalb, externe[nmr]? (absender|quelle|e-?mail), nicht (oft|häufig) e-?mails, warum dies wichtig ist, extérieur, externe,
    pas souvent, pourquoi (c['’]est|cela est) important, fuera de, extern[oa], suele recibir, por qué esto es importante,
    estern[oa], fora d[ao], buiten, niet vaak, waarom dit belangrijk is, utanför, uden for, utenfor, spoza, внешн*, 外部, 社外`,
    'g',
  ),
  weak: among(
    `${MAIL}, click*, links?, open*, safe, trust*, recogni[sz]e, passwords?, credentials, klick*, öffnen, sicher, cliqu*,
    liens?, ouvr*, clic*, enlaces?, abra, aprire, klik*, länkar, linki, ссылк*, リンク, 链接`,
    'g',
  ),
};

export const DISCLAIMER: Boilerplate = {
  heading: exactly(`${ALARM}, ((e-?mail|legal|important|privacy|confidentiality) )?(disclaimer|notice|note|statement),
    (privileged (and|&) )?confidential(ity)?, (vertraulichkeits|wichtiger )hinweis, haftungsausschluss, aviso (legal|de confidencialidad),
    avis de confidentialité`),
  opening: begins(`${THIS_MAIL}, the (information|contents?) (contained |transmitted )?(in|of|by|is) (this|intended),
    if you (are not|have received|received), (any|the) (views|opinions), (please )?(consider|think of|think about) the environment,
    think before (you )?print, .{0,80}registered (in|office|address|number), .{0,80}(authori[sz]ed and )?regulated by the,
    der inhalt dieser, wenn sie nicht der, les informations contenues, si vous n['’]êtes pas, la información contenida,
    le informazioni contenute, de informatie (in|verzonden), as informações contidas, virus-free`),
  strong: among(
    `confidential*, privileged, intended (solely|only|exclusively|recipients?|for the), addressees?, in error, by mistake,
    unauthori[sz]ed, prohibited, unlawful, liability, liable, virus*, malware, (views|opinions) (or opinions )?(expressed|presented),
    registered (in|office|address|number), regulated by, privacy (policy|notice), personal data, before (you )?print*,
    vertraulich*, irrtümlich*, unbefugt*, unerlaubt*, adressat*, haftung, confidentiel*, destinataires?, par erreur, interdite?s?,
    responsabilit*, confidencia*, destinat[aá]ri*, por (error|engano), pro[h]?ibid*, riservat*, per errore, vietat*, vertrouwelijk*,
    geadresseerde*, aansprakelijk*, konfidenti*, fortrolig*, poufn*, конфиденциальн*, 機密, 秘密, 誤って, 保密, 机密`,
    'g',
  ),
  weak: among(
    `${MAIL}, notify, delete*, destroy, cop(y|ies|ying), disclos*, distribut*, disseminat*, secure, error-free, intercepted,
    monitor*, scanned, guarantee*, warrant*, your (system|computer), informieren, löschen, vernichten, détruire, supprimer,
    elimin*, destru*, cancellar*, verwijder*, 削除, 删除`,
    'g',
  ),
};

/** No mail system writes these, in any sentence. */
const PERSONAL =
  among(`my, i['’](m|ll|d|ve), i (am|will|would|want|need|do|have|think|meant?|can), p\\.? ?s, actually, wait,
  hold (on|off), only (if|when|after|the), but only, as long as, provided that, on condition, half, price, discount, pay, approv*, instead,
  sorry, disregard (that|the above), (sent|answered|replied) (this |it )?(in error|by mistake), ich, nur wenn, preis, hälfte,
  je, seulement si, prix, moitié, solo s[ie], precio, prezzo, mitad, ik, \\p{Sc} ?\\d+, \\d+ ?(\\p{Sc}|%|eur|usd)`);
const COURTESY = /^(thank you|thanks)( for your (cooperation|understanding))?\.?$|^(www\.|https?:)\S+$/i;
const DECORATION = /^(?:[-\s*_=#|~[\]⚠🌳🌲]|\ufe0f)+/u;
const MAX_SENTENCE = 1000;

/** A mail program fills a line to somewhere between these before it wraps. */
function wraps(line: string, next: string): boolean {
  const reach = line.length + 1 + (next.split(' ', 1)[0] as string).length;
  if (next === '' || line.length > 100 || reach < 60 || /[.!?。]\W?$/.test(line)) return false;
  return next.includes(' ') || /[.>\]]$/.test(next);
}

function distinct(sentence: string, terms: RegExp): number {
  return new Set(sentence.toLowerCase().match(terms)).size;
}

function sentencesOf(text: string): string[] {
  return text
    .replace(/<(https?|mailto):[^<>\s]{1,2000}>/g, '')
    .split(/(?<=[.!?])(?<!\b(?:No|Co|Inc|Ltd|St|e\.g|i\.e|bzw|ggf|[A-Z])\.) |(?<=[。！])/)
    .map((sentence) => sentence.replace(DECORATION, '').trim())
    .filter(Boolean);
}

/** Takes "CAUTION:" or "[EXTERNAL]" off the start. */
function withoutHeadings(text: string, kind: Boilerplate): string {
  let rest = text;
  for (let count = 0; count < 3; count++) {
    const [whole = '', title = ''] =
      /^[^\p{L}\p{N}]{0,80}([\p{L} &-]{2,40}?) ?(?:[:：!.\]】*]{1,9} ?|- |$)/u.exec(rest) ?? [];
    if (!kind.heading.test(title)) break;
    rest = rest.slice(whole.length);
  }
  return rest;
}

/** How many lines from `first` on are this kind of boilerplate. */
export function boilerplateLength(lines: string[], first: number, kind: Boilerplate): number {
  let end = first;
  let opened = false;
  let headings = 0;
  for (let at = first; at < lines.length; at++) {
    let text = lines[at] as string;
    if (text === '') continue;
    while (wraps(lines[at] as string, lines[at + 1] ?? '')) text += ` ${lines[++at]}`;
    const sentences = sentencesOf(withoutHeadings(text, kind));
    // "Warning" by itself may be the person's own word, so it counts only once its text has followed.
    if (sentences.length === 0 && !/ext|外部/i.test(text)) {
      if (++headings > 4) break;
      continue;
    }
    const onTopic = (sentence: string): boolean =>
      sentence.length <= MAX_SENTENCE &&
      !PERSONAL.test(sentence) &&
      !sentence.endsWith('?') &&
      (distinct(sentence, kind.strong) > 0 || distinct(sentence, kind.weak) > 1 || COURTESY.test(sentence));
    if (!sentences.every(onTopic)) break;
    if (!opened && sentences[0] && !kind.opening.test(sentences[0])) break;
    opened ||= sentences.length > 0;
    end = at + 1;
  }
  return end - first;
}
