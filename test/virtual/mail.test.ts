import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { strFromU8, unzipSync } from 'fflate';
import { dkimVerify } from 'mailauth/lib/dkim/verify.js';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { writeFiles } from '../harness/files.ts';
import { APPROVE, asking, Shop } from '../harness/shop.ts';

const LOGO = randomBytes(200);
const KEY = generateKeyPairSync('rsa', { modulusLength: 2048 });
const SEED = `create table bills (id int, email text, lang text, currency text, total numeric(12, 2), due_date date, margin int);
  insert into bills values (1, 'de@example.com', 'de_DE', 'eur', 1234.5, '2027-03-09', 77), (2, 'de@example.com', 'de_DE', 'EUR', 1, '2027-03-10', 77),
    (3, 'none@example.com', null, 'JPY', 500, '2027-03-09', 77), (4, 'locale@example.com', 'klingon', 'EUR', 1, '2027-03-09', 77),
    (5, 'currency@example.com', 'fr', 'EURO', 1, '2027-03-09', 77), (6, 'mixed@example.com', 'en', 'EUR', 1, '2027-03-09', 77),
    (7, 'mixed@example.com', 'en', 'USD', 1, '2027-03-09', 77)`;
const to = 'ann@example.com';

let shop;
let project;
beforeAll(async () => {
  const brand = { from: 'Billing <billing@shop.example>', layout: 'brand.html', footer: false };
  const dkim = ['example.com', 'shop.example'].map((domain) => ({
    domain,
    selector: 'one',
    private_key: KEY.privateKey.export({ type: 'pkcs8', format: 'pem' }),
  }));
  shop = await Shop.start({}, { seed: SEED, mail: { dkim, max_size: '200 KB' }, timezone: 'Europe/Berlin' });
  ({ project } = shop);
  writeFiles(project.dir, {
    'templates/brand.html':
      '<html><body><img src="logo.png" alt="Shop"><h1>Shop & Co</h1>{{ content }}<p>1 High Street</p></body></html>',
    'templates/logo.png': LOGO,
    'templates/ask.txt': 'Erste Fassung, {{ total }}',
    'terms.pdf': '%PDF-1.4',
  });
  await project.apply({
    statement: {
      query: 'select * from bills order by id',
      formats: { total: { currency: '{{ currency }}' } },
      actions: {
        level: 'summary',
        group_by: ['email', 'lang'],
        email: {
          ...brand,
          to: '{{ email }}',
          reply_to: 'rep+{{ email }}',
          locale: '{{ lang }}',
          subject: 'Statement {{ sum.total }}',
          columns: [{ total: { en: 'Amount', de: 'Betrag' } }, 'due_date'],
          attach: ['XLSX', 'csv', { file: 'terms.pdf' }],
        },
      },
    },
    plain: {
      query: 'select 10248 as order_id, 1234.5 as "unitPrice", date \'2027-03-09\' as due, true as paid',
      actions: { email: { to, subject: 'Plain' } },
    },
    cells: {
      query: `select 9007199254740993 as big, 123456789012345 as id, 0.10 as small, 0.1234567890123456789 as fine, '=1+1' as formula, '007' as code,
        date '2027-03-09' as day, date '1899-01-01' as old, timestamptz '2027-03-09 11:00Z' as at, 'NaN'::numeric as nan, true as flag, null::int as nothing`,
      actions: { email: { to, subject: 'Cells', attach: 'xlsx' } },
    },
    large: {
      query: 'select md5(g::text) as a from generate_series(1, 20000) g',
      actions: { level: 'summary', email: { to, subject: 'Large', attach: ['xlsx', { file: 'terms.pdf' }] } },
    },
    german: asking('german', {
      columns: "total, 'de' as lang",
      email: { ...brand, footer: true, locale: '{{ lang }}', body: '{% render "ask.txt" %}' },
      remind: '30m',
      valid: { JA: { actions: APPROVE }, NEIN: { variables: { tage: { type: 'integer' } } } },
    }),
  });
});
afterAll(() => project.close());

async function mailOf(alert, subject) {
  await project.check(alert);
  return project.mailbox.about(subject).at(-1);
}
const sheetOf = ({ content }) => strFromU8(unzipSync(content)['xl/worksheets/sheet1.xml']);
const plainly = (text) => text.replace(/\s+/g, ' ');

describe('a statement', () => {
  let check;
  const mailTo = (name) => project.mailbox.mails.find(({ recipients }) => recipients[0] === `${name}@example.com`);
  beforeAll(async () => {
    check = await project.check('statement');
  });

  test("has its own sender, layout and columns, in its reader's language and currency", () => {
    const { from, replyTo, subject, text, html, attachments, raw } = mailTo('de');
    expect([from.value[0].address, replyTo.text, plainly(subject)]).toEqual([
      'billing@shop.example',
      'rep+de@example.com',
      'Statement 1.235,50 €',
    ]);
    expect(plainly(text)).toMatch(
      /^SHOP & CO Betrag Due date -+ -+ 1.234,50 € 09.03.2027 1,00 € 10.03.2027 1 High Street $/,
    );
    expect(html).toContain(LOGO.toString('base64'));
    expect(html).not.toMatch(/Rowbell|argin</);
    expect(String(raw)).toContain('multipart/related');
    const named = (name) => attachments.find(({ filename }) => filename === name);
    expect(String(named('statement.csv').content)).toBe(
      '\ufeffBetrag,due_date\r\n1234.50,2027-03-09\r\n1.00,2027-03-10\r\n',
    );
    expect(named('terms.pdf').contentType).toBe('application/pdf');
    expect(sheetOf(named('statement.xlsx'))).toMatch(/Betrag.*<v>1234.5<\/v>/);
    expect(plainly(mailTo('none').text)).toContain('¥500 Mar 9, 2027');
  });

  test('fails only where the locale or the currency is unknown, or currencies would be added up', () => {
    expect(
      check.ledger
        .map(({ error }) => error)
        .filter(Boolean)
        .sort(),
    ).toEqual([
      expect.stringContaining('"currency" is "EURO"'),
      expect.stringContaining('"klingon" is not a locale'),
      expect.stringContaining('"EUR" and "USD" cannot be added up'),
    ]);
    expect(['locale', 'currency', 'mixed'].map(mailTo)).toEqual([undefined, undefined, undefined]);
  });

  test('is signed for the domain of its From, and so is a mail with no attachment', async () => {
    const record = `v=DKIM1; k=rsa; p=${KEY.publicKey.export({ type: 'spki', format: 'der' }).toString('base64')}`;
    const signers = async ({ raw }) =>
      (await dkimVerify(raw, { resolver: async () => [[record]] })).results.map(({ signingDomain, status }) => [
        signingDomain,
        status.result,
      ]);
    expect(await signers(mailTo('de'))).toEqual([['shop.example', 'pass']]);
    expect(await signers(await mailOf('plain', 'Plain'))).toEqual([['example.com', 'pass']]);
  });
});

test('with no settings, labels and values are readable', async () => {
  expect(plainly((await mailOf('plain', 'Plain')).text)).toContain(
    'Order id: 10248 Unit price: 1,234.5 Due: Mar 9, 2027 Paid: yes',
  );
});

test('a workbook has numbers and dates where Excel holds them exactly, and no formula', async () => {
  const sheet = sheetOf((await mailOf('cells', 'Cells')).attachments[0]);
  const cells = [...sheet.split('<row>')[2].matchAll(/<c\/>|<c(.*?)<\/c>/g)].map(([, cell]) => {
    const value = cell?.replace(/^.*?>|<.*?>/g, '');
    return cell === undefined ? null : cell.includes('inlineStr') ? value : Number(value);
  });
  expect(cells).toEqual([
    '9007199254740993',
    123456789012345,
    0.1,
    '0.1234567890123456789',
    '=1+1',
    '007',
    46455,
    '1899-01-01',
    46455.5,
    'NaN',
    1,
    null,
  ]);
  expect(sheet).not.toContain('<f>');
});

test('a workbook that is too large is left out, and can be fetched', async () => {
  const { text, attachments } = await mailOf('large', 'Large');
  expect(attachments.map(({ filename }) => filename)).toEqual(['terms.pdf']);
  const [, id] = /large.xlsx is too large.*rowbell attachment (\S+)/.exec(text);
  const { stdout } = await project.command('attachment', id, { encoding: 'buffer' });
  expect(sheetOf({ content: stdout }).match(/<row>/g)).toHaveLength(20_001);
});

test('a request keeps its language, sender and version through a mistake, a confirmation, a reminder and its receipt', async () => {
  const order = await shop.ask('german');
  writeFiles(project.dir, { 'templates/ask.txt': 'Zweite Fassung' });
  expect((await project.apply()).alerts.filter(({ change }) => change !== 'unchanged')).toMatchObject([
    { name: 'german', keys: ['templates/ask.txt'] },
  ]);
  expect(order.first.text).toContain('Bitte antworten Sie bis Montag, 1. März 2027 um 14:00 MEZ.');

  await shop.reply(order.first, 'NEIN\ntage: drei');
  expect((await order.mail('Re: ')).text).toContain('"tage" konnte nicht gelesen werden: "drei" ist keine ganze Zahl.');
  await project.wait('31m');
  expect((await order.mail('Erinnerung: ')).text).toContain('Erste Fassung, 100');
  await shop.reply(order.first, 'JA\n\nEinkauf Nord');
  await shop.reply(await order.mail('Bitte bestätigen: '), 'JA\nDas ist meine Signatur\n\nEinkauf Nord');
  await order.mail('Ausgeführt: ');

  expect(await order.row()).toMatchObject({ status: 'approved', note: null });
  for (const { text, from } of order.mails('.*')) {
    expect(text).not.toMatch(/\b(the|your|reply|answer|request|March)\b/i);
    expect(from.value[0].address).toBe('billing@shop.example');
  }
});

test("a reply that brings the layout's logo back counts at once", async () => {
  const order = await shop.ask('german');
  const html = `<p>JA</p><blockquote>${order.first.html}</blockquote>`;
  await shop.reply(order.first, 'JA', { html, attachments: [{ filename: 'image001.png', content: LOGO, cid: 'x' }] });
  await expect.poll(order.outcomes).toEqual(['valid']);
});

test('any other picture in a reply is confirmed, and then known by its content', async () => {
  const attachments = [{ filename: 'image001.png', content: randomBytes(50) }];
  const [first, second, third] = await shop.askAll('german', 3);
  await shop.reply(first.first, 'JA', { attachments });
  await shop.reply(await first.mail('Bitte bestätigen: '), 'JA\nDas ist meine Signatur', { attachments });
  await first.mail('Ausgeführt: ');
  await shop.reply(second.first, 'JA', { attachments });
  await shop.reply(third.first, 'JA', { attachments: [{ ...attachments[0], content: randomBytes(50) }] });
  await expect.poll(() => Promise.all([second.outcomes(), third.outcomes()])).toEqual([['valid'], ['unconfirmed']]);
});
