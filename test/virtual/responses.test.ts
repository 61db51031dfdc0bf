import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { takeInMail } from '../../src/operations/inbound.ts';
import { requests, showRequest } from '../../src/operations/requests.ts';
import { reassign, respond, withdraw } from '../../src/operations/respond.ts';
import { refusal } from '../harness/mailbox.ts';
import { freePort, replyTo, requestIdOf, sendRaw } from '../harness/replies.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const decide = (verdict, note = 'null') => ({
  sql: `insert into decisions values (:id, '${verdict}', :responder, ${note})`,
});
const silence = { sql: "insert into decisions values (:id, 'silence')" };
const asking = (name, responses = {}, more = {}) => ({
  owner: 'owen@example.com',
  query: `select id, approver from orders where alert = '${name}'`,
  key: 'id',
  actions: {
    email: { to: ['{{ approver }}'], cc: 'carl@example.com', subject: 'Decide on {{ id }}.' },
    responses: {
      within: '1h',
      responders: ['raj@example.com', '*@finance.example.com'],
      except: 'eve@finance.example.com',
      valid: {
        APPROVE: { aliases: 'ja', actions: decide('yes') },
        REJECT: { variables: { reason: { required: true } }, actions: decide('no', ':reason') },
      },
      no_response: silence,
      ...responses,
    },
  },
  ...more,
});

let project;
let port;
let lastId = 0;
beforeAll(async () => {
  port = await freePort();
  const second = {
    email: { to: 'cfo@example.com', subject: 'Countersign {{ id }}, approved by {{ responder }}' },
    responses: {
      within: '2 business days',
      responders: '*@example.com',
      except: '{{ responder }}',
      valid: { APPROVE: { actions: decide('twice', ':previous_responder') } },
    },
  };
  project = await VirtualProject.start({
    seed: 'create table orders (id int, alert text, approver text); create table decisions (id int, verdict text, who text, note text)',
    settings: { inbound: { address: 'replies@example.com', smtp: `127.0.0.1:${port}` } },
    alerts: {
      plain: asking('plain'),
      quick: asking('quick', { within: '2d', remind: ['1d', '36h'] }),
      nagging: asking('nagging', { withdraw_when_resolved: true }, { repeat: 'always' }),
      double: asking('double', { valid: { APPROVE: { actions: second } } }, { repeat: 'always' }),
      stale: asking('stale', {
        valid: { APPROVE: { actions: { sql: 'update orders set approver = :responder where id = -1' } } },
      }),
    },
  });
});
afterAll(() => project.close());

/** With `arrives` false, it waits only for the request to be made. */
async function ask(alert, approver = 'ann@example.com', arrives = true) {
  const order = ++lastId;
  await project.sql('insert into orders values ($1, $2, $3)', [order, alert, approver]);
  await project.ask(alert);
  const made = async () =>
    (await requests(project.context, { alert, limit: 99 })).find(({ subject }) => subject === `Decide on ${order}.`);
  const [mail] = arrives ? await project.mailbox.waitFor(`Decide on ${order}.`) : [];
  const id = mail ? requestIdOf(mail) : (await vi.waitUntil(made, { timeout: 90_000 })).id;
  return {
    id,
    order,
    mail,
    reply: async (words, options) => sendRaw(port, await replyTo(mail, words, options)),
    show: () => showRequest(project.context, id),
    outcomes: async () => (await showRequest(project.context, id)).replies.map(({ outcome }) => outcome),
    decisions: () => project.sql('select verdict, who, note from decisions where id = $1', [order]),
    answers: () => project.mailbox.about(`Re: Decide on ${order}.`),
  };
}

const fixture = (name, mail) =>
  readFileSync(new URL(`../fixtures/replies/${name}.eml`, import.meta.url), 'latin1').replace(
    /\{\{(\w+)\}\}/g,
    (_, key) =>
      ({ FROM: 'ann@example.com', SUBJECT: mail.subject, MESSAGE_ID: mail.messageId })[key] ?? mail.replyTo.text,
  );

test('an invalid reply is told how to answer, a valid one runs its SQL, and a later one is told who decided', async () => {
  const request = await ask('plain');
  expect(request.mail.replyTo.text).toMatch(/^replies\+\d+-[\da-f]{32}@example.com$/);
  expect(request.mail.html).toContain('href="mailto:replies%2B');
  expect(request.mail.text).not.toMatch(/^\s*(APPROVE|REJECT)\s*$/m);

  await project.wait('1s');
  await request.reply('REJECT');
  await expect.poll(request.answers).toHaveLength(1);
  expect(request.answers()[0].text).toContain('reason');
  await project.wait('1s');
  await sendRaw(port, await replyTo(request.answers()[0], `reject reason="it's dear; drop table orders"`));
  await expect
    .poll(request.decisions)
    .toEqual([{ verdict: 'no', who: 'ann@example.com', note: "it's dear; drop table orders" }]);

  await project.wait('1s');
  await request.reply('APPROVE', { from: 'raj@example.com' });
  await expect.poll(() => request.answers()[1]?.text).toContain('ann@example.com answered REJECT');
  const { stdout } = await project.cli('show', (await request.show()).check);
  expect(stdout).toMatch(
    /Asked ann@example.com[\s\S]*invalid[\s\S]*ann@example.com decided: REJECT[\s\S]*raj@example.com by smtp: too late[\s\S]*INSERT 1/,
  );
  expect(await request.decisions()).toHaveLength(1);
});

test('robots, strangers, the excepted and unknown tokens run nothing; a bounce tells the owner', async () => {
  const request = await ask('plain');
  await sendRaw(port, fixture('ooo-subject-only', request.mail), { to: request.mail.replyTo.text });
  await request.reply('APPROVE', { headers: { 'Auto-Submitted': 'auto-replied' } });
  for (const from of ['mallory@example.org', 'carl@example.com', 'eve+x@finance.example.com'])
    await request.reply('APPROVE', { from });
  await request.reply('APPROVE', { to: `replies+${request.id}-${'0'.repeat(32)}@example.com`, inReplyTo: undefined });
  await sendRaw(port, fixture('dsn-failed', request.mail), { from: '' });
  await expect.poll(request.outcomes).toEqual(['robot', 'robot', 'unconfirmed', 'unconfirmed', 'stranger', 'bounce']);
  expect((await project.mailbox.waitFor(`request ${request.id} bounced`))[0].recipients).toContain('owen@example.com');
  await expect
    .poll(async () => (await request.show()).ledger.map(({ name, to }) => `${name} ${to}`))
    .toEqual(['confirmation ann@example.com', 'confirmation ann@example.com', 'not counted eve+x@finance.example.com']);
  expect(await request.show()).toMatchObject({ status: 'open' });

  const raw = await replyTo(request.mail, 'Ja.', { from: 'Ann <ANN@example.com>' });
  await sendRaw(port, raw);
  expect(await takeInMail(project.context, 'stdin', raw, {})).toMatchObject({ status: 'duplicate' });
  await expect.poll(request.decisions).toEqual([{ verdict: 'yes', who: 'ann@example.com', note: null }]);
});

test('our answers to one sender are capped', async () => {
  const request = await ask('plain');
  for (let ticket = 0; ticket < 8; ticket++) await request.reply(`We have opened ticket ${ticket}`);
  await expect.poll(request.outcomes).toEqual(Array(8).fill('invalid'));
  expect((await request.show()).ledger).toHaveLength(5);
});

test('two people who answer at once make one ending', async () => {
  const request = await ask('plain');
  const byCommand = respond(project.context, request.id, {
    keyword: 'approve',
    variables: {},
    responder: 'tess',
    operator: 'tess',
    channel: 'command',
  }).catch(() => {});
  await Promise.all([
    request.reply('APPROVE'),
    project.json('respond', request.id, 'REJECT', 'reason=no', '--as', 'raj@example.com').catch(() => {}),
    byCommand,
  ]);
  await expect.poll(async () => (await request.outcomes()).sort()).toEqual(['late', 'late', 'valid']);
  await expect.poll(request.decisions).toMatchObject([{ who: (await request.show()).responder }]);
});

test('silence is reminded at each time and escalates at the deadline, and a reply counts until then', async () => {
  const [silent, timely, late] = [await ask('quick'), await ask('quick', 'raj@example.com'), await ask('quick')];
  const reminded = () =>
    project.mailbox.about(`Reminder: Decide on ${silent.order}.`).map(({ recipients }) => recipients);
  await project.wait('23h59m59s');
  expect(reminded()).toEqual([]);
  await project.wait('1s');
  expect(reminded()).toEqual([['ann@example.com']]);
  await project.wait('23h59m59s');
  await timely.reply('APPROVE');
  await project.wait('1s');
  await late.reply('APPROVE');
  expect([reminded().length, await late.outcomes()]).toEqual([2, ['late']]);
  expect((await Promise.all([silent, timely, late].map((each) => each.decisions()))).flat()).toMatchObject([
    { verdict: 'silence' },
    { verdict: 'yes' },
    { verdict: 'silence' },
  ]);
});

test('a follow-up is a request itself, and while either is open no second one is made', async () => {
  const request = await ask('double');
  expect(await project.check('double')).toMatchObject({ actions: 0 });
  await request.reply('APPROVE');
  const [second] = await project.mailbox.waitFor(`Countersign ${request.order}, approved by ann@example.com`);
  expect(await project.check('double')).toMatchObject({ actions: 0 });
  await sendRaw(port, await replyTo(second, 'APPROVE', { from: 'ann@example.com' }));
  await sendRaw(port, await replyTo(second, 'APPROVE'));
  await expect.poll(request.decisions).toEqual([{ verdict: 'twice', who: 'cfo@example.com', note: 'ann@example.com' }]);
});

test('a request is withdrawn when its exception resolves, or by a person, or by cancelling its workflow', async () => {
  const all = [await ask('nagging'), await ask('nagging'), await ask('nagging')];
  await withdraw(project.context, all[0].id, 'tess');
  await project.context.workflows.cancel(`response/${all[1].id}`);
  await expect.poll(all[1].show).toMatchObject({ status: 'withdrawn' });
  await project.sql("delete from orders where alert = 'nagging'");
  await project.check('nagging');
  expect((await requests(project.context, { alert: 'nagging', limit: 9 })).map(({ note }) => note)).toEqual([
    'its exception resolved',
    'its workflow was cancelled',
    'tess withdrew it',
  ]);
  expect(await project.cli('respond', all[2].id, 'APPROVE')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('withdrawn'),
  });
});

test('after reassign only the new person can answer', async () => {
  const request = await ask('plain');
  await expect(async () => reassign(project.context, request.id, 'eve@finance.example.com', 'tess')).rejects.toThrow(
    'may not answer',
  );
  await project.json('reassign', request.id, 'zoe@example.com');
  await request.reply('APPROVE');
  expect(await project.json('respond', request.id, 'reject', 'reason=a=b', '--as', 'zoe@example.com')).toMatchObject({
    status: 'answered',
    responder: 'zoe@example.com',
    variables: { reason: 'a=b' },
  });
  expect(await request.outcomes()).toEqual(['stranger', 'valid']);
});

test('an approval that touches no row fails, and the responder and the owner are told', async () => {
  const request = await ask('stale');
  await request.reply('APPROVE');
  const [told] = await project.mailbox.waitFor('Not carried out');
  expect([told.recipients, told.text]).toEqual([['ann@example.com'], expect.stringContaining('touched no row')]);
  expect((await project.mailbox.waitFor('stale: the action "sql" failed'))[0].recipients).toContain('owen@example.com');
});

test('undeliverable mail ends its request, and a retry opens it again', async () => {
  project.mailbox.onRecipient = (address) =>
    address === 'gone@example.com' ? refusal(550, 'no such user') : undefined;
  const request = await ask('plain', 'gone@example.com', false);
  await expect.poll(request.show).toMatchObject({ status: 'withdrawn', note: expect.stringContaining('no such user') });
  const { check } = await request.show();
  await project.waitForStatus(check, 'failed');
  project.mailbox.onRecipient = () => undefined;
  await project.json('retry', check);
  expect(await request.show()).toMatchObject({ status: 'open', deadline: expect.any(Date) });
});

test('one mail to the addresses of two requests answers the one that it quotes, and has the other confirmed', async () => {
  const both = [await ask('plain'), await ask('plain')];
  await sendRaw(port, await replyTo(both[0].mail, 'APPROVE'), { to: both.map(({ mail }) => mail.replyTo.text) });
  await expect.poll(both[0].decisions).toMatchObject([{ verdict: 'yes' }]);
  await expect.poll(both[1].outcomes).toEqual(['unconfirmed']);
});

test('a request whose mail was cancelled before anyone had it is withdrawn, and asked anew', async () => {
  project.mailbox.onRecipient = (address) => (address === 'grey@example.com' ? refusal(451, 'later') : undefined);
  const request = await ask('plain', 'grey@example.com', false);
  const { check } = await request.show();
  await project.waitForStatus(check, 'delivering');
  await project.json('cancel', check);
  await sweep(project.context);
  expect(await request.show()).toMatchObject({ status: 'withdrawn' });
  project.mailbox.onRecipient = () => undefined;
  expect(await project.check('plain')).toMatchObject({ actions: 1 });
});
