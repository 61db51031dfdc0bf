// All that a person or their device may add to an answer without a confirmation. Each list is matched whole.
import type { Address } from '../../base/addresses.ts';
import { keyOf } from './lines.ts';
import { anyOf, exactly, fold, wordsOf } from './patterns.ts';

/** The line with which a person says that the rest of what they wrote is their signature. */
export const MY_SIGNATURE = 'That is my signature';

const HELLO =
  anyOf(`hi, hello, hey, dear, good (morning|afternoon|evening), hallo, guten (morgen|tag), moin, bonjour, salut,
  hola, buenos días, buenas tardes, ciao, buongiorno, olá, bom dia, boa tarde, hoi, beste, hej, hei, cześć, dzień dobry,
  dobrý den, здравствуйте, добрый день, привет, 你好, 您好, こんにちは, お疲れ様です, 안녕하세요`);
const GREETING = new RegExp(
  `^${HELLO}(?: (all|team|there|everyone|zusammen)| (?<name>\\p{L}{2,20})(?= ?[,!]))? ?[,!.。:]?$`,
  'iu',
);

const OPENS_WITH_HELLO = new RegExp(`^${HELLO} \\S+$`, 'iu');

const CLOSING = anyOf(`(many |with )?thanks( a lot| so much| very much| again| in advance| all)?, thx, ty, tks,
  thank you( very much| so much)?, much appreciated, cheers, all the best, best wishes, br, kr, rgds, v/r, respectfully,
  (with )?((very )?(best|kind|kindest|warm|warmest) )?regards, best, warmly, (yours )?(sincerely|faithfully|truly), yours,
  have a (good|nice|great) (day|weekend|one), take care,
  danke( schön| sehr|schön)?, (vielen|besten|herzlichen) dank, mfg, vg, lg, gru(ß|ss), grü(ß|ss)e,
  (mit )?(freundliche|beste|viele|liebe|herzliche|schöne)[nm]? (grü(ß|ss)en?|gru(ß|ss)),
  merci( beaucoup| bien| d['’]avance)?, (bien )?cordialement, cdt, cdlt, bien à (vous|toi), bonne journée,
  (sincères |meilleures )?salutations, (muchas )?gracias, saludos( cordiales)?, un (cordial )?saludo, atentamente,
  grazie( mille)?, (cordiali |distinti )?saluti, (muito )?obrigad[oa], atenciosamente, (melhores )?cumprimentos,
  abraços?, bedankt, dank (je|u)( wel)?, (met )?(vriendelijke|hartelijke) groet(en)?, groet(en|jes)?, mvg,
  tack, takk?, mvh, (med )?(vänliga? hälsning(ar)?|ven[n]?lig hilsen), hälsningar, hilsen, kiitos,
  (ystävällisin )?terveisin, dziękuję, dzięki, pozdrawiam, z poważaniem, děkuji, díky, s pozdravem, köszönöm,
  üdvözlettel, mulțumesc, cu stimă, teşekkürler, saygılarımla, ευχαριστώ, спасибо, с уважением, дякую, з повагою,
  תודה, בברכה, شكرا, شكراً, مع التحية, धन्यवाद, terima kasih, 谢谢, 謝謝, 多谢, 此致, 敬礼, 祝好, 以上(です)?,
  ありがとうございま(す|した), (どうぞ)?(よろしく|宜しく)お願い(いた|致)?します, 감사합니다, 고맙습니다`);
const ONE_CLOSING = `${CLOSING}(?![\\p{L}\\p{N}'’])`;
const CLOSINGS = new RegExp(
  `^${ONE_CLOSING}(?:[ ,.!。、/|]{1,4}(?:(?:and|und|et|y|e|en|&) )?${ONE_CLOSING}){0,2}`,
  'iu',
);
const PUNCTUATION = /[\s,.!。、！*_~|"'’()–—-]|[👍🙂😊✅]\p{Emoji_Modifier}?/gu;

const DEVICE = '(iphone|ipad)';
const SYSTEM = '(ios|android|mac|windows)';
const FOOTER =
  exactly(`sent from my (iphone|ipad|phone|mobile|android( device| phone)?|(samsung )?galaxy( smartphone)?),
  (get|sent from) outlook( for ${SYSTEM})?, sent from mail for windows( 10)?, sent from gmail mobile,
  sent (from|with) proton mail( for ${SYSTEM}| secure email)?, sent from yahoo mail (for|on) (iphone|ipad|android),
  von meinem (iphone|ipad|galaxy) gesendet, (gesendet von )?outlook für ${SYSTEM}( beziehen| herunterladen)?,
  envoyé de mon ${DEVICE}, (envoyé à partir de|obtenir|télécharge[rz]) outlook pour ${SYSTEM},
  enviado (desde mi|do meu) ${DEVICE}, (obtener|obter|enviado desde) (o )?outlook para ${SYSTEM}, inviato da ${DEVICE},
  (scarica|ottieni|inviato da) outlook per ${SYSTEM}, verstuurd vanaf mijn ${DEVICE}, verzonden vanuit outlook voor ${SYSTEM},
  (skickat från|sendt fra) min ${DEVICE}, (skickat från|sendt fra|hämta|hent) outlook (för|til|for) ${SYSTEM},
  lähetetty (iphonesta|ipadista), wysłane z iphone['’]a, odesláno z iphonu, отправлено с ${DEVICE}, ${DEVICE}から送信,
  outlook for ${SYSTEM} ?を取得, 发自我的 ?${DEVICE}, 获取 ?outlook for ${SYSTEM}, 從我的 ?${DEVICE} ?傳送, 나의 ${DEVICE}에서 보냄`);

/** What Microsoft 365 puts above mail from this address, by itself or by the rule in its manual. */
export function usualBanners(address: string): string[] {
  const learn = 'Learn why this is important';
  const rare = `You don't often get email from ${address}. ${learn}`;
  return [
    rare,
    `${rare} at https://aka.ms`,
    `Some people who received this message don't often get email from ${address}. ${learn}`,
    'CAUTION: This email originated from outside of the organization. Do not click links or open attachments unless you recognize the sender and know the content is safe.',
  ];
}

/** Words of their name or address, in any order, each once. An initial counts beside a whole word. */
export function isOwnName(text: string, { name, address }: Address): boolean {
  const own = new Set(wordsOf(fold(`${name} ${address.replace(/[+@].*/, '')}`)));
  const bare = fold(text).replace(/[<>]/g, ' ').replace(PUNCTUATION, ' ').trim();
  const words = bare.split(/ +/).filter(Boolean);
  if (words.length > 0 && keyOf(bare) === keyOf(name)) return true;
  const whole = words.filter((word) => own.delete(word));
  const initials = words.filter((word) => !whole.includes(word));
  return (
    new Set(words).size === words.length &&
    initials.every(
      (letter) => whole.length > 0 && /^\p{L}$/u.test(letter) && [...own].some((word) => word.startsWith(letter)),
    )
  );
}

/** Such as "Hi," or "Hi Ann,". We cannot know who they greet, so one capitalised word before the comma passes. */
export function isGreeting(text: string): boolean {
  const match = GREETING.exec(text);
  return match !== null && /^\p{Lu}\p{Ll}+$/u.test(match.groups?.name ?? 'Ann');
}

export const beginsWithHello = (text: string): boolean => OPENS_WITH_HELLO.test(text);

/** Thanks, a closing, the sender's own name, or a device's footer. */
export function isCourtesy(text: string, sender: Address): boolean {
  const bare = text.replace(/^[\s,;*_–—-]+|[*_]+$/g, '');
  return FOOTER.test(bare.replace(/\.$/, '').trim()) || isOwnName(bare.replace(CLOSINGS, ''), sender);
}
