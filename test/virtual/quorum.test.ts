import { afterAll, beforeAll, expect, test } from 'vitest';
import { reassign, respond } from '../../src/operations/respond.ts';
import { refusal } from '../harness/mailbox.ts';
import { asking, Shop } from '../harness/shop.ts';

const [ANN, RAJ, ZOE, KIM] = ['ann', 'raj', 'zoe', 'kim'].map((name) => `${name}@example.com`);
const approve = {
  sql: "update orders set status = 'approved', who = array_to_string(:responders, ' '), note = :responder, margin = margin + 1 where id = :id",
};
const team = (name, needs, more) =>
  asking(name, {
    email: { to: ['{{ approver }}', RAJ, ZOE] },
    valid: { APPROVE: { needs, actions: approve }, REJECT: {} },
    ...more,
  });

let shop;
let project;
beforeAll(async () => {
  shop = await Shop.start({
    two: team('two', 2),
    reminded: team('reminded', 2, { remind: '30m' }),
    open: team('open', 2, { responders: '*@example.com' }),
    pair: asking('pair', { responders: RAJ, valid: { APPROVE: { needs: 2 } } }),
    split: team('split', 2, { valid: { APPROVE: { needs: 3 }, REJECT: { needs: 3 } } }),
    all: team('all', 'all'),
    short: team('short', 3, { except: ZOE }),
    personal: team('personal', 2, { operators_may_answer: false }),
  });
  ({ project } = shop);
});
afterAll(() => project.close());

async function vote(order, person, words, nth = 1) {
  await shop.reply(await order.mail('', { to: person, nth }), words);
  await project.settle();
}
const enter = (order, responder, more) =>
  respond(project.context, order.requestId, {
    keyword: 'APPROVE',
    variables: {},
    responder,
    channel: 'command',
    operator: 'tess',
    ...more,
  });
const told = (order, prefix) =>
  order
    .mails(prefix)
    .flatMap(({ recipients }) => recipients)
    .sort();

test('two of three decide, each vote counts once, and the others are told', async () => {
  const order = await shop.ask('two');
  expect(order.first.text).toContain('APPROVE needs 2 people.');
  for (const words of ['APPROVE', 'Approved']) await vote(order, ANN, words);
  expect(await order.request()).toMatchObject({ status: 'open', votes: [{ person: ANN, response: 'APPROVE' }] });
  expect((await order.mail('Vote recorded: ', { to: ANN })).text).toContain(`has 1 of 2: ${ANN}.`);
  await vote(order, ZOE, 'APPROVE');
  expect(await order.row()).toMatchObject({ status: 'approved', who: `${ANN} ${ZOE}`, note: ZOE });
  expect([told(order, 'Decided: '), told(order, 'Carried out: ')]).toEqual([[ANN, RAJ], [ZOE]]);
  expect(order.mails('Decided: ')[0].text).toContain(`${ANN}, ${ZOE} answered APPROVE`);
});

test('a vote can be changed, and the first choice to have enough ends it', async () => {
  const order = await shop.ask('two');
  await vote(order, ANN, 'APPROVE');
  await vote(order, ANN, 'REJECT');
  expect(await order.request()).toMatchObject({
    status: 'answered',
    response: 'REJECT',
    votes: [{ response: 'REJECT' }],
  });
  expect(await order.row()).toMatchObject({ status: 'requested' });
});

test('votes at the same instant end it once', async () => {
  for (const order of await shop.askAll('two', 5)) {
    const results = await Promise.allSettled([ANN, RAJ, ZOE].map((person) => enter(order, person)));
    await project.settle();
    expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'fulfilled', 'rejected']);
    expect(await order.row()).toMatchObject({ status: 'approved', margin: 6 });
  }
});

test('a row that has changed starts again with no votes, and all who voted hear why', async () => {
  const order = await shop.ask('two');
  await vote(order, ANN, 'APPROVE');
  await order.set('total = 90000');
  await vote(order, RAJ, 'APPROVE');
  expect(await order.requests()).toMatchObject([{ carried_out: false }, { status: 'open', votes: [] }]);
  expect(told(order, 'Not carried out: ')).toEqual([ANN, RAJ]);
  await vote(order, RAJ, 'APPROVE', 2);
  expect(await order.row()).toMatchObject({ status: 'requested' });
});

test('only those who have not voted are reminded, and a voter hears that it was not decided', async () => {
  const order = await shop.ask('reminded');
  await vote(order, ANN, 'APPROVE');
  await project.wait('61m');
  expect([told(order, 'Reminder: '), told(order, 'Not decided: ')]).toEqual([[RAJ, ZOE], [ANN]]);
  expect(order.mails('Reminder: ')[0].text).toContain(`has 1 of 2: ${ANN}.`);
});

test("all means each who was asked: an operator's own vote stands in for nobody, and a moved seat votes anew", async () => {
  const order = await shop.ask('all');
  for (const person of [ANN, RAJ, 'tess']) await enter(order, person);
  await expect(reassign(project.context, order.requestId, KIM, 'tess')).rejects.toThrow('--seat');
  await expect(reassign(project.context, order.requestId, ANN, 'tess', ZOE)).rejects.toThrow('nobody has two');
  await reassign(project.context, order.requestId, KIM, 'tess', RAJ);
  expect(await enter(order, ZOE)).toMatchObject({ status: 'open', standing: expect.stringContaining('2 of 3') });
  await vote(order, KIM, 'APPROVE');
  expect((await order.row()).who.split(' ').sort()).toEqual([ANN, KIM, ZOE]);
});

test.each([
  ['all', null],
  ['short', ANN],
])('a request of %s with too few seats is not sent until its owner adds one', async (alert, approver) => {
  const order = await shop.place(alert, approver);
  await project.check(alert);
  await project.wait('2h');
  const { id, status } = await order.request();
  expect([status, order.mails('')]).toEqual(['open', []]);
  expect((await project.mailbox.waitFor(`request ${id} has too few people`))[0].text).toContain('1 more person');
  await reassign(project.context, id, KIM, 'tess');
  await project.settle();
  const answerable = order.mails('').filter(({ replyTo }) => replyTo);
  expect(answerable.flatMap(({ recipients }) => recipients).sort()).toEqual(
    approver ? [ANN, KIM, RAJ] : [KIM, RAJ, ZOE],
  );
});

test("a +tag gives nobody a second vote: not by a row's value, by a pattern, or by a seat that is moved", async () => {
  const tagged = await shop.ask('two', 'raj+x@example.com');
  expect((await tagged.request()).to).toEqual(['raj+x@example.com', ZOE]);
  const order = await shop.ask('open');
  for (const person of [ANN, 'ann+x@example.com']) await enter(order, person);
  await expect(reassign(project.context, order.requestId, 'ann+x@example.com', 'tess', RAJ)).rejects.toThrow(
    'nobody has two',
  );
  await reassign(project.context, order.requestId, KIM, 'tess', RAJ);
  await expect(enter(order, 'raj+x@example.com')).rejects.toThrow('may not answer');
  expect(await order.request()).toMatchObject({ status: 'open', votes: [{ person: ANN }] });
});

test('a seat is not moved where that would leave too few people', async () => {
  await expect(reassign(project.context, (await shop.ask('pair')).requestId, RAJ, 'tess')).rejects.toThrow(
    'too few people',
  );
});

test('a split vote is told to all, and to the owner', async () => {
  const order = await shop.ask('split');
  for (const [person, keyword] of [
    [ANN, 'APPROVE'],
    [RAJ, 'APPROVE'],
    [ZOE, 'REJECT'],
  ])
    await enter(order, person, { keyword });
  await project.mailbox.waitFor(`the votes on request ${order.requestId} are split`);
  await project.settle();
  expect(told(order, 'Not decided: ')).toEqual([ANN, RAJ, ZOE]);
});

test('with operators_may_answer off, only their own hand counts', async () => {
  const order = await shop.ask('personal');
  for (const [responder, more] of [
    [ANN],
    ['tess'],
    [ANN, { operator: ANN }],
    [KIM, { operator: KIM, channel: 'console' }],
  ])
    await expect(enter(order, responder, more)).rejects.toThrow('by their own hand');
  await enter(order, ANN, { operator: ANN, channel: 'console' });
  await vote(order, RAJ, 'APPROVE');
  expect(await order.row()).toMatchObject({ who: `${ANN} ${RAJ}` });
});

test('a check that is cancelled while a request is half sent still asks the rest', async () => {
  project.mailbox.onRecipient = (address) => (address === ZOE ? refusal(451, 'Later') : undefined);
  const order = await shop.place('all', ANN);
  const { id } = await project.check('all');
  await project.json('cancel', id);
  project.mailbox.onRecipient = () => undefined;
  await project.wait('10m');
  expect(order.mails('', ZOE)).toHaveLength(1);
});

test('and if one of the rest is then refused for good, that is told', async () => {
  project.mailbox.onRecipient = (address) => (address === ZOE ? refusal(451, 'Later') : undefined);
  await shop.place('all', ANN);
  await project.json('cancel', (await project.check('all')).id);
  project.mailbox.onRecipient = (address) => (address === ZOE ? refusal(550, 'Zoe has left') : undefined);
  await project.wait('10m');
  project.mailbox.onRecipient = () => undefined;
  expect(project.mailbox.about('failed').filter(({ text }) => text.includes('Zoe has left'))).toHaveLength(1);
});
