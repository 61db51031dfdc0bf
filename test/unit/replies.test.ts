import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseIncoming } from '../../src/mail/incoming.ts';
import { htmlLines } from '../../src/mail/incoming-html.ts';
import { howToConfirm } from '../../src/mail/request-letter.ts';
import { readVariables } from '../../src/rules/reply/index.ts';
import { ENGLISH } from '../../src/templates/speech.ts';
import {
  ANN,
  CHOICES,
  CLIENTS,
  FROM,
  HEADERS,
  mailed,
  marked,
  ON,
  outcome,
  outcomeOf,
  PATH,
  partsOf,
  REQUEST,
  read,
  requestOf,
  SUBJECT,
  TOKEN,
  UTC,
  variablesOf,
  WHO,
} from '../harness/reading.ts';

// Every case here, like the fixtures, is model-written and model-labelled.
const QUOTE = `${ON}\n${marked(REQUEST.text)}`;
const OUTLOOK = `________________\n${HEADERS}\n\n${REQUEST.text}`;
const clients = Object.keys(CLIENTS);

describe.each(['replies', 'hard-replies'])('the samples in %s', (folder) => {
  const fixture = (name, encoding = 'utf8') =>
    readFileSync(new URL(`../fixtures/${folder}/${name}`, import.meta.url), encoding);
  const places = {
    FROM: 'dana@example.com',
    REPLY_TO: PATH.replyTo,
    SUBJECT: 'Purchase order 4711 needs a decision',
    MESSAGE_ID: `<12-${TOKEN}@example.com>`,
  };
  const sent = [{ from: FROM, to: places.FROM, subject: places.SUBJECT, bodies: [fixture('sent.txt')], captions: [] }];
  const ALLOWED = {
    'not without confirmation': ['confirmation'],
    'APPROVE, or confirmation': ['APPROVE', 'confirmation'],
  };
  test.each(Object.entries(JSON.parse(fixture('expected.json'))))('%s has its outcome', async (name, expected) => {
    const raw = fixture(name, 'latin1').replace(/\{\{(\w+)\}\}/g, (_, place) => places[place]);
    const mail = await parseIncoming(Buffer.from(raw, 'latin1'), {});
    const reading = read(mail.parts, { ...mail, sent });
    const found = { robot: 'ignored', bounce: 'bounce', forward: 'invalid' }[mail.kind] ?? outcomeOf(reading);
    expect(ALLOWED[expected] ?? [expected.outcome ?? expected], JSON.stringify(reading)).toContain(found);
    if (/^[A-Z]/.test(found)) expect(reading.given).toEqual(expected.vars ?? {});
    expect(mail.references).toEqual([{ request: '12', token: TOKEN }]);
  });
});

const COURTESIES = [
  '',
  'Thanks!',
  'thx 👍',
  'Thanks, Ann',
  'Thanks\nAnn',
  '-- \nAnn Lee',
  '– Lee, Ann',
  'A. Lee',
  'Thanks and regards,\n*Ann Lee*',
  'Mit freundlichen Grüßen\nAnn',
  'よろしくお願いいたします。',
  'Sent from my iPhone',
  'Get Outlook for Android<https://aka.ms/AAb9ysg>',
  'Sent with Proton Mail secure email.',
  'Von meinem iPhone gesendet',
  'iPhoneから送信',
];
const REMARKS = [
  'if the price drops',
  'actually no, wait',
  'PS only the first half',
  'P.S. Half',
  'Wait',
  'Not Yet',
  'Pending Legal',
  'Subject To Budget',
  'Ask Bob',
  'ONLY THE FIRST HALF',
  'Max 500',
  '500 EUR',
  '50%',
  'Qty 5',
  '01.04.2026',
  'Next Month',
  'REJECT',
  'No',
  '?',
  '👎',
  '>500 needs the CFO',
  'Thanks, but no',
  'Thanks for nothing',
  'Best to wait',
  'Sent from my iPhone by mistake',
  'Get legal to sign',
  'call me first on +44 20 7946 0000',
  'see https://example.com/conditions',
  'Manager Must Sign',
  'This is confidential, but only pay half.',
  'This message was sent in error.',
  'Only if the supplier accepts liability by email.',
  'This email is confidential. Ship next month.',
  'wenn der Preis sinkt',
  'Nur Montag',
  "sous réserve d'un rabais",
  'kunhan hinta laskee',
  'Ikiwa bei itashuka',
  'KUNHAN HINTA LASKEE',
  'если цена снизится',
  '半分だけ',
  '价格下降的话',
  '如果部门同意',
  '需经理签字',
  'بشرط انخفاض السعر',
  'Raj wrote:\nthe price is wrong',
  'On 3 March 2026 Raj wrote:\nthe price is wrong',
  'From: next month',
  '-----\nnot the second line',
  'Extra charges look suspicious, do not release yet.',
  'Extra freight from outside the EU is excluded.',
  'Provided the vendor is registered in SAP, otherwise reject.',
  'Ship to their registered address only, not the warehouse.',
  'Assuming they are regulated by the FCA.',
  'If Acme Ltd is registered in England.',
  'This email is not valid until Raj confirms by message.',
  'This message went out by mistake, please ignore.',
  'If you have received the signed liability waiver.',
  'This email is confidential. Do not ship until Raj confirms the liability cover.',
  'Diese Nachricht gilt erst, wenn der Absender zustimmt.',
  'Ce message est envoyé par erreur, ne pas payer.',
  'Este mensaje no vale hasta que el remitente confirme.',
  '- Ground Shipping',
  'Limit 500 Finance',
  'Keep it under 500',
  'Deliver to Leeds',
  'Ship Via Warehouse',
  'This message is intended only as a draft.',
  'This email is void unless kept confidential.',
  'This email is confidential. Raj must accept liability first.',
  'The information in the form is confidential so hold it.',
  'Raj has the final say',
  'Ann Decides',
  'Thanks Raj',
  'Ann Ann',
  'Date: 5.4.2027',
  'To: Ann',
  'https://example.com/conditions',
];

describe('a keyword', () => {
  test.each([
    'approve',
    'Approve.',
    'APPROVE!',
    '*APPROVE*',
    '**Approve**.',
    '"approve"',
    '\ufeff\n approved ',
    'Go ahead',
    'Ja!',
    '承認。',
    'ＡＰＰＲＯＶＥ',
    'Hi,\n\nI approve.',
    'Hello Raj,\nAPPROVE',
    'Approved, thanks',
    'APPROVE 👍',
    'APPROVE👍🏽',
    'Ja, danke!',
    'Approved. Thanks, Ann',
    'approve - merci\nAnn',
  ])('may be written %j', (text) => expect(outcome(`${text}\n\n${QUOTE}`)).toBe('APPROVE'));

  test.each([
    'approve?',
    'approve...',
    'APPROVE if cheap',
    'APPROVE, not',
    'APPROVE REJECT',
    'APPROVE/REJECT',
    'approves',
    'no problem',
    '~~APPROVE~~',
    'Hmm\nAPPROVE',
    'Do not\n\nAPPROVE',
    'Hi not yet,\nAPPROVE',
    '> APPROVE',
    'OK',
    '👍',
    'Approved, thanks, but half',
    'APPROVE 👎',
    'APPROVE 👍?',
    'APPROVE🤔',
    'APPROVE, best price',
    '',
  ])('is not found in %j', (text) => expect(outcome(`${text}\n\n${QUOTE}`)).toBe('invalid'));

  test.each(COURTESIES)('may be followed by %j', (tail) => {
    for (const text of [
      `APPROVE\n${tail}`,
      `APPROVE\n\n${tail}\n\n${OUTLOOK}`,
      `APPROVE\n\n${QUOTE}\n\n${tail}`,
      `${QUOTE}\n\nAPPROVE\n\n${tail}`,
    ])
      expect(outcome(text)).toBe('APPROVE');
  });

  test.each(REMARKS)('does not act with %j, wherever that stands', (remark) => {
    const texts = [
      ...COURTESIES.flatMap((tail) => [
        `APPROVE\n${remark}\n${tail}\n\n${QUOTE}`,
        `APPROVE\n${tail}\n${remark}\n\n${OUTLOOK}`,
      ]),
      `APPROVE\n${remark}\n${QUOTE}`,
      `APPROVE. ${remark}`,
      `APPROVE\n\n${QUOTE}\n${remark}`,
      `APPROVE\n\n${OUTLOOK}\n${remark}`,
      `APPROVE\n\n${QUOTE.replace('ships,', `ships, ${remark}`)}`,
    ];
    expect(texts.filter((text) => outcome(text) !== 'confirmation').slice(0, 1)).toEqual([]);
    expect(outcome(`${remark}\n\n${QUOTE}\n\nAPPROVE`)).not.toBe('APPROVE');
  });

  test('is not taken for a quote of the button that has it', () => {
    const choices = [{ keyword: 'ACKNOWLEDGE_RECEIPT', aliases: [], variables: {} }];
    const { sent } = requestOf([{ text: 'ACKNOWLEDGE_RECEIPT' }]);
    expect(read('ACKNOWLEDGE_RECEIPT', { choices, sent: [sent] })).toMatchObject({
      keyword: 'ACKNOWLEDGE_RECEIPT',
      extra: [],
    });
  });

  test('counts under a quote only if the quote is whole and a line sets it apart', () => {
    expect(outcome(`Sent from my iPhone\n\n${QUOTE}\n\nAPPROVE`)).toBe('APPROVE');
    expect(outcome(`${QUOTE}\nAPPROVE`)).toBe('invalid');
    expect(outcome(`${QUOTE.replace('12,400', '2,400')}\n\nAPPROVE`)).toBe('invalid');
    expect(outcome(`REJECT\n\n${QUOTE}\n\nAPPROVE`)).toBe('confirmation');
  });

  test('under a banner acts once the settings name that, however it is wrapped, and until then is confirmed', () => {
    const text = 'Acme IT (ext. 12) says: think\ntwice before you click!\n\nAPPROVE';
    expect(outcome(text)).toBe('confirmation');
    expect(outcome(text, { banners: ['', 'Acme IT (ext. 12) says: think twice before you click!'] })).toBe('APPROVE');
  });
});

describe.each(clients)('a reply from %s', (client) => {
  const reply = (words, mail = REQUEST, heading = undefined) => partsOf(CLIENTS[client](words, mail, heading));

  test('acts at once above an unchanged quote, with either part alone too', () => {
    const parts = reply('Approved.');
    for (const each of [parts, ...parts])
      expect(read(each)).toEqual({
        keyword: 'APPROVE',
        given: {},
        extra: [],
        words: expect.stringMatching(/Approved\.$/),
      });
  });

  test('shows just what was added, once', () => {
    const { extra } = read(reply(`APPROVE\n\nRaj has to countersign, ${'and so on, '.repeat(9)}first.\n\nAnn`));
    expect(extra.map(({ text }) => text)).toEqual([`Raj has to countersign, ${'and so on, '.repeat(9)}first.`]);
  });

  test('acts at once with a signature that is known, and not with a line more', () => {
    const words = `APPROVE\n\nAnn Lee | Buyer\nT: +44 20 7946 0123\n${'This message is confidential. '.repeat(6)}`;
    const signature = read(reply(words)).extra.map(({ key }) => key);
    expect(outcome(reply(words), { signature })).toBe('APPROVE');
    expect(read(reply(`${words}\nExcl. freight`), { signature }).extra).toMatchObject([{ text: 'Excl. freight' }]);
  });

  test.each([
    ['12,400.00', '2,400.00'],
    ['12,400.00', '12.400,00'],
    ['€', '$'],
    ['€', '€-'],
    ['Only you', 'You'],
    ['decide this.', 'decide this?'],
    ['do so before it ships', 'before it ships do so'],
  ])('does not act where %j became %j in the quote', (before, after) => {
    const edit = (text) => text.replace(before, after);
    expect(outcome(reply('APPROVE', { text: edit(REQUEST.text), html: edit(REQUEST.html) }))).not.toBe('APPROVE');
  });

  test('can confirm, whatever the confirmation repeats', () => {
    const { extra, keyword, given } = read(reply('APPROVE\nREJECT\n> no\nonly half\n-- \nhttps://example.com/a'));
    const confirmation = mailed({
      subject: SUBJECT,
      blocks: howToConfirm({ keyword, given, extra }, SUBJECT, PATH, ENGLISH),
    });
    const sent = [confirmation.sent];
    expect(outcome(reply('APPROVE', confirmation), { sent })).toBe('APPROVE');
    expect(read(reply('APPROVE\nThat is my signature.', confirmation), { sent })).toMatchObject({
      extra: [],
      signed: true,
    });
    expect(outcome(reply('', confirmation), { sent })).toBe('invalid');
  });

  test('never answers by quoting, whatever the row holds', () => {
    const value = fc.oneof(
      fc.constantFrom('APPROVE', 'no', 'Thanks', '-- ', '\n', '\n\n', '>', ON, HEADERS),
      fc.string(),
    );
    fc.assert(
      fc.property(fc.array(value), (values) => {
        const mail = requestOf([{ text: values.join(' ') }, { text: values.join('\n') }]);
        expect(outcome(reply('', mail), { sent: [mail.sent] })).not.toMatch(/^[A-Z]/);
      }),
      { seed: 4, numRuns: 300 },
    );
  });
});

describe('no word that is added acts without a confirmation', () => {
  const word = fc.oneof(
    fc.constantFrom(
      'no',
      'not',
      'if',
      'Not',
      'Half',
      'Rescinded',
      'only',
      'wait',
      'nie',
      'nicht',
      'нет',
      '不',
      '半分',
      '5',
      '500',
      '2027',
      '50%',
      '?',
      '👎',
      'Tomorrow',
      'REJECT',
      'APPROVE',
      'Raj',
    ),
    fc.stringMatching(/^[A-Za-z][a-z]{4,9}$/),
  );
  const signed =
    'Hi Raj,\n\nApproved.\n\nKind regards,\nAnn Lee\nHead of Purchasing\n+44 20 7946 0123\n\nSent from my iPhone';
  const signature = read(signed).extra.map(({ key }) => key);
  /** Every place between two words, and either end. In HTML, those outside the tags and comments. */
  const gaps = (text, isHtml) =>
    [...text.matchAll(isHtml ? /<!--.*?-->|<[^>]*>|\s/g : /^|\s|$/g)].map(({ index }) => index);

  test.each(clients)(
    'in the subject, the signature, the heading or the quote of %s, in one part or both',
    { tags: 'exhaustive' },
    (client) => {
      const reply = { subject: `Re: ${SUBJECT}`, ...CLIENTS[client](signed, REQUEST) };
      const outcomeOfReply = ({ subject, ...parts }) => outcome(partsOf(parts), { subject, signature });
      expect(outcomeOfReply(reply)).toBe('APPROVE');
      const addition = fc.tuple(
        fc.constantFrom(...Object.keys(reply)),
        fc.nat(),
        word,
        fc.constantFrom(' ', '\n', '\n> '),
      );
      fc.assert(
        fc.property(addition, ([part, place, added, space]) => {
          const places = gaps(reply[part], part === 'html');
          const at = places[place % places.length];
          const around = part === 'text' ? space : part === 'html' && space !== ' ' ? '<br>' : ' ';
          const changed = `${reply[part].slice(0, at)}${around}${added}${around}${reply[part].slice(at)}`;
          const alone = { subject: reply.subject, text: part === 'subject' ? reply.text : undefined, [part]: changed };
          for (const each of [{ ...reply, [part]: changed }, alone])
            expect(outcomeOfReply(each), changed).not.toMatch(/^[A-Z]/);
        }),
        { seed: 13, numRuns: 1500 },
      );
    },
  );
});

const ATTRIBUTIONS = [
  ON,
  'On Wed, Mar 3, 2027 at 9:14 AM Purchasing Alerts <\nalerts@example.com> wrote:',
  'On Wed, Mar 3, 2027 at 9:14 AM Purchasing Alerts <alerts@example.com\n> wrote:',
  `On Wed, Mar 3, 2027 at 9:14 AM ${WHO}\nwrote:`,
  `On Wed, 3 Mar 2027, 09:14 Purchasing Alerts, <alerts@example.com> wrote:`,
  `On Wednesday, March 3rd, 2027 at 09:14, ${WHO} wrote:`,
  `On Mar 3, 2027, at 9:14 AM, ${WHO} wrote:`,
  `On 3 Sept 2027, at 9:14 pm, alerts@example.com wrote:`,
  'On 3/3/27 9:14 AM, Purchasing Alerts wrote:',
  'On 2027-03-03 09:14, "Purchasing Alerts" <alerts@example.com <mailto:alerts@example.com>> wrote:',
  'On Wed, 03 Mar 2027 09:14:00 GMT, alerts@example.com wrote:',
  'Purchasing Alerts wrote on 3/3/2027 9:14 AM:',
  `2027-03-03 9:14 GMT+01:00 ${WHO}:`,
  `---- On Wed, 03 Mar 2027 09:14:00 +0000 ${WHO} wrote ----`,
  `${WHO} schrieb am Mi., 3. März 2027, 09:14:`,
  `Am Mi., 3. März 2027 um 09:14 Uhr schrieb ${WHO}:`,
  `Am 03.03.2027 um 09:14 schrieb ${WHO}:`,
  `Le mer. 3 mars 2027 à 09:14, ${WHO} a écrit\u00a0:`,
  'Le 03/02/2027 à 09:14, Purchasing Alerts a écrit :',
  `Le 1er févr. 2027 à 09:14, ${WHO} a écrit :`,
  'El mar, 2 mar 2027 a las 9:14, Purchasing Alerts (<alerts@example.com>) escribió:',
  `El 3 mar 2027, a las 9:14 a. m., ${WHO} escribió:`,
  `Missatge de ${WHO} del dia dc., 3 de març 2027 a les 9:14:`,
  `Il giorno mar 2 mar 2027 alle ore 09:14 ${WHO} ha scritto:`,
  'Il 03/03/27 09:14, Purchasing Alerts ha scritto:',
  `Em qua., 3 de mar. de 2027 às 09:14, ${WHO} escreveu:`,
  `${WHO} escreveu (quarta, 3/03/2027 à(s) 09:14):`,
  `No dia 03/03/2027, às 09:14, ${WHO} escreveu:`,
  'Às 09:14 de 03/03/2027, Purchasing Alerts escreveu:',
  `Op wo 3 mrt 2027 om 09:14 schreef ${WHO}:`,
  `Op 3 mrt. 2027 om 09:14 heeft ${WHO} het volgende geschreven:`,
  `Den ons 3 mars 2027 kl 09:14 skrev ${WHO}:`,
  'Den 2027-03-03 kl. 09:14, skrev Purchasing Alerts:',
  `Den 3. mar. 2027 kl. 09.14 skrev ${WHO}:`,
  `ons. 3. mars 2027 kl. 09:14 skrev ${WHO}:`,
  `ke 3.3.2027 klo 9.14 ${WHO} kirjoitti:`,
  `ke 3. maalisk. 2027 klo 9.14 Purchasing Alerts (alerts@example.com) kirjoitti:`,
  `${WHO} kirjoitti 3.3.2027 kello 9.14:`,
  `śr., 3 mar 2027 o 09:14 ${WHO} napisał(a):`,
  'W dniu 3.03.2027 o 09:14, Purchasing Alerts pisze:',
  `Wiadomość napisana przez ${WHO} w dniu 03.03.2027, o godz. 09:14:`,
  `st 3. 3. 2027 v 9:14 odesílatel ${WHO} napsal:`,
  'Dne 03. 03. 27 v 9:14 Purchasing Alerts napsal(a):',
  `${WHO} ezt írta (időpont: 2027. márc. 3., Sze, 9:14):`,
  '2027. 03. 03. 9:14 keltezéssel, Purchasing Alerts írta:',
  `În mie., 3 mar. 2027 la 09:14, ${WHO} a scris:`,
  `${WHO}, 3 Mar 2027 Çar, 09:14 tarihinde şunu yazdı:`,
  `Στις Τετ 3 Μαρ 2027 στις 9:14 π.μ., ο/η ${WHO} έγραψε:`,
  `ср, 3 мар. 2027 г. в 09:14, ${WHO}:`,
  `3 марта 2027 г., в 09:14, ${WHO} написал(а):`,
  '03.03.2027 09:14, Purchasing Alerts пишет:',
  `ср, 3 бер. 2027 р. о 09:14 ${WHO} пише:`,
  `Pada tanggal Rab, 3 Mar 2027 pukul 09.14 ${WHO} menulis:`,
  `Vào Th 4, 3 thg 3, 2027 vào lúc 09:14 ${WHO} đã viết:`,
  `\u202bבתאריך יום ד׳, 3 במרץ 2027 ב-9:14 מאת ${WHO}:\u202c`,
  `${WHO} 于2027年3月3日周三 09:14写道：`,
  `2027年3月3日 上午9:14，${WHO} 写道：`,
  `${WHO} 於 2027年3月3日 週三 上午9:14寫道：`,
  `2027年3月3日(水) 9:14 ${WHO}:`,
  `2027年3月1日(月) 9:14 ${WHO}:`,
  `2027/03/03 9:14、${WHO}のメール:`,
  `2027년 3월 3일 (수) 오전 9:14, ${WHO}님이 작성:`,
  `2027. 3. 3. 오전 9:14, ${WHO} 작성:`,
];
const BLOCKS = [
  ['From', 'Sent', '03 March 2027 09:14', 'To', 'Subject'],
  ['From', 'Date', 'Wednesday, 3 March 2027 at 09:14', 'To', 'Subject'],
  ['From', 'Sent', 'Mittwoch, 3. März 2027 09:14', 'To', 'Subject'],
  ['From', 'Sent', 'Wednesday, March 3, 2027 9:14:07 AM (UTC+01:00)', 'To', 'Subject'],
  ['Von', 'Gesendet', 'Mittwoch, 3. März 2027 09:14', 'An', 'Betreff'],
  ['De\u00a0', 'Envoyé\u00a0', 'mercredi 3 mars 2027 09:14', 'À\u00a0', 'Objet\u00a0'],
  ['De', 'Enviado el', 'miércoles, 3 de marzo de 2027 9:14', 'Para', 'Asunto'],
  ['De', 'Enviada em', 'quarta-feira, 3 de março de 2027 09:14', 'Para', 'Assunto'],
  ['Da', 'Inviato', 'mercoledì 3 marzo 2027 09:14', 'A', 'Oggetto'],
  ['Van', 'Verzonden', 'woensdag 3 maart 2027 09:14', 'Aan', 'Onderwerp'],
  ['Från', 'Skickat', 'den 3 mars 2027 09:14', 'Till', 'Ämne'],
  ['Lähettäjä', 'Lähetetty', 'keskiviikko 3. maaliskuuta 2027 9.14', 'Vastaanottaja', 'Aihe'],
  ['Od', 'Wysłane', 'środa, 3 marca 2027 09:14', 'Do', 'Temat'],
  ['От', 'Отправлено', '3 марта 2027 г. 9:14', 'Кому', 'Тема'],
  ['发件人', '发送时间', '2027年3月3日 9:14', '收件人', '主题'],
  ['差出人', '送信日時', '2027年3月3日水曜日 9:14', '宛先', '件名'],
  ['보낸 사람', '보낸 날짜', '2027년 3월 3일 수요일 오전 9:14', '받는 사람', '제목'],
].map(
  ([from, sent, date, to, subject]) =>
    `${from}: ${WHO}\n${sent}: ${date}\n${to}: Lee, Ann\n${subject}: [EXTERNAL] ${SUBJECT}`,
);

describe('a heading', () => {
  test.each([
    ...ATTRIBUTIONS,
    ...BLOCKS,
    `-----Ursprüngliche Nachricht-----\n${BLOCKS[4]}`,
    HEADERS.replace(WHO, 'Purchasing Alerts [mailto:alerts@example.com]').replace('not yet', '\nnot yet'),
    `${HEADERS.replace(WHO, 'Finance Mailbox <alerts@example.com>')}\nReply-To: ${PATH.replyTo} <${PATH.replyTo}>`,
    `${HEADERS}\n\nYou don't often get email from alerts@example.com. Learn why this is important<https://aka.ms/LearnAboutSenderIdentification>`,
  ])('may be %j, and no word more', (heading) => {
    for (const quote of [marked(REQUEST.text), REQUEST.text])
      expect(read(`Approved.\n\n${heading}\n\n${quote}`).extra).toEqual([]);
    for (const { index } of heading.matchAll(/^|[ \n]|$/g)) {
      for (const word of ['not', 'Half', '5']) {
        const changed = `${heading.slice(0, index)} ${word} ${heading.slice(index)}`;
        // Where it does not have our own name, a capitalised word may be part of an address book's.
        const isOtherName = word === 'Half' && !heading.includes('Purchasing');
        if (!isOtherName) expect(outcome(`Approved.\n\n${changed}\n\n${REQUEST.text}`), changed).toBe('confirmation');
      }
    }
  });

  test('that is not known is the same extra text at any time, and so can be confirmed', () => {
    const keys = (time, mail) => {
      const heading = `Sūtītājs: ${WHO}\nNosūtīts: 2027. gada 3. marts ${time}\nTēma: ${mail.sent.subject}`;
      return read(`APPROVE\n\n${heading}\n\n${mail.text}`, { sent: [mail.sent], subject: '' }).extra.map(
        ({ key }) => key,
      );
    };
    const confirmation = mailed({
      subject: `Please confirm: ${SUBJECT}`,
      blocks: [{ text: 'Your reply has not been counted yet, because it says more than the answer.' }],
    });
    expect(keys('9:14', REQUEST)).toHaveLength(3);
    expect(keys('11:02', confirmation)).toEqual(keys('9:14', REQUEST));
  });
});

describe('a heading that is not known', () => {
  const heading = (time) => `3. 03. 27 ob ${time} je Purchasing Alerts zapisal:`;
  const keys = (text) => read(text).extra.map(({ key }) => key);

  test.each([
    ['above', (time) => `APPROVE\n\n${heading(time)}\n${marked(REQUEST.text)}`],
    ['below', (time) => `${heading(time)}\n${marked(REQUEST.text)}\n\nAPPROVE`],
  ])('can be confirmed with a short year, and the answer %s', (_, reply) => {
    expect([keys(reply('09:14')).length, keys(reply('09:14'))]).toEqual([1, keys(reply('11:02'))]);
  });

  test("is not seen in a date of the sender's own", () => {
    const reply = (limit) =>
      `APPROVE\nIf paid by 2027-03-05 17:00, up to ${limit}\n\n${heading('9:14')}\n${marked(REQUEST.text)}`;
    expect(keys(reply(5000))).not.toEqual(keys(reply(90_000)));
  });
});

test("a confirmation's button adds nothing new, though its mail repeats the signature", () => {
  const signature = '\n\nHead of Finance, ACME Ltd\n12 High Street, London EC1 1AA\nTel +44 20 7946 0000';
  const first = read(`APPROVE${signature}`);
  const blocks = [{ text: 'Your reply has not been counted yet.' }, ...howToConfirm(first, SUBJECT, PATH, ENGLISH)];
  expect(read(`APPROVE${signature}`, { sent: [mailed({ subject: SUBJECT, blocks }).sent] }).extra).toEqual(first.extra);
});

test('a greeting that is not known is confirmed', () => expect(outcome('Hi Bob\n\nApproved.')).toBe('confirmation'));

describe('a quote', () => {
  test.each(Object.keys(CLIENTS))('of a numbered list is unchanged in %s', (client) => {
    const request = requestOf([
      { html: '<p>Please approve these lines:</p><ol><li>Ten laptops</li><li>4 desks</li></ol>' },
    ]);
    expect(outcome(partsOf(CLIENTS[client]('Approved.', request)), { sent: [request.sent] })).toBe('APPROVE');
  });

  test.each([
    ['-€500.00', '€500.00'],
    ['<= 30 days', '>= 30 days'],
    ['< 500', '> 500'],
    ['10 5', '105'],
  ])('is changed where %s became %s', (was, now) => {
    const request = requestOf([{ text: 'Pay the supplier before it ships.' }, { fields: [['terms', was]] }]);
    const quoting = (text) => outcome(`APPROVE\n\n${ON}\n${marked(text)}`, { sent: [request.sent] });
    expect([quoting(request.text), quoting(request.text.replace(was, now))]).toEqual(['APPROVE', 'confirmation']);
  });

  test.each([
    ['left out', ''],
    ['with no heading', marked(REQUEST.text)],
    ['rewrapped', `${ON}\n${marked(REQUEST.text.replace(/(.{20,30}) /g, '$1\n'))}`],
    ['cut short', `${ON}\n${marked(REQUEST.text.split('\n')[0])}`],
  ])('may be %s', (_, quote) => expect(outcome(`APPROVE\n\n${quote}`)).toBe('APPROVE'));

  test('shows the line that was changed, which is never a signature', () => {
    const { extra } = read(`APPROVE\n\n${QUOTE.replace('12,400', '9,500')}`);
    expect(extra[0]).toMatchObject({ text: 'In the quote: total: €9,500.00', inserted: true });
  });

  test('of an earlier reply is extra text', () => {
    expect(outcome(`APPROVE\n\nOn 3 March 2027, Raj wrote:\n${marked(`Ann, I am not sure.\n\n${QUOTE}`)}`)).toBe(
      'confirmation',
    );
  });

  test('may have its pictures spelt out', () => {
    const sent = [{ ...REQUEST.sent, captions: ['Acme logo'] }];
    expect(outcome(`APPROVE\n\n${ON}\n> [image: Acme logo]\n${marked(REQUEST.text)}`, { sent })).toBe('APPROVE');
  });
});

describe('the rest of a mail', () => {
  test.each([
    `Re: ${SUBJECT} - excl. freight`,
    `[hold] Re: ${SUBJECT}`,
    `REJECT: ${SUBJECT}`,
    `Re: ${SUBJECT.replace('not ', '')}`,
    'Re: Order',
    'Half',
  ])('is extra in the subject %j', (subject) =>
    expect(read('APPROVE', { subject }).extra).toMatchObject([{ text: `In the subject: ${subject}`, inserted: true }]),
  );

  test.each([
    `AW: Re[2]: [EXTERNAL] ${SUBJECT}`,
    `Re: ${SUBJECT} [12-${TOKEN}]`,
    `回复：${SUBJECT}`,
    `Re: [Not checked] ${SUBJECT}`,
    'Re:',
    '',
  ])('is nothing in the subject %j', (subject) =>
    expect(outcome('APPROVE', { subject, banners: ['[Not checked]'] })).toBe('APPROVE'),
  );

  test("is nothing in a button's subject, which is cut short", () => {
    const subject = 'Order 4711, '.repeat(20);
    const sent = [{ ...REQUEST.sent, subject }];
    expect(outcome('APPROVE', { sent, subject: `Re: ${subject.slice(0, 120)} [12-${TOKEN}]` })).toBe('APPROVE');
  });

  test('is extra in an attachment', () => {
    const attached = (checksum) => [{ name: 'image001.png', checksum }];
    const { extra } = read('APPROVE', { attachments: attached('logo') });
    expect(extra).toMatchObject([{ text: 'Attached: image001.png' }]);
    const signature = [extra[0].key];
    expect(outcome('APPROVE', { attachments: attached('logo'), signature })).toBe('APPROVE');
    expect(outcome('APPROVE', { attachments: attached('screenshot'), signature })).toBe('confirmation');
  });
});

describe('variables', () => {
  test.each([
    ['REJECT reason=“too dear”', { reason: 'too dear' }],
    ['REJECT reason=„zu teuer“.', { reason: 'zu teuer' }],
    ['REJECT reason=‘it’s dear’', { reason: 'it’s dear' }],
    ['REJECT reason="too\ndear"\nThanks', { reason: 'too dear' }],
    ['reject\n\nReason: too dear\n\nSent from my iPhone', { reason: 'too dear' }],
    ['REJECT\nreason: "cheap" it is not', { reason: '"cheap" it is not' }],
    ['REJECT\nreason: ', { reason: null }],
    ['AMEND amount=12.50, note="net"', { amount: '12.50', note: 'net', urgent: 'false' }],
    ['AMEND\namount: 3\nnote: \nurgent: yes', { amount: '3', note: null, urgent: 'true' }],
    ['AMEND\nnote: amount: 3', { amount: '3', note: null, urgent: 'false' }],
    ['MOVE\nfrom: A\nto: B\nsubject: C', { from: 'A', to: 'B', subject: 'C' }],
  ])('are read from %j', (text, variables) => {
    const reading = read(`${text}\n\n${QUOTE}`);
    expect([reading.extra, variablesOf(reading)]).toEqual([[], variables]);
  });

  test.each([
    ['AMEND\namount: ', 'needs "amount"'],
    ['AMEND amount=1,200', 'not a number'],
    ['AMEND amount=1.500', 'two ways'],
    ['AMEND amount=5 if you must', 'if you must'],
    ['AMEND\namount: 5\namount: 6', 'twice'],
    [`AMEND amount=5 note="${'x'.repeat(21)}"`, 'at most 20'],
    ['REJECT reason="too dear', 'not closed'],
    ['REJECT reason="dear" or maybe not', 'maybe not'],
    ['REJECT reason="..."', 'your own words'],
  ])('are refused in %j', (text, problem) => {
    const reading = read(text);
    expect(reading.problem ?? variablesOf(reading)).toContain(problem);
  });

  test.each(['APPROVE\nreason: only half', `REJECT\nreason: ${'dear '.repeat(13)}\nactually no, wait`])(
    'do not take in the rest of %j',
    (text) => expect(outcome(text)).toBe('confirmation'),
  );

  test('may be wrapped in the text part when the HTML part shows them whole', () => {
    const reason = 'the second supplier quoted us a third less for the very same parts last week, and sooner';
    expect(read(partsOf(CLIENTS.gmail(`REJECT\nreason: ${reason}`, REQUEST)))).toMatchObject({
      given: { reason },
      extra: [],
    });
  });

  test('must be the same in both parts', () => expect(outcome(['AMEND amount=5', 'AMEND amount=50'])).toBe('invalid'));

  test('from a form are held to the same rules', () => {
    expect(readVariables(CHOICES[2], { amount: ' 0.125 ', note: '' }, UTC)).toEqual({
      amount: '0.125',
      note: null,
      urgent: 'false',
    });
    expect(readVariables(CHOICES[2], { amount: '7', price: '1' }, UTC)).toContain('"price"');
  });

  test("that are times are read in the person's zone, and their defaults in the alert's", () => {
    const time = (type, more) => ({ type, max_length: 50, ...more });
    const variables = {
      at: time('timestamptz'),
      local: time('timestamp'),
      usual: time('timestamptz', { default: '2027-03-01 09:00' }),
    };
    const given = { at: '2027-03-01 09:00', local: '2027-03-01T09:00' };
    expect(
      readVariables({ keyword: 'MOVE', variables }, given, { person: 'America/New_York', alert: 'Europe/Berlin' }),
    ).toEqual({
      at: '2027-03-01T09:00:00-05:00',
      local: '2027-03-01T15:00:00',
      usual: '2027-03-01T09:00:00+01:00',
    });
  });
});

describe('HTML', () => {
  test.each([
    '<p><b>Approve</b></p><table><tr><td>Ann</td><td>Lee</td></tr></table>',
    '<div style="font-size:0"><span style="font-size:14px">APPROVE</span></div>',
  ])('approves in %j', (html) => expect(outcome(htmlLines(html))).toBe('APPROVE'));

  test.each([
    '<s>APPROVE</s>',
    '<span style="text-decoration: line-through">APPROVE</span>',
    '<style>p span.x { text-decoration: line-through }</style><p><span class="x">APPROVE</span></p>',
    '<div style="display: none">APPROVE</div>',
    '<span style="font-size:0px">do not </span>APPROVE',
    'REJECT<br>reason: <del>dear</del> late',
    '<title>APPROVE</title><!-- APPROVE -->',
    '<blockquote>APPROVE</blockquote>',
    `APPROVE${'<div>'.repeat(200_000)}not`,
  ])('is invalid in case %#', (html) => expect(outcome(htmlLines(html))).toBe('invalid'));

  test.each([
    'APPROVE<blockquote>one</blockquote>',
    'APPROVE<div><img alt="👎" src="x"></div>',
    'APPROVE<div>&gt;500 is too much</div>',
    'APPROVE<div hidden>half</div>',
    CLIENTS.gmail('APPROVE', REQUEST).html.replace('before it ships', '<s>$&</s>'),
  ])('needs a confirmation in case %#', (html) => expect(outcome(htmlLines(html))).toBe('confirmation'));
});

describe('garbage', () => {
  test('gives a reading that can be stored, and no error', () => {
    const piece = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.constantFrom('\0', '\ud800', '\n', '> ', 'REJECT', 'REJECT\n', ' reason="', ON),
    );
    fc.assert(
      fc.property(fc.array(piece), (pieces) => {
        expect(JSON.stringify(read(pieces.join(''))).replaceAll('\\\\', '')).not.toMatch(/\\u(0000|d[89a-f])/);
      }),
      { seed: 4, numRuns: 1000 },
    );
  });

  test.each([
    'not ',
    'Thanks\n',
    '<mailto:',
    '<https://a\n',
    'From: a\n',
    '[',
    '> ',
    `${QUOTE}\n`,
    'Only you can decide this.\n',
  ])('of a megabyte of %j makes a reply invalid, and leaves little to store', (piece) => {
    const reading = read(`APPROVE\n${piece.repeat(1_000_000 / piece.length)}${'but no '.repeat(2000)}`);
    expect(reading.problem).toContain('too long');
    expect(JSON.stringify(reading).length).toBeLessThan(50_000);
  });

  test('in place of a mail answers nothing', async () => {
    await fc.assert(
      fc.asyncProperty(fc.uint8Array({ maxLength: 2000, size: 'max' }), async (bytes) => {
        expect(outcome((await parseIncoming(Buffer.from(bytes), {})).parts, { sender: ANN })).toBe('invalid');
      }),
      { seed: 4 },
    );
  });
});
