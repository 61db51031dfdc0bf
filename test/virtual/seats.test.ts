import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { purge } from '../../src/engine/upkeep/purge.ts';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { showAction } from '../../src/operations/messages.ts';
import { reassign, respond, withdraw } from '../../src/operations/respond.ts';
import { putPerson } from '../../src/store/people.ts';
import { refusal } from '../harness/mailbox.ts';
import { sendRaw } from '../harness/replies.ts';
import { APPROVE, asking, Shop } from '../harness/shop.ts';

const VOUCHED = { headers: { 'Authentication-Results': 'mx.example.com; dmarc=pass header.from=example.com' } };
const SIGNATURE = 'Head of Purchasing\n+44 20 7946 0123';

let shop;
let project;
const reply = (mail, words, options) => shop.reply(mail, words, { ...VOUCHED, ...options });
const tokenOf = (mail) => /[\da-f]{32}/.exec(mail.replyTo.text)[0];

beforeAll(async () => {
  const countersign = {
    email: {
      to: 'cfo@example.com',
      subject: 'Countersign Order {{ id }}.',
      body: '{{ responders | first }} says: {{ comment }}',
    },
    responses: { within: '1h', except: '{{ responder }}', valid: { APPROVE: { actions: APPROVE } } },
  };
  const valid = {
    APPROVE: { actions: APPROVE },
    REJECT: {
      variables: { reason: { required: true } },
      actions: { sql: "update orders set status = 'rejected', note = :reason where id = :id" },
    },
    DEFER: { variables: { until: { type: 'timestamptz', required: true } } },
  };
  shop = await Shop.start(
    {
      plain: asking('plain', { valid, responders: '*@finance.example.com', except: 'eve@example.com' }),
      copied: asking('copied', {
        email: {
          to: ['{{ approver }}', 'zoe@example.com'],
          cc: ['buyer@example.com', 'raj@example.com'],
          bcc: 'audit@example.com',
        },
        responders: 'raj@example.com',
      }),
      always: asking('always', { confirmation: 'always', within: '1h' }),
      double: asking('double', { valid: { APPROVE: { actions: countersign } } }),
    },
    { inbound: { trusted_server: 'mx.example.com' } },
  );
  ({ project } = shop);
});
afterAll(() => project.close());

describe('a seat', () => {
  test('has its own copy and token, and a mere copy has none', async () => {
    const order = await shop.ask('copied');
    const copy = await order.mail('', { to: 'buyer@example.com' });
    const own = order.mails('').filter((mail) => mail !== copy);
    expect(own.map(({ recipients, to, cc }) => [recipients, to.text, cc])).toEqual(
      ['ann@example.com', 'zoe@example.com', 'raj@example.com'].map((person) => [[person], person, undefined]),
    );
    expect(new Set(own.map(tokenOf)).size).toBe(3);
    expect(own[0].text).toContain(
      'Also asked: zoe@example.com, raj@example.com. The first answer decides. Copied: buyer@example.com.',
    );
    expect(copy.recipients).toEqual(['buyer@example.com', 'audit@example.com']);
    for (const mail of own) expect(String(copy.raw).replace(/=\r\n/g, '')).not.toContain(tokenOf(mail));
    for (const { raw } of order.mails('')) expect(String(raw)).not.toContain('audit@');

    await reply({ ...copy, replyTo: { text: 'replies@example.com' } }, 'APPROVE', { from: 'ann@example.com' });
    await reply(own[2], 'Approved.');
    await expect.poll(order.row).toMatchObject({ status: 'approved', who: 'raj@example.com', note: null });
    const { trail, replies } = await order.request();
    expect(replies).toMatchObject([{ sender: 'raj@example.com' }]);
    expect(trail.map(({ message }) => message).join(' ')).toMatch(
      /Asked ann@.* Asked zoe@.* Asked raj@.* copy to buyer@example.com, audit@/,
    );
  });

  test('gets one receipt, which says that the answer was carried out', async () => {
    const order = await shop.ask('plain');
    await reply(order.first, 'I approve.');
    expect(await order.mail('Carried out: ')).toMatchObject({
      recipients: ['ann@example.com'],
      text: expect.stringContaining('tell owen@example.com'),
    });
    expect((await project.json('requests', 'plain'))[0]).toMatchObject({
      carried_out: true,
      votes: [{ person: 'ann@example.com', response: 'APPROVE', channel: 'smtp' }],
    });
    await sweep(project.context);
    expect(order.mails('Carried out: ')).toHaveLength(1);
  });

  test('that is lost is told so, and so is a reply from it', async () => {
    const order = await shop.ask('plain');
    await reassign(project.context, order.requestId, 'zoe@example.com', 'tess');
    expect((await order.mail('No answer needed: ', { to: 'ann@example.com' })).text).toContain(
      'passed on to zoe@example.com',
    );
    await reply(order.first, 'APPROVE');
    expect((await order.mail('Re: ', { to: 'ann@example.com' })).text).toContain('was not counted');
    await reply(order.first, 'APPROVE', { from: 'zoe@example.com' });
    await order.mail('Please confirm: ', { to: 'zoe@example.com' });
    await withdraw(project.context, order.requestId, 'tess');
    expect((await order.mail('No answer needed: ', { to: 'zoe@example.com' })).text).toContain('tess withdrew it');
    expect(await order.outcomes()).toEqual(['stranger', 'unconfirmed']);
  });

  test('that is reassigned while its mail is deferred goes to the new person, whichever address recovers first', async () => {
    const deferred = new Set(['old@example.com', 'new@example.com']);
    project.mailbox.onRecipient = (address) => (deferred.has(address) ? refusal(451, 'later') : undefined);
    const order = await shop.place('plain', 'old@example.com');
    const { id: check } = await project.check('plain');
    await reassign(project.context, (await order.request()).id, 'new@example.com', 'tess');
    deferred.delete('old@example.com');
    await project.wait('1m');
    await project.waitForStatus(check, 'succeeded');
    await sweep(project.context);
    deferred.clear();
    await project.wait('1m');
    await reply(await order.mail('', { to: 'new@example.com' }), 'APPROVE');
    await expect.poll(order.row).toMatchObject({ who: 'new@example.com' });
    expect(order.mails('.*', 'old@example.com')).toEqual([]);
  });

  test('is not given to someone in "except": the owner is told, and can ask someone else', async () => {
    const order = await shop.place('plain', 'eve@example.com');
    await project.check('plain');
    const { id } = await order.request();
    expect((await project.mailbox.waitFor(`request ${id} has nobody`))[0].recipients).toContain('owen@example.com');
    await sweep(project.context);
    expect([order.mails(''), await order.request()]).toMatchObject([[], { status: 'open', to: [], deadline: null }]);
    await reassign(project.context, id, 'zoe@example.com', 'tess');
    await reply(await order.mail('', { to: 'zoe@example.com' }), 'APPROVE');
    await expect.poll(order.row).toMatchObject({ who: 'zoe@example.com' });
  });
});

describe('a confirmation', () => {
  test("shows the extra text under a new token, keeps the first reply's variables, and makes that text the comment", async () => {
    const order = await shop.ask('plain', 'bea@example.com');
    await reply(order.first, `REJECT reason="too dear"\n\n${SIGNATURE}\n\nAsk for a second quote.`);
    const confirmation = await order.mail('Please confirm: ');
    expect(confirmation.text).toMatch(/REJECT\nreason: +too dear[\s\S]*Ask for a second quote\./);
    expect(tokenOf(confirmation)).not.toBe(tokenOf(order.first));
    await reply(order.first, `REJECT reason="too dear"\n\n${SIGNATURE}\n\nAsk for a second quote.`);
    await reply(confirmation, 'REJECT reason="too cheap"');
    await expect.poll(order.outcomes).toEqual(Array(3).fill('unconfirmed'));
    await reply(confirmation, `REJECT\n\n${SIGNATURE}`);
    await expect.poll(order.row).toMatchObject({ status: 'rejected', note: 'too dear' });
    expect((await order.request()).comment).toBe(`${SIGNATURE}\nAsk for a second quote.`);

    const second = await shop.ask('plain', 'bea@example.com');
    await reply(second.first, `APPROVE\n\n${SIGNATURE}\n\nExcl. freight`);
    await reply(await second.mail('Please confirm: '), 'APPROVE');
    await expect.poll(second.row).toMatchObject({ status: 'approved', note: 'Excl. freight' });
    expect((await project.json('signature', 'bea@example.com')).lines.sort()).toEqual(SIGNATURE.split('\n').sort());
  });

  test('has a button that makes the text a signature, until that is forgotten', async () => {
    const [first, second, third] = [
      await shop.ask('plain', 'cy@example.com'),
      await shop.ask('plain', 'cy@example.com'),
      await shop.ask('plain', 'cy@example.com'),
    ];
    await reply(first.first, `APPROVE\n${SIGNATURE}`);
    const { html } = await first.mail('Please confirm: ');
    const button = new URL(/href="([^"]+)"[^>]*>[^<]*my signature/.exec(html)[1].replaceAll('&amp;', '&'));
    const [subject, body] = ['subject', 'body'].map((name) => button.searchParams.get(name));
    await sendRaw(shop.port, `From: cy@example.com\r\nSubject: ${subject}\r\n\r\n${body}\r\n${SIGNATURE}`);
    await expect.poll(first.row).toMatchObject({ status: 'approved', note: null });
    await reply(second.first, `APPROVE\n${SIGNATURE}`);
    await expect.poll(second.outcomes).toEqual(['valid']);
    await project.json('signature', 'cy@example.com', '--forget');
    await reply(third.first, `APPROVE\n${SIGNATURE}`);
    await expect.poll(third.outcomes).toEqual(['unconfirmed']);
  });

  test('of an alias goes to the seat, and may be given from the alias', async () => {
    const order = await shop.ask('plain');
    const from = 'a.lee@example.org';
    await reply(order.first, 'APPROVE', { from });
    const confirmation = await order.mail('Please confirm: ');
    expect(confirmation).toMatchObject({ recipients: ['ann@example.com'], text: expect.stringContaining(from) });
    await reply(order.first, 'APPROVE', { from });
    await reply(confirmation, 'APPROVE', { from: 'mallory@example.org' });
    await reply(confirmation, 'APPROVE', { from });
    await expect.poll(order.outcomes).toEqual(['unconfirmed', 'unconfirmed', 'unconfirmed', 'valid']);
    expect((await order.mail('Carried out: ')).recipients).toEqual(['ann@example.com']);
    expect((await order.request()).votes).toMatchObject([{ person: 'ann@example.com', from }]);
    expect(
      project.mailbox.mails.flatMap(({ recipients }) => recipients).filter((each) => each.endsWith('.org')),
    ).toEqual([]);
  });

  test('of someone whom "responders" names goes to them, and gives them a seat', async () => {
    const order = await shop.ask('plain');
    await reply(order.first, 'APPROVE', { from: 'fay@finance.example.com' });
    await reply(await order.mail('Please confirm: ', { to: 'fay@finance.example.com' }), 'APPROVE');
    await expect.poll(order.row).toMatchObject({ who: 'fay@finance.example.com' });
  });

  test('is needed where the trusted server does not vouch, and is no help to a mail that failed DMARC', async () => {
    const order = await shop.ask('plain');
    await reply(order.first, 'APPROVE', { headers: { 'Authentication-Results': 'other.example.org; dmarc=pass' } });
    const confirmation = await order.mail('Please confirm: ');
    await reply(confirmation, 'APPROVE', {
      headers: { 'Authentication-Results': ['mx.example.com; spf=pass', 'mx.example.com; dmarc=fail'] },
    });
    expect((await order.mail('Re: ')).text).toContain('DMARC');
    await reply(confirmation, 'APPROVE', { headers: {} });
    await expect.poll(order.outcomes).toEqual(['unconfirmed', 'stranger', 'valid']);
  });

  test('can be asked for always, and whoever never gives it is told', async () => {
    const order = await shop.ask('always');
    await reply(order.first, 'APPROVE');
    await order.mail('Please confirm: ');
    await project.wait('1h');
    expect((await order.mail('Not counted: ')).text).toContain('The deadline passed');
    expect(await order.row()).toMatchObject({ status: 'requested' });
  });
});

describe('a command', () => {
  test('that is refused stays in the trail, and a login name cannot stand where an address must', async () => {
    const order = await shop.ask('double');
    expect(await project.cli('respond', order.requestId, 'APPROVE', { user: 'tess' })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('ROWBELL_USER'),
    });
    expect(await project.cli('respond', order.requestId, 'APPROVE', '--as', 'bob@example.com')).toMatchObject({
      code: 2,
    });
    expect(await order.outcomes()).toEqual(['invalid', 'stranger']);
    expect(await project.json('respond', order.requestId, 'approved', '--wait')).toMatchObject({ carried_out: true });
    expect((await order.mail('Countersign ')).text).toContain('tess@example.com says:');
    expect(order.mails('(Re|Carried out): ')).toEqual([]);
  });

  test("and a mail have their times read in the person's own zone", async () => {
    await putPerson(project.context.store, 'kim@example.com', { timezone: 'Asia/Tokyo' });
    const [mailed, typed] = [await shop.ask('plain', 'kim@example.com'), await shop.ask('plain', 'kim@example.com')];
    expect(mailed.first.text).toContain('It is read in the zone Asia/Tokyo');
    await reply(mailed.first, 'DEFER\nuntil: 2027-03-01 09:00');
    await respond(project.context, typed.requestId, {
      keyword: 'DEFER',
      variables: { until: '2027-03-01T09:00' },
      responder: 'kim@example.com',
      channel: 'console',
    });
    for (const order of [mailed, typed])
      await expect.poll(order.request).toMatchObject({ variables: { until: '2027-03-01T09:00:00+09:00' } });
  });
});

test('a dry run shows the request as it would be sent, and what each choice would run', async () => {
  const { id } = await shop.place('double');
  const { stdout } = await project.cli('check', 'double', '--dry-run');
  expect(stdout).toMatch(
    new RegExp(
      `Order ${id}\\.[^]*• APPROVE[^]*Please answer by[^]*On APPROVE:[^]*Countersign[^]*On APPROVE:[^]*update orders[^]*"cfo@example.com","comment":"<comment>","id":"${id}"[^]*With no response: nothing`,
    ),
  );
});

test('the record is what was sent, without secrets, and outlasts "keep" until "keep_requests"', async () => {
  await shop.ask('plain');
  project.env.BANK = 'Lombard Street 9';
  await project.configure({ web: { listen: 0, url: 'https://alerts.example.com' } });
  const email = { body: 'Pay {{ total }} at ${BANK}.' };
  await project.apply({ kept: asking('kept', { email, link: true, alert: { keep: '1s' } }) });
  await project.serve();
  const order = await shop.ask('kept');
  await reply(order.first, 'APPROVE');
  await order.mail('Carried out: ');
  await expect
    .poll(async () => (await order.request()).messages)
    .toMatchObject([{ kind: 'request' }, { kind: 'receipt', accepted: true }]);
  await expect.poll(async () => (await order.request()).ledger.every(({ status }) => status === 'done')).toBe(true);
  const before = await order.request();
  const secret = /answer\/(\S+)/.exec(order.first.text)[1];
  expect(before.messages[0].text).toBe(order.first.text.replace('Lombard Street 9', '${BANK}').replace(secret, '…'));
  const { rows } = await project.store.query(
    'select m::text from rowbell.messages m union all select r::text from rowbell.replies r',
  );
  for (const hidden of [secret, tokenOf(order.first), 'Lombard']) expect(JSON.stringify(rows)).not.toContain(hidden);
  const [{ id: action }] = (await project.show(before.check)).ledger;

  project.env.BANK = 'elsewhere';
  await project.configure({});
  await project.apply({ kept: asking('kept', { email: { body: 'Other words.' }, alert: { keep: '1s' } }) });
  await project.wait('2s');
  await purge(project.context);
  expect(await project.show(before.check)).toMatchObject({ purged_at: expect.any(Date) });
  expect(await order.request()).toEqual(before);
  expect((await showAction(project.context, action)).message.text).toBe(before.messages[0].text);

  await project.configure({ keep_requests: '1s' });
  await purge(project.context);
  expect(await order.requests()).toEqual([]);
  expect((await project.store.query('select from rowbell.actions where check_id = $1', [before.check])).rowCount).toBe(
    0,
  );
  expect((await project.json('requests')).map(({ status }) => status)).toContain('open');
});
