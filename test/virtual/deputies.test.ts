import { afterAll, beforeAll, expect, test } from 'vitest';
import { delegate, delegateOwn, undelegate } from '../../src/operations/delegations.ts';
import { replyTo, sendRaw } from '../harness/replies.ts';
import { asking, Shop } from '../harness/shop.ts';

const approve = { sql: "update orders set status = 'approved', who = :responder, note = :on_behalf_of where id = :id" };
const within = '10d';

let shop;
let project;
beforeAll(async () => {
  shop = await Shop.start({
    plain: asking('plain', { within, except: 'buyer@example.com', valid: { APPROVE: { actions: approve } } }),
    two: asking('two', {
      within,
      email: { to: ['{{ approver }}', 'second@example.com'] },
      valid: { APPROVE: { needs: 2, actions: approve }, REJECT: { needs: 2 } },
    }),
    open: asking('open', { within, responders: '*@example.com', valid: { APPROVE: { needs: 3 } } }),
    many: asking('many', { within, remind: ['1d', '2d'] }),
  });
  ({ project } = shop);
});
afterAll(() => project.close());

let count = 0;
const pair = () => [`away${++count}@example.com`, `deputy${count}@example.com`];
const inDays = (days) => new Date(project.now + days * 86_400_000).toISOString();
async function away(person, to, until = 3, from = undefined) {
  await delegate(project.context, person, { to, until: inDays(until), from: from && inDays(from) }, 'tess');
  await project.settle();
}
async function vote(order, to, words = 'APPROVE') {
  await shop.reply(await order.mail('', { to }), words);
  await project.settle();
}

test('a deputy is asked for open and new requests, and the record says on whose behalf they answered', async () => {
  const [person, deputy] = pair();
  const open = await shop.ask('plain', person);
  await away(person, deputy);
  const later = await shop.ask('plain', person);
  expect((await project.mailbox.waitFor(`${deputy} is the deputy of`))[0].recipients).toEqual([person, deputy]);
  for (const order of [open, later]) {
    const copy = await order.mail('', { to: deputy });
    expect(copy.text).toContain(`deputy of ${person}`);
    expect(copy.replyTo.text).not.toBe(order.first.replyTo.text);
    await vote(order, deputy);
    expect(await order.row()).toMatchObject({ status: 'approved', who: deputy, note: person });
    expect((await order.request()).votes).toMatchObject([{ person, by: deputy }]);
    expect((await order.mail('Decided: ', { to: person })).text).toContain(`${deputy} for ${person} answered APPROVE`);
  }
});

test('a delegation begins and ends on time', async () => {
  const [person, deputy] = pair();
  const order = await shop.ask('plain', person);
  await away(person, deputy, 2, 1);
  await project.wait('23h');
  expect(order.mails('', deputy)).toEqual([]);
  await project.wait('26h');
  await order.mail('No answer needed: ', { to: deputy });
  await vote(order, deputy);
  expect([await order.outcomes(), (await order.row()).status]).toEqual([['stranger'], 'requested']);
  expect((await order.mail('Re: ', { to: deputy })).text).toContain(`no longer the deputy of ${person}`);
});

test('once it is ended, a reply does not count, though no workflow has heard of that', async () => {
  const [person, deputy] = pair();
  await away(person, deputy);
  const order = await shop.ask('plain', person);
  await project.store.query('update rowbell.delegations set until = now() where person = $1', [person]);
  await vote(order, deputy);
  expect(await order.outcomes()).toEqual(['stranger']);
});

test.each([
  ['plain', 'buyer@example.com', '"except" keeps them out'],
  ['two', 'second@example.com', 'nobody has two votes'],
])('on %s, %s is no deputy, and the owner is told', async (alert, deputy, why) => {
  const [person] = pair();
  await away(person, deputy);
  const order = await shop.ask(alert, person);
  expect((await project.mailbox.waitFor(`request ${order.requestId} waits for ${person}`))[0].text).toContain(why);
  expect((await order.request()).seats.map(({ role }) => role)).not.toContain('deputy');
  await undelegate(project.context, person, 'tess');
});

test('standing in for one person after another gives one vote', async () => {
  const [person, deputy] = pair();
  await away(person, deputy);
  const order = await shop.ask('two', person);
  await vote(order, deputy);
  await undelegate(project.context, person, 'tess');
  await away('second@example.com', deputy);
  await shop.reply(await order.mail('', { to: deputy, nth: 2 }), 'APPROVE');
  await project.settle();
  expect(await order.request()).toMatchObject({
    status: 'open',
    votes: [{ person: 'second@example.com', by: deputy }],
  });
  await undelegate(project.context, 'second@example.com', 'tess');
});

test("a person may change their deputy's vote, and not the other way round", async () => {
  const [person, deputy] = pair();
  await away(person, deputy);
  const order = await shop.ask('two', person);
  await vote(order, deputy);
  await vote(order, person, 'REJECT');
  await vote(order, deputy, 'Approved');
  expect(await order.outcomes()).toEqual(['valid', 'valid', 'invalid']);
  expect((await order.mail('Not counted: ', { to: deputy })).text).toContain('has voted in person');
  expect((await order.request()).votes).toEqual([expect.not.objectContaining({ by: deputy, response: 'APPROVE' })]);
});

test("a vote in a deputy's own right outlasts the delegation", async () => {
  const [person, deputy] = pair();
  await away(person, deputy);
  const order = await shop.ask('open', person);
  for (const each of [person, deputy]) await vote(order, each);
  await undelegate(project.context, person, 'tess');
  await project.settle();
  expect((await order.request()).standing).toContain('2 of 3');
});

test('the commands refuse a chain, a circle and a time that has passed; a person cannot name an outsider', async () => {
  const [person, deputy] = pair();
  const until = ['--until', inDays(2).slice(0, 10)];
  expect(await project.json('delegate', person, '--to', deputy.toUpperCase(), ...until)).toMatchObject({
    deputy,
    active: true,
  });
  for (const args of [
    [deputy, '--to', person, ...until],
    [deputy, '--to', 'x@example.com', ...until],
    ['x@example.com', '--to', person, ...until],
    [person, '--to', deputy, '--until', '2020-01-01'],
  ])
    expect(await project.cli('delegate', ...args)).toMatchObject({ code: 2 });
  expect(() => delegateOwn(project.context, person, { to: 'me@example.org', until: inDays(1) })).toThrow(
    'at example.com',
  );
  expect(await project.json('delegations')).toContainEqual(expect.objectContaining({ person, deputy }));
  await project.json('undelegate', person);
  expect(await project.json('delegations')).not.toContainEqual(expect.objectContaining({ person }));
});

test('forty requests bring one reminder each time, whose buttons answer one request each', async () => {
  const [person] = pair();
  const orders = await shop.askAll('many', 20, person);
  await project.wait('20m');
  orders.push(...(await shop.askAll('many', 20, person)));
  const reminders = () => project.mailbox.about(/^Reminder/).filter(({ recipients }) => recipients.includes(person));
  await project.wait('25h');
  expect(reminders().map(({ subject }) => subject)).toEqual(['Reminder: 40 requests wait for your answer']);
  const [list] = reminders();
  for (const { id } of orders) expect(list.text).toContain(`Order ${id}.`);

  await sendRaw(
    shop.port,
    await replyTo({ ...list, replyTo: { text: 'replies@example.com' }, text: list.html }, 'APPROVE'),
  );
  const button = new URL([...list.html.matchAll(/href="(mailto:[^"]+)"/g)][7][1].replaceAll('&amp;', '&'));
  const [to, subject, text] = [
    decodeURIComponent(button.pathname),
    ...['subject', 'body'].map((name) => button.searchParams.get(name)),
  ];
  await shop.reply({ ...list, replyTo: { text: to } }, '', { subject, text, inReplyTo: undefined });
  await project.wait('1d');
  expect(await project.sql("select id from orders where alert = 'many' and status = 'approved'")).toEqual([
    { id: Number(/Order (\d+)/.exec(subject)[1]) },
  ]);
  expect(
    reminders()
      .map((mail) => mail.subject)
      .slice(1),
  ).toEqual(['Reminder: 39 requests wait for your answer']);
});
