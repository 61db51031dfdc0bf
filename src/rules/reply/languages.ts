/** How mail programs introduce a quote. Punctuation is left out, and a final ? makes a word optional. */
export interface Language {
  /** Such as "On DATE, WHO wrote:". */
  attributions: string;
  /** Outlook's labels for the sender, the date, the recipient and the subject. */
  labels: [from: string, date: string, to: string, subject: string];
  /** The title above those. */
  original?: string;
}

const NORDIC = 'den? DATE skrev WHO, på DATE skrev WHO, WHO skrev følgende? den? DATE';

export const LANGUAGES: Record<string, Language> = {
  en: {
    attributions: 'on DATE WHO wrote, at DATE WHO wrote, WHO wrote, WHO wrote on DATE, WHO writes, quoting WHO',
    labels: ['from', 'sent, date', 'to', 'subject'],
    original: 'original message, reply message',
  },
  de: {
    attributions: 'am DATE schrieb WHO, WHO schrieb, WHO schrieb am DATE, WHO hat am DATE geschrieben, zitat von WHO',
    labels: ['von', 'gesendet, datum', 'an', 'betreff'],
    original: 'ursprüngliche nachricht, original-?nachricht',
  },
  fr: {
    attributions: 'le DATE WHO a écrit, WHO a écrit, WHO a écrit le DATE',
    labels: ['de', 'envoyé, date', 'à, pour', 'objet, sujet'],
    original: "message d['’]origine, message original",
  },
  es: {
    attributions: 'el DATE WHO escribió, WHO escribió, WHO escribió el DATE',
    labels: ['de', 'enviado( el)?, fecha', 'para', 'asunto'],
    original: 'mensaje original',
  },
  ca: {
    attributions: 'el DATE WHO va escriure, el DATE WHO ha escrit, missatge de WHO del dia DATE',
    labels: ['de', 'enviat( el)?, data', 'per a', 'tema, assumpte'],
  },
  it: {
    attributions: 'il giorno? DATE WHO ha scritto, WHO ha scritto, WHO ha scritto il DATE',
    labels: ['da', 'inviato, data', 'a', 'oggetto'],
    original: 'messaggio originale',
  },
  pt: {
    attributions:
      'em DATE WHO escreveu, no dia DATE WHO escreveu, às DATE WHO escreveu, WHO escreveu no? dia? em? DATE',
    labels: ['de', 'enviad[ao]( em)?, data', 'para', 'assunto'],
    original: 'mensagem original',
  },
  nl: {
    attributions: 'op DATE schreef WHO, op DATE heeft WHO het? volgende? geschreven, WHO schreef op DATE',
    labels: ['van', 'verzonden, datum', 'aan', 'onderwerp'],
    original: 'oorspronkelijk bericht',
  },
  sv: {
    attributions: NORDIC,
    labels: ['från', 'skickat, datum', 'till', 'ämne'],
    original: 'ursprungligt meddelande, originalmeddelande',
  },
  da: {
    attributions: NORDIC,
    labels: ['fra', 'sendt, dato', 'til', 'emne'],
    original: 'oprindelig (meddelelse|besked)',
  },
  nb: { attributions: NORDIC, labels: ['fra', 'sendt, dato', 'til', 'emne'], original: 'opprinnelig melding' },
  fi: {
    attributions: 'DATE WHO kirjoitti, WHO kirjoitti DATE',
    labels: ['lähettäjä', 'lähetetty, päivämäärä', 'vastaanottaja', 'aihe'],
    original: 'alkuperäinen viesti',
  },
  et: { attributions: 'DATE WHO kirjutas, WHO kirjutas DATE', labels: ['saatja', 'saadetud', 'adressaat', 'teema'] },
  pl: {
    attributions: `w dniu DATE WHO pisze, w? dniu? dnia? DATE użytkownik? WHO napisał a?,
      wiadomość napisana przez WHO w dniu DATE`,
    labels: ['od', 'wysłan[eo], data', 'do', 'temat'],
    original: 'oryginalna wiadomość, wiadomość oryginalna',
  },
  cs: {
    attributions: 'dne? DATE odesílatel? WHO napsal a?',
    labels: ['od', 'odesláno, datum', 'komu', 'předmět'],
    original: 'původní (zpráva|e-mail)',
  },
  sk: {
    attributions: 'dňa? DATE používateľ? WHO napísal a?',
    labels: ['od', 'odoslané, dátum', 'komu', 'predmet'],
  },
  hu: {
    attributions: 'WHO ezt írta időpont DATE, DATE keltezéssel? dátummal? időpontban? WHO írta',
    labels: ['feladó', 'elküldve, dátum', 'címzett', 'tárgy'],
    original: 'eredeti üzenet',
  },
  ro: { attributions: 'în? pe? DATE WHO a scris', labels: ['de la', 'trimis, dat[aă]', 'către', 'subiect'] },
  tr: {
    attributions: 'WHO DATE tarihinde şunu yazdı, DATE tarihinde WHO yazdı, WHO şunları yazdı DATE',
    labels: ['kimden, gönderen', 'gönderildi, gönderilme, tarih', 'kime', 'konu'],
  },
  el: {
    attributions: 'στις? DATE ο/η? ο? χρήστης? WHO έγραψε',
    labels: ['από', 'στάλθηκε, αποστολή, ημερομηνία', 'προς', 'θέμα'],
  },
  ru: {
    attributions: 'DATE WHO пишет, DATE пользователь? WHO написал а?',
    labels: ['от, от кого', 'отправлено, дата', 'кому', 'тема'],
    original: 'исходное сообщение',
  },
  uk: {
    attributions: 'DATE WHO пише, DATE WHO написав ла?',
    labels: ['від', 'надіслано, дата', 'кому', 'тема'],
  },
  id: { attributions: 'pada tanggal? DATE WHO menulis', labels: ['dari', 'dikirim, tanggal', 'kepada', 'subjek'] },
  vi: { attributions: 'vào DATE WHO đã viết', labels: ['từ', 'đã gửi, ngày', 'đến, tới', 'chủ đề'] },
  he: { attributions: 'בתאריך DATE מאת WHO', labels: ['מאת', 'נשלח', 'אל', 'נושא'] },
  ar: {
    attributions: 'في DATE كتب WHO, في DATE تمت كتابة ما يلي بواسطة WHO',
    labels: ['من', 'تم الإرسال', 'إلى', 'الموضوع'],
  },
  zh: {
    attributions: 'WHO 于 DATE 写道, 在? DATE WHO 写道',
    labels: ['发件人', '发送时间, 日期', '收件人', '主题'],
    original: '原始邮件, 邮件原件',
  },
  'zh-TW': {
    attributions: 'WHO 於 DATE 寫道',
    labels: ['寄件者, 寄件人', '寄件日期, 日期', '收件者, 收件人', '主旨'],
    original: '原始郵件',
  },
  ja: {
    // Gmail has the first in other languages too.
    attributions: 'DATE WHO, DATE WHO のメール, DATE に? WHO さん? は? が? 書きました',
    labels: ['差出人, 送信元', '送信日時, 日付', '宛先', '件名'],
    original: '元のメッセージ',
  },
  ko: {
    attributions: 'DATE WHO 님이? 작성, DATE 에 WHO 이 가 쓴 글',
    labels: ['보낸 ?사람', '보낸 ?날짜, 날짜', '받는 ?사람', '제목'],
    original: '원본 메시지',
  },
};
