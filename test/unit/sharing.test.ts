import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { compileAlert } from '../../src/definitions/alert/alert.ts';
import { referenceProblems } from '../../src/definitions/alert/references.ts';
import { loadConfiguration, locate } from '../../src/definitions/project/project.ts';
import { describeMistake } from '../../src/definitions/yaml/yaml-file.ts';
import { validate } from '../../src/operations/validate.ts';
import { render } from '../../src/templates/render.ts';
import { folder } from '../harness/files.ts';

const SETTINGS = { admin: 'ops@example.com', sources: { shop: {} }, inbound: { address: 'r@example.com' } };
const project = (files, variables = {}) =>
  validate(loadConfiguration(folder({ 'rowbell.yaml': SETTINGS, ...files }), variables));
const mailing = (email, more) => ({
  query: 'select 1',
  actions: [{ email: { to: 'a@example.com', ...email } }],
  ...more,
});
const bodyOf = (files, locals = {}) => {
  const [{ alert }] = project(files).alerts;
  return render(alert.actions.get('actions.0').message.body, locals, 'text', alert);
};

describe('extends', () => {
  const base = {
    owner: ['a@example.com', 'b@example.com'],
    key: 'id',
    repeat: '1d',
    formats: { total: { currency: 'EUR', decimals: 0 } },
    actions: { email: { to: 'a@example.com' } },
  };

  test('merges maps, replaces lists, and takes null for none', () => {
    const [{ alert }] = project({
      'shared/base.yaml': base,
      'shared/more/middle.yml': '\ufeffextends: ..\\base.yaml\r\nconfirm: 2\r\n',
      'alerts/a.yaml': {
        extends: '../shared/more/middle.yml',
        query: 'select 1',
        owner: ['c@example.com'],
        repeat: null,
        formats: { total: { decimals: 2 } },
        actions: { sql: 'select 1' },
      },
    }).alerts;
    expect(alert).toMatchObject({
      owner: ['c@example.com'],
      confirm: 2,
      formats: { total: { currency: 'EUR', decimals: 2 } },
    });
    expect(alert.sets[0]).toMatchObject({ key: ['id'], repeat: [Infinity], entries: [{ type: 'sql' }] });
  });

  test("a mistake is at the shared file's line, once, with the alerts that it hits", () => {
    const alerts = Object.fromEntries(
      [...'abcde'].map((name) => [
        `alerts/${name}.yaml`,
        'extends: ../base.yaml\nquery: select 1\nlimits: {rows: 5}\n',
      ]),
    );
    expect(() => project({ 'base.yaml': 'actions: []\nlimits:\n  actions: many\n', ...alerts })).toThrow(
      /^base.yaml:3: "many" is not .* \(for alerts\/a.yaml, alerts\/b.yaml, alerts\/c.yaml and 2 more\)$/,
    );
    expect(() =>
      project({
        'base.yaml': 'actions: []\nlimits: {rows: 1}',
        'alerts/a.yaml': 'extends: ../base.yaml\nquery: select 1\nlimits: {rows: x}',
      }),
    ).toThrow(/^alerts\/a.yaml:3:/);
  });

  test.each([
    ['../one.yaml', 'two.yaml:1: these files extend each other in a circle: one.yaml → two.yaml → one.yaml.'],
    ['a.yaml', 'in a circle'],
    ['../../base.yaml', 'alerts/a.yaml:1: ../base.yaml is outside the project'],
    ['/etc/hostname', 'is outside the project'],
    ['../One.yaml', 'there is no file One.yaml. Did you mean "one.yaml"?'],
  ])('%s is refused', (path, message) => {
    expect(() =>
      project({
        'one.yaml': 'extends: two.yaml',
        'two.yaml': 'extends: one.yaml',
        'alerts/a.yaml': `extends: ${path}`,
      }),
    ).toThrow(message);
  });
});

describe('templates in files', () => {
  test('see the names of their place, and those that they are given', () => {
    const files = {
      'Templates/line.txt': '\ufeff{{ item }}{{ mark }}\r\n',
      'Templates/parts/all.txt':
        '{{ title }}:\n{% render "line.txt" for list as item, mark: "!" %}{% render "line.txt" with title as item, mark: "${MARK:-?}" %}',
      'alerts/a.yaml': mailing({ body: '{% raw %}{% render "x" %}{% endraw %} {%- render "parts/all.txt" %}' }),
    };
    expect(bodyOf(files, { title: 'T', list: [1, 2] })).toBe('{% render "x" %}T:\n1!\n2!\nT?\n');
  });

  test('are part of the revision, which needs no file', () => {
    const { alerts, environment } = project({
      'templates/body.txt': 'Hello',
      'templates/page.html': '<img src="logo.png">{{ content }}',
      'templates/logo.png': Buffer.from([0, 255]),
      'terms.pdf': Buffer.from([1, 254]),
      'alerts/a.yaml': mailing({ body: '{% render "body.txt" %}', layout: 'page.html', attach: { file: 'terms.pdf' } }),
    });
    const stored = compileAlert(JSON.parse(JSON.stringify(alerts[0].definition)), environment);
    expect(stored.actions.get('actions.0').message).toEqual(alerts[0].alert.actions.get('actions.0').message);
    expect(stored.actions.get('actions.0').message.attach[0].content).toEqual(Buffer.from([1, 254]));
  });

  test('a column that one lacks is named at its line', () => {
    const [{ alert, mistake }] = project({
      'templates/outer.txt': 'One\n{% render "inner.txt" %}\n{{ totl }}',
      'templates/inner.txt': '\n\n\n{{ nme }}\n',
      'alerts/a.yaml': mailing({ body: 'Hi\n{% render "outer.txt" %}' }),
    }).alerts;
    expect(
      referenceProblems(alert, ['name', 'total']).map((problem) => describeMistake(locate(mistake, problem))),
    ).toEqual([
      'templates/inner.txt:4: the query has no column "nme". Did you mean "name"? (for alerts/a.yaml)',
      'templates/outer.txt:3: the query has no column "totl". Did you mean "total"? (for alerts/a.yaml)',
    ]);
  });

  test.each([
    ['\n{% if a %}', /^templates\/t.txt:2: this template cannot be read/],
    ['\n\n{{ a | nope }}', /^templates\/t.txt:3: this template cannot be read/],
    ['\n{% if a <> 1 %}{% endif %}', /^templates\/t.txt:2: .* not a Liquid condition/],
    ['\n{% render "t.txt" %}', /^templates\/t.txt:2: these templates render each other in a circle/],
    ['{% render "../../x" %}', /^templates\/t.txt:1: .* outside the project/],
    ['{% render "../.env" %}', /hidden file/],
    ['{% render name %}', /with the name in quotes/],
    [Buffer.from([0xe4]), /cannot be read as UTF-8/],
  ])('%s is refused', (text, message) => {
    expect(() =>
      project({ 'templates/t.txt': text, '.env': '', 'alerts/a.yaml': mailing({ body: '{% render "t.txt" %}' }) }),
    ).toThrow(message);
  });

  test('that double at each level are refused quickly', () => {
    const files = Object.fromEntries(
      Array.from({ length: 40 }, (_, n) => [`templates/${n}`, `{% render "${n + 1}" %}`.repeat(2)]),
    );
    expect(() =>
      project({ ...files, 'templates/40': 'x'.repeat(5000), 'alerts/a.yaml': mailing({ body: '{% render "0" %}' }) }),
    ).toThrow('larger than 2 MB');
  });

  test('a link out of the project is not followed', () => {
    const dir = folder({ 'rowbell.yaml': SETTINGS, 'alerts/a.yaml': mailing({ attach: { file: 'terms.pdf' } }) });
    symlinkSync(join(folder({ secret: 'x' }), 'secret'), join(dir, 'terms.pdf'));
    expect(() => validate(loadConfiguration(dir, {}))).toThrow('outside the project');
  });
});

test.each([
  [mailing({ from: '{{ rep }}' }), 'a From never comes from a row'],
  [mailing({ from: 'a@example.com, b@example.com' }), 'one address'],
  [mailing({ locale: 'german' }), 'not a locale'],
  [mailing({ layout: 'plain.html' }), 'templates/plain.html:1: a layout needs {{ content }}'],
  [mailing({ layout: 'logo.html' }), 'templates/logo.html:2: there is no file templates/logo.png'],
  [mailing({ attach: 'pdf' }), 'Choose from: csv, xlsx'],
  [mailing({ attach: { file: 'rowbell.yaml', format: 'csv' } }), 'two entries'],
  [mailing({ snooze: '1d' }), 'needs a "key"'],
  [mailing({ snooze: '1d' }, { key: 'id' }), 'needs the console'],
  [mailing({}, { when_changed: 'a' }), 'needs a "key"'],
  [mailing({}, { key: 'a', when_changed: 'a' }), 'is in the "key"'],
  [mailing({}, { repeat: ['never', '1d'] }), 'only be the last'],
  [mailing({}, { formats: { total: { currency: 'currency' } } }), 'write "{{ COLUMN }}"'],
  [
    {
      query: 'select 1',
      actions: {
        email: { to: 'a@example.com', reply_to: 'b@example.com' },
        responses: { within: '1d', valid: { OK: null } },
      },
    },
    'takes no "reply_to"',
  ],
])('%j is refused', (alert, message) => {
  expect(() =>
    project({
      'templates/plain.html': '<p>',
      'templates/logo.html': '{{ content }}\n<img src=logo.png>',
      'alerts/a.yaml': alert,
    }),
  ).toThrow(message);
});

describe('settings', () => {
  const FILE = `store: postgres://prod/rowbell
mail: { url: "smtp://prod", from: a@example.com }
environments:
  staging:
    store: \${file:secrets/store}
    mail: { redirect_to: qa@example.com, rate: null }
  broken:
    admin: \${NOBODY}
    mail:
      redirect_too: qa@example.com
`;
  const load = (variables, files) => loadConfiguration(folder({ 'rowbell.yaml': FILE, ...files }), variables);

  test("an environment is laid over the rest, and a file's content is hidden like any secret", () => {
    const { settings, environment } = load(
      {},
      { '.env': 'ROWBELL_ENV=staging', 'secrets/store': 'postgres://stage/rowbell\r\n' },
    );
    expect(settings).toMatchObject({
      store: 'postgres://stage/rowbell',
      mail: { url: 'smtp://prod', redirect_to: 'qa@example.com' },
    });
    expect(environment.redact('at postgres://stage/rowbell')).toBe('at ${file:secrets/store}');
    expect(load({}).settings.mail.redirect_to).toBeUndefined();
  });

  test('validate finds an unknown key in any of them', () => {
    expect(() => validate(load({}))).toThrow('rowbell.yaml:10: unknown key "redirect_too"');
  });

  test('a mistake in one is at its line, and an unknown one is refused', () => {
    expect(() => load({ ROWBELL_ENV: 'broken' })).toThrow('rowbell.yaml:10: unknown key "redirect_too"');
    expect(() => load({ ROWBELL_ENV: 'stagin' })).toThrow('no environment "stagin". Did you mean "staging"?');
  });

  test('a DKIM key that could not sign is refused, and not repeated', () => {
    const dkim = { domain: 'example.com', selector: 's', private_key: 'hunter22' };
    expect(() => load({}, { 'rowbell.yaml': { mail: { dkim } } })).toThrow(/^(?!.*hunter22).*not an RSA private key/);
  });
});
