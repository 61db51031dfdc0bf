import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseIncoming } from '../../src/mail/incoming.ts';
import { sketchLetter } from '../../src/mail/incoming-sketch.ts';
import { letterHtml, letterText } from '../../src/mail/layout.ts';
import { howToAnswer } from '../../src/mail/request-letter.ts';
import { ownWords, readResponse, readVariables, wordsText } from '../../src/rules/reply/index.ts';

// Every case here, like the fixtures, is model-written and model-labelled.
const variable = (more = {}) => ({ type: 'text', required: false, max_length: 2000, ...more });
const CHOICES = [
  { keyword: 'APPROVE', aliases: ['approved', 'ja', 'go ahead', '承認'], variables: {} },
  { keyword: 'REJECT', aliases: ['no'], variables: { reason: variable() } },
  {
    keyword: 'Amend',
    aliases: [],
    variables: {
      amount: variable({ type: 'numeric', required: true }),
      note: variable({ max_length: 20 }),
      urgent: variable({ type: 'boolean', default: 'no' }),
    },
  },
  { keyword: 'MOVE', aliases: [], variables: { from: variable(), to: variable(), subject: variable() } },
];
const TOKEN = '0123456789abcdef'.repeat(2);
const REQUEST =
  'Order 4711 (Acme Ltd, 12,400.00 EUR) is waiting for you.\n\nReply with\nAPPROVE\nor REJECT reason="..."';
const ON = 'On Tue, Mar 3, 2026 at 9:14 AM Alerts <alerts@example.com> wrote:';
const marked = (text) => text.replace(/^/gm, '> ');
const QUOTE = `${ON}\n${marked(REQUEST)}`;
const OUTLOOK = `From: Alerts <alerts@example.com>\nSent: Tuesday, March 3, 2026 9:14 AM\nTo: Ann\nSubject: Order\n\n${REQUEST}`;
const ANN = { name: 'Ann Lee', address: 'ann@example.com' };

const read = (text, banners = [], sender = undefined) =>
  readResponse([ownWords(text, banners, sender)], CHOICES, 'UTC');
const outcome = (reading) => (reading.valid ? reading.keyword : reading.problem);
const parse = (headers, body = 'APPROVE', envelope = {}) => {
  const all = { From: 'Ann Lee <Ann@Example.com>', Subject: 'Re: Order', ...headers };
  const head = Object.entries(all).flatMap(([name, values]) => [values].flat().map((value) => `${name}: ${value}\r\n`));
  return parseIncoming(Buffer.from(`${head.join('')}\r\n${body}`), envelope, []);
};
const readHtml = async (html) =>
  readResponse((await parse({ 'Content-Type': 'text/html; charset=utf-8' }, html)).parts, CHOICES, 'UTC');

describe('the sample replies', () => {
  const fixture = (name, encoding) => readFileSync(new URL(`../fixtures/replies/${name}`, import.meta.url), encoding);
  const places = {
    FROM: 'dana@example.com',
    REPLY_TO: `replies+12-${TOKEN}@example.com`,
    SUBJECT: 'Purchase order 4711 needs a decision',
    MESSAGE_ID: `<12-${TOKEN}@example.com>`,
  };
  test.each(Object.entries(JSON.parse(fixture('expected.json', 'utf8'))))(
    '%s has its outcome',
    async (name, expected) => {
      const raw = fixture(name, 'latin1').replace(/\{\{(\w+)\}\}/g, (_, place) => places[place]);
      const mail = await parseIncoming(Buffer.from(raw, 'latin1'), {}, []);
      const reading = readResponse(mail.parts, CHOICES, 'UTC');
      const answer = mail.kind === 'person' && reading.valid ? reading : { keyword: 'invalid', variables: {} };
      expect({
        outcome: { robot: 'ignored', bounce: 'bounce' }[mail.kind] ?? answer.keyword,
        vars: Object.fromEntries(Object.entries(answer.variables).filter(([, value]) => value !== null)),
      }).toEqual(expected);
      expect(mail.references).toEqual([{ request: '12', token: TOKEN }]);
    },
  );
});

const LEGAL = `CONFIDENTIALITY NOTICE: This e-mail and any attachments are confidential
and intended solely for the addressee. If you have received it in error,
please notify the sender and delete it. Any unauthorised use is prohibited.`;
const HARMLESS = [
  '',
  'Thanks!',
  'thx 👍',
  'Thanks, Ann',
  'Thanks\nAnn',
  'Ann Lee',
  'J. Smith, CPA\nVP, Finance & Operations\no: 415.555.0100 x123',
  'Thanks and regards,\nAnn Lee',
  'Sent from my iPhone',
  'Sent from my Verizon, Samsung Galaxy smartphone\nGet Outlook for Android<https://aka.ms/AAb9ysg>',
  'Sent from my phone, please excuse typos.',
  'Sent with Proton Mail secure email.',
  'Von meinem iPhone gesendet',
  'Envoyé de mon iPhone',
  'iPhoneから送信',
  '-- \nAnn Lee | Head of Purchasing\nT: +44 (0)20 7946 0000 | ann@example.com<mailto:ann@example.com>',
  'Best,\n\n*Ann Lee* (she/her)\nSenior buyer\nNorthwind\n1 Main St, Springfield, IL 62701\n555-123-4567\n[cid:image001.png@01D]',
  'Ann Lee\nNorthwind Traders',
  'Mit freundlichen Grüßen\ni. A. Max Müller\nLeiter Einkauf\nMuster GmbH\nHauptstraße 5\n80331 München\nTel.: 089 / 123456\nAmtsgericht München, HRB 12345',
  'Bien cordialement,\nÉlodie de la Tour\nResponsable des achats\n12 rue de la Paix, 75002 Paris',
  'よろしくお願いいたします。\n山田太郎\n株式会社サンプル 購買部',
  `Regards\nAnn\n________________________________\n${LEGAL}`,
  LEGAL.replaceAll('\n', ' '),
  'Please consider the environment before printing this email.',
  'Acme Ltd is registered in England and Wales, company No. 01234567. Registered office: 1 High St. London.',
  'This email has been scanned by the Symantec Email Security.cloud service.\nFor more information please visit http://www.symanteccloud.com',
  'This email has been checked for viruses by Avast antivirus software.\nwww.avast.com',
  'Diese E-Mail wurde von Avast Antivirus-Software auf Viren geprüft.',
  'This message has been scanned for viruses and\ndangerous content by MailScanner, and is\nbelieved to be clean.',
  'Acme Capital LLP is authorised and regulated by the Financial Conduct Authority.',
  'This email and any files transmitted with it are confidential and intended solely for the use of the individual or entity to whom they are addressed. If you have received this email in error please notify the system manager.',
  "Ce message est confidentiel. Si vous n'êtes pas le destinataire, merci de le supprimer.",
  'Diese E-Mail enthält vertrauliche Informationen. Wenn Sie nicht der richtige Adressat sind, informieren Sie bitte den Absender.',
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
  ])('may be written %j', (text) => expect(outcome(read(`${text}\n\n${QUOTE}`))).toBe('APPROVE'));

  test.each([
    'approve?',
    'approve...',
    'APPROVE if cheap',
    'APPROVE, not',
    'APPROVE REJECT',
    'APPROVE/REJECT',
    'approves',
    'I approve',
    'no problem',
    '~~APPROVE~~',
    'Hmm\nAPPROVE',
    'Warning\nAPPROVE',
    '',
  ])('is not found in %j', (text) => expect(read(`${text}\n\n${QUOTE}`).valid).toBe(false));

  test.each(HARMLESS)('may be followed by %j', (tail) => {
    for (const text of [
      `APPROVE\n${tail}`,
      `APPROVE\n\n${tail}\n\n${OUTLOOK}`,
      `APPROVE\n\n${QUOTE}\n\n${tail}`,
      `${QUOTE}\n\nAPPROVE\n\n${tail}`,
    ])
      expect(outcome(read(text))).toBe('APPROVE');
  });

  test.each(REMARKS)('is void with %j, wherever that stands', (remark) => {
    const texts = [
      ...HARMLESS.flatMap((tail) => [
        `APPROVE\n${remark}\n${tail}\n\n${QUOTE}`,
        `APPROVE\n${tail}\n${remark}\n\n${OUTLOOK}`,
      ]),
      `APPROVE\n${remark}\n${QUOTE}`,
      `${remark}\n\n${QUOTE}\n\nAPPROVE`,
      ...(remark.startsWith('>') ? [] : [`APPROVE\n\n${QUOTE}\n\n${remark}`, `APPROVE\n\n${QUOTE}\n${remark}\n> more`]),
    ];
    expect(texts.filter((text) => read(text).valid || read(text, [], ANN).valid).slice(0, 1)).toEqual([]);
  });

  test("may be signed with one word only if that is the sender's name", () => {
    expect(outcome(read('APPROVE\nAnn', [], ANN))).toBe('APPROVE');
    expect(outcome(read('APPROVE\nann', [], ANN))).toBe('APPROVE');
    expect(read('APPROVE\nSubiri', [], ANN).valid).toBe(false);
    expect(read('APPROVE\nSubiri Kwanza', [], ANN).valid).toBe(false);
  });

  test('is void with an afterthought under a quote that has no marks', () => {
    expect(read(`APPROVE\n\n${OUTLOOK}\n\nPS only the first half`).valid).toBe(false);
  });

  test("is void with anything but a signature under Rowbell's footer in a quote that has no marks", () => {
    const text = `APPROVE\n\n${OUTLOOK}\n\n-- \nSent by Rowbell for the alert\nlarge-orders, check 7.`;
    expect(outcome(read(`${text}\n\n${LEGAL}`))).toBe('APPROVE');
    expect(read(`${text}\nkunhan hinta laskee`).valid).toBe(false);
  });

  test('counts under a quote only if the quote is unbroken and a line sets it apart', () => {
    expect(outcome(read(`Sent from my iPhone\n\n${QUOTE}\n\nAPPROVE`))).toBe('APPROVE');
    expect(read(`${QUOTE}\nAPPROVE`).valid).toBe(false);
    expect(read(`${QUOTE}\n\n> more\n\nAPPROVE`).valid).toBe(false);
    expect(read(`REJECT\n\n${QUOTE}\n\nAPPROVE`).valid).toBe(false);
  });

  test.each([
    'CAUTION: This email originated from outside of the organization. Do not click links\nor open attachments unless you recognize the sender and know the content is safe.',
    '[EXTERNAL]',
    '*** EXTERNAL EMAIL ***',
    "[You don't often get email from ann@example.com. Learn why this is important at https://aka.ms/LearnAboutSenderIdentification ]",
    'This Message Is From an External Sender\nThis message came from outside your organization.',
    'ACHTUNG: Diese E-Mail stammt von einem externen Absender. Klicken Sie nicht auf Links und öffnen Sie keine Anhänge.',
    "ATTENTION : Ce message provient de l'extérieur. Ne cliquez pas sur les liens.",
    'PRECAUCIÓN: Este correo proviene de fuera de la organización.',
    '【注意】このメールは社外から送信されました。',
  ])('may follow the banner %j', (banner) => {
    expect(outcome(read(`${banner}\nAPPROVE\n\n${QUOTE}`))).toBe('APPROVE');
    expect(read(`${banner}\nDo not\nAPPROVE`).valid).toBe(false);
  });

  test('may follow a banner that the settings name, however it is wrapped', () => {
    const text = 'Acme IT (ext. 12) says: think\ntwice!\n\nAPPROVE';
    expect(read(text).valid).toBe(false);
    expect(outcome(read(text, ['', 'Acme IT (ext. 12) says: think twice!']))).toBe('APPROVE');
  });
});

describe('a signature', () => {
  const signed = (tail) => read(`APPROVE\n\nKind regards,\nAnn Lee\n${tail}\n\n${OUTLOOK}`, [], ANN);

  test.each([
    'Finance Manager\nNorthwind',
    'Purchasing manager\n12 High Street\nLondon',
    'Vice President, Global Sourcing\nFirst National Bank\n(212) 555-0100',
    'First National Bank',
    'Category buyer, fresh produce\n+44 20 7946 0123',
    'Senior Buyer\nFollow us on LinkedIn',
    'Northwind Ltd\nDelivering quality since 1985',
    'Northwind Ltd\nCommitted to excellence\nISO 9001 certified',
    'Senior Buyer\nMy working days are Monday to Thursday',
    'Senior Buyer\nI do not work on Fridays.',
    '+44 20 7946 0123\nLevel 5, Tower 2\nSingapore',
    'Leiterin Einkauf\nQualität aus Tradition\nBürozeiten: Mo-Do 8:00-16:00 Uhr',
    'Responsable des achats\nSuivez-nous sur LinkedIn\nLyon',
    'Jefa de compras\nCalidad desde 1985\nMadrid',
    'Hoofd inkoop\nKeizersgracht 12\n1015 CS Amsterdam\nWerkdagen: maandag t/m donderdag',
    `Buyer\n\nThe information in this message is confidential and may be legally privileged. Access to this message by anyone else is unauthorized. If you are not the intended recipient, any disclosure, copying, or distribution of the message, or any action or omission taken by you in reliance on it, is prohibited and may be unlawful.`,
  ])('may go on with %j', (tail) => expect(outcome(signed(tail))).toBe('APPROVE'));

  test.each([
    'Delivering quality since 1985',
    'Finance 500',
    'Finance gets the last word',
    'Buyer\nGo ahead with Raj',
    'Buyer\nMy working days are Monday to Thursday, so wait',
    'Buyer\nFirst Batch',
    'Buyer\n500',
    'Buyer\nReduced Price',
    'Buyer\nJust 20 boxes',
    'Buyer\nBitte Rücksprache halten',
    'Buyer\nÀ condition que Raj valide',
  ])('may not go on with %j', (tail) => expect(signed(tail).valid).toBe(false));

  test.each([
    'Raj Patel\nBuyer\nDelivering quality since 1985',
    'Thanks\nGround Shipping',
    'Example Shipping',
    '- Ann Decides',
    'This email is confidential, and Raj has a veto.',
  ])("is not the sender's in %j", (tail) => expect(read(`APPROVE\n${tail}`, [], ANN).valid).toBe(false));

  test.each([
    'APPROVE\n-Ann',
    'APPROVE\n– Ann Lee',
    'Approved, thanks',
    'APPROVE 👍',
    'APPROVE👍🏽',
    'Ja, danke!',
    'Approved. Thanks, Ann',
    'approve - merci\nAnn',
  ])('may be as short as in %j', (text) => expect(outcome(read(`${text}\n\n${QUOTE}`, [], ANN))).toBe('APPROVE'));

  test.each([
    'Approved, thanks, but half',
    'APPROVE 👎',
    'APPROVE 👍?',
    'APPROVE🤔',
    'Approved, thanks Raj',
    'APPROVE, best price',
    'APPROVE -',
    'APPROVE,',
  ])("is no more than thanks on the keyword's line, unlike %j", (text) =>
    expect(read(`${text}\n\n${QUOTE}`, [], ANN).valid).toBe(false),
  );
});

describe('what was added to our own mail', () => {
  const SUBJECT = 'Order 4711: not yet paid';
  const letterOf = (text) => ({
    subject: SUBJECT,
    blocks: [
      { text },
      {
        fields: [
          ['urgent', 'no'],
          ['備考', '半期の注文'],
        ],
      },
      ...howToAnswer(CHOICES, 'replies@example.com', SUBJECT, `12-${TOKEN}`),
    ],
    footer: 'Sent by Rowbell for the alert orders, request 12.',
  });
  const request = letterOf('Only you can decide this. Please do so before it ships.');
  const again = letterOf(
    'Your reply could not be taken as an answer. It says "only half", which might change its meaning.',
  );
  const sent = [request, again].map((letter) => sketchLetter(letter, CHOICES));
  const text = letterText(request);
  const headers = (from) => `From: ${from}\nSent: Tuesday, March 3, 2026 9:14 AM\nTo: Ann\nSubject: ${SUBJECT}\n\n`;
  const outlook = (body, from = 'Alerts <alerts@example.com>') => `________________\n${headers(from)}${body}`;
  const gmail = (body, from = 'Alerts <alerts@example.com>') =>
    `On Tue, Mar 3, 2026 at 9:14 AM ${from} wrote:\n${marked(body)}`;
  const apple = (body, from) => `> ${gmail(body, from)}`;
  const answer = (quote, subject = `Re: ${SUBJECT}`) =>
    outcome(readResponse([ownWords(`APPROVE\n\n${quote}`, [], ANN, subject)], CHOICES, 'UTC', sent));

  describe.each([outlook, gmail, apple])('quoted in style %#', (quote) => {
    test.each([
      '[AB] only half, not before Friday',
      'only half',
      'REJECT',
      'nur die Hälfte',
      '半分だけ',
      'kama bei itashuka',
      '\nnot this one\n',
      '\nAnn wrote:\nonly half\n',
    ])('is found in %j', (remark) => {
      for (const place of ['before it ships.', 'your first line:'])
        expect(answer(quote(text.replace(place, `${place} ${remark}`)))).toContain('inside the quoted message');
    });

    test('is found above and below it', () => {
      for (const body of [`only half\n\n${text}`, `${text}\nonly half`])
        expect(answer(quote(body))).not.toBe('APPROVE');
    });

    test.each([
      ['as it was', text],
      ['rewrapped', text.replace(/(.{20,30}) /g, '$1\n')],
      ['trimmed', text.split('\n')[0]],
      ['that says how to answer', letterText(again)],
      ['under a banner', `CAUTION: Do not click links unless you know the sender.\n\n${text}`],
      ['under an unknown banner', `Acme IT: stop and think! Never open links or attachments if unsure.\n${text}`],
      ['above a disclaimer', `${text}\n${LEGAL}`],
    ])('is nothing in a mail %s', (_, body) => expect(answer(quote(body))).toBe('APPROVE'));

    test('is not what earlier replies say', () => {
      const first = `APPROVE\nbut only half\n\n`;
      const commented = text.replace('ships.', 'ships. not before Friday');
      for (const earlier of [
        quote(`Ann, I am not sure, can you decide?\n\n${quote(text)}`, 'Raj <raj@example.com>'),
        quote(`${first}${quote(commented)}`, 'Ann Lee <ann@example.com>'),
        quote(first, 'Ann Lee <ann@example.com>'),
      ])
        expect(answer(earlier)).toBe('APPROVE');
    });
  });

  test('is found in HTML', async () => {
    const reply = async (html) => {
      const body = `<p>APPROVE</p><hr><pre>${headers('Alerts').trim()}</pre>${html}`;
      const { parts } = await parse({ Subject: `RE: ${SUBJECT}`, 'Content-Type': 'text/html; charset=utf-8' }, body);
      return readResponse(parts, CHOICES, 'UTC', sent).valid;
    };
    const html = letterHtml(request);
    expect(await reply(html)).toBe(true);
    expect(await reply(html.replace('ships.', 'ships. <b>[AB] only half</b>'))).toBe(false);
    expect(await reply(html.replace('before it ships', '<s>$&</s>'))).toBe(false);
  });

  test('may hide behind a ">"', () => {
    for (const rest of ['', gmail(text), outlook(text), apple(text), marked(text)])
      expect(answer(`>half only\n\n${rest}`)).toContain('half only');
    expect(answer(marked(text))).toBe('APPROVE');
  });

  test.each([
    `Re: ${SUBJECT} - ONLY HALF`,
    `[not yet] Re: ${SUBJECT} [hold]`,
    `REJECT: ${SUBJECT}`,
    `NO: ${SUBJECT}`,
    `AW: ${SUBJECT} (nur 5)`,
  ])('is found in the subject %j', (subject) => expect(answer(gmail(text), subject)).toContain('subject'));

  test.each([
    `AW: Re: [EXTERNAL] ${SUBJECT}`,
    `Re: [Sender not verified] ${SUBJECT}`,
    `Re: ${SUBJECT} [12-${TOKEN}]`,
    `回复：${SUBJECT}`,
    `Approved: ${SUBJECT}`,
    '',
  ])('is nothing in the subject %j', (subject) => expect(answer(gmail(text), subject)).toBe('APPROVE'));

  test.each(['not ', 'not\n', '<mailto:', 'This email ', 'Aa ', 'From: a\n', '['])(
    'is looked for quickly among a megabyte of %j',
    (piece) => {
      const filler = piece.repeat(1_000_000 / piece.length);
      const began = performance.now();
      expect(JSON.stringify(ownWords(gmail(filler), [], ANN, filler)).length).toBeLessThan(50_000);
      answer(outlook(`${filler}\n${text}`), filler);
      answer(filler.slice(0, 11_000));
      expect(performance.now() - began).toBeLessThan(3000);
    },
  );
});

const ATTRIBUTIONS = [
  ON,
  'On Tue, Mar 3, 2026 at 9:14 AM Purchasing Alerts <\nalerts@example.com> wrote:',
  'On Tue, Mar 3, 2026 at 9:14 AM Purchasing Alerts <alerts@example.com\n> wrote:',
  'On Tue, Mar 3, 2026 at 9:14 AM Purchasing Alerts <alerts@example.com>\nwrote:',
  'On Tuesday, March 3rd, 2026 at 09:14, Alerts <alerts@example.com> wrote:',
  'Alerts <alerts@example.com> schrieb am Di., 3. März 2026, 09:14:',
  'Le mar. 3 mars 2026 à 09:14, Alerts <alerts@example.com> a écrit :',
  'El mar, 3 mar 2026 a las 9:14, Alerts (<alerts@example.com>) escribió:',
  'Il giorno mar 3 mar 2026 alle ore 09:14 Alerts <alerts@example.com> ha scritto:',
  'Em ter., 3 de mar. de 2026 às 09:14, Alerts <alerts@example.com> escreveu:',
  'Op di 3 mrt 2026 om 09:14 schreef Alerts <alerts@example.com>:',
  'W dniu 3.03.2026 o 09:14, Alerts pisze:',
  'вт, 3 мар. 2026 г. в 09:14, Alerts <alerts@example.com>:',
  'Alerts <alerts@example.com> 于2026年3月3日周二 09:14写道：',
  '2026년 3월 3일 (화) 오전 9:14, Alerts <alerts@example.com>님이 작성:',
  '---- On Tue, 03 Mar 2026 09:14:00 +0000 Alerts <alerts@example.com> wrote ----',
];
const BLOCKS = [
  ['From', 'Sent', 'To', 'Subject'],
  ['Von', 'Gesendet', 'An', 'Betreff'],
  ['De ', 'Envoyé ', 'À ', 'Objet '],
  ['От', 'Отправлено', 'Кому', 'Тема'],
  ['差出人', '送信日時', '宛先', '件名'],
  ['Saatja', 'Saadetud', 'Adressaat', 'Teema'],
].map(
  ([from, sent, to, subject]) =>
    `${from}: Alerts <alerts@example.com>\n${sent}: 3.3.2026 09:14\n${to}: Ann\n${subject}: Order`,
);

describe('a quote', () => {
  test.each([...ATTRIBUTIONS, ...BLOCKS, `-----Ursprüngliche Nachricht-----\n${BLOCKS[1]}`])(
    'may begin with %j',
    (intro) => {
      for (const quote of [marked(REQUEST), REQUEST]) {
        expect(outcome(read(`REJECT\n\n${intro}\n\n${quote}`))).toBe('REJECT');
        expect(read(`REJECT\nunless it comes by 3 March 2026 at 10:00 at the latest\n${intro}\n\n${quote}`).valid).toBe(
          false,
        );
      }
    },
  );

  test('never answers by itself, however it is rewrapped and whatever the row holds', () => {
    const value = fc.oneof(
      fc.constantFrom('APPROVE', 'no', 'Thanks', '-- ', '\n', '\n\n', '>', ON, ...BLOCKS),
      fc.string(),
    );
    const wrap = (text, width) =>
      text.replace(new RegExp(`(.{1,${width}})(?: |$)`, 'gm'), '$1\n').replaceAll('\n\n', '\n');
    const intro = fc.constantFrom('', ...ATTRIBUTIONS, ...BLOCKS);
    fc.assert(
      fc.property(
        fc.array(value),
        intro,
        fc.boolean(),
        fc.integer({ min: 5, max: 90 }),
        fc.boolean(),
        (values, top, marks, width, spaced) => {
          const request = `Order for ${values.join(' ')} is waiting.\n\nTo let it go ahead, reply with APPROVE`;
          const text = wrap(`${top}\n${marks ? marked(request) : request}`, width);
          expect(read(spaced ? text.replaceAll('\n', '\n\n') : text).valid).toBe(false);
        },
      ),
      { seed: 4, numRuns: 3000 },
    );
  });

  test('of a megabyte leaves the response readable, and little to store', () => {
    const words = ownWords(`APPROVE\n\n${`${QUOTE}\n`.repeat(7000)}`, []);
    expect(words).toEqual({ above: 'APPROVE' });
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
  ])('are read from %j', (text, variables) => expect(read(`${text}\n\n${QUOTE}`)).toMatchObject({ variables }));

  test.each([
    ['AMEND\namount: ', 'needs "amount"'],
    ['AMEND amount=1,200', 'not a number'],
    ['AMEND amount=5 if you must', 'if you must'],
    ['AMEND\namount: 5\namount: 6', 'twice'],
    [`AMEND amount=5 note="${'x'.repeat(21)}"`, 'at most 20'],
    ['REJECT reason="too dear', 'not closed'],
    ['REJECT reason="dear" or maybe not', 'maybe not'],
    ['REJECT reason="..."', 'your own words'],
    ['APPROVE\nreason: only half', 'only half'],
    [`REJECT\nreason: ${'dear '.repeat(13)}\nactually no, wait`, 'actually no'],
  ])('are refused in %j', (text, problem) => expect(read(text).problem).toContain(problem));

  test('may be wrapped in the text part when the HTML part shows them whole', () => {
    const start = 'the second supplier quoted us a third less for the very same';
    const parts = [`REJECT\nreason: ${start}\nparts`, `REJECT\nreason: ${start} parts`].map((text) =>
      ownWords(text, []),
    );
    expect(readResponse(parts, CHOICES, 'UTC').variables).toEqual({ reason: `${start} parts` });
  });

  test('must be the same in both parts', () => {
    const parts = ['AMEND amount=5', 'AMEND amount=50'].map((text) => ownWords(text, []));
    expect(readResponse(parts, CHOICES, 'UTC').valid).toBe(false);
  });

  test('from a form are held to the same rules', () => {
    expect(readVariables(CHOICES[2], { amount: ' 7 ', note: '' }, 'UTC').variables).toEqual({
      amount: '7',
      note: null,
      urgent: 'false',
    });
    expect(readVariables(CHOICES[2], { amount: '7', price: '1' }, 'UTC').problem).toContain('"price"');
  });
});

describe('HTML', () => {
  test.each([
    '<p><b>Approve</b></p><table><tr><td>Ann Lee</td><td>Buyer</td></tr></table>',
    `<div>${ON.replace('<', '&lt;')}</div><blockquote type="cite"><p>One</p><br><p>REJECT</p></blockquote><p>APPROVE</p>`,
    'APPROVE<blockquote><s>old price</s><span hidden>preview</span></blockquote>',
    '<div style="font-size:0"><span style="font-size:14px">APPROVE</span></div>',
  ])('approves in %j', async (html) => expect(outcome(await readHtml(html))).toBe('APPROVE'));

  test.each([
    '<s>APPROVE</s>',
    '<span style="text-decoration: line-through">APPROVE</span>',
    '<style>p span.x { text-decoration: line-through }</style><p><span class="x">APPROVE</span></p>',
    '<div style="display: none">APPROVE</div>',
    '<span style="font-size:0px">do not </span>APPROVE',
    'REJECT<br>reason: <del>dear</del> late',
    '<title>APPROVE</title><!-- APPROVE -->',
    '<blockquote>APPROVE</blockquote>',
    'APPROVE<blockquote>one</blockquote>not this<blockquote>two</blockquote>',
    'APPROVE<blockquote style="margin:0 0 0 40px;border:none">if it is cheap</blockquote>',
    'APPROVE<div><img alt="👎" src="x"></div>',
    'APPROVE<div>&gt;500 is too much</div>',
  ])('answers nothing in %j', async (html) => expect((await readHtml(html)).valid).toBe(false));

  test('that is nested too deeply to read is invalid', async () => {
    expect((await readHtml(`APPROVE${'<div>'.repeat(200_000)}not`)).problem).toContain('too long');
  });
});

describe('the sender of a mail', () => {
  test.each([
    ['person', { Subject: 'Re: Fwd: Order' }],
    ['person', { Subject: 'AW: Out of office: 3 days for Raj' }],
    ['person', { Subject: '[EXTERNAL] Re: Undeliverable: parcel 7' }],
    ['person', { 'Auto-Submitted': 'no' }],
    ['person', { 'Authentication-Results': ['mx; dmarc=pass (was dmarc=fail)', 'other; dmarc=fail'] }],
    ['forged', { 'Authentication-Results': ['mx; spf=pass;\r\n dmarc=FAIL (p=none)', 'other; dmarc=pass'] }],
    ['forward', { Subject: '[EXT] WG: Re: Order' }],
    ['forward', { Subject: 'EXTERNAL: Fw: Order' }],
    ['forward', { Subject: 'TR : Order' }],
    ['robot', { Subject: 'Out of Office Re: Order' }],
    ['robot', { Subject: 'Réponse automatique : Order' }],
    ['robot', { Subject: 'Gelesen: Order' }],
    ['robot', { 'List-Id': '<buyers.example.com>' }],
    ['robot', { Precedence: 'bulk' }],
    ['robot', { 'Return-Path': '<>' }],
    ['robot', { 'Message-ID': `<12-${TOKEN}.r1@example.com>` }],
    ['robot', { 'Auto-Submitted': 'auto-replied', Subject: 'Automatic reply: Undeliverable parcels' }],
    ['robot', { From: 'mailer-daemon@example.com', Subject: 'Delivery Status Notification (Delay)' }],
    ['bounce', { From: 'postmaster@example.com', Subject: 'Undeliverable: Delayed orders' }],
  ])('is %s with %j', async (kind, headers) => expect((await parse(headers)).kind).toBe(kind));

  test('is a robot if the envelope has the null sender', async () => {
    expect((await parse({}, 'APPROVE', { from: '' })).kind).toBe('robot');
  });

  test('is known only if there is exactly one', async () => {
    expect((await parse({})).from).toBe('ann@example.com');
    for (const From of ['a@example.com, b@example.com', ['a@example.com', 'b@example.com'], 'Ann', []])
      expect((await parse({ From })).from).toBe('');
  });
});

describe('references', () => {
  const id = (request) => `<${request}-${TOKEN}@example.com>`;

  test("come most trustworthy first, and never from a person's text", async () => {
    const headers = {
      References: `${id(6)} ${id(5)}`,
      'In-Reply-To': id(4),
      Subject: `Re: Order [3-${TOKEN}]`,
      To: `replies+2-${TOKEN.toUpperCase()}@example.com`,
    };
    const { references } = await parse(headers, id(7), { to: [`replies+1-${TOKEN}@example.com`] });
    expect(references).toEqual([...'123456'].map((request) => ({ request, token: TOKEN })));
  });

  test("come from the returned mail of a bounce, with the server's words", async () => {
    const body = `<Raj@example.com>:\n550 No such user\n\nFrom: alerts@example.com\nMessage-ID: ${id(9)}`;
    expect(await parse({ From: 'MAILER-DAEMON@example.com', Subject: 'failure notice' }, body)).toMatchObject({
      kind: 'bounce',
      detail: '<Raj@example.com>: 550 No such user',
      references: [{ request: '9' }],
    });
  });
});

describe('garbage', () => {
  test('gives words that can be stored, and no error', () => {
    const piece = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.constantFrom('\0', '\ud800', '\n', '> ', 'REJECT', ' reason="', ON),
    );
    fc.assert(
      fc.property(fc.array(piece), (pieces) => {
        const words = ownWords(pieces.join(''), []);
        const stored = JSON.stringify([words, wordsText(words), readResponse([words], CHOICES, 'UTC')]);
        expect(stored.replaceAll('\\\\', '')).not.toMatch(/\\u(0000|d[89a-f])/);
      }),
      { seed: 4, numRuns: 1000 },
    );
  });

  test('that is too long to keep makes a reply invalid', () => {
    const words = ownWords(`APPROVE\n${'Thanks\n'.repeat(100_000)}but no`, []);
    expect(JSON.stringify(words).length).toBeLessThan(50_000);
    expect(readResponse([words], CHOICES, 'UTC').valid).toBe(false);
  });

  test('in place of a mail answers nothing', async () => {
    await fc.assert(
      fc.asyncProperty(fc.uint8Array({ maxLength: 2000, size: 'max' }), async (bytes) => {
        const { parts } = await parseIncoming(Buffer.from(bytes), {}, []);
        expect(readResponse(parts, CHOICES, 'UTC').valid).toBe(false);
      }),
      { seed: 4 },
    );
  });

  test("of deeply nested parts is no person's", async () => {
    const levels = Array.from(
      { length: 5000 },
      (_, n) => `Content-Type: multipart/mixed; boundary=b${n}\r\n\r\n--b${n}\r\n`,
    );
    expect((await parseIncoming(Buffer.from(`${levels.join('')}\r\nAPPROVE`), {}, [])).kind).toBe('robot');
  });
});

test('an amount that could be read in two ways is refused', () => {
  const choice = {
    keyword: 'PAY',
    aliases: [],
    variables: { amount: { type: 'numeric', required: true, max_length: 20 } },
  };
  expect(['1.500', '1500', '1.50', '0.125'].map((amount) => readVariables(choice, { amount }, 'UTC').valid)).toEqual([
    false,
    true,
    true,
    true,
  ]);
});
