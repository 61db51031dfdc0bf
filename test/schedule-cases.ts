import fc from 'fast-check';
import { z } from 'zod';
import { clockChanges, DAY } from '../src/base/wall-clock.ts';
import { calendarSchema, resolveCalendars } from '../src/definitions/schedule/calendar.ts';
import { resolveSchedule, scheduleSchema } from '../src/definitions/schedule/schedule.ts';

export function calendarsOf(written, icsTexts = {}, zone = 'UTC') {
  return resolveCalendars(z.record(z.string(), calendarSchema).parse(written), icsTexts, zone);
}

export function scheduleOf(written, { calendars = {}, schedules = {}, icsTexts = {}, ...context } = {}) {
  return resolveSchedule(scheduleSchema.parse(written), {
    timezone: 'UTC',
    calendars: calendarsOf(calendars, icsTexts),
    schedules: z.record(z.string(), scheduleSchema).parse(schedules),
    ...context,
  });
}

export function take(times, count, until = Infinity) {
  const taken = [];
  for (const time of times) {
    if (time > until || taken.push(time) === count) break;
  }
  return taken;
}

export const iso = (instant) => new Date(instant).toISOString().replace(':00.000Z', 'Z');

/** Changes at 02:00, at midnight, just before midnight, by half an hour, by two hours, by the moon, and never. */
export const ZONES = [
  'America/New_York',
  'Europe/Berlin',
  'Europe/London',
  'Australia/Sydney',
  'America/Santiago',
  'America/Havana',
  'Africa/Cairo',
  'America/Nuuk',
  'Australia/Lord_Howe',
  'Antarctica/Troll',
  'Pacific/Chatham',
  'Asia/Kathmandu',
  'UTC',
];

export const CALENDARS = {
  holidays: { dates: ['12-25', '03-31', '2027-03-26..2027-03-29', '2027-10-29', '2028-04-03'] },
  backup: { times: ['02:00-03:00', 'sat 22:00-04:00'] },
};

const clock = fc.constantFrom('00:00', '00:30', '01:00', '01:30', '02:00', '02:15', '03:00', '09:00', '23:00', '23:30');
const at = fc.uniqueArray(clock, { minLength: 1, maxLength: 3 });
const between = fc.constantFrom('08:00-18:00', '22:00-04:00', '00:00-06:00', '02:30-05:00', '00:00-24:00');
const times = fc.oneof(
  fc.record({ at }),
  fc.record({ every: fc.constantFrom('30m', '45m', '2h', '7h', '36h') }),
  fc.record({ every: fc.constantFrom('30m', '50m', '2h'), between }),
  fc.record({ every: fc.constantFrom('1d', '3d', '2 business days'), at }),
  fc.record({ cron: fc.constantFrom('15,45 * * * *', '30 2 * * *', '0 */2 * * 0', '0 1 1,15 * 6', '0 23 L * *') }),
  fc.record({ cron: fc.constantFrom('0 * * * *', '30 1,23 * * 0,6'), between }),
);
const dates = fc.constantFrom(
  {},
  {},
  { weekdays: 'sun' },
  { weekdays: 'fri-sat' },
  { weekdays: 'mon-fri' },
  { weekdays: 'sun', nth: [1, 2, 'last'] },
  { days: [1, 14, 31] },
  { business_days: [1, 'last'] },
  { business_days: 'all' },
  { weeks: ['10-14', '40-45'] },
  { months: 'oct-mar', years: '2027-2040' },
);
const extras = fc.constantFrom({}, {}, { exclude: ['backup', 'holidays'] }, { starts: '2027-03-02 07:10' });
const rule = fc.tuple(times, dates, extras).map((parts) => Object.assign({ calendar: 'holidays' }, ...parts));
const zone = fc.constantFrom(...ZONES);

/** A schedule, and an instant a few days before one of its zone's clock changes. */
export const scheduleNearAChange = fc
  .record({
    timezone: zone,
    first: rule,
    second: fc.option(fc.tuple(rule, fc.option(zone)), { freq: 2 }),
    year: fc.constantFrom(2027, 2028, 2033, 2061),
    which: fc.nat(1),
  })
  .map(({ timezone, first, second, year, which }) => {
    const any = second ? [first, { ...second[0], timezone: second[1] ?? timezone }] : [first];
    const change = clockChanges(timezone, Date.UTC(year, 0), Date.UTC(year + 1, 0))[which];
    return { written: { timezone, any }, from: (change?.at ?? Date.UTC(year, 2, 28)) - 3 * DAY };
  });
