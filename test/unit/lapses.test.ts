import { expect, test } from 'vitest';
import { hasLapsed, readLastSeen, readPeriod } from '../../src/rules/lapses.ts';
import { alertOf } from '../harness/alerts.ts';

const occasion = { now: 1000, since: 'period', minPeriod: 10, largestPeriod: 300, pace: 100, excused: [] };
const sinceCheck = { since: 'last-check', lastCheck: 900 };

test.each([
  ['at twice its period', 800, 100, {}, false],
  ['past twice its period', 799, 100, {}, true],
  ['with a period below the least', 985, 1, {}, false],
  ['that never reported', null, 100, {}, true],
  ['whose silence was mostly maintenance', 500, 100, { excused: [[400, 850]] }, false],
  ['that stayed silent after the maintenance', 500, 100, { excused: [[400, 750]] }, true],
  ['with nothing since the last check', 900, 100, sinceCheck, true],
  ['with something since the last check', 901, 100, sinceCheck, false],
  ['on a first check, within twice the largest period', 500, 100, { since: 'last-check' }, false],
  [
    'on the first check after a weekend',
    190,
    100,
    { since: 'last-check', lastCheck: 200, excused: [[210, 990]] },
    false,
  ],
])('a series %s', (_, lastSeen, period, more, lapsed) => {
  expect(hasLapsed(lastSeen, period, { ...occasion, ...more })).toBe(lapsed);
});

test('a period is seconds or an interval, and a date counts to its end', () => {
  expect(['90', '0.5', '1 day 02:00:30.5', '2 mons', null].map(readPeriod)).toEqual([
    90_000, 500, 93_630_500, 5_184_000_000, 0,
  ]);
  expect(new Date(readLastSeen('2027-01-01', 'Asia/Tokyo')).toISOString()).toBe('2027-01-01T14:59:59.999Z');
});

test.each([
  { key: 'id' },
  { confirm: 2 },
  { schedule: { every: '1h' } },
  { actions: { level: 'resolved', sql: 'select 1' } },
])('an event alert refuses %j', (more) => {
  expect(() => alertOf({ event: { table: 'orders' }, ...more })).toThrow('does not apply to an event alert');
});
