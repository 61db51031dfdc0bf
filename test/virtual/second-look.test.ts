import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { APPROVE, asking, Shop } from '../harness/shop.ts';

const on = (actions) => ({ APPROVE: { actions } });
const LOCK = 4711;
// The UPDATE waits here, after the look and in its transaction.
const STALLED = on({ sql: [`select pg_advisory_xact_lock_shared(${LOCK})`, APPROVE.sql] });

let shop;
let project;
const calls = [];
let httpStatus = 200;
let onCall;
const endpoint = createServer(async (request, response) => {
  calls.push(request.url);
  await onCall?.();
  response.writeHead(httpStatus).end();
});

beforeAll(async () => {
  await once(endpoint.listen(0, '127.0.0.1'), 'listening');
  const webhook = { webhook: { url: `http://127.0.0.1:${endpoint.address().port}/{{ id }}` } };
  const countersign = {
    email: { to: 'cfo@example.com', subject: 'Countersign Order {{ id }}.', body: 'Please.' },
    responses: { within: '1h', valid: on(APPROVE) },
  };
  const tiers = asking('tiers');
  const [request] = tiers.actions;
  tiers.actions = [
    { ...request, if: 'total < 5000' },
    { ...request, if: 'total >= 5000', email: { ...request.email, to: 'cfo@example.com' } },
  ];
  const claimed = asking('claimed', { recheck: { query: 'select total from orders where id = :id' } });
  claimed.actions.unshift({ sql: "update orders set status = 'asked' where id = :id" });
  const failing = asking('failing', {
    valid: on({ sql: "update orders set status = 'approved', margin = 100 / margin where id = :id" }),
  });
  failing.actions.push({ email: { to: 'clerk@example.com', subject: 'Noted Order {{ id }}.' } });
  const event = asking('event', {
    alert: { key: undefined, event: { table: 'orders', on: 'insert' } },
    where: 'id = :new.id',
  });
  shop = await Shop.start({
    plain: asking('plain', { where: 'total < 10000' }),
    quiet: asking('quiet', {
      columns: 'total, margin, days_open, now() - placed as age',
      email: { body: '{{ total }}, waiting for {{ age }}' },
      valid: {
        ...on({ sql: "update orders set status = 'approved', note = :margin::text where id = :id" }),
        NOTE: { actions: { email: { to: 'buyer@example.com', subject: 'Seen Order {{ id }}.' } } },
      },
    }),
    aging: asking('aging', { columns: 'days_open' }),
    double: asking('double', { valid: on(countersign) }),
    stalled: asking('stalled', { valid: STALLED }),
    hooked: asking('hooked', { valid: on(webhook) }),
    elsewhere: asking('elsewhere', { valid: on({ ...webhook, queue: 'dmz' }) }),
    mixed: asking('mixed', { valid: on([webhook, APPROVE]) }),
    onward: asking('onward', {
      valid: on([
        { sql: 'select 1 / (:id - :id)', on_error: 'continue' },
        webhook,
        { email: { to: 'full@example.com' } },
      ]),
    }),
    recent: asking('recent', { where: 'placed > :last_checked', alert: { lookback: '0s' } }),
    inputs: asking('inputs', {
      where: 'total > :least',
      withdraw_when_resolved: true,
      alert: { inputs: { least: { type: 'numeric', default: 50 } } },
    }),
    tiers,
    claimed,
    failing,
    event,
  });
  ({ project } = shop);
});
afterAll(() => Promise.all([project.close(), endpoint.close()]));

/** Approves, and waits until it is known what became of that. */
async function approve(order, mail = order.first) {
  const id = /request (\d+)\.\s*$/.exec(mail.text)[1];
  const mine = async () => (await order.requests()).find((each) => each.id === id);
  await shop.reply(mail, 'APPROVE');
  await expect.poll(mine).toMatchObject({ carried_out: expect.any(Boolean) });
  return mine();
}

const ownerNotice = async ({ id }) =>
  (await project.mailbox.waitFor(`request ${id} was answered, and not carried out`))[0];

describe('a row that has changed', () => {
  test('is not approved; all are told what changed, and it is asked about anew', async () => {
    const order = await shop.ask('plain');
    await order.set('total = 9000');
    const request = await approve(order);
    expect(request).toMatchObject({ status: 'answered', carried_out: false, note: 'total had changed' });
    for (const { text } of [
      await order.mail('Not carried out: ', { to: 'ann@example.com' }),
      await ownerNotice(request),
    ])
      expect(text).toContain('total was 100, and is now 9000.');
    expect((await project.cli('requests', 'plain')).stdout).toContain('not carried out');
    expect(await project.cli('retry', `request/${request.id}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('has changed'),
    });
    const anew = await order.mail('', { nth: 2 });
    expect([anew.text, (await order.row()).status]).toEqual([expect.stringContaining('9000'), 'requested']);
    expect(await project.check('plain')).toMatchObject({ actions: 0 });
    await order.set('total = 9000.00');
    expect(await approve(order, anew)).toMatchObject({ carried_out: true, follows: request.id });
    expect(await order.row()).toMatchObject({ status: 'approved' });
  });

  test('so that it has left the query is not approved, and is asked about when it is back', async () => {
    const order = await shop.ask('plain');
    await order.set('total = 90000');
    expect(await approve(order)).toMatchObject({
      carried_out: false,
      note: expect.stringContaining('no longer found'),
    });
    await order.set('total = 200');
    expect(await project.check('plain')).toMatchObject({ actions: 1 });
    expect(await project.check('plain')).toMatchObject({ actions: 0 });
    expect((await order.mail('', { nth: 2 })).text).toContain('200');
  });

  test('counts only in columns that were shown or are used, and not for plain mail', async () => {
    const [unused, used, noted] = [await shop.ask('quiet'), await shop.ask('quiet'), await shop.ask('quiet')];
    await unused.set('days_open = 3');
    expect(await approve(unused)).toMatchObject({ carried_out: true });
    await used.set('margin = 77');
    const request = await approve(used);
    expect((await ownerNotice(request)).text).toContain('margin was 5, and is now 77');
    expect((await used.mail('Not carried out: ')).text).toContain('margin has changed.');
    await noted.set('total = 1');
    await shop.reply(noted.first, 'NOTE');
    await noted.mail('Seen ');
  });

  test('by itself, twice running, is named to the owner with a fix that works', async () => {
    const order = await shop.ask('aging');
    const notices = [];
    for (const nth of [1, 2]) {
      const mail = await order.mail('', { nth });
      await order.set(`days_open = ${nth}`);
      if (nth === 2)
        await project.apply({ aging: asking('aging', { columns: 'days_open', recheck: { ignore: 'days_open' } }) });
      notices.push((await ownerNotice(await approve(order, mail))).text.includes('recheck: {ignore: [days_open]}'));
    }
    expect(notices).toEqual([false, true]);
    await order.set('days_open = 3');
    expect(await approve(order, await order.mail('', { nth: 3 }))).toMatchObject({ carried_out: true });
  });

  test('during a follow-up starts again from the first request, though the follow-up did not show that column', async () => {
    const order = await shop.ask('double');
    await approve(order);
    const second = await order.mail('Countersign ');
    await order.set('total = 9000');
    expect(await approve(order, second)).toMatchObject({ carried_out: false });
    expect(await order.mail('', { nth: 2 })).toMatchObject({
      recipients: ['ann@example.com'],
      text: expect.stringContaining('9000'),
    });
  });

  test('into another tier goes to the request whose "if" holds now', async () => {
    const order = await shop.ask('tiers');
    await order.set('total = 9000');
    await approve(order);
    expect((await order.mail('', { nth: 2 })).recipients).toEqual(['cfo@example.com']);
  });

  test.each(['hooked', 'elsewhere'])('is not sent to the webhook of %s', async (alert) => {
    const [same, changed] = [await shop.ask(alert), await shop.ask(alert)];
    await changed.set('total = 9000');
    expect([await approve(same), await approve(changed)]).toMatchObject([
      { carried_out: true },
      { carried_out: false },
    ]);
    expect(calls.splice(0)).toEqual([`/${same.id}`]);
  });

  test('after a webhook stops the SQL that follows it', async () => {
    const order = await shop.ask('mixed');
    onCall = () => order.set('total = 9000');
    expect(await approve(order)).toMatchObject({ carried_out: false, note: 'total had changed' });
    onCall = undefined;
    expect(await order.row()).toMatchObject({ status: 'requested' });
  });

  test.each(['hooked', 'elsewhere'])('while the webhook of %s is being retried stops the retries', async (alert) => {
    const order = await shop.ask(alert);
    httpStatus = 503;
    await shop.reply(order.first, 'APPROVE');
    await expect.poll(() => calls).toContain(`/${order.id}`);
    await order.set('total = 9000');
    await project.wait('1m');
    expect(await order.request()).toMatchObject({ carried_out: false, note: 'total had changed' });
  });

  test('after its event is not approved, and is asked about anew', async () => {
    const order = await shop.place('event');
    const first = await order.mail();
    await order.set('total = 9000');
    expect(await approve(order, first)).toMatchObject({ carried_out: false });
    expect(await approve(order, await order.mail('', { nth: 2 }))).toMatchObject({ carried_out: true });
  });
});

test('after a step has failed, nobody hears "not carried out" while a later one may still take effect', async () => {
  const order = await shop.ask('onward');
  httpStatus = 503;
  await shop.reply(order.first, 'APPROVE');
  await project.wait('1m');
  expect(calls).toContain(`/${order.id}`);
  expect(await order.request()).toMatchObject({ carried_out: null });
  httpStatus = 200;
  // A mail that cannot get through is not waited for.
  project.mailbox.onRecipient = (address) =>
    address === 'full@example.com' ? Object.assign(new Error('full'), { responseCode: 452 }) : undefined;
  await project.wait('5m');
  await sweep(project.context);
  expect((await order.mail('Not carried out: ')).text).toContain('These steps were done: webhook.');
});

test('the query runs again with the :last_checked that it had', async () => {
  await project.wait('1m');
  const order = await shop.ask('recent');
  await project.wait('1m');
  expect(await project.check('recent')).toMatchObject({ exceptions: 0 });
  expect(await approve(order)).toMatchObject({ carried_out: true });
});

test("after the alert's own SQL, apply asks how to find the row, and that way is used", async () => {
  const order = await shop.ask('claimed');
  await order.set('total = 9000');
  expect(await approve(order)).toMatchObject({ note: 'total had changed' });
  expect(await approve(order, await order.mail('', { nth: 2 }))).toMatchObject({ carried_out: true });

  for (const [recheck, message] of [
    [undefined, /own SQL \(actions\.1\) runs first/],
    [{ query: 'select total as amount from orders where id = :id' }, /no column "amount" to compare/],
    [{ query: 'select total * 2 from orders where id = :id' }, /no column "\?column\?" to compare/],
    [{ query: 'select total from orders where id = :ident' }, /no column "ident"/],
    [{ query: 'delete from orders' }, /may only read/],
    [{ query: 'select total from orders', ignore: 'totl' }, /Did you mean "total"/],
  ]) {
    const alert = asking('unclear', { recheck });
    alert.actions.push({ sql: "update orders set status = 'asked' where id = :id" });
    await expect(project.apply({ unclear: alert })).rejects.toThrow(message);
  }
  project.write({ unclear: null });
});

describe('a response whose action failed', () => {
  test('can be retried, after a look of its own', async () => {
    const order = await shop.ask('failing');
    await order.set('margin = 0');
    const request = await approve(order);
    expect(request).toMatchObject({ carried_out: false, note: expect.stringContaining('division by zero') });
    expect((await project.mailbox.waitFor('failing: the action "sql" failed'))[0].text).toContain(
      `rowbell retry request/${request.id}`,
    );
    await order.set('margin = 1');
    expect(await project.json('retry', `request/${request.id}`)).toMatchObject({ carried_out: true, note: null });
    await order.mail('Carried out: ');
  });

  test('is asked again by the next check, which repeats no other action, and then cannot be retried', async () => {
    const order = await shop.ask('failing');
    await order.set('margin = 0');
    const request = await approve(order);
    expect(await project.check('failing')).toMatchObject({ actions: 1 });
    expect([order.mails('').length, order.mails('Noted ').length]).toEqual([2, 1]);
    expect((await project.json('why', 'failing', String(order.id)))[0]).toMatchObject({ reason: 'again', reports: 1 });
    expect(await project.cli('retry', `request/${request.id}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('asked about again'),
    });
    expect((await order.request()).carried_out).toBe(false);
  });
});

test("a check with other inputs asks no second time, and the alert's own checks withdraw what it did ask", async () => {
  const both = await shop.ask('inputs');
  const small = await shop.place('inputs');
  await small.set('total = 10');
  expect(await project.check('inputs', { inputs: { least: '1' } })).toMatchObject({ exceptions: 2, actions: 1 });
  await project.check('inputs');
  expect([await both.requests(), await small.requests()]).toMatchObject([[{ status: 'open' }], [{ status: 'open' }]]);
  await small.set("status = 'cancelled'");
  await project.check('inputs');
  expect(await small.requests()).toMatchObject([{ status: 'withdrawn', note: 'its exception resolved' }]);
  await small.mail('No answer needed: ');
});

describe('a change between the look and the UPDATE', () => {
  async function undoesTheUpdate() {
    const order = await shop.ask('stalled');
    const release = await project.hold(LOCK);
    await shop.reply(order.first, 'APPROVE');
    await project.waitForStall(LOCK);
    await order.set('total = 90000');
    release();
    await project.wait('1m');
    await expect.poll(order.request).toMatchObject({ carried_out: false, note: 'total had changed' });
    expect(await order.row()).toMatchObject({ status: 'requested', who: null });
    expect(await approve(order, await order.mail('', { nth: 2 }))).toMatchObject({ carried_out: true });
  }

  test('stops the UPDATE', undoesTheUpdate);

  test('does so too where the writer may not read the query', async () => {
    const writer = `${project.name}_writer`;
    await project.sql(`create role ${writer} login password 'writer'; grant usage on schema rowbell to ${writer};
      grant all on all tables in schema rowbell to ${writer}; grant select (id, margin), update on orders to ${writer}`);
    await project.kill();
    const write_url = Object.assign(new URL(project.sourceUrl), { username: writer, password: 'writer' }).href;
    await project.configure({ sources: { shop: { url: project.sourceUrl, write_url } } });
    await project.apply();
    await project.serve();
    await undoesTheUpdate();
  });
});
