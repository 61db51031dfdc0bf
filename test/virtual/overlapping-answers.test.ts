// Two hands reach one request at once: an attempt that has stood still, a person, a check or the sweep.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { perform } from '../../src/engine/delivery/perform.ts';
import { receive } from '../../src/engine/requests/gateway.ts';
import { followUpUnasked } from '../../src/engine/requests/withdrawal.ts';
import { purge } from '../../src/engine/upkeep/purge.ts';
import { retry } from '../../src/operations/checks.ts';
import { erase } from '../../src/operations/erase.ts';
import { reassign, respond, retryActions } from '../../src/operations/respond.ts';
import { frozenAt } from '../harness/freezing.ts';
import { waitingIn } from '../harness/locks.ts';
import { refusal } from '../harness/mailbox.ts';
import { replyTo } from '../harness/replies.ts';
import { APPROVE, asking, Shop } from '../harness/shop.ts';

const approving = (actions) => ({ valid: { APPROVE: { actions } } });
const PAY = 'insert into paid values (:id, :approver)';

const calls = [];
let answer = 200;
const endpoint = createServer((request, response) => {
  calls.push(request.url);
  if (answer === 'none') request.socket.destroy();
  else response.writeHead(answer).end();
});

let shop;
let project;
beforeAll(async () => {
  await once(endpoint.listen(0, '127.0.0.1'), 'listening');
  const hook = { webhook: { url: `http://127.0.0.1:${endpoint.address().port}/{{ id }}` } };
  const alerts = {
    hook: approving(hook),
    tls: approving({ webhook: { url: hook.webhook.url.replace('http', 'https') } }),
    remote: approving({ ...hook, queue: 'dmz' }),
    pay: { ...approving({ sql: PAY }), no_response: { sql: PAY } },
    steps: approving([
      { sql: 'select 1 / margin from orders where id = :id', on_error: 'continue' },
      { name: 'pay', sql: [PAY, 'update orders set total = total - 10 where id = :id'] },
    ]),
    resolving: { withdraw_when_resolved: true },
    countersigned: approving({
      email: { to: 'ann@example.com', subject: 'Countersign Order {{ id }}.' },
      responses: { within: '1h', except: '{{ responder }}', ...approving(APPROVE) },
    }),
  };
  const watched = asking('watched', {
    where: 'pg_advisory_xact_lock_shared(1) is not null',
    alert: { when_changed: 'total' },
  });
  const escalated = asking('escalated', {
    alert: { when_changed: 'total' },
    no_response: {
      email: { to: 'boss@example.com', subject: 'Boss: Order {{ id }}.' },
      responses: { within: '1h', ...approving({ sql: PAY }) },
    },
    ...approving({ sql: PAY }),
  });
  for (const { actions } of [watched, escalated]) actions.push({ email: { to: 'fyi@example.com', subject: 'News' } });
  shop = await Shop.start(
    {
      ...Object.fromEntries(Object.entries(alerts).map(([name, more]) => [name, asking(name, more)])),
      watched,
      escalated,
    },
    { seed: 'create table paid (id int, payee text)' },
  );
  ({ project } = shop);
  // Workflows then run only while a test waits.
  await project.kill();
});
afterAll(() => Promise.all([project.close(), endpoint.close()]));
afterEach(async () => {
  answer = 200;
  Object.assign(project.mailbox, { onRecipient() {}, async onMail() {} });
  await project.sql('delete from orders');
});

const stored = async (text, values) => (await project.store.query(text, values)).rows;
const expireLeases = () =>
  stored("update rowbell.actions set lease_until = now() - interval '1s' where lease_until is not null");
const responseOf = ({ requestId }) => `request/${requestId}/response`;
const answerTo = (id, responder = 'ann@example.com') =>
  respond(project.context, id, { keyword: 'APPROVE', variables: {}, responder, channel: 'console' });
const approveByMail = async (mail) =>
  receive(project.context, 'stdin', Buffer.from(await replyTo(mail, 'APPROVE')), {});
const payees = async ({ id }) =>
  (await project.sql('select payee from paid where id = $1', [id])).map(({ payee }) => payee);
const callsFor = ({ id }) => calls.filter((url) => url === `/${id}`);
const statuses = async (order) => (await order.requests()).map(({ status }) => status);

const performing = (batch) => async (context) => {
  const next = "select queue from rowbell.actions where batch = $1 and status = 'pending' order by step limit 1";
  const [{ queue }] = await stored(next, [batch]);
  return perform(context, { queue, signal: new AbortController().signal }, { batch });
};
const refusing = (code) => {
  project.mailbox.onRecipient = (address) => (code && address === 'ann@example.com' ? refusal(code, 'no') : undefined);
};

test('a retry of an earlier step does not write off SQL that has committed unrecorded', async () => {
  const order = await shop.ask('steps');
  await order.set('margin = 0');
  await answerTo(order.requestId);
  await frozenAt(project, /settle_and_lease.*INSERT 1/, performing(responseOf(order)));
  await order.set('margin = 5');
  await expect(retryActions(project.context, order.requestId, 'tess')).rejects.toThrow('still being carried out');
  const [{ id }] = await project.history('steps');
  await expect(retry(project.context, id, 'tess')).rejects.toThrow('still being carried out');
  await expireLeases();
  await project.settle();
  expect((await order.mail('Not carried out: ')).text).toContain('These steps were done: pay.');
  await retryActions(project.context, order.requestId, 'tess');
  await project.check('steps');
  expect([await order.requests(), await payees(order)]).toMatchObject([[{ carried_out: true }], ['ann@example.com']]);
});

test('a step that fails after a try in doubt is not asked about again, and a late success corrects the record', async () => {
  const order = await shop.ask('hook');
  await answerTo(order.requestId);
  const thaw = await frozenAt(project, /settle_and_lease.*HTTP 200/, performing(responseOf(order)));
  answer = 409;
  await expireLeases();
  await project.check('hook');
  await project.check('hook');
  expect((await order.mail('Not carried out: ')).text).toContain('These steps may have taken effect');
  await thaw();
  expect(await order.requests()).toMatchObject([{ carried_out: true, note: null }]);
});

test('where the row changes after such a try, only a person who retries has it asked about anew', async () => {
  const order = await shop.ask('hook');
  answer = 'none';
  await answerTo(order.requestId);
  await project.settle();
  await order.set('total = 9000');
  await project.wait('5m');
  await project.check('hook');
  expect([await statuses(order), callsFor(order).length]).toEqual([['answered'], 1]);
  await retryActions(project.context, order.requestId, 'tess');
  await project.settle();
  expect([await statuses(order), callsFor(order).length]).toEqual([['answered', 'open'], 1]);
  expect(order.mails('Not carried out: ').map(({ text }) => text)).toEqual(
    Array(2).fill(expect.stringContaining('These steps may have taken effect')),
  );
});

test('and a success that is recorded after that asks no more', async () => {
  const order = await shop.ask('hook');
  await answerTo(order.requestId);
  const thaw = await frozenAt(project, /settle_and_lease.*HTTP 200/, performing(responseOf(order)));
  await order.set('total = 9000');
  await expireLeases();
  await project.settle();
  await retryActions(project.context, order.requestId, 'tess');
  await project.settle();
  await answerTo((await order.requests())[1].id);
  await project.wait('1m');
  await thaw();
  await project.wait('1m');
  expect(await statuses(order)).toEqual(['answered', 'answered']);
});

test('a webhook that never got past TLS is in no doubt, and its row is asked about again', async () => {
  const order = await shop.ask('tls');
  await answerTo(order.requestId);
  await project.settle();
  await stored("update rowbell.actions set first_tried_at = now() - interval '4d' where batch = $1", [
    responseOf(order),
  ]);
  await project.wait('1m');
  await project.check('tls');
  expect((await order.mail('Not carried out: ')).text).toContain('Nothing was done');
  expect(await statuses(order)).toEqual(['answered', 'open']);
});

test('an attempt that has lost its lease tells nobody that it is stuck', async () => {
  const order = await shop.ask('hook');
  answer = 500;
  await approveByMail(order.first);
  await project.settle();
  await stored('update rowbell.actions set not_before = null');
  const thaw = await frozenAt(project, /select clock_timestamp\(\) as now/, performing(responseOf(order)));
  answer = 200;
  await expireLeases();
  await project.wait('16m');
  await thaw();
  await project.wait('10m');
  expect(order.mails('.*out.*: ').map(({ subject }) => subject)).toEqual([`Carried out: Order ${order.id}.`]);
});

test('a look that is recorded late does not undo the objection of a later one', async () => {
  const order = await shop.ask('remote');
  await answerTo(order.requestId);
  const thawFirst = await frozenAt(project, /settle_and_lease.*the row is as it was/, performing(responseOf(order)));
  await order.set('total = 9000');
  await expireLeases();
  const thawSecond = await frozenAt(project, /select queue, order_key is not null/, performing(responseOf(order)));
  await thawFirst();
  await thawSecond();
  await project.settle();
  expect(await order.requests()).toMatchObject([{ carried_out: false }, { status: 'open' }]);
});

test('a look that has objected lets no earlier attempt through', async () => {
  const order = await shop.ask('remote');
  await answerTo(order.requestId);
  await performing(responseOf(order))(project.context);
  const thaw = await frozenAt(project, /5 minutes/, performing(responseOf(order)));
  await stored("update rowbell.actions set finished_at = now() - interval '6m' where type = 'look'");
  await order.set('total = 9000');
  await expireLeases();
  await project.settle();
  await thaw();
  await project.wait('1m');
  expect([(await order.request()).carried_out, callsFor(order)]).toEqual([false, []]);
});

test('an attempt from before its mail was refused does not reopen a request that has been replaced', async () => {
  const order = await shop.place('pay');
  refusing(451);
  const { id } = await project.check('pay');
  await stored('update rowbell.actions set not_before = null');
  const thaw = await frozenAt(project, /where r.action_id = /, performing(`check/${id}`));
  refusing(550);
  await expireLeases();
  await project.wait('5m');
  refusing();
  await project.check('pay');
  await thaw();
  await project.settle();
  expect([await statuses(order), order.mails('').length]).toEqual([['withdrawn', 'open'], 1]);
});

/** Thaws once a check has resolved the order, or waits to. */
async function resolveAround(order, thaw) {
  await order.set("status = 'cancelled'");
  let checked = false;
  const checking = project.check('resolving').then(() => {
    checked = true;
  });
  await expect.poll(async () => checked || (await waitingIn(project.store)) > 0).toBe(true);
  await Promise.all([thaw(), checking]);
}

test.each([
  ['before it looks', /for share/, ['answered']],
  ['after it has looked', /insert into rowbell.requests/, ['answered', 'withdrawn']],
])('a request that is opening does not outlive an exception that resolves %s', async (_, pattern, expected) => {
  const order = await shop.ask('resolving');
  await order.set('total = 200');
  await answerTo(order.requestId);
  await performing(responseOf(order))(project.context);
  const batch = `request/${order.requestId}/anew-0`;
  const thaw = await frozenAt(project, pattern, performing(batch));
  // Its own delivery would wait for the lease.
  await stored("update rowbell.actions set not_before = now() + interval '1m' where batch = $1", [batch]);
  await resolveAround(order, thaw);
  expect(await statuses(order)).toEqual(expected);
});

test('a change is asked about, though its request ends while the query that sees it runs', async () => {
  const order = await shop.ask('watched');
  await order.set('total = 200');
  const release = await project.hold(1);
  const checking = project.check('watched');
  await project.waitForStall(1);
  await stored("update rowbell.requests set status = 'expired', ended_at = now() + interval '1ms' where id = $1", [
    order.requestId,
  ]);
  release();
  await checking;
  await project.wait('1m');
  await project.check('watched');
  expect(await statuses(order)).toEqual(['expired', 'open']);
});

test('and only once, where its escalation is then outdated and asked anew', async () => {
  const order = await shop.ask('escalated');
  await order.set('total = 200');
  await project.check('escalated');
  await project.wait('62m');
  await answerTo((await order.requests())[1].id, 'boss@example.com');
  await project.settle();
  await answerTo((await order.requests())[2].id);
  await project.wait('1m');
  await project.check('escalated');
  expect([await statuses(order), (await payees(order)).length]).toEqual([['expired', 'answered', 'answered'], 1]);
});

test('a retry of its mail does not reopen a request whose exception has resolved', async () => {
  const order = await shop.place('resolving');
  refusing(550);
  const { id } = await project.check('resolving');
  refusing();
  await stored("update rowbell.actions set status = 'pending', result = null where batch = $1", [`check/${id}`]);
  const thaw = await frozenAt(project, /requests where id = \$1 for no key update/, performing(`check/${id}`));
  await resolveAround(order, thaw);
  expect(await statuses(order)).toEqual(['withdrawn']);
});

test('the sweep leaves a request that has been reassigned since it listed it', async () => {
  const order = await shop.ask('countersigned');
  await answerTo(order.requestId);
  await project.settle();
  const thaw = await frozenAt(project, /for no key update/, followUpUnasked);
  await reassign(project.context, (await order.requests())[1].id, 'bob@example.com', 'tess');
  project.mailbox.onMail = thaw;
  await project.settle();
  expect(await statuses(order)).toEqual(['answered', 'open']);
});

const erasing = (address) => (context) => erase(context, { address }, 'tess');

test('an erasure leaves alone a request that opens while it runs', async () => {
  const thaw = await frozenAt(project, /insert into rowbell.erasures/, erasing('zoe@example.com'));
  const order = await shop.ask('pay', 'zoe@example.com');
  await thaw();
  await approveByMail(order.first);
  await project.settle();
  expect([await statuses(order), await payees(order)]).toEqual([['answered'], ['zoe@example.com']]);
});

test('and erases nothing where a failed answer is retried meanwhile', async () => {
  const order = await shop.ask('hook', 'zed@example.com');
  answer = 409;
  await approveByMail(order.first);
  await project.settle();
  const thaw = await frozenAt(project, /insert into rowbell.erasures/, erasing('zed@example.com'));
  answer = 200;
  await retryActions(project.context, order.requestId, 'tess');
  await expect(thaw()).rejects.toThrow('Nothing was erased, since this still needs it');
  await project.settle();
  expect(await order.requests()).toMatchObject([{ carried_out: true }]);
});

test('a purge waits for an erasure', async () => {
  await project.apply({
    brief: { keep: '1d', query: "select 'zia@example.com' as who", actions: { email: { to: '{{ who }}' } } },
  });
  const { id } = await project.check('brief');
  await stored("update rowbell.checks set finished_at = finished_at - interval '2d' where id = $1", [id]);
  const thaw = await frozenAt(project, /insert into rowbell.erasures/, erasing('zia@example.com'));
  const during = await purge(project.context);
  expect((await thaw()).counts).toMatchObject({ actions: 1 });
  expect([during.checks, (await purge(project.context)).checks]).toEqual([0, 1]);
});
