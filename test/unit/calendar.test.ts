import { CronExpressionParser } from 'cron-parser';
import fc from 'fast-check';
import { DateTime } from 'luxon';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { parseDuration } from '../../src/base/time.ts';
import { DAY, MINUTE } from '../../src/base/wall-clock.ts';
import { calendarSchema } from '../../src/definitions/schedule/calendar.ts';
import { scheduleSchema } from '../../src/definitions/schedule/schedule.ts';
import {
  addDuration,
  dueTimes,
  excludedSpans,
  firesAt,
  firingSpec,
  isDue,
  scheduleInWords,
  scheduleProblems,
} from '../../src/rules/calendar/index.ts';
import cases from '../fixtures/schedules.json' with { type: 'json' };
import { CALENDARS, calendarsOf, iso, scheduleNearAChange, scheduleOf, take, ZONES } from '../schedule-cases.ts';

const NOW = Date.parse('2027-01-01T00:00Z');
const berlin = { timezone: 'Europe/Berlin' };

function expectDue(written, from, expected, { lastRun, ...context } = {}) {
  const schedule = scheduleOf(written, { calendars: CALENDARS, ...context });
  const times = dueTimes(schedule, Date.parse(from), lastRun && Date.parse(lastRun));
  expect(take(times, expected.length).map(iso)).toEqual(expected);
}

function thrown(action) {
  try {
    action();
  } catch (error) {
    return error;
  }
}

test.each(cases)('the reference case $name gives its times', ({ schedule, calendars, from, count, expect: times }) => {
  expect(take(dueTimes(scheduleOf(schedule, { calendars }), Date.parse(from)), count)).toEqual(times.map(Date.parse));
});

describe('rules', () => {
  test('a window that wraps is judged by its opening day', () => {
    const rule = { every: '3h', between: '22:00-04:00', weekdays: 'fri' };
    expectDue(rule, '2027-01-02T00:00Z', ['2027-01-02T01:00Z', '2027-01-02T04:00Z', '2027-01-08T22:00Z']);
  });

  test('a window keeps its pace through a clock change, and closes by the clock', () => {
    const rule = { every: '2h', between: '00:00-04:00', ...berlin };
    expectDue(rule, '2027-03-27T12:00Z', ['2027-03-27T23:00Z', '2027-03-28T01:00Z', '2027-03-28T22:00Z']);
  });

  test('a window narrows a cron line', () => {
    const rule = { cron: '0 */4 * * 6', between: '20:00-04:00' };
    expectDue(rule, '2027-01-01T00:00Z', ['2027-01-02T00:00Z', '2027-01-02T04:00Z', '2027-01-02T20:00Z']);
  });

  test('an hourly cron line goes on through a repeated hour, and a nightly one runs once', () => {
    const from = '2027-10-31T00:00Z';
    expectDue({ cron: '30 * * * *', ...berlin }, from, ['2027-10-31T00:30Z', '2027-10-31T01:30Z', '2027-10-31T02:30Z']);
    expectDue({ cron: '30 2 * * *', ...berlin }, from, ['2027-10-31T00:30Z', '2027-11-01T01:30Z']);
  });

  test('a time that a gap moves past midnight stays in order', () => {
    const rule = { at: ['00:15', '23:30'], timezone: 'America/Nuuk' };
    expectDue(rule, '2027-03-27T12:00Z', ['2027-03-28T01:15Z', '2027-03-28T01:30Z']);
  });

  test('a cron day field that begins with a star must hold beside the other', () => {
    expectDue({ cron: '0 0 */2 * 1' }, '2027-01-01T00:00Z', ['2027-01-11T00:00Z', '2027-01-25T00:00Z']);
  });

  test('business days are counted from the first one on or after starts', () => {
    const rule = { every: '2 business days', starts: '2027-01-02' };
    expectDue(rule, '2027-01-01T00:00Z', ['2027-01-04T00:00Z', '2027-01-06T00:00Z']);
  });

  test("the project's calendar and its weekend decide business days", () => {
    const context = { calendar: 'gulf', calendars: { gulf: { weekend: 'fri-sat', dates: '01-04' } } };
    expectDue({ business_days: 'all' }, '2026-12-31T12:00Z', ['2027-01-03T00:00Z', '2027-01-05T00:00Z'], context);
  });

  test('a default beside any gives way to a rule with times of its own', () => {
    const rules = { at: '09:00', any: [{ days: 2 }, { cron: '0 5 3 * *' }] };
    expectDue(rules, '2027-01-01T00:00Z', ['2027-01-02T09:00Z', '2027-01-03T05:00Z']);
  });

  test('a name stands for its schedule, policies included', () => {
    const schedules = { nightly: { at: '02:00', misfire: 'Skip', concurrent: true }, late: 'nightly' };
    expect(scheduleOf('late', { schedules })).toMatchObject({ concurrent: true, misfire: { strategy: 'skip' } });
  });

  test('the misfire policy has its defaults', () => {
    const defaults = { strategy: 'once', threshold: 10 * MINUTE, report: true, pause: false };
    expect(scheduleOf({ every: '1h' }).misfire).toEqual(defaults);
    expect(scheduleOf({ every: '1h', misfire: { then: 'pause' } }).misfire).toEqual({ ...defaults, pause: true });
  });

  test('a million due times of an old rule come without a gap', () => {
    const times = take(dueTimes(scheduleOf({ every: '1s', starts: '1971-01-01', ...berlin }), NOW), 1_000_000);
    expect(times.at(-1)).toBe(NOW + 1_000_000_000);
  });

  test.each([
    [{ at: '6:00' }, { at: '06:00' }],
    [{ at: '6pm, 6 AM' }, { at: ['06:00', '18:00'] }],
    [{ weekdays: 'Monday - FRI' }, { weekdays: ['mon-fri'] }],
    [{ weekdays: 'fri-mon,wed' }, { weekdays: ['mon', 'wed', 'fri', 'sat', 'sun'] }],
    [{ months: 'November to January' }, { months: [1, 11, 12] }],
    [{ days: '1st, Last' }, { days: [1, 'last'] }],
    [{ cron: '0 6 * January Friday-Monday' }, { cron: '0 6 * 1 0,1,5,6' }],
    [{ cron: '0 6 * * mon-sun' }, { at: '06:00' }],
    [{ cron: '0 6 * * tue#2' }, { at: '06:00', weekdays: 'tue', nth: 2 }],
    [{ cron: '0 6 * * friL' }, { at: '06:00', weekdays: 'fri', nth: 'last' }],
    [{ cron: '@Daily' }, { every: 'day' }],
  ])('%j means %j', (typed, plain) => {
    const [first, second] = [typed, plain].map((written) => take(dueTimes(scheduleOf(written), NOW), 70));
    expect(first).toEqual(second);
  });
});

describe('counted from the last run', () => {
  const counted = { counted_from: 'last-run' };
  const lastRun = '2027-01-01T10:07Z';

  test('the pace starts over at the last run, or at starts before there is one', () => {
    expectDue({ every: '2h', ...counted }, lastRun, ['2027-01-01T12:07Z', '2027-01-01T14:07Z'], { lastRun });
    expectDue({ every: '2h', ...counted }, lastRun, ['2027-01-01T12:00Z']);
  });

  test('other schedules take no notice of the last run', () => {
    expectDue({ every: '2h' }, lastRun, ['2027-01-01T12:00Z'], { lastRun });
  });

  test('a window that has closed starts again at its opening', () => {
    const rule = { every: '2h', between: '08:00-13:00', ...counted };
    expectDue(rule, lastRun, ['2027-01-01T12:07Z', '2027-01-02T08:00Z'], { lastRun });
  });

  test("days keep the last run's clock time unless they name one", () => {
    expectDue({ every: '1 business day', ...counted }, lastRun, ['2027-01-04T10:07Z'], { lastRun });
    expectDue({ every: '3d', at: '12:00', ...counted }, lastRun, ['2027-01-04T12:00Z'], { lastRun });
  });

  test('Temporal polls well within the misfire threshold', () => {
    const poll = (written) => firingSpec(scheduleOf({ ...written, ...counted })).intervals[0].every;
    expect(poll({ every: '5s' })).toBe(1000);
    expect(poll({ every: '1d', misfire: { threshold: '1m' } })).toBe(30_000);
  });
});

describe('mistakes', () => {
  test.each([
    [{ cron: '0 6 * * *', at: '06:00' }, ['at'], /both give the times/],
    [{ every: '2h', at: '06:00' }, ['at'], /needs "every" in days/],
    [{ between: '08:00-18:00' }, ['between'], /needs "every"/],
    [{ at: '06:00', between: '08:00-18:00' }, ['at'], /outside "between"/],
    [{ any: [{ at: '06:00' }, { nth: 2 }] }, ['any', 1, 'nth'], /needs "weekdays"/],
    [{ at: '06:00', counted_from: 'last-run' }, ['counted_from'], /needs "every"/],
    [{ every: '1h', starts: '2027-02-01', ends: '2027-01-01' }, ['ends'], /before "starts"/],
    [{ every: '2w', weekdays: 'mon' }, ['weekdays'], /fall on a Thursday/],
    [{ weekdays: [] }, ['weekdays'], /is empty/],
    [{ exclude: 'holiday', any: [{ days: 1 }] }, ['exclude', 0], /Did you mean "holidays"/],
    [{}, [], /does not say when/],
    ['nigthly', [], /Did you mean "nightly"/],
    ['0 6 * * *', [], /Write \{cron:/],
    ['loop', [], /cycle/],
    ['nightly', [], /In schedules.nightly.calendar: There is no calendar "uk"/],
  ])('%j is refused at %j', (written, path, message) => {
    const schedules = { nightly: { at: '02:00', calendar: 'uk' }, loop: 'loop' };
    const problem = thrown(() => scheduleOf(written, { calendars: CALENDARS, schedules }));
    expect(problem).toMatchObject({ path, message: expect.stringMatching(message) });
  });

  test.each([
    [{ every: '500ms' }, /whole seconds/],
    [{ every: '1 month' }, /Name the dates/],
    [{ at: '25:00' }, /not a time of day/],
    [{ weekdays: 'mnday' }, /Did you mean .*Monday/],
    [{ days: 32 }, /1 to 31/],
    [{ cron: '0 6 * *' }, /five fields/],
    [{ cron: '0 24 * * *' }, /as the hour/],
    [{ cron: 'H 6 * * *' }, /as the minute/],
    [{ every: '1h', evry: '2h' }, /evry/],
  ])('%j is refused with its cause', (written, message) => {
    expect(scheduleSchema.safeParse(written).error.message).toMatch(message);
  });

  test.each([
    [{ cron: '0 0 30 2 *' }, /date that does not exist/],
    [{ every: '1s', between: '02:00-02:59', exclude: 'backup' }, /all its times are excluded/],
    [{ any: [{ days: 1 }, { weeks: 20, months: 'jan' }] }, /^Rule 2 .* no time meets/],
    [{ weekdays: 'mon', starts: '2027-01-05', ends: '2027-01-07' }, /ends before its first time/],
  ])('%j never fires, and says why', (written, message) => {
    expect(scheduleProblems(scheduleOf(written, { calendars: CALENDARS }), NOW)).toEqual([
      expect.stringMatching(message),
    ]);
  });

  test.each([{ every: '1h', ends: '2020-01-01' }, { years: 2020 }, { cron: '0 0 29 2 *', weekdays: 'mon' }])(
    '%j has ended or is rare, which is no problem',
    (written) => {
      expect(scheduleProblems(scheduleOf(written), NOW)).toEqual([]);
    },
  );

  test('every key is described for editors', () => {
    const [inline] = z.toJSONSchema(scheduleSchema, { io: 'input' }).anyOf;
    const { properties } = z.toJSONSchema(calendarSchema, { io: 'input' });
    const bare = Object.entries({ ...inline.properties, ...properties }).filter(([, key]) => !key.description);
    expect(bare).toEqual([]);
  });
});

describe('calendars', () => {
  test('includes bring dates, windows and the weekend', () => {
    const { all } = calendarsOf({
      ...CALENDARS,
      gulf: { weekend: 'fri,sat' },
      all: { include: 'holidays, backup, gulf' },
    });
    expect(all).toMatchObject({ yearly: [331, 1225], weekend: [5, 6], times: { length: 2 }, dates: { length: 3 } });
  });

  test('a cycle of includes is named', () => {
    const problem = thrown(() => calendarsOf({ a: { include: 'b' }, b: { include: 'a' } }));
    expect(problem).toMatchObject({
      path: ['b', 'include', 0],
      message: expect.stringMatching(/a includes b includes a/),
    });
  });

  test('a yearly range may wrap the year, and a day before its month is refused', () => {
    expect(calendarsOf({ shut: { dates: '12-30..01-02' } }).shut.yearly).toEqual([101, 102, 1230, 1231]);
    expect(() => calendarsOf({ shut: { dates: '25-12' } })).toThrow(/month first/);
  });

  test('a calendar runs out with its last fixed date, if it has one', () => {
    const { holidays, backup } = calendarsOf(CALENDARS, {}, 'Europe/Berlin');
    expect(iso(holidays.runsOut)).toBe('2028-04-03T22:00Z');
    expect(backup.runsOut).toBeUndefined();
  });

  test('excluded spans are merged, cut to the question, and cover both passes of a repeated hour', () => {
    const schedule = scheduleOf({ every: '1h', exclude: ['backup', 'holidays'], ...berlin }, { calendars: CALENDARS });
    const spans = excludedSpans(schedule, Date.parse('2027-10-29T12:00Z'), Date.parse('2027-11-01T00:00Z'));
    expect(spans.map((span) => span.map(iso))).toEqual([
      ['2027-10-29T12:00Z', '2027-10-29T22:00Z'],
      ['2027-10-30T00:00Z', '2027-10-30T01:00Z'],
      ['2027-10-30T20:00Z', '2027-10-31T03:00Z'],
    ]);
  });

  test.each([
    ['2027-03-25T09:00Z', '2 business days', '2027-04-01T08:00Z'],
    ['2027-01-08T16:00Z', '1 business day', '2027-01-11T16:00Z'],
    ['2027-01-09T01:00Z', '1 business day', '2027-01-11T23:00Z'],
    ['2027-01-09T01:00Z', '0 business days', '2027-01-09T01:00Z'],
    ['2027-03-27T09:00Z', '1d', '2027-03-28T08:00Z'],
    ['2027-03-27T09:00Z', '24h', '2027-03-28T09:00Z'],
  ])('%s and %s make %s in Berlin', (from, text, expected) => {
    const where = { ...berlin, calendar: calendarsOf(CALENDARS).holidays };
    expect(iso(addDuration(Date.parse(from), parseDuration(text), where))).toBe(expected);
  });
});

test.each([
  [{ at: ['6:00', '18:00'] }, 'every day at 06:00 and 18:00'],
  [
    { every: '15m', between: '8:00-18:00', weekdays: 'mon-fri' },
    'every 15 minutes from 08:00 to 18:00 on Monday to Friday',
  ],
  [{ weekdays: 'tue', nth: [2, 'last'] }, 'at 00:00 on the 2nd and last Tuesday of the month'],
  [{ days: 13, weekdays: 'fri' }, 'at 00:00 on Friday, if also on the 13th day of the month'],
  [{ every: '2w', starts: '2027-01-04' }, 'every 14 days on Monday at 00:00, from 2027-01-04'],
  [
    { every: '2h', counted_from: 'last-run', ends: '2027-06-30' },
    'every 2 hours after the last check, through 2027-06-30',
  ],
  [{ cron: '0 6 * * 1-5' }, 'at 06:00, Monday through Friday'],
])('%j is said in plain words', (written, words) => {
  expect(scheduleInWords(scheduleOf(written))).toBe(`${words} (UTC)`);
});

describe('properties', () => {
  const options = { seed: 5, numRuns: 80 };
  const resolved = (written) => scheduleOf(written, { calendars: CALENDARS });

  test('due times ascend, are the same from any starting point, and are all that isDue accepts', () => {
    fc.assert(
      fc.property(scheduleNearAChange, ({ written, from }) => {
        const schedule = JSON.parse(JSON.stringify(resolved(written)));
        const times = take(dueTimes(schedule, from + 2.5 * DAY), 40, from + 6 * DAY);
        times.forEach((time, index) => {
          const before = times[index - 1] ?? from + 2.5 * DAY;
          expect(time).toBeGreaterThan(before);
          expect(dueTimes(schedule, before).next().value).toBe(time);
          expect([isDue(schedule, time), isDue(schedule, time - 1000)]).toEqual([true, false]);
        });
      }),
      options,
    );
  }, 60_000);

  test('the spec is small and fires at every due time', () => {
    fc.assert(
      fc.property(scheduleNearAChange, ({ written, from }) => {
        const schedule = resolved(written);
        const spec = firingSpec(schedule);
        expect(spec.patterns.length + spec.intervals.length).toBeLessThanOrEqual(200);
        expect(take(dueTimes(schedule, from), 400, Date.UTC(2099, 0)).filter((time) => !firesAt(spec, time))).toEqual(
          [],
        );
      }),
      options,
    );
  }, 60_000);

  test.each([
    { at: '06:00' },
    { at: '02:30' },
    { every: '2h' },
    { every: '15m', between: '08:00-18:00', weekdays: 'mon-fri' },
    { every: '30m', weekdays: 'sat-sun' },
    { cron: '30 4 1,15 * 5' },
    { cron: '*/15 * * * *' },
    { weekdays: 'tue', nth: [2, 'last'], at: '10:00' },
    { business_days: 3, at: '09:00' },
  ])('the spec of %j fires at no other time in a year', (written) => {
    for (const timezone of ['Europe/Berlin', 'America/New_York']) {
      const schedule = scheduleOf({ ...written, timezone });
      const spec = firingSpec(schedule);
      const quarters = Array.from({ length: 365 * 96 }, (_, index) => NOW + (index + 1) * 15 * MINUTE);
      expect(quarters.filter((time) => firesAt(spec, time))).toEqual(
        take(dueTimes(schedule, NOW), -1, quarters.at(-1)),
      );
    }
  });

  test("cron's days agree with cron-parser", () => {
    const line = fc
      .tuple(
        fc.constantFrom('0', '*/20', '5-10'),
        fc.constantFrom('*', '6', '9-17/4'),
        fc.constantFrom('*', '1,15', '28-31', 'L'),
        fc.constantFrom('*', '2', '3-11/3'),
        fc.constantFrom('*', '1-5', '0', '7', '2#2', '5L'),
      )
      .map((fields) => fields.join(' '));
    fc.assert(
      fc.property(line, (cron) => {
        const theirs = CronExpressionParser.parse(cron, { tz: 'UTC', currentDate: NOW }).take(20);
        expect(take(dueTimes(scheduleOf({ cron }), NOW), 20)).toEqual(theirs.map((date) => date.getTime()));
      }),
      options,
    );
  }, 60_000);

  test('weeks, weekdays and clock times agree with Luxon', () => {
    const rule = fc.record({
      timezone: fc.constantFrom(...ZONES),
      weeks: fc.integer({ min: 1, max: 53 }),
      weekdays: fc.integer({ min: 1, max: 7 }),
    });
    fc.assert(
      fc.property(rule, (written) => {
        for (const time of take(dueTimes(scheduleOf({ ...written, at: '12:00' }), NOW), 8)) {
          const { weekNumber, weekday, hour } = DateTime.fromMillis(time, { zone: written.timezone });
          expect([weekNumber, weekday, hour]).toEqual([written.weeks, written.weekdays, 12]);
        }
      }),
      options,
    );
  });
});
