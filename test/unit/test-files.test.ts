import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { onVirtualTime, seedAt } from '../../src/sources/postgres/clock.ts';
import { pairUp } from '../../src/testing/match.ts';
import { readTests } from '../../src/testing/run-tests.ts';
import { folder } from '../harness/files.ts';

const PROJECT = {
  'rowbell.yaml': { admin: 'ops@example.com', timezone: 'Europe/Berlin', sources: { shop: {} } },
  'alerts/late.yaml': { schedule: { every: '1m' }, query: 'select 1', actions: [] },
  'alerts/other.yaml': { inputs: { least: { type: 'integer' } }, query: 'select :least', actions: [] },
  'tests/seed.sql': '',
};
const read = (text, name = 'a.yaml') => readTests(folder({ ...PROJECT, [`tests/${name}`]: text }), []);

test.each([
  ['steps:\n  - wiat: 1m', 2, /"wait"/],
  ['steps:\n  - wait: soon', 2, /soon/],
  ['steps:\n  - wait: 1m\n    check: late', 3, /Begin a new step with a dash/],
  ['steps:\n  - check: laet', 2, /no alert "laet".*late/],
  ['steps:\n  - check: other', 2, /Add "inputs: \{least: …\}"/],
  ['alerts: late\nsteps:\n  - pause: other', 3, /Add it to "alerts"/],
  ['steps:\n  - wait: 1m\n  - expect:\n      mail: []', 4, /Remove the dash before "expect"/],
  ['steps:\n  - wait: 1m\n    expect:\n      mail:\n        - to: ann', 5, /"ann"/],
  ['steps:\n  - reply: { from: ann, text: APPROVE }', 2, /ann/],
  ['now: 03/04/2027\nsteps:\n  - wait: 1m', 1, /03\/04\/2027/],
  ['now: 2027-03-04 10:00\nsteps:\n  - until: 2027-03-04 09:00', 3, /has passed/],
  ['seed: seed.sql\nsteps:\n  - wait: 1m', 1, /write tests\/seed.sql/],
  ['steps:\n  - sql: select 1\n    source: shpo', 3, /no source "shpo"/],
  ['steps:\n  - wait: 1m\n  - wait: 10001m', 3, /more than 10000 checks, most of them of late/],
  ['steps:\n  - pause: late\n  - wait: 4000d', 3, /ten years/],
  ['alerts: []\nsteps:\n  - wait: 1m', 1, /leave this out for all/],
  ['steps:\n  - wait: 1m\n    expect: { outcome: valid }', 3, /goes with "reply"/],
  ['steps: []', 1, /at least one step/],
])('%j is refused at line %i, with its fix', (text, line, fix) => {
  expect(() => read(text)).toThrow(new RegExp(`^tests/a.yaml:${line}: .*${fix.source}`, 's'));
});

test('a file is read alike with a BOM, CRLF and .YML, and its times are in the zone of the project', () => {
  const text = 'now: 2027-03-27 12:00\nsteps:\n  - wait: 10m\n  - until: 2027-03-28 12:00\n';
  for (const [{ start, steps }] of [read(text), read(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'a.YML')])
    expect([start, ...steps.map(({ end }) => end)]).toEqual(
      ['2027-03-27T11:00Z', '2027-03-27T11:10Z', '2027-03-28T10:00Z'].map(Date.parse),
    );
});

describe('the clock', () => {
  test.each([
    ['select CURRENT_DATE - 1, localtimestamp(0)', 'select "current_date"() - 1, "localtimestamp"(0)'],
    ["select 'today'::date, date 'yesterday'", 'select "current_date"()::date, (("current_date"() - 1)::date)'],
    ["cast('today' as date), ('now'::text)::date", 'cast("current_date"() as date), (now()::text)::date'],
    ["timestamp with time zone 'today 09:00'", `(("current_date"() + time '09:00')::timestamp with time zone)`],
    ['do $$ begin perform current_date; end $$', 'do $$ begin perform "current_date"(); end $$'],
  ])('reaches %s', (sql, rewritten) => expect(onVirtualTime(sql)).toBe(rewritten));

  test.each(["select 'current_date', 'today' -- current_date", 'select t.localtime, 1 as current_date from t'])(
    'leaves %s alone',
    (sql) => expect(onVirtualTime(sql)).toBe(sql),
  );

  test("leaves a seed's COPY data and line numbers as they are", () => {
    const seed = "\\c other\ncopy t from stdin;\ncurrent_date\tit's\n\\.\nselect current_date;";
    const lines = seedAt(seed, 0).split('\n');
    expect(lines.slice(1)).toEqual(['copy t from stdin;', "current_date\tit's", '\\.', 'select "current_date"();']);
  });
});

test('as many happenings find an expectation as can, whatever their order', () => {
  const most = ([item, ...rest], groups, left) =>
    item === undefined
      ? 0
      : Math.max(
          most(rest, groups, left),
          ...groups.map(({ fits }, at) =>
            left[at] > 0 && fits(item) ? 1 + most(rest, groups, left.with(at, left[at] - 1)) : 0,
          ),
        );
  const group = fc.record({ count: fc.integer({ min: 1, max: 2 }), takes: fc.subarray([0, 1, 2, 3]) });
  fc.assert(
    fc.property(fc.array(fc.nat(3), { maxLength: 6 }), fc.array(group, { maxLength: 4 }), (items, written) => {
      const groups = written.map(({ count, takes }) => ({ count, fits: (item) => takes.includes(item) }));
      const counts = groups.map(({ count }) => count);
      const { unexpected, lacking } = pairUp(items, groups);
      const paired = most(items, groups, counts);
      expect(items.length - unexpected.length).toBe(paired);
      expect(counts.reduce((sum, count, at) => sum + count - lacking[at], 0)).toBe(paired);
    }),
    { seed: 1, numRuns: 500 },
  );
});
