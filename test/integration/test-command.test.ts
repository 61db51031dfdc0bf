import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { BIN, run } from '../harness/base-project.ts';
import { folder } from '../harness/files.ts';

const ROOT = join(import.meta.dirname, '../..');
const EXAMPLES = join(ROOT, 'examples');
const rowbell = (dir, ...args) =>
  run(process.execPath, [BIN, '-C', dir, ...args], { env: { ...process.env, TZ: 'Pacific/Kiritimati' } });

async function expectToPass(dir) {
  const { code, stdout, stderr } = await rowbell(dir, 'test');
  expect(code, stdout + stderr).toBe(0);
}

test('each example has a test, and they pass', async () => {
  const tested = readdirSync(join(EXAMPLES, 'tests')).flatMap(
    (name) => parse(readFileSync(join(EXAMPLES, 'tests', name), 'utf8')).alerts,
  );
  const files = readdirSync(join(EXAMPLES, 'alerts'), { recursive: true }).filter((path) => path.endsWith('.yaml'));
  expect(tested).toEqual(expect.arrayContaining(files.map((path) => basename(path, '.yaml'))));
  await expectToPass(EXAMPLES);
});

test("so do init's test, and the manual's for the tutorial's alert", async () => {
  const pages = ['tutorial', 'testing'].map((name) => readFileSync(join(ROOT, `docs/${name}.md`), 'utf8')).join('\n');
  const files = [...pages.matchAll(/^```yaml\n(# ((?:alerts|tests)\/\S+)\n.*?)^```/gms)];
  const dir = folder(Object.fromEntries(files.map(([, text, name]) => [name, text])));
  await rowbell(dir, 'init');
  expect(readdirSync(join(dir, 'tests'))).toEqual(['extend.yaml', 'late-orders.yaml']);
  await expectToPass(dir);
});

test.each([
  ['examples', join(EXAMPLES, 'tests')],
  ['tutorial', join(ROOT, 'src/operations/starter/tests')],
])("the first release's %s pass today's tests of them, unchanged", async (name, tests) => {
  const page = readFileSync(join(ROOT, 'docs/testing.md'), 'utf8');
  const textOf = (file) =>
    file === 'extend.yaml'
      ? /^# tests\/extend.yaml.*?(?=^```)/ms.exec(page)[0]
      : readFileSync(join(tests, file), 'utf8');
  const released = join(ROOT, 'test/fixtures/releases/1', name);
  const dir = folder(
    Object.fromEntries(readdirSync(join(released, 'alerts')).map((file) => [`tests/${file}`, textOf(file)])),
  );
  cpSync(released, dir, { recursive: true });
  await expectToPass(dir);
});

const SHOP = {
  'rowbell.yaml': {
    admin: 'ops@example.com',
    timezone: 'Europe/Berlin',
    // Nothing listens on these.
    store: 'postgres://127.0.0.1:1/store',
    mail: { url: 'smtp://127.0.0.1:1', from: 'alerts@example.com' },
    slack: { bot_token: 'xoxb-1', app_token: 'xapp-1', api_url: 'http://127.0.0.1:1/' },
    sources: { shop: { url: 'postgres://127.0.0.1:1/shop', dev_seed: 'shop.sql' } },
  },
  'shop.sql': `create table bills (id int, due date default current_date + 2, paid boolean default false);
copy bills (id) from stdin;
1
\\.
create view overdue as select id, current_date - due as days from bills where due < current_date and not paid;`,
  'alerts/overdue.yaml': {
    schedule: { cron: '0 9 * * *' },
    query: 'select id, days, 1 / id as share from overdue',
    key: 'id',
    repeat: '7d',
    actions: { email: { to: 'ann@example.com', subject: 'Bill {{ id }} is {{ days }} days late' } },
  },
};

test('everything that an alert does can be expected, and none of it leaves', async () => {
  const dir = folder({
    ...SHOP,
    'alerts/calls.yaml': {
      query: 'select id from bills',
      actions: [
        { webhook: { url: `http://127.0.0.1:1/\${HOOK}/{{ id }}`, json: { bill: '{{ id }}', more: true } } },
        { command: ['touch', 'bill-{{ id }}'] },
        { workflow: { type: 'dun', task_queue: 'billing', args: ['{{ id }}'] } },
        { sql: 'update bills set paid = true where id = :id' },
      ],
    },
    'tests/calls.yaml': `
env: { HOOK: hooks }
alerts: calls
steps:
  - check: calls
    expect:
      webhooks: { url: /hooks/1, method: POST, json: { bill: 1 } }
      commands: { command: touch bill-1 }
      workflows: { type: dun, task_queue: billing, args: [1] }
      rows: { query: "select id, paid from bills", are: [[1, true]] }`,
    'alerts/chat.yaml': {
      query: 'select id from bills',
      key: 'id',
      actions: {
        slack: { to: '#bills', text: 'Pay {{ id }}?' },
        responses: {
          within: '1d',
          responders: 'ann@example.com',
          valid: {
            PAY: {
              variables: { days: { type: 'integer' } },
              actions: { sql: "update bills set due = cast('today' as date) + :days" },
            },
          },
        },
      },
    },
    'tests/chat.yaml': `
now: 2031-03-20
alerts: chat
steps:
  - check: chat
    expect: { mail: [], slack: { to: "#bills", text: Pay 1? } }
  - reply: { from: eve@example.com, text: PAY }
    expect: { outcome: stranger }
  - reply: { from: ann@example.com, text: PAY days=1 }
    expect: { rows: { query: "select due, due from bills", are: [[2031-03-21, tomorrow]] } }`,
    'tests/month.yaml': `
now: 2031-03-20 12:00
alerts: overdue
steps:
  - wait: 17d
    expect:
      mail:
        - { at: 2031-03-23 09:00, subject: 1 days late }
        - { at: 2031-03-30, subject: 8 days late }
        - { at: 2031-04-06 09:00, subject: 15 days late }
  - sql: insert into bills values (0, '2031-01-01')
  - wait: 1d
    expect:
      failures: { alert: overdue, error: division by zero }
      mail: { to: ops@example.com, subject: overdue failed }`,
  });
  await expectToPass(dir);
  expect(readdirSync(dir)).not.toContain('bill-1');
});

test('a test that fails says where, what it expected and what happened, also as JUnit', async () => {
  const waiting = (expectation) => `now: 2031-03-20\nsteps:\n  - wait: 4d\n    expect:\n      ${expectation}\n`;
  const dir = folder({
    ...SHOP,
    'tests/a.yaml': waiting('mail: { to: raj@example.com }'),
    'tests/b.yaml': waiting('rows: { query: select days from overdue, are: [3] }'),
    'tests/c.yaml': "steps:\n  - sql: insert into bills values (0, '2001-01-01')\n  - check: overdue\n",
    'alerts/unset.yaml': { query: 'select 1', actions: { webhook: { url: `\${ROWBELL_NO_SUCH}` } } },
    'tests/e.yaml': 'steps:\n  - check: unset',
    'tests/f.yaml': waiting("rows: { query: select date '2031-03-01', are: [2031-03-01 23:59] }"),
    'tests/d.yaml': waiting('mail: { to: ann@example.com }'),
  });
  const report = join(dir, 'out/report.xml');
  const { code, stdout } = await rowbell(dir, 'test', '--junit', report);
  expect(code).toBe(1);
  expect(stdout).toMatch(/tests\/a.yaml:5: step 1.*missing.*raj@example.com.*Not expected.*Bill 1 is 1 days late/s);
  expect(stdout).toMatch(/tests\/b.yaml:5: .*Expected:\s+- \[3\]\s+Found:\s+- \[2\]/s);
  expect(stdout).toMatch(/tests\/c.yaml:3: step 2.*"failures".*division by zero/s);
  expect(stdout).toContain('6 tests: 1 passed, 5 failed.');
  expect(readFileSync(report, 'utf8')).toMatch(/<testsuite name="rowbell" tests="6" failures="5".*raj@example.com/s);
});

test('a mistake in a test file is bad usage', async () => {
  const { code, stderr } = await rowbell(folder({ ...SHOP, 'tests/a.yaml': 'steps:\n  - check: overdeu' }), 'test');
  expect([code, stderr]).toEqual([2, expect.stringContaining('tests/a.yaml:2: ')]);
});
