import { among, anyOf, exactly } from './patterns.ts';
import { HEDGE } from './vocabulary.ts';

/** A kind of text that a mail system adds. Every sentence of it must be on its topic. */
export interface Boilerplate {
  heading: RegExp;
  /** The whole phrases that it can begin with. */
  opening: Pick<RegExp, 'test'>;
  /** One of these makes a sentence part of it. */
  strong: RegExp;
  /** So do two of these. */
  weak: RegExp;
}

const begins = (list: string): RegExp => new RegExp(`^${anyOf(list)}(?![a-z])`, 'iu');

const MAIL = `e-?mails?, mail, messages?, communications?, transmissions?, attachments?, senders?, recipients?, contents?,
  nachricht*, absender*, anhänge*, anlagen, inhalt*, courriel, expéditeur, pièces? jointes?, contenu, mensaje, correo,
  remitente, adjuntos?, contenido, messaggio, mittente, allegat*, mensagem, remetente, anexos?, bericht, afzender, bijlage*,
  meddeland*, avsändare*, afsender*, avsender*, wiadomoś*, nadawc*, письмо, сообщени*, отправител*, メール, 送信者, 添付, 邮件, 郵件, 附件`;

const THIS_MAIL = anyOf(`this (e-?mail|electronic|message|mail|communication|transmission),
  (diese|die vorliegende) (e-?mail|nachricht|mail), (ce|cet|le présent) (message|courriel|e-?mail|mail|courrier),
  (este|esta|el presente) (mensaje|correo|e-?mail|mensagem), (questo|questa|il presente|la presente) (messaggio|e-?mail|mail|comunicazione),
  (dit|deze) (bericht|e-?mail|mail), (detta|det här|denna|denne|dette) (e-?post|e-?mail|mail|mejl|meddelande),
  ta wiadomość, niniejsza wiadomość, (это|данное) (письмо|сообщение), この(電子)?メール, 本メール, [本此该這](电子|電子)?(邮件|郵件)`);

const ALARM = `caution, warning, attention, notice, note, alert, important, security (notice|warning|alert), achtung,
  vorsicht, warnung, hinweis, avertissement, atención, precaución, aviso, advertencia, attenzione, atenção, cuidado, let op,
  waarschuwing, varning, advarsel, obs, uwaga, внимание, 注意, 警告`;

const EXTERNAL = `ext, extern(al|e[rs]?|o)?( (e-?mail|mail|sender|message|absender|nachricht))?,
  (e-?mail|mail|courriel|message|correo|expéditeur) e[xs]tern*, 外部(メール|邮件|郵件)?`;

const FROM_OUTSIDE =
  anyOf(`(from|originated|sent|came) outside, an external (sender|source|e-?mail|address|party), außerhalb,
  externen (absender|quelle), l['’]extérieur, (expéditeur|source) externe, fuera de, (remitente|remetente) externo, estern[oa],
  fora d[ao], buiten, utanför, uden for, utenfor, spoza, внешн*, 外部, 社外`);

export const BANNER: Boilerplate = {
  heading: exactly(`${ALARM}, ${EXTERNAL}`),
  opening:
    begins(`${THIS_MAIL}.{0,60}${FROM_OUTSIDE}, this is an external (e-?mail|message), external (e-?mail|sender|message),
    externe (e-?mail|nachricht), externer absender, (e-?mail|mail|courriel|message|correo|expéditeur) e[xs]tern*,
    you don['’]t often get e-?mail, some people who received this message, (do not|don['’]t) (click|open) (on )?(any )?(links|attachments),
    (use|exercise) caution (when|with|before) (opening|clicking|links|attachments), the sender of this (e-?mail|message),
    sie erhalten nicht (oft|häufig), vous (ne recevez|n['’]obtenez) pas souvent, no suele recibir, u ontvangt niet vaak`),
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

const SECRET =
  anyOf(`confidential*, privileged, intended (solely|only|exclusively|for), (sole|exclusive) use, vertraulich*,
  ausschließlich für, confidentiel*, intention exclusive, confidencia*, exclusivamente, riservat*, vertrouwelijk*,
  uitsluitend bestemd, konfidenti*, fortrolig*, poufn*, конфиденциальн*, 機密, 秘密, 保密, 机密`);
const SCANNED = `(has been|was) (virus[- ])?(scanned|checked|swept) (for (the presence of )?(computer )?(viruses|malware|spam)|by .{0,50}(virus|security|scanner)\\p{L}{0,9})`;
const LEGAL_OPENING =
  begins(`${THIS_MAIL}.{0,200}${SECRET}, ${THIS_MAIL}.{0,40}(${SCANNED}|auf viren|en busca de virus|op virussen),
  this is a confidential (e-?mail|message|communication), the (information|contents?) (contained|transmitted|(in|of) this).{0,160}${SECRET},
  (der inhalt dieser|les informations contenues|la información contenida|le informazioni contenute).{0,200}${SECRET},
  (de informatie (in|verzonden)|as informações contidas).{0,200}${SECRET},
  if you are not (the|an) (intended|named) (recipient|addressee), if you (have )?received this \\S{1,20} (in error|by mistake),
  (any|the) (views|opinions) ((or|and) opinions )?(expressed|presented), (please )?(consider|think of|think about) the environment,
  think before (you )?print*, registered (office|address|number)( ?:| is), wenn sie nicht der (richtige|beabsichtigte|vorgesehene),
  si vous n['’]êtes pas (le )?destinataire, virus-free, scanned (for viruses )?by .{0,50}(virus|security|scanner)*,
  l['’]absence de virus dans ce`);
const REGISTERED =
  /^((?:[\p{Lu}\d&(][^ ]{0,30} |(?:and|of|plc) ){0,8}?)(?:is |are )?(?:an? (?:\p{Ll}{1,12} ){1,3})?(?:[Rr]egistered in (?:England|Scotland|Wales|(?:Northern )?Ireland|the UK)|(?:[Aa]uthori[sz]ed and r|r)egulated by the \p{Lu})/u;

function opensDisclaimer(sentence: string): boolean {
  const company = REGISTERED.exec(sentence)?.[1];
  return company === undefined ? LEGAL_OPENING.test(sentence) : !HEDGE.test(company.replace(/^First /, ''));
}

export const DISCLAIMER: Boilerplate = {
  heading: exactly(`${ALARM}, ((e-?mail|legal|important|privacy|confidentiality) )?(disclaimer|notice|note|statement),
    (privileged (and|&) )?confidential(ity)?, (vertraulichkeits|wichtiger )hinweis, haftungsausschluss, aviso (legal|de confidencialidad),
    avis de confidentialité`),
  opening: { test: opensDisclaimer },
  strong: among(
    `confidential*, privileged, intended (solely|only|exclusively|recipients?|for the), addressees?, in error, by mistake,
    unauthori[sz]ed, prohibited, unlawful, liability, liable, (anti-?)?virus*, viren, malware, scanned (by|for), (views|opinions) (or opinions )?(expressed|presented),
    registered (in|office|address|number), regulated by, privacy (policy|notice), personal data, before (you )?print*,
    vertraulich*, irrtümlich*, unbefugt*, unerlaubt*, adressat*, haftung, confidentiel*, destinataires?, par erreur, interdite?s?,
    responsabilit*, confidencia*, destinat[aá]ri*, por (error|engano), pro[h]?ibid*, riservat*, per errore, vietat*, vertrouwelijk*,
    geadresseerde*, aansprakelijk*, konfidenti*, fortrolig*, poufn*, конфиденциальн*, 機密, 秘密, 誤って, 保密, 机密`,
    'g',
  ),
  weak: among(
    `${MAIL}, notify, delete*, destroy, cop(y|ies|ying), disclos*, distribut*, disseminat*, secure, error-free, intercepted,
    monitor*, scanned, company (no|number), clean, individual named, corrupted, incomplete, dangerous content, comuni(que|car)*,
    guarantee*, warrant*, your (system|computer), informieren, löschen, vernichten, détruire, supprimer,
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
/** Nor these, which speak of the request and not of the mail. */
const DECISIVE =
  among(`until, yet, assuming, provided (the|they|he|she|it|we|you), providing, pending, reject(?! all| any)*,
  (please|just) ignore(?! (it|this \\S{1,20}) and), ignore (that|the above), went out, (not|only) valid, void, draft, wrong, hold (it|this), first(?=\\W?$), from (them|him|her),
  cancel(led)?, ship(ping|ment|s)?,
  release, the (vendor|supplier|invoice|order|goods|rest), budget, waiver, signed, tomorrow, next (week|month), (mon|tues|wednes|thurs|fri)day,
  if (?!you (are not|(have )?received? (this|it|the (e-?mail|message))|believe|suspect|think|wish|do not|don['’]t|have any|have (concerns|doubts)|(are|were) (unsure|in|not)|cannot|can['’]t)|unsure|unknown|necessary|this |it |the (reader|recipient|sender)|received|in doubt|verification|any|not|so|such)\\S{1,30},
  (do not|don['’]t) (?!click|open|reply|respond|copy|disclose|use|read|print|forward|distribut|disseminat|share|retain|rely|provide|enter|give|accept|necessarily|represent|reflect|constitute|guarantee|warrant|often|recogni|know|trust|wish|take any|relate)\\p{L}{1,20},
  erst\\W{1,2}(wenn|nach), gilt, envoyé par erreur, payer, pagar, zahlen, sobald, vorbehaltlich, lieferant*, bestellung, rechnung, ungültig, à condition, fournisseur, facture, commande,
  siempre que, hasta que, proveedor, factura, pedido, fornitore, fattura, leverancier, factuur`);
const COURTESY =
  /^(thank you|thanks)( for your (cooperation|understanding))?\.?$|^(for (more|further) (information|details),? (please )?(visit|see|go to):? )?(www\.|https?:)\S+$/i;
const CLAUSES = /[,;:] | [-–—] | (?:and|but|so|unless|once|when|und|aber|et|mais|y|pero) /;
const DECORATION = /^(?:[-\s*_=#|~[\]⚠🌳🌲]|\ufe0f)+/u;
const MAX_SENTENCE = 1000;
const MAX_PARAGRAPH = 5000;

/** A mail program fills a line to somewhere between these before it wraps. */
function wraps(line: string, next: string): boolean {
  const reach = line.length + 1 + (next.split(' ', 1)[0] as string).length;
  if (/ (and|is|for|by|the|of)$/.test(line) && /^\p{Ll}/u.test(next)) return true;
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

const isImpersonal = (sentence: string): boolean =>
  sentence.length <= MAX_SENTENCE && !PERSONAL.test(sentence) && !DECISIVE.test(sentence) && !sentence.endsWith('?');

const isOnTopic = (sentence: string, kind: Boilerplate): boolean =>
  distinct(sentence, kind.strong) > 0 || distinct(sentence, kind.weak) > 1 || COURTESY.test(sentence);

/** A condition can be tacked on to a sentence that is on topic. */
function staysOnTopic(sentence: string, kind: Boilerplate): boolean {
  if (COURTESY.test(sentence) || /^registered (office|address)/i.test(sentence)) return true;
  return sentence
    .replace(/authori[sz]ed and regulated/i, 'regulated')
    .split(CLAUSES)
    .every(
      (clause) =>
        distinct(clause, kind.strong) + distinct(clause, kind.weak) > 0 ||
        (clause.split(' ').length <= 2 && !HEDGE.test(clause)),
    );
}

/** Whether a paragraph could be a banner or a disclaimer in words that we do not know. */
export function isAboutMail(paragraph: string): boolean {
  const sentences = sentencesOf(paragraph);
  return (
    sentences.every(isImpersonal) && sentences.some((each) => isOnTopic(each, BANNER) || isOnTopic(each, DISCLAIMER))
  );
}

/** How many lines from `first` on are this kind of boilerplate. `strict` is for where a person would write. */
export function boilerplateLength(lines: string[], first: number, kind: Boilerplate, strict = false): number {
  let end = first;
  let opened = false;
  let headings = 0;
  for (let at = first; at < lines.length; at++) {
    let text = lines[at] as string;
    if (text === '') continue;
    while (text.length < MAX_PARAGRAPH && wraps(lines[at] as string, lines[at + 1] ?? '')) text += ` ${lines[++at]}`;
    const sentences = sentencesOf(withoutHeadings(text, kind));
    // "Warning" by itself may be the person's own word, so it counts only once its text has followed.
    if (sentences.length === 0 && !/ext|外部/i.test(text)) {
      if (++headings > 4) break;
      continue;
    }
    if (!opened && sentences[0] && !kind.opening.test(sentences[0].slice(0, MAX_SENTENCE))) break;
    const fits = (sentence: string): boolean =>
      isImpersonal(sentence) && isOnTopic(sentence, kind) && (!strict || staysOnTopic(sentence, kind));
    if (!sentences.every(fits)) break;
    opened ||= sentences.length > 0;
    end = at + 1;
  }
  return end - first;
}
