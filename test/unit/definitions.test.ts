import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { referenceProblems } from '../../src/definitions/alert/references.ts';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { consoleUrl } from '../../src/definitions/project/settings.ts';
import { init, newAlert } from '../../src/operations/scaffold.ts';
import { validate } from '../../src/operations/validate.ts';
import { alertOf } from '../harness/alerts.ts';
import { folder } from '../harness/files.ts';

const SETTINGS =
  'admin: ops@example.com\nsources: {shop: {}}\nlists: {buyers: ann@example.com}\nschedules: {nightly: {at: "02:00"}}\n';
const load = (files) => validate(loadConfiguration(folder({ 'rowbell.yaml': SETTINGS, ...files }), {}));
const withAction = (action) => `query: select 1\nactions:\n  - ${action}\n`;

describe('a mistake is told with its file, line and fix', () => {
  test.each([
    ['query: select 1\nactions: []\nrepaet: 1d\n', ':3: unknown key "repaet". Did you mean "repeat"?'],
    ['query: select 1\nactions: []\ntimeout: soon\n', ':3: "soon"'],
    [withAction('{command: [ls], timeout: 30d}'), ':3: a timeout is at most 24d'],
    ['query: select 1\nactions: []\nkey:\n', ':3: "key" is empty'],
    ['query: select 1\n', '"actions" is missing'],
    ['actions: []\n', '"query" is missing'],
    ['query: select 1\nquery: select 2\n', ':2: this is not valid YAML'],
    [
      'query: select :limt\ninputs: {limit: {default: 1}}\nactions: []\n',
      ':1: :limt is not an input. Did you mean "limit"?',
    ],
    ['query: select :last_checked\nactions: []\n', 'Add a "key"'],
    ['query: select 1\nactions: []\ninputs: {d: {type: date, default: 01/02/2027}}\n', ':3: "01/02/2027"'],
    ['query: select 1\nactions: []\nschedule: {cron: 0 0 30 2 *}\n', ':3: '],
    ['query: select 1\nactions: []\nschedule: nihgtly\n', 'Did you mean "nightly"?'],
    ['query: select 1\nactions: []\nretries: ${TRIES}\n', ':3: TRIES is not set'],
    ['query: select 1\nactions: &a [{escalate: *a}]\n', ':2: *a is inside what it stands for'],
    [withAction('email:\n      to: {{ rep }}'), ':4: a value that begins with {{ needs quotes'],
    [
      withAction('email:\n      to: byers'),
      ':4: "byers" is neither an address nor the name of a list. Did you mean "buyers"?',
    ],
    [withAction('email:\n      subject: hello'), ':3: "to" is missing'],
    [withAction('email: {to: buyers, subjet: x}'), ':3: unknown key "subjet". Did you mean "subject"?'],
    [withAction('email: {to: buyers, subject: "{{ id | shout }}"}'), 'undefined filter: shout'],
    [withAction('{level: detial, sql: select 1}'), 'Did you mean "detail"?'],
    [withAction('{level: summary, email: {to: "{{ rep }}"}}'), 'Add "group_by: [rep]"'],
    [withAction('{level: summary, email: {to: "{{ rows.first.rep }}"}}'), 'only by the columns of its "group_by"'],
    [withAction('{level: no-exception, email: {to: buyers, subject: "{{ id }}"}}'), 'there is no row at this level'],
    [withAction('{sql: select 1, email: {to: buyers}}'), 'are two actions'],
    [withAction('sql: "update t set a = {{ a }}"'), 'never templates'],
    [withAction('sql: [select 1, COMMIT]'), 'COMMIT is not allowed'],
    [withAction('webhook: {url: "https://{{ host }}/x"}'), 'host cannot come from a row'],
    [withAction('webhook: {url: "https://example.com{{ rest }}"}'), 'host cannot come from a row'],
    [withAction('command: ["{{ program }}"]'), 'the program cannot come from a row'],
    [withAction('command: ls -l'), '"command" should be a list'],
    [withAction('escalate: [{sql: select 1}]'), 'it needs "repeat"'],
    ...["st <> 'x'", 'amount > 1,000', 'a = 1', 'a == 1 AND b == 2', 'a is null', '(a or b) and c'].map((condition) => [
      withAction(`{if: "${condition}", sql: select 1}`),
      'is not a Liquid condition',
    ]),
    [withAction('check: a'), 'without end: a → a'],
  ])('%j', (text, message) => {
    expect(() => load({ 'alerts/a.yaml': text })).toThrow(message);
  });

  test('a cycle of checks through another alert', () => {
    expect(() => load({ 'alerts/a.yaml': withAction('check: b'), 'alerts/b.yaml': withAction('check: a') })).toThrow(
      'a → b → a',
    );
  });

  test('a file that is not UTF-8, too large, named twice or saved as text', () => {
    expect(() => load({ 'alerts/a.yaml': Buffer.from('query: select "é"', 'latin1') })).toThrow('Save it as UTF-8');
    expect(() => load({ 'alerts/a.yaml': '#'.repeat(1_000_001) })).toThrow('larger than 1 MB');
    expect(() =>
      load({ 'alerts/a.yaml': withAction('sql: select 1'), 'alerts/A.yml': withAction('sql: select 1') }),
    ).toThrow('is taken by');
    expect(() => load({ 'alerts/a.yaml.txt': withAction('sql: select 1') })).toThrow('Take .txt off its name');
  });

  test.each([
    [{ email: { to: 'a@example.com', body: '{% if false %}{{ amonut }}{% endif %}' } }, 'Did you mean "amount"?'],
    [
      { level: 'summary', email: { to: 'a@example.com', body: '{% for r in rows %}{{ r.amonut }}{% endfor %}' } },
      'Did you mean "amount"?',
    ],
    [
      { level: 'summary', email: { to: 'a@example.com', body: '{{ rows | sum: "amonut" }}' } },
      'Did you mean "amount"?',
    ],
    [{ email: { to: 'a@example.com', body: '{{ check.idd }}' } }, 'Did you mean "id"?'],
    [{ sql: 'select :amonut' }, 'Did you mean "amount"?'],
  ])('a name that the query does not have, in %j', (action, message) => {
    expect(
      referenceProblems(alertOf({ actions: action }), ['id', 'amount'])
        .map((problem) => problem.message)
        .join(),
    ).toContain(message);
  });
});

test('a file as people save and type it means the same as a clean one', () => {
  const clean =
    'query: |\n  select 1\n  as id\nkey: [id]\nrepeat: never\nenabled: true\ntimeout: 2m\nactions:\n  - level: summary\n    email: {to: [buyers]}\n';
  const typed =
    '\uFEFFquery: |\r\n  select 1\r\n  as id\r\nkey: id\r\nrepeat: Never\r\nenabled: Yes\r\ntimeout: 2 Minutes\r\nactions:\r\n  - level: Summary\r\n    email: {to: buyers}\r\n';
  const meaning = ({ alerts: [{ alert }] }) => [alert.name, alert.query, alert.sets, alert.timeout, alert.enabled];
  for (const text of [typed, clean.replaceAll('\n', '\r')])
    expect(meaning(load({ 'alerts/a.YML': text }))).toEqual(meaning(load({ 'alerts/a.yaml': clean })));
});

test.each([
  ['```yaml\nquery: select 1\nactions: []\n```\n', /a.yaml:1: .*backticks/],
  ['query:\u00a0select 1\nactions: []\n', /a.yaml:1: .*no-break space/],
  ['query: select 1\nactions:\n\u00a0\u00a0email: {to: a@example.com}\n', /a.yaml:3: .*no-break space/],
  ['query: |\n\u00a0 select 1\nactions: []\n', /a.yaml:2: .*no-break space/],
  ['query: select 1\nactions:\n  -\u00a0email: {to: a@example.com}\n', /a.yaml:3: .*no-break space/],
])('a file pasted from a page is refused with the cause: %j', (text, cause) => {
  expect(() => load({ 'alerts/a.yaml': text })).toThrow(cause);
});

test('a number keeps its digits, and a variable stays out of the definition', () => {
  const text =
    'query: select :a, :b, :c\nactions: []\ninputs:\n  a: {type: bigint, default: 9007199254740993}\n  b: {default: 007}\n  c: {default: "${CODE} $${CODE}"}\n';
  const [{ alert, definition }] = load({ 'alerts/a.yaml': text, '.env': 'CODE=hunter22' }).alerts;
  expect(Object.values(alert.inputs).map((input) => input.default)).toEqual([
    '9007199254740993',
    '007',
    'hunter22 ${CODE}',
  ]);
  expect(JSON.stringify(definition)).not.toContain('hunter22');
});

test('init and new write a valid project with its JSON Schemas, and overwrite nothing', () => {
  const dir = folder();
  init(dir);
  newAlert(loadConfiguration(dir, {}), 'mine', {});
  expect(validate(loadConfiguration(dir, {})).alerts).toHaveLength(2);
  expect(JSON.parse(readFileSync(join(dir, 'schema/alert.json'), 'utf8'))).toMatchObject({
    additionalProperties: false,
    properties: { query: {}, actions: {} },
  });
  expect(() => init(dir)).toThrow('overwrites nothing');
});

test('new copies a named schedule', () => {
  const dir = folder({ 'rowbell.yaml': SETTINGS });
  expect(
    readFileSync(join(dir, newAlert(loadConfiguration(dir, {}), 'mine', { schedule: 'nightly' })), 'utf8'),
  ).toMatch(/schedule:\n {2}at: "?02:00/);
});

test("a variable's value is hidden however it was escaped", () => {
  const { environment } = loadConfiguration(folder({ 'rowbell.yaml': 'heartbeat_url: ${HOOK}' }), {
    HOOK: 'https://x/?a="1"&sig=7',
  });
  const shown = [
    'https://x/?a=&quot;1&quot;&amp;sig=7',
    JSON.stringify('https://x/?a="1"&sig=7').slice(1, -1),
    encodeURIComponent('https://x/?a="1"&sig=7'),
  ];
  expect(shown.map((text) => environment.redact(text))).toEqual(Array(3).fill('${HOOK}'));
});

test.each([
  [{ listen: 8080 }, 'http://127.0.0.1:8080'],
  [{ listen: ':8080' }, 'http://127.0.0.1:8080'],
  [{ listen: '[::1]:8080' }, 'http://[::1]:8080'],
  [{ listen: '${UNSET}', url: 'https://example.com/' }, 'https://example.com'],
  [{ listen: 8080, url: '${UNSET}' }, undefined],
])('the console of %j is at %s', (web, url) => {
  expect(consoleUrl(loadConfiguration(folder({ 'rowbell.yaml': { web } }), {}).settings)).toBe(url);
});

test.each([
  [{ url: 'smtp://a%40example.com@SMTP.Office365.com:587' }, [3, 2000]],
  [{ url: 'smtp://smtp.office365.com', connections: 1, rate: '10/m' }, [1, 6000]],
  [{ url: 'smtp://smtp.office365.com.example' }, [5, undefined]],
])('the limits of the mail server %j', (mail, expected) => {
  const { connections, rate } = loadConfiguration(folder({ 'rowbell.yaml': { mail } }), {}).settings.mail;
  expect([connections, rate]).toEqual(expected);
});
