import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { strFromU8, unzipSync } from 'fflate';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { postgresBin } from '../../scripts/programs.mjs';
import { createToken } from '../../src/operations/access.ts';
import { delegate } from '../../src/operations/delegations.ts';
import { erase } from '../../src/operations/erase.ts';
import { respond, withdraw } from '../../src/operations/respond.ts';
import { subscribe } from '../../src/operations/subscriptions.ts';
import { run } from '../harness/base-project.ts';
import { freePort } from '../harness/replies.ts';
import { APPROVE, asking, Shop } from '../harness/shop.ts';

const [ANN, RAJ, ZOE, KIM] = ['ann', 'raj', 'zoe', 'kim'].map((name) => `${name}@example.com`);
const mail = (subject) => ({ email: { to: '{{ approver }}', subject } });

let shop;
let project;
let api;
beforeAll(async () => {
  const listen = `127.0.0.1:${await freePort()}`;
  const REJECT = { variables: { reason: {} }, actions: { sql: 'update orders set margin = 0 where id = :id' } };
  shop = await Shop.start(
    {
      two: asking('two', {
        columns: 'total, note',
        email: { to: [ANN, RAJ, ZOE] },
        valid: { APPROVE: { needs: 2, actions: APPROVE } },
      }),
      plain: asking('plain', {
        columns: 'total, note',
        link: true,
        email: { subject: 'Order {{ id }}. {{ note }}' },
        valid: { APPROVE: { actions: APPROVE }, REJECT },
        alert: { debug: true },
      }),
      late: {
        query: "select id, approver, note from orders where alert = 'late'",
        key: 'id',
        actions: [mail('Order {{ id }}. {{ note }}'), { level: 'summary', email: { to: 'ops@example.com' } }],
      },
      resolving: {
        query: "select id, approver, note from orders where alert = 'resolving'",
        key: 'id',
        actions: [mail('Order {{ id }}.'), { level: 'resolved', ...mail('Fine: Order {{ id }}.') }],
      },
      failing: {
        query: "select id, note from orders where alert = 'failing'",
        key: 'id',
        actions: { sql: 'select (:note)::int' },
      },
      placed: {
        event: { table: 'orders', on: 'insert' },
        query: "select :new.id as id, :new.approver as approver where :new.alert = 'placed'",
        actions: mail('Order {{ id }}.'),
      },
    },
    {
      timezone: 'Europe/Berlin',
      web: { listen },
      watches: { orders: { table: 'orders', title: 'Order {{ id }}', columns: ['status'], allow: '*@example.com' } },
    },
  );
  ({ project } = shop);
  const authorization = `Bearer ${await createToken(project.context, 'audit', 'full')}`;
  api = (path, body) =>
    fetch(`http://${listen}/api${path}`, {
      headers: { authorization },
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });
});
afterAll(() => project.close());

async function ask(alert, approver, note) {
  const order = await shop.place(alert, approver);
  await project.sql('update orders set note = $1 where id = $2', [note, order.id]);
  await project.check(alert);
  return order;
}

describe('export', () => {
  let order;
  const exported = async (name, ...args) => {
    await project.json('export', 'requests', 'two', ...args, '-o', join(project.dir, name));
    return readFileSync(join(project.dir, name));
  };
  beforeAll(async () => {
    await delegate(project.context, RAJ, { to: KIM, until: '2027-03-02' }, 'tess');
    order = await ask('two', ANN, '=1+1 & <b>\u0001');
    await shop.reply(order.mails('', KIM)[0], 'APPROVE');
    await project.wait('10m');
    await respond(project.context, (await order.request()).id, {
      keyword: 'APPROVE',
      variables: {},
      responder: ANN,
      operator: 'tess',
      channel: 'command',
    });
    await project.settle();
  });

  test('has a line for each seat: who answered, for whom, when, how, what they saw and what ran', async () => {
    const lines = JSON.parse(await exported('a.json'));
    expect(lines).toMatchObject([
      {
        person: ANN,
        vote: 'APPROVE',
        answered_by: ANN,
        entered_by: 'tess',
        channel: 'command',
        answered_at: '2027-03-01T12:10:00.000Z',
      },
      { person: RAJ, vote: 'APPROVE', answered_by: KIM, on_behalf_of: RAJ, entered_by: null, channel: 'smtp' },
      {
        person: ZOE,
        vote: null,
        response: 'APPROVE',
        carried_out: true,
        actions: 'sql: done (UPDATE 1)',
        row: { total: '100' },
      },
      { person: KIM, role: 'deputy', deputy_for: RAJ, text: expect.stringContaining(`deputy of ${RAJ}`) },
    ]);
    expect(JSON.stringify(lines)).not.toMatch(/[\da-f]{32}/);
    expect(await (await api('/export/requests?alert=two')).json()).toEqual(lines);
  });

  test('as CSV and as a workbook, with local times and no formula', async () => {
    const csv = String(await exported('a.csv'));
    expect(csv).toMatch(/^\ufeffrequest,alert,subject,.*tess,2027-03-01T13:10:00\+01:00,command/s);
    expect(Buffer.from(await (await api('/export/requests?alert=two&format=csv')).arrayBuffer()).toString()).toBe(csv);
    const sheet = strFromU8(unzipSync(await exported('A.XLSX'))['xl/worksheets/sheet1.xml']);
    expect(sheet.match(/<row>/g)).toHaveLength(5);
    expect(sheet).toContain('=1+1 &amp; &lt;b&gt;_x0001_');
    expect(sheet).toContain('<c s="2"><v>46447.5486111');
    expect(sheet).not.toContain('<f>');
  });

  test('takes a span of days, and refuses what it cannot mean', async () => {
    expect(JSON.parse(await exported('b.json', '--from', '2027-03-01', '--to', '2027-03-01'))).toHaveLength(4);
    expect(JSON.parse(await exported('c.json', '--from', '2027-03-02'))).toEqual([]);
  });

  test('is not written under a name that promises another format', async () => {
    await expect(exported('old.xls')).rejects.toThrow('Pass --format');
    expect(String(await exported('a.txt', '--format', 'csv'))).toContain(ANN);
    for (const query of ['from=03/04/2027', 'from=2027-03-02&to=2027-03-01', 'format=pdf'])
      expect((await api(`/export/requests?${query}`)).status).toBe(400);
    expect((await api('/export/requests?alert=tow')).status).toBe(404);
  });
});

describe('erase', () => {
  async function dump() {
    const { code, stdout, stderr } = await run(join(postgresBin(), 'pg_dump'), [
      '--data-only',
      '--schema=rowbell',
      project.storeUrl,
    ]);
    return code === 0 ? stdout : expect.fail(stderr);
  }
  const linesWith = async (pattern) => (await dump()).split('\n').filter((line) => pattern.test(line));
  const erasing = (wish) => erase(project.context, wish, 'tess');

  test('leaves nothing of a person, and everything of someone with a like address', async () => {
    const [person, other] = ['nina.berg@example.com', 'janina.berg@example.com'];
    await delegate(project.context, person, { to: ZOE, until: '2027-04-01' }, 'tess');
    const [answered, open] = [await ask('plain', person, 'one'), await ask('plain', person.toUpperCase(), 'two')];
    const late = [await ask('late', person, `write to\n${person}`), await ask('late', other, 'hers')];
    await subscribe(project.context, 'orders', String(answered.id), {
      user: person,
      email: true,
      timezone: 'Asia/Tokyo',
    });
    await shop.place('placed', person);
    await shop.reply(await answered.mail('', { to: person }), 'APPROVE\n\nCall me on 555 0199 about the pumps', {
      from: `Nina Berg <${person}>`,
    });
    await shop.reply(await answered.mail('Please confirm: '), 'APPROVE');
    await project.wait('1m');
    const traces = /(?<!ja)nina\.berg|Nina Berg|555 0199/i;

    const { id } = await open.request();
    await expect(erasing({ address: person })).rejects.toThrow(`request ${id}`);
    await withdraw(project.context, id, 'tess');
    await project.settle();
    const before = await linesWith(traces);
    expect(await project.json('erase', person, '--dry-run')).toMatchObject({
      id: null,
      counts: { seats: 4, subscriptions: 1 },
    });
    expect(await linesWith(traces)).toEqual(before);

    const others = await linesWith(/janina/);
    const erased = await (await api('/erase', { address: person })).json();
    expect(await linesWith(traces)).toEqual([]);
    expect(await linesWith(/janina/)).toHaveLength(others.length);
    expect(await answered.request()).toMatchObject({
      response: 'APPROVE',
      responder: `erased-${erased.id}@erased.invalid`,
    });
    expect(await project.json('erasures')).toMatchObject([{ id: erased.id, actor: 'token:audit', alert: null }]);
    expect(await project.check('late')).toMatchObject({ exceptions: 2, actions: 0 });
    expect([late[0].mails('').length, await linesWith(traces)]).toEqual([1, []]);
    await open.set("status = 'gone'");
  });

  test('says where the files still name a person', async () => {
    await project.wait('2h');
    expect((await erasing({ address: 'owen@example.com' })).kept).toContainEqual(
      expect.stringContaining('the alert plain'),
    );
  });

  test('leaves nothing of a row, and keeps who decided', async () => {
    const [order, beside] = [await ask('plain', ANN, 'Wombat Ltd'), await ask('plain', ANN, 'Quokka Ltd')];
    const wish = { alert: 'plain', key: String(order.id) };
    await expect(erasing(wish)).rejects.toThrow('still needs it');
    await order.set("note = 'Wombat Limited'");
    await shop.reply(await order.mail(), 'APPROVE');
    await shop.reply(await order.mail('', { nth: 2 }), 'REJECT reason="Wombat owes us"');
    await project.wait('1m');
    const ids = (await order.requests()).map(({ id }) => id);
    await erasing(wish);
    expect(await linesWith(/Wombat/)).toEqual([]);
    expect(await project.json('show', `request/${ids[1]}`)).toMatchObject({
      response: 'REJECT',
      responder: ANN,
      subject: '[erased]',
    });
    expect(await (await api('/export/requests?alert=plain')).text()).toContain('Quokka');
    expect(await project.check('plain')).toMatchObject({ actions: 0 });
    expect(await linesWith(/Wombat/)).toEqual([]);
    await shop.reply(await beside.mail(), 'APPROVE');
    await beside.mail('Carried out: ');
  });

  test('also from errors and notices, and what had failed is not retried without its values', async () => {
    const order = await ask('failing', ANN, 'Numbat Ltd');
    const [{ id }] = await project.history('failing');
    await erasing({ alert: 'failing', key: String(order.id) });
    expect(await linesWith(/Numbat/)).toEqual([]);
    await project.json('retry', id, '--no-wait');
    await project.settle();
    expect((await project.show(id)).error).toContain('erased');
  });

  test('under a key that its alert no longer has, and after the alert was dropped', async () => {
    const [first, second] = [await ask('late', ANN, 'Potoroo Ltd'), await ask('late', ANN, 'Dunnart Ltd')];
    const late = { query: "select id, note from orders where alert = 'late' and false", key: 'note', actions: [] };
    await project.apply({ late }, { reset: true });
    await erasing({ alert: 'late', key: 'Potoroo Ltd' });
    expect(await linesWith(/Potoroo/)).toEqual([]);
    await project.apply({ late: null }, { reset: true });
    await expect(erasing({ alert: 'lat', key: String(first.id) })).rejects.toThrow('No alert "lat"');
    expect(await linesWith(/Dunnart/)).not.toEqual([]);
    await erasing({ alert: 'late', key: `id=${second.id}` });
    expect(await linesWith(/Dunnart/)).toEqual([]);
  });

  test('takes no other row that once had the same key, and finds its own under a shorter one', async () => {
    const keyed = async (key, rows) => {
      await project.apply(
        {
          again: {
            query: `select ${key}, name || ' Ltd' as note from (values ${rows}) v(${key}, name)`,
            key: key.split(', '),
            actions: [{ email: { to: ANN, subject: '{{ note }}' } }],
          },
        },
        { reset: true },
      );
      await project.check('again');
    };
    await keyed('customer', "(42, 'Planigale')");
    await project.apply({ again: null }, { reset: true });
    await keyed('id', "(42, 'Quoll'), (7, 'Bettong')");
    await erasing({ alert: 'again', key: '42' });
    expect(await linesWith(/Quoll Ltd/)).toEqual([]);
    expect(await linesWith(/Planigale Ltd/)).not.toEqual([]);
    await keyed('id, line', "(7, 1, 'Kowari'), (7, 2, 'Mulgara')");
    await erasing({ alert: 'again', key: 'id=7,line=2' });
    expect(await linesWith(/(Bettong|Mulgara) Ltd/)).toEqual([]);
    expect(await linesWith(/Kowari Ltd/)).not.toEqual([]);
  });

  test('an erased exception resolves in silence, and an event alert names its row by a column', async () => {
    const order = await ask('resolving', ANN, 'Bilby Ltd');
    await erasing({ alert: 'resolving', key: String(order.id) });
    await order.set("alert = 'none'");
    expect(await project.check('resolving')).toMatchObject({ status: 'succeeded', actions: 0 });
    const placed = await shop.place('placed', 'dingo@example.com');
    await project.wait('1m');
    await erasing({ alert: 'placed', key: `id=${placed.id}` });
    expect(await linesWith(/Bilby|dingo/)).toEqual([]);
  });
});
