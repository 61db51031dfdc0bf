import { afterAll, beforeAll, expect, test } from 'vitest';
import { erase } from '../../src/operations/erase.ts';
import { refusal } from '../harness/mailbox.ts';
import { freePort } from '../harness/replies.ts';
import { asking, Shop } from '../harness/shop.ts';

const alert = (name, more, email) => ({
  query: `select id, status, total, margin from orders where alert = '${name}'`,
  key: 'id',
  actions: [
    { email: { to: 'ann@example.com', subject: 'Order {{ id }}. {{ status }}', ...email } },
    { level: 'resolved', email: { to: 'ann@example.com', subject: 'Order {{ id }}. gone' } },
  ],
  ...more,
});
const WATCHED = { when_changed: ['status', 'total'] };
const steps = ['first', 'second', 'third'].map((step) => ({
  email: { to: 'ann@example.com', subject: `Order {{ id }}. ${step}` },
}));

const paying = (name) =>
  asking(name, {
    email: { subject: 'Order {{ id }}. {{ previous.total }}>{{ total }}' },
    valid: { APPROVE: { actions: { sql: 'update orders set margin = margin + 1 where id = :id' } }, REJECT: null },
    alert: { when_changed: 'total' },
  });

let shop;
let project;
beforeAll(async () => {
  const subject = 'Order {{ id }}. {{ previous.status }}>{{ status }}';
  shop = await Shop.start(
    {
      changes: alert('changes', WATCHED, { subject }),
      later: alert('later'),
      cancelled: {
        ...alert('cancelled', WATCHED),
        actions: { if: "previous.status == 'b'", email: { to: 'ann@example.com', subject: 'Order {{ id }}. from b' } },
      },
      paid: paying('paid'),
      copied: {
        ...paying('copied'),
        actions: [{ email: { to: 'fyi@example.com', subject: 'FYI' } }, ...paying('copied').actions],
      },
      twice: alert('twice', { ...WATCHED, key: 'margin' }),
      ladder: alert('ladder', { ...WATCHED, repeat: ['6d', '7d', 'never'], actions: { escalate: steps } }),
      nagging: alert(
        'nagging',
        { repeat: 'always' },
        { to: ['ann@example.com', 'raj@example.com'], cc: 'zoe@example.com', snooze: '3d' },
      ),
    },
    { web: { listen: await freePort() } },
  );
  ({ project } = shop);
});
afterAll(() => project.close());

/** What a check mails about the order, after these changes to it. */
async function told(name, order, assignments) {
  const before = order.mails('').length;
  if (assignments) await order.set(assignments);
  await project.check(name);
  return order
    .mails('')
    .slice(before)
    .map(({ subject }) => subject.replace(/.*?\. /, ''))
    .join();
}
const why = async (name, { id }) => (await project.json('why', name, String(id)))[0];

test('a change to a watched column is told with its old value, and resolves nothing', async () => {
  const order = await shop.place('changes');
  expect(await told('changes', order)).toBe('>requested');
  const { first_seen } = await why('changes', order);
  await project.wait('1h');
  expect(await told('changes', order, 'margin = 9, total = 100.00')).toBe('');
  expect(await told('changes', order, "status = 'held'")).toBe('requested>held');
  expect(order.mails('').at(-1).text).toMatch(/Status: +held \(was requested\)/);
  expect(await told('changes', order)).toBe('');
  expect(await told('changes', order, 'total = null')).toBe('held>held');
  expect(await why('changes', order)).toMatchObject({ reason: 'changed', first_seen });
  expect(await told('changes', order, "alert = ''")).toBe('gone');
});

test('the old value is the last that anyone heard', async () => {
  const order = await shop.place('changes');
  await told('changes', order);
  await project.cli('silence', 'changes', '--for', '1h');
  expect(await told('changes', order, "status = 'a'")).toBe('');
  await project.wait('2h');
  project.mailbox.onRecipient = (address) => (address === 'ann@example.com' ? refusal(550, 'No') : undefined);
  expect(await told('changes', order, "status = 'b'")).toBe('');
  project.mailbox.onRecipient = () => undefined;
  expect(await told('changes', order, "status = 'c'")).toBe('requested>c');
});

test('an erased row keeps none of its values, and its next change is told', async () => {
  const order = await shop.place('changes');
  await told('changes', order, "status = 'private matter'");
  await erase(project.context, { alert: 'changes', key: String(order.id) }, 'tess');
  expect(await told('changes', order)).toBe('');
  expect((await project.store.query("select from rowbell.exceptions e where e::text like '%private%'")).rowCount).toBe(
    0,
  );
  expect(await told('changes', order, "status = 'x'")).toBe('>x');
});

test('adding when_changed tells nothing by itself', async () => {
  const order = await shop.place('later');
  await told('later', order);
  await project.apply({ later: alert('later', WATCHED) });
  expect(await told('later', order)).toBe('');
  expect(await told('later', order, "status = 'held'")).toBe('held');
});

test('rows that share a key fail the check, where they would take turns at having changed', async () => {
  await shop.place('twice');
  await shop.place('twice');
  expect(await project.check('twice')).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('two rows have the same margin'),
  });
});

test('a list of gaps tells on days 1, 7 and 14, and a change neither climbs nor delays it', async () => {
  const order = await shop.place('ladder');
  const days = {};
  for (let day = 1; day <= 23; day++) {
    days[day] = (await told('ladder', order, day === 3 && 'total = 5')) || undefined;
    await project.wait('1d');
  }
  expect(days).toEqual({ 1: 'first', 3: 'first', 7: 'second', 14: 'third' });
});

test('a recipient snoozes one exception by a POST, for no longer than is offered, and why names them', async () => {
  const [order, other] = [await shop.place('nagging'), await shop.place('nagging')];
  await project.check('nagging');
  const links = Object.fromEntries(
    order.mails('').map(({ recipients, text }) => [recipients, /http\S+/.exec(text)?.[0]]),
  );
  expect(links).toEqual({
    'ann@example.com': expect.any(String),
    'raj@example.com': expect.any(String),
    'zoe@example.com': undefined,
  });
  const link = links['raj@example.com'];
  const post = (hours) => fetch(link, { method: 'POST', body: `for=${hours * 3_600_000}` });

  expect(await (await fetch(`${link}?for=3600000`)).text()).toMatch(/1 hour.*4 hours.*1 day.*3 days/s);
  expect((await post(96)).status).toBe(400);
  expect((await fetch(link.slice(0, -1))).status).toBe(404);
  expect((await why('nagging', order)).silences).toEqual([]);

  expect(await (await post(72)).text()).toContain('Snoozed until');
  expect((await project.cli('why', 'nagging', String(order.id))).stdout).toContain('snoozed by raj@example.com');
  expect([await told('nagging', order), other.mails('').length]).toEqual(['', 6]);
  await project.wait('2d');
  await post(72);
  await project.wait('25h');
  expect(await told('nagging', order)).toContain('requested');
  expect(await (await fetch(link)).text()).toContain('used up');

  await fetch(links['ann@example.com'], { method: 'POST', body: 'for=3600000' });
  expect(await told('nagging', order)).toBe('');
  await project.cli('silence', 'nagging', '--key', String(order.id), '--for', '0');
  expect(await told('nagging', order)).toContain('requested');

  await fetch(links['ann@example.com'], { method: 'POST', body: 'for=3600000' });
  expect(await told('nagging', order, "alert = ''")).toBe('gone');
  expect(await told('nagging', order, "alert = 'nagging'")).toContain('requested');
});

test('an action may be only for one kind of change', async () => {
  const order = await shop.place('cancelled');
  expect([await told('cancelled', order), await told('cancelled', order, "status = 'b'")]).toEqual(['', '']);
  expect([await told('cancelled', order, "status = 'c'"), await told('cancelled', order)]).toEqual(['from b', '']);
});

test.each(['paid', 'copied'])('%s: a change that outdates an answer is asked about once', async (name) => {
  const order = await shop.ask(name);
  await order.set('total = 200');
  if (name === 'copied') await project.check(name);
  await shop.reply(order.first, 'APPROVE');
  const again = await order.mail('', { nth: 2 });
  expect(again.subject).toContain('100>200');
  await shop.reply(again, 'APPROVE');
  await order.mail('Carried out: ');
  expect([await told(name, order), (await order.row()).margin]).toEqual(['', 6]);
});

test('a change while a request is open is asked about once that has ended, whoever else has heard of it', async () => {
  const order = await shop.ask('copied');
  expect(await told('copied', order, 'total = 5')).toBe('');
  expect(await told('copied', order)).toBe('');
  await shop.reply(order.first, 'REJECT');
  await order.mail('Carried out: ');
  await project.wait('1m');
  expect([await told('copied', order), await told('copied', order)]).toEqual(['>5', '']);
});
