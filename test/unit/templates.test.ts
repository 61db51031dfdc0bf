import { describe, expect, test } from 'vitest';
import { draftCommand } from '../../src/actions/command.ts';
import { csv } from '../../src/base/csv.ts';
import { parseStatement } from '../../src/definitions/alert/statement.ts';
import { bind } from '../../src/sources/binds.ts';
import { parameters } from '../../src/sources/postgres/session.ts';
import { namesUsed } from '../../src/templates/names.ts';
import { render, renderJson } from '../../src/templates/render.ts';
import { toLiquidRecord } from '../../src/templates/values.ts';

const look = {
  locale: 'en-US',
  timezone: 'America/Los_Angeles',
  formats: { money: { currency: 'USD' }, share: { percent: true }, due: { date: 'long' } },
};
const typed = (type, value) => ({ type, value });
const locals = toLiquidRecord(
  {
    big: typed('bigint', '9007199254740993'),
    ten: typed('integer', '10'),
    nine: typed('integer', '9'),
    money: typed('numeric', '12345678901234567.10'),
    share: typed('numeric', '0.125'),
    day: typed('date', '2027-01-01'),
    due: typed('date', '2027-01-01'),
    moment: typed('timestamp with time zone', '2027-01-01 00:30:00+00'),
    later: typed('timestamp with time zone', '2026-12-31 16:30:00.000001-08'),
    given: typed('timestamptz', '2027-01-01T01:30:00+01:00'),
    wall: typed('timestamp without time zone', '2026-12-31 17:00:00'),
    age: typed('interval', '10 days 02:00:00'),
    lag: typed('interval', '00:00:02.3'),
    skipped: typed('timestamp without time zone', '2027-03-14 02:30:00'),
    größe: typed('integer', null),
    'Unit Price': typed('boolean', 't'),
    no: typed('boolean', 'f'),
    nothing: typed('text', null),
    words: typed('text', '<a href="x">\n{{ big }}'),
  },
  look,
);

locals.list = ['10', '9', '10'].map((n) => toLiquidRecord({ n: typed('integer', n) }, look));

describe('a template', () => {
  test.each([
    ['{{ big | plus: 1 }}', '9007199254740994'],
    ['{% if ten > nine and ten == 10 and big != 9007199254740992 %}yes{% endif %}', 'yes'],
    ['{% if no or nothing or nothing > 1 %}yes{% else %}no{% endif %}', 'no'],
    ['{% case ten %}{% when 10 %}ten{% endcase %}', 'ten'],
    [
      "{% assign g = list | group_by: 'n' %}{{ g.size }} {{ list | where: 'n', 10 | size }} {{ list | sort: 'n' | map: 'n' | join }}",
      '2 2 9 10 10',
    ],
    [
      '{{ money }} {{ money | exact }} {{ money | times: 2 }}',
      '$12,345,678,901,234,567.10 12345678901234567.10 $24,691,357,802,469,134.20',
    ],
    ['{{ share }} {{ ten | divided_by: 4 }} {{ share | round: 2 }}', '12.5% 2.5 0.13'],
    [
      "{{ day | date: '%d %b' }}; {{ due }}; {{ moment | date: '%d %b %H:%M' }}",
      '01 Jan; January 1, 2027; 31 Dec 16:30',
    ],
    ["{{ nothing }}{{ nothing | default: 'none' }}", 'none'],
    ["{{ list | map: 'n' | uniq | join }} {{ list | uniq: 'n' | size }}", '10 9 2'],
    [
      '{% if moment == given and later > moment and given < later and wall > moment and day > moment %}yes{% endif %}',
      'yes',
    ],
    [
      "{% if moment < '2027-01-01' and moment > '2026-12-31 16:00' and moment != 'soon' and moment != blank %}yes{% endif %}",
      'yes',
    ],
    [
      "{% if age > '2 days' and age > '10d' and age < '1 mon' and age == '242:00:00' and age != '' %}yes{% endif %}",
      'yes',
    ],
    [
      "{% if lag > '500ms' and lag == '2300 milliseconds' and age < '1 mo' and age == '10 days, and 2 hours' %}yes{% endif %}",
      'yes',
    ],
    ["{% if skipped < '2027-03-14 03:10' and skipped != '2027-03-14 03:30' %}yes{% endif %}", 'yes'],
    ['{% if due > moment and moment < due %}yes{% endif %} {{ moment.size }}', 'yes 22'],
    [
      "{{ moment }} {{ moment | slice: 0, 4 }} {{ moment | json }}{% if moment contains '00:30' %}!{% endif %}",
      '2027-01-01 00:30:00+00 2027 "2027-01-01 00:30:00+00"!',
    ],
  ])('renders %s', (source, expected) => {
    expect(render(source, locals, 'text', look)).toBe(expected);
  });

  test.each([
    '{{ words }}',
    '{{ words | escape }}',
    '{{ words | escape | escape_once }}',
    "{{ words | escape | default: '-' }}",
  ])('escapes %s in HTML once', (source) => {
    expect(render(source, locals, 'html', look)).toBe('&lt;a href=&quot;x&quot;&gt;\n{{ big }}');
  });

  test.each(['{{ words | escape | newline_to_br }}', "{{ words | newline_to_br | default: '-' }}"])(
    'breaks the lines of %s',
    (source) => {
      expect(render(source, locals, 'html', look)).toBe('&lt;a href=&quot;x&quot;&gt;<br>\n{{ big }}');
    },
  );

  test('that is only a name gives JSON that value, however the name is spelt', () => {
    const json = ['{{ größe }}', '{{ row["Unit Price"] }}', "{{- row['money'] -}}", '{{ moment }}'];
    expect(renderJson(json, { ...locals, row: locals }, look)).toEqual([
      null,
      true,
      '12345678901234567.10',
      '2027-01-01 00:30:00+00',
    ]);
  });

  test.each([
    ["{{ rows | sum: 'a' }}{% for x in inputs.list %}{% endfor %}", false, false],
    ["{% assign rows = rows | where: 'b', 1 %}{{ rows | sum: 'a' }}", true, false],
    ["{% comment %}{{ rows | sum: 'a' }}{% endcomment %}{% for r in rows %}{% endfor %}", true, true],
    ['{{ rows.size }}{% for x in inputs.list %}{% endfor %}', true, false],
  ])('%s needs its rows: %s, and lists them: %s', (source, listsRows, loopsOverRows) => {
    expect(namesUsed(source)).toMatchObject({ listsRows, loopsOverRows });
  });

  test("cannot make a row's value an option of a command, under a condition either", () => {
    const command = (argument) =>
      draftCommand({ alert: look, action: { command: ['rsync', argument] }, locals: { path: '--delete' } });
    expect(() => command('{% if path %}{{ path }}{% endif %}')).toThrow('begins with a dash');
    expect(command('{% if path %}--from={{ path }}{% endif %}')).toEqual(['rsync', '--from=--delete']);
  });

  test.each(['{% include "/etc/passwd" %}', '{% echo words %}', '{{ unknown }}'])('refuses %s', (source) => {
    expect(() => render(source, locals, 'html', look)).toThrow();
  });
});

describe('a bind', () => {
  const bound = (text) =>
    parameters(bind(parseStatement(text, 'postgres'), { a: typed('int', '1'), 'Order Id': typed('text', 'x') })).text;
  test.each([
    'select x::a',
    "select ':a', 'it''s :a', E'\\' :a', \"x:a\"",
    'select $$ :a $$, $tag$ $$ :a $tag$, a$b$c',
    'select 1 -- :a; b\n/* :a /* ; */ :a */',
    'select list[1:a], list[b :a], f(x := 1)',
    "select '{{1,2},{3,4}}'::int[]",
  ])('is not seen in %s', (text) => {
    expect(bound(text)).toBe(text);
  });

  test('is typed, and numbered once', () => {
    expect(bound('select :a, :"Order Id", array[:a], x=:a::text')).toBe(
      'select ($1::int), ($2::text), array[($1::int)], x=($1::int)::text',
    );
  });
});

test('a CSV cell that a spreadsheet would run is made text, and a negative number is not', async () => {
  async function* pages() {
    yield ['=A1', '+1', '-1+2', '@x', ' =A1', '\t=A1', 'a;=A1', '-1.5', '山', null].map((value) => [value, 'x']);
  }
  let text = '';
  for await (const chunk of csv(['=h', 'i'], pages())) text += chunk;
  expect(text.split(/,[xi]\r\n/)).toEqual([
    "\uFEFF'=h",
    "'=A1",
    "'+1",
    "'-1+2",
    "'@x",
    "' =A1",
    '"\'\t=A1"',
    '"a;=A1"',
    '-1.5',
    '山',
    '',
    '',
  ]);
});

describe('arrays and JSON', () => {
  const row = toLiquidRecord(
    {
      none: typed('text[]', '{}'),
      items: typed('jsonb', '[{"q": 5.10, "n": "b"}, {"q": 2, "n": "a"}]'),
      due: typed('money', '-$1,250.50'),
    },
    look,
  );
  test.each([
    ["{{ items | sum: 'q' }}", '7.10'],
    ["{{ items | sort: 'n' | map: 'n' | join }}", 'a b'],
    ["{{ items | where: 'n', 'a' | map: 'q' | join }}", '2'],
    ["{{ items | group_by: 'n' | size }}{{ items[0].missing }}", '2'],
    ['{{ items[1] }}', '{"q":2,"n":"a"}'],
    ["{% if none == '{}' and none == empty and none.size == 0 %}empty{% endif %}", 'empty'],
    ['{% if due < -1000 %}{{ due | abs }}{% endif %}', '1250.50'],
  ])('renders %s', (source, expected) => expect(render(source, row, 'text', look)).toBe(expected));
});

test.each([
  '{{ (1..3000000) | sum }}',
  '{{ (1..90000000) | size }}',
  "{% assign s = 'xxxxxxxxxx' %}{% for n in (1..30) %}{% capture s %}{{ s }}{{ s }}{% endcapture %}{% endfor %}",
])('%s is refused', (source) => expect(() => render(source, {}, 'text', look)).toThrow('too long a list or text'));

test('a value is never an option of a command', () => {
  const drafted = (command, value) => draftCommand({ alert: look, action: { command }, locals: { value } }).at(-1);
  expect(() => drafted(['rm', '{{ value }}'], '-rf')).toThrow('begins with a dash');
  expect([drafted(['rm', '--', '{{ value }}'], '-rf'), drafted(['post', '{{ value }}'], '-12.5')]).toEqual([
    '-rf',
    '-12.5',
  ]);
});
