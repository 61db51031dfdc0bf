import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { connect } from '../../src/operations/connect.ts';
import { delegate } from '../../src/operations/delegations.ts';
import { examineSlack } from '../../src/operations/doctor-slack.ts';
import { APPROVE, asking, Shop } from '../harness/shop.ts';
import { FakeSlack } from '../harness/slack.ts';

const [ANN, RAJ, ZOE, EVE, OUTSIDER] = ['ann', 'raj', 'zoe', 'eve', 'kim'].map((name) => `${name}@example.com`);
const REJECT = {
  variables: { reason: { required: true }, days: { type: 'integer' } },
  actions: { sql: "update orders set status = 'rejected', note = :reason where id = :id" },
};

function inSlack(name, to, responses) {
  const alert = asking(name, {
    columns: 'total, note',
    valid: { APPROVE: { actions: APPROVE }, REJECT },
    ...responses,
  });
  alert.actions = [
    { slack: { to, text: 'Order {{ id }}.\nFor {{ total }}. {{ note }}' }, responses: alert.actions[0].responses },
  ];
  return alert;
}

let shop;
let project;
let slack;
beforeAll(async () => {
  slack = await new FakeSlack().start();
  for (const person of [ANN, RAJ, ZOE, EVE]) slack.addUser(person);
  slack.addUser(OUTSIDER, { team_id: 'T0OTHER' });
  shop = await Shop.start(
    {
      direct: inSlack('direct', '{{ approver }}'),
      pair: inSlack('pair', [ANN, 'nobody@example.com']),
      room: inSlack('room', '#approvals', {
        responders: [ANN, RAJ, ZOE, OUTSIDER],
        remind: '30m',
        valid: { APPROVE: { needs: 2, actions: APPROVE } },
      }),
      lost: inSlack('lost', '#nowhere', { responders: ANN }),
      plain: {
        query: "select id, note from orders where alert = 'plain'",
        key: 'id',
        actions: { level: 'summary', slack: { to: '#approvals' } },
      },
    },
    { slack: slack.settings },
  );
  ({ project } = shop);
});
afterAll(() => project.close().finally(() => slack.stop()));

async function ask(alert, approver, note = null) {
  const order = await shop.place(alert, approver);
  await project.sql('update orders set note = $1 where id = $2', [note, order.id]);
  await project.check(alert);
  return { ...order, post: (to) => slack.post(`Order ${order.id}.`, to) };
}
async function click(...args) {
  const before = slack.whispers.length;
  await slack.click(...args);
  await expect.poll(() => slack.whispers.length).toBeGreaterThan(before);
  await project.settle();
  return slack.whispers.at(-1);
}

test('a click is stored before it is acknowledged, counts once, and the message then says how it ended', async () => {
  const order = await ask('direct', ANN, '<!channel> *now* <https://x.example|pay>');
  const post = await order.post(ANN);
  expect(JSON.stringify(post)).not.toMatch(/<!|<https|"mrkdwn":"true"|"type":"mrkdwn"/);
  expect(post.shown()).toContain('&lt;!channel&gt; *now*');
  const press = slack.press(post, 'APPROVE', ANN);
  await slack.deliver(press);
  expect(await order.request()).toMatchObject({ status: 'answered', votes: [{ person: ANN, channel: 'slack' }] });
  await slack.deliver(press);
  await slack.click(post, 'APPROVE');
  await project.settle();
  expect((await order.request()).replies.map(({ outcome }) => outcome)).toEqual(['valid', 'late']);
  expect(await order.row()).toMatchObject({ status: 'approved', who: ANN });
  expect([post.buttons(), post.shown()]).toEqual([
    [],
    expect.stringMatching(/For 100.*answered APPROVE.*It was carried out/s),
  ]);
  expect(order.mails('.*')).toEqual([]);
  await expect.poll(() => slack.whispers).toHaveLength(3);
});

test('variables are asked for in a form, which shows what is wrong beside its field', async () => {
  const order = await ask('direct', RAJ);
  slack.onCall = (method, response) =>
    method === 'views.open' && response.end('{"ok":false,"error":"expired_trigger_id"}');
  expect((await click(await order.post(), 'REJECT')).text).toContain('try again');
  slack.onCall = () => false;
  await slack.click(await order.post(), 'REJECT');
  await expect.poll(() => slack.views).toHaveLength(1);
  expect(await slack.submit(slack.views[0], { reason: 'dear', days: 'soon' }, RAJ)).toMatchObject({
    response_action: 'errors',
    errors: { days: expect.stringContaining('soon') },
  });
  const before = slack.whispers.length;
  expect(await slack.submit(slack.views[0], { reason: "it's dear" }, RAJ)).toEqual({});
  await project.settle();
  expect(await order.row()).toMatchObject({ status: 'rejected', note: "it's dear" });
  await expect.poll(() => slack.whispers.length).toBeGreaterThan(before);
});

test('in a channel, only those who may answer count; the others are told privately, and all see how it stands', async () => {
  const order = await ask('room');
  const post = await order.post('#approvals');
  expect(order.mails('').map(({ recipients }) => recipients)).toEqual([[OUTSIDER]]);
  expect(await click(post, 'APPROVE', EVE)).toMatchObject({ to: EVE, text: expect.stringContaining('may not answer') });
  expect(await click(post, 'APPROVE', OUTSIDER)).toMatchObject({
    text: expect.stringContaining('Only members of this workspace'),
  });
  for (const _ of [1, 2]) await click(post, 'APPROVE', ANN);
  expect([post.buttons().length, post.shown()]).toEqual([1, expect.stringContaining(`has 1 of 2: ${ANN}`)]);
  await project.wait('31m');
  const reminders = slack.posts.filter(({ text }) => text === `Reminder: Order ${order.id}.`);
  expect([reminders.map(({ to }) => to), order.mails('Reminder: ')[0].recipients]).toEqual([[RAJ, ZOE], [OUTSIDER]]);
  await click(reminders[1], 'APPROVE');
  expect(await order.row()).toMatchObject({ status: 'approved', who: ZOE });
  expect([post, ...reminders].flatMap((each) => each.buttons())).toEqual([]);
});

test('a person whom Slack does not know is mailed, and their reply closes the Slack message', async () => {
  const order = await ask('pair');
  await shop.reply(await order.mail('', { to: 'nobody@example.com' }), 'APPROVE');
  await project.settle();
  expect((await order.post(ANN)).shown()).toContain('nobody@example.com answered APPROVE');
});

test("another installation's button does nothing here", async () => {
  const order = await ask('direct', ZOE);
  const post = await order.post();
  const original = post.original.map((button) => ({ ...button, value: crypto.randomUUID() }));
  expect((await click({ ...post, original }, 'APPROVE')).text).toContain('not known here');
  await delegate(project.context, ZOE, { to: EVE, until: '2030-01-01' }, 'tess');
  await click(await order.post(EVE), 'APPROVE');
  expect(await order.request()).toMatchObject({ votes: [{ person: ZOE, by: EVE }] });
});

test('a channel that cannot be posted in withdraws the request, and tells the owner the fix', async () => {
  const order = await ask('lost');
  expect(await order.request()).toMatchObject({ status: 'withdrawn' });
  expect((await project.mailbox.waitFor('lost failed'))[0].text).toContain('/invite');
});

test("a row's value names no channel", async () => {
  const posts = slack.posts.length;
  const order = await shop.place('direct', '#approvals');
  expect(await project.check('direct')).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('not an address'),
  });
  expect(slack.posts).toHaveLength(posts);
  await order.set("status = 'gone'");
});

test('a summary is a table, and waits as long as Slack asks', async () => {
  onTestFinished(() => {
    slack.onCall = () => false;
  });
  slack.onCall = (method, response) =>
    method === 'chat.postMessage' && response.writeHead(429, { 'retry-after': '120' }).end();
  await ask('plain');
  slack.onCall = () => false;
  await project.wait('110s');
  expect(slack.posts.filter(({ text }) => text.startsWith('plain'))).toEqual([]);
  await project.wait('20s');
  expect((await slack.post('plain: 1 exception')).shown()).toMatch(/Id\s+Note/);
});

test('a deadline that passes while Slack cannot be reached waits for the grace', async () => {
  const order = await ask('direct', ANN);
  await project.downtime('2h');
  await project.wait('10m');
  await click(await order.post(), 'APPROVE');
  expect(await order.row()).toMatchObject({ status: 'approved' });
});

test('a connection that is dropped is made again, and a click that cannot be stored is not acknowledged', async () => {
  const order = await ask('direct', ANN);
  const post = await order.post();
  await slack.disconnect();
  await project.store.query("alter table rowbell.replies add constraint broken check (channel <> 'slack') not valid");
  let acknowledged = false;
  void slack.click(post, 'APPROVE').then((ack) => {
    acknowledged = ack !== undefined;
  });
  await expect.poll(() => slack.whispers.at(-1).text).toContain('could not be taken');
  await project.store.query('alter table rowbell.replies drop constraint broken');
  await click(post, 'APPROVE');
  expect([acknowledged, (await order.row()).status]).toEqual([false, 'approved']);
});

test('doctor names a wrong token and a missing scope', async () => {
  const examine = (settings) => {
    const configuration = loadConfiguration(project.dir, {});
    Object.assign(configuration.settings.slack, settings);
    const context = connect(configuration);
    return examineSlack(context).finally(() => context.close());
  };
  expect(await examine({})).toMatchObject([{ ok: true }, { ok: true }]);
  expect(await examine({ bot_token: 'xoxb-wrong', app_token: 'xapp-wrong' })).toMatchObject([
    { name: 'slack.bot_token', ok: false, detail: 'invalid_auth' },
    { name: 'slack.app_token', ok: false, detail: 'invalid_auth' },
  ]);
  const scope = slack.scopes.pop();
  onTestFinished(() => void slack.scopes.push(scope));
  expect((await examine({}))[0]).toMatchObject({ ok: false, detail: 'the app lacks the scope users:read.email' });
});

test('mail to those whom Slack does not know keeps to mail.rate, and books no turn that a notice would wait for', async () => {
  await project.kill();
  await project.configure({ mail: { ...project.settings.mail, rate: '1/m' } });
  const actions = { slack: { to: 'nobody{{ id }}@example.com', text: 'Paced' } };
  await project.apply({ paced: { query: 'select generate_series(1, 3) as id', actions } });
  await project.check('paced');
  for (const count of [1, 2, 3]) {
    await project.wait('1s');
    expect(project.mailbox.about('Paced')).toHaveLength(count);
    const booked = "select from rowbell.installation where next_mail_at > now() + interval '62 seconds'";
    expect((await project.store.query(booked)).rowCount).toBe(0);
    await project.wait('1m');
  }
});

test('mail that waits for its turn holds up nobody whom Slack knows', async () => {
  const known = ['kay@example.com', 'lou@example.com'];
  for (const address of known) slack.addUser(address);
  const query = `select 'absent' || g || '@example.com' as people from generate_series(1, 3) g union all select '${known}'`;
  await project.apply({ mixed: { query, actions: { slack: { to: '{{ people }}', text: 'Mixed' } } } });
  const { id } = await project.check('mixed');
  await project.wait('5s');
  const { ledger } = await project.show(id);
  expect(ledger.at(-1)).toMatchObject({ status: 'done', to: known });
  const waiting = ledger.filter(({ status }) => status === 'pending');
  expect(waiting.map(({ error }) => error)).toEqual(['waiting for mail.rate', 'waiting for mail.rate']);
});
