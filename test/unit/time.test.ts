import fc from 'fast-check';
import { DateTime, Settings } from 'luxon';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  duration,
  elapsed,
  formatDuration,
  parseDate,
  parseDuration,
  parseElapsed,
  parseTime,
  parseTimeEnd,
  timezone,
} from '../../src/base/time.ts';
import { offsetAt } from '../../src/base/wall-clock.ts';
import { iso, ZONES } from '../schedule-cases.ts';

describe('durations', () => {
  test.each([
    ['0', { ms: 0 }],
    ['500ms', { ms: 500 }],
    ['30S', { ms: 30_000 }],
    ['15 Minutes', { ms: 900_000 }],
    ['1.5h', { ms: 5_400_000 }],
    ['1H30M', { ms: 5_400_000 }],
    ['1 hour and 30 mins', { ms: 5_400_000 }],
    ['hour', { ms: 3_600_000 }],
    ['72h', { ms: 259_200_000 }],
    ['3d', { ms: 259_200_000, days: 3 }],
    ['1w', { ms: 604_800_000, days: 7 }],
    ['1.5d', { ms: 129_600_000 }],
    ['2 Business Days', { businessDays: 2 }],
    ['1 working day', { businessDays: 1 }],
  ])('%s is read', (text, expected) => {
    expect(parseDuration(text)).toEqual(expected);
  });

  test.each([
    ['1M', /minutes or months/],
    ['2 months', /vary in length/],
    ['15', /has no unit/],
    ['-5m', /negative/],
    ['5 parsecs', /unknown unit "parsecs"/],
    ['1h30', /not a duration/],
    ['', /not a duration/],
    ['1.5 business days', /whole number/],
    ['99999999d', /too long/],
  ])('"%s" is refused with its cause', (text, message) => {
    expect(() => parseDuration(text)).toThrow(message);
  });

  test('business days are refused where only elapsed time makes sense', () => {
    expect(elapsed.safeParse('2 business days').error.issues[0].message).toMatch(/business days cannot be used/);
    expect(duration.parse('2 business days')).toEqual({ businessDays: 2 });
    expect(elapsed.parse(0)).toBe(0);
  });

  test('a formatted duration is short and reads back the same', () => {
    expect([0, 500, 5_400_000, 90_000_000].map(formatDuration)).toEqual(['0s', '500ms', '1h30m', '1d1h']);
    fc.assert(
      fc.property(fc.integer({ min: 0, max: 1e12 }), (ms) => parseElapsed(formatDuration(ms)) === ms),
      { seed: 1 },
    );
  });
});

describe('times', () => {
  test.each([
    ['2027-12-31T18:00:00', '2027-12-31T17:00Z'],
    ['2027-12-31 18:00', '2027-12-31T17:00Z'],
    ['2027-7-1 6:00', '2027-07-01T04:00Z'],
    ['2027-12-31', '2027-12-30T23:00Z'],
    ['31-DEC-2027 18:00:00', '2027-12-31T17:00Z'],
    ['31 december 2027 6pm', '2027-12-31T17:00Z'],
    ['2027-12-31t18:00:00z', '2027-12-31T18:00Z'],
    ['20271231T180000Z', '2027-12-31T18:00Z'],
    ['2027-12-31T18:00:00.123456Z', '2027-12-31T18:00:00.123Z'],
    ['2027-12-31T18:00:00+05:30', '2027-12-31T12:30Z'],
    ['2027-12-31 18:00:00 -0800', '2028-01-01T02:00Z'],
    ['2027-12-31 18:00:00+02', '2027-12-31T16:00Z'],
    ['2027-12-31 18:00 UTC', '2027-12-31T18:00Z'],
    ['2027-12-31 18:00 America/New_York', '2027-12-31T23:00Z'],
    ['2027-12-31T18:00-05:00[America/New_York]', '2027-12-31T23:00Z'],
    ['2027-12-31 Asia/Tokyo', '2027-12-30T15:00Z'],
  ])('%s is read, in Berlin unless it names a zone', (text, expected) => {
    expect(iso(parseTime(text, 'Europe/Berlin'))).toBe(expected);
  });

  test.each([
    ['01/02/2027', /ambiguous/],
    ['2027-02-30', /does not exist/],
    ['2027-12-31 25:00', /not a time of day/],
    ['2027-12-31-12:00', /not a time/],
    ['2027-12-31 18:00 BST', /not a time zone/],
    ['2027-12-31 18:00+25:00', /offset/],
    ['18:00', /not a date or time/],
  ])('%s is refused with its cause', (text, message) => {
    expect(() => parseTime(text, 'UTC')).toThrow(message);
  });

  test.each(['2027-01-15', '2027-07-15'])('a skipped time is later and a repeated one first, asked on %s', (today) => {
    const { now } = Settings;
    onTestFinished(() => {
      Settings.now = now;
    });
    Settings.now = () => Date.parse(today);
    expect(iso(parseTime('2027-03-28 02:30', 'Europe/Berlin'))).toBe('2027-03-28T01:30Z');
    expect(iso(parseTime('2027-10-31 02:30', 'Europe/Berlin'))).toBe('2027-10-31T00:30Z');
  });

  test('as an end, a date alone includes its whole day', () => {
    expect(iso(parseTimeEnd('2027-03-28', 'Europe/Berlin'))).toBe('2027-03-28T21:59:59.999Z');
    expect(iso(parseTimeEnd('2027-03-28 00:00', 'Europe/Berlin'))).toBe('2027-03-27T23:00Z');
  });

  test('a date comes out in one form, and may not carry a time', () => {
    expect(['2027-4-2', '02-apr-2027'].map(parseDate)).toEqual(['2027-04-02', '2027-04-02']);
    expect(() => parseDate('2027-04-02 10:00')).toThrow(/more than a date/);
  });
});

describe('zones', () => {
  test.each([
    ['europe/berlin', 'Europe/Berlin'],
    ['asia/kolkata', 'Asia/Kolkata'],
    ['US/Eastern', 'America/New_York'],
    ['utc', 'UTC'],
  ])('%s is spelt %s', (text, expected) => {
    expect(timezone.parse(text)).toBe(expected);
  });

  test.each([
    ['Europe/Berln', /Did you mean "Europe\/Berlin"/],
    ['new york', /Did you mean "America\/New_York"/],
    ['local', /region and city/],
    ['+02:00', /region and city/],
  ])('%s is refused with the fix', (text, message) => {
    expect(timezone.safeParse(text).error.issues[0].message).toMatch(message);
  });

  test('remembered offsets agree with Luxon', () => {
    const instant = fc.integer({ min: 0, max: Date.UTC(2100, 0) });
    fc.assert(
      fc.property(fc.constantFrom(...ZONES), instant, (zone, time) => {
        expect(offsetAt(zone, time)).toBe(DateTime.fromMillis(time, { zone }).offset * 60_000);
      }),
      { seed: 2, numRuns: 2000 },
    );
  });
});
