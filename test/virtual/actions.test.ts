import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { VirtualProject } from '../harness/virtual-project.ts';

const calls = [];
let project;
let server;

beforeAll(async () => {
  server = createServer(async (request, response) => {
    calls.push({ url: request.url, headers: request.headers, body: await text(request), at: project.now });
    const tries = calls.filter(({ url }) => url === request.url).length;
    if (request.url === '/busy' && tries === 1) response.writeHead(429, { 'retry-after': '3' });
    if (request.url === '/moved') response.writeHead(302, { location: '/elsewhere' });
    if (request.url !== '/silent' || tries > 1) response.end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const base = `http://127.0.0.1:${server.address().port}`;
  project = await VirtualProject.create({
    seed: `create table notes (value text, big bigint, code text);
      create table stock (id int primary key, count int check (count >= 0)); insert into stock values (1, 1), (2, 0), (3, 1);`,
    settings: {
      locale: 'de-DE',
      lists: { team: ['tim@example.com', 'Tina <tina@example.com>'] },
      suites: { close: { alerts: ['broken', 'child'], notify: { when: 'group', to: 'gail@example.com' } } },
    },
    alerts: {
      child: {
        inputs: { word: { default: 'none' } },
        query: 'select :word as word',
        actions: { email: { to: 'ann@example.com', subject: 'Child {{ word }}' } },
      },
      broken: {
        retries: 0,
        query: 'select 1 / count as id from stock',
        actions: [],
        error_actions: { email: { to: 'pager@example.com', subject: 'Page: {{ error }}' } },
      },
      groups: {
        query:
          "select g as id, g * 1000.10 as amount, 'p' || g % 2 || '@example.com' as person from generate_series(1, 5) g",
        formats: { amount: { currency: 'EUR' } },
        actions: [
          {
            level: 'summary',
            group_by: 'person',
            email: {
              to: '{{ person }}',
              subject: "Group of {{ count }}: {{ rows | sum: 'amount' }}",
              attach: { columns: ['id', 'amount'], delimiter: ';' },
            },
          },
          { level: 'summary', if: 'count > 5', email: { to: 'team', subject: 'Group too large' } },
          { level: 'summary', sql: "insert into notes (value, big) select 'summed', sum(x) from unnest(:id) x" },
        ],
      },
      take: {
        owner: 'owen@example.com',
        query: 'select id from stock order by id',
        key: 'id',
        actions: [
          { name: 'take', sql: 'update stock set count = count - 1 where id = :id' },
          { if: 'id < 3', email: { to: 'ann@example.com', subject: 'Took {{ id }}' } },
        ],
      },
      counted: {
        query: 'select 1 as id',
        actions: [
          { sql: 'update stock set count = 99', expect_rows: 1, on_error: 'continue' },
          { email: { to: 'ann@example.com', subject: 'Went on' } },
        ],
      },
      hooks: {
        query: 'select 1 as id',
        actions: ['busy', 'moved', 'silent'].map((name) => ({
          name,
          on_error: 'continue',
          webhook: { url: `${base}/${name}`, timeout: name === 'silent' ? '1s' : '1m' },
        })),
      },
    },
  });
  await project.apply();
  await project.serve();
});
afterAll(async () => {
  server.closeAllConnections();
  server.close();
  await project.close();
});

test('each summary by group_by holds only its own rows, in the locale, with exact values attached', async () => {
  await project.check('groups');
  const mails = project.mailbox.about('Group').toSorted((a, b) => a.subject.localeCompare(b.subject));
  expect(
    mails.map(({ recipients, subject, attachments }) => [
      recipients[0],
      subject.replace(/\s/g, ' '),
      attachments[0].content.toString(),
    ]),
  ).toEqual([
    ['p0@example.com', 'Group of 2: 6.000,60 €', '\uFEFFid;amount\r\n2;2000.20\r\n4;4000.40\r\n'],
    ['p1@example.com', 'Group of 3: 9.000,90 €', '\uFEFFid;amount\r\n1;1000.10\r\n3;3000.30\r\n5;5000.50\r\n'],
  ]);
  expect(mails[0].text).not.toContain('p1@');
  expect(await project.sql("select big from notes where value = 'summed'")).toEqual([{ big: '15' }]);
});

test("a failing action stops only its own exception's later ones, and retry repeats nothing that was done", async () => {
  const { id, status } = await project.check('take');
  expect(status).toBe('failed');
  expect(project.mailbox.about('Took').map(({ subject }) => subject)).toEqual(['Took 1']);
  expect((await project.mailbox.waitFor('take failed'))[0].text).toContain('stock_count_check');
  await project.sql('update stock set count = 1 where id = 2');
  expect(await project.json('retry', id)).toMatchObject({ status: 'succeeded' });
  expect(project.mailbox.about('Took').map(({ subject }) => subject)).toEqual(['Took 1', 'Took 2']);
  expect(await project.sql('select count from stock')).toEqual([{ count: 0 }, { count: 0 }, { count: 0 }]);
  expect(await project.cli('retry', id)).toMatchObject({ code: 2, stderr: expect.stringContaining('nothing left') });
});

test('expect_rows rolls back, and on_error: continue goes on', async () => {
  expect((await project.check('counted')).error).toContain('touched 3 rows where 1 was expected');
  expect(await project.sql('select from stock where count = 99')).toEqual([]);
  expect(project.mailbox.about('Went on')).toHaveLength(1);
});

test('a webhook honours Retry-After, follows no redirect, and is repeated under the same key after a timeout', async () => {
  const { id } = await project.check('hooks');
  await project.wait('1m');
  const { ledger } = await project.waitForStatus(id, 'failed');
  expect(Object.fromEntries(ledger.map(({ name, status }) => [name, status]))).toEqual({
    busy: 'done',
    moved: 'failed',
    silent: 'done',
  });
  const to = (path) => calls.filter(({ url }) => url === path);
  expect(to('/busy')[1].at - to('/busy')[0].at).toBe(3500);
  expect(to('/elsewhere')).toEqual([]);
  expect(new Set(to('/silent').map(({ headers }) => headers['idempotency-key'])).size).toBe(1);
});

test("a suite checks its alerts in order, one's failure stops no other, and the group is told once", async () => {
  const suite = await project.show((await project.check('close')).id);
  expect(suite.status).toBe('failed');
  expect(suite.started.map(({ alert, status }) => [alert, status])).toEqual([
    ['broken', 'failed'],
    ['child', 'succeeded'],
  ]);
  expect(suite.started[1].started_at >= suite.started[0].finished_at).toBe(true);
  await project.mailbox.waitFor('Page: the query failed: division by zero');
  expect((await project.mailbox.waitFor('broken failed'))[0].recipients).toContain('gail@example.com');
  expect(await project.mailbox.waitFor('close is done')).toHaveLength(1);
});

test('mail.rate spaces mail out, and holds up no check', async () => {
  await project.kill();
  await project.configure({ mail: { ...project.settings.mail, rate: '1/m' } });
  await project.apply({
    paced: {
      query: 'select g from generate_series(1, 3) g',
      actions: { email: { to: 'ann@example.com', subject: 'Paced' } },
    },
  });
  await project.serve();
  const { id, status } = await project.check('paced');
  expect(status).toBe('delivering');
  await project.wait('3m');
  const { ledger, started_at } = await project.waitForStatus(id, 'succeeded');
  expect(Math.max(...ledger.map(({ finished_at }) => finished_at)) - started_at).toBeGreaterThanOrEqual(119_000);
  expect(project.mailbox.about('Paced')).toHaveLength(3);
});
