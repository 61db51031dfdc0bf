import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { Project } from '../harness/project.ts';
import { freePort, replyTo } from '../harness/replies.ts';

const read = (name) => readFileSync(join(import.meta.dirname, '../../examples', name), 'utf8');

let project;
beforeAll(async () => {
  const { store, sources, mail, web, inbound, ...settings } = parse(read('rowbell.yaml'));
  const names = readdirSync(join(import.meta.dirname, '../../examples/alerts'));
  // Without their schedules, so that each check is one that the test asked for.
  const alerts = Object.fromEntries(
    names.map((name) => [name.replace('.yaml', ''), { ...parse(read(`alerts/${name}`)), schedule: undefined }]),
  );
  project = await Project.start({
    seed: read('purchasing.sql'),
    settings: { ...settings, web: { listen: await freePort() }, inbound: { address: inbound.address } },
    alerts,
  });
});
afterAll(() => project.close());

test('the dunning ladder climbs a step each week, and then stops', async () => {
  for (const day of ['05', '06', '12', '19', '26'])
    await project.check('refund-dunning', { asOf: `2026-01-${day} 09:00` });
  expect(project.mailbox.about(/remind/i).map(({ subject, recipients }) => [subject, recipients.length])).toEqual([
    ['Reminder: refund for order 4701', 1],
    ['Second reminder: refund for order 4701', 2],
    ['Brightwater Pumps has ignored two reminders', 1],
  ]);
  expect(await project.sql('select on_hold from invoices where order_id = 4701')).toEqual([{ on_hold: true }]);
});

test("the weekly digest gives each buyer their own orders, and nobody else's", async () => {
  await project.check('weekly-digest');
  const digests = Object.fromEntries(
    project.mailbox
      .about('Your open orders')
      .map((mail) => [mail.recipients, [mail.subject, mail.text.match(/^ *47\d\d/gm).map(Number)]]),
  );
  expect(digests).toEqual({
    'ann@example.com': ['Your open orders: 2, worth €1,290.75', [4704, 4705]],
    'raj@example.com': ['Your open orders: 1, worth €4,420.10', [4706]],
    'zoe@example.com': ['Your open orders: 1, worth €2,150.00', [4703]],
  });
});

test('an overbilled invoice is put on hold, and its buyer is told by how much', async () => {
  await project.check('overbilled-invoices');
  expect(await project.sql('select on_hold from invoices where invoice_id = 9002')).toEqual([{ on_hold: true }]);
  expect(project.mailbox.about('Invoice 9002 is on hold')[0].text).toContain('€150.00 more');
});

test('a reply of APPROVE approves the order, and its buyer hears of it', async () => {
  await project.check('order-approval');
  await project.json('inbound', { input: await replyTo(project.mailbox.about('Approve order 4711')[0], 'Approve') });
  await project.mailbox.waitFor('Order 4711 is approved');
  expect(await project.sql('select status, decided_by from orders where order_id = 4711')).toEqual([
    { status: 'approved', decided_by: 'dana@example.com' },
  ]);
});

test('a price that rises by more than a tenth reaches its buyer', async () => {
  await project.sql('update parts set price = price * case part_id when 1 then 1.2 else 1.05 end');
  expect((await project.mailbox.waitFor('now costs')).map(({ subject }) => subject)).toEqual([
    'Impeller, 120 mm now costs €101.40, up from €84.50',
  ]);
});

test("a subscriber hears of an order's change", async () => {
  await project.json('subscribe', 'orders', '4705', '--user', 'raj@example.com', '--email');
  await project.sql('update orders set total = 1050 where order_id = 4705');
  expect((await project.mailbox.waitFor('Order 4705 has changed'))[0].text).toContain(
    'Total changed from €980.00 to €1,050.00.',
  );
});

test('a silent sensor is reported, and so is its return', async () => {
  await project.check('silent-sensor');
  await project.sql('insert into readings values (2, now(), 10)');
  await project.check('silent-sensor');
  expect(project.mailbox.about('Loading dock').map(({ subject }) => subject)).toEqual([
    expect.stringContaining('has been silent for 3h'),
    'Loading dock is reporting again',
  ]);
});
