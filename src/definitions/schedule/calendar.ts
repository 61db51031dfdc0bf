import { z } from 'zod';
import { list, parsed, text } from '../../base/fields.ts';
import { Problem, suggest } from '../../base/problem.ts';
import { mergeSpans, type Span } from '../../base/spans.ts';
import { parseDate } from '../../base/time.ts';
import { DAY, dateOf, dayOf, firstDayOf, instantAt } from '../../base/wall-clock.ts';
import * as fields from './fields.ts';
import { readIcs } from './ics.ts';

/** Plain JSON, with all that it includes. Dates and windows are read on the clocks of whoever uses the calendar. */
export interface Calendar {
  name: string;
  /** Merged spans of days. */
  dates: Span[];
  /** Month times 100, plus day: 1225. */
  yearly: number[];
  times: WeeklyWindow[];
  /** Merged spans of instants, from the timed events of .ics files. */
  events: Span[];
  /** Undefined where no calendar states one, which means Saturday and Sunday. */
  weekend?: number[];
  /** The end of the last date or event that does not recur for ever. */
  runsOut?: number;
}

export interface WeeklyWindow extends fields.Window {
  weekdays: number[];
}

const LEAP_YEAR = 2000;

/** The day in a leap year, for a date with no year: 12-25 or 25-DEC. */
function readYearly(date: string): number | undefined {
  const parts = (
    /^(?<month>\d\d?|[a-z]+)[- ](?<day>\d\d?)$/i.exec(date) ?? /^(?<day>\d\d?)[- ](?<month>[a-z]+)$/i.exec(date)
  )?.groups;
  if (!parts?.month) return undefined;
  const month = /\d/.test(parts.month) ? Number(parts.month) : fields.parseMonth(parts.month);
  const day = firstDayOf(LEAP_YEAR, month) + Number(parts.day) - 1;
  if (dateOf(day).month === month) return day;
  throw new Error(`"${date}" is not a day of the year. Write the month first, as in 12-25.`);
}

function parseDates(written: string): { dates: Span[]; yearly: number[] } {
  const ends = written.split(/\s*\.\.\s*|\s+(?:-|–|to)\s+/i);
  const [first, last] = [ends[0] ?? '', ends.at(-1) ?? ''];
  const [from, to] = [readYearly(first), readYearly(last)];
  if (ends.length > 2 || ends.includes('') || (from === undefined) !== (to === undefined)) {
    throw new Error(
      `"${written}" is not a range of dates. Write 2027-12-27..2027-12-28, or 12-24..01-02 for every year.`,
    );
  }
  if (from !== undefined && to !== undefined) {
    const year = fields.sequence(firstDayOf(LEAP_YEAR), firstDayOf(LEAP_YEAR + 1) - 1);
    const within = year.filter((day) => (from <= to ? day >= from && day <= to : day >= from || day <= to));
    return { dates: [], yearly: within.map(dateOf).map((date) => date.month * 100 + date.dayOfMonth) };
  }
  const [start = 0, end = 0] = [first, last].map((date) => dayOf(Date.parse(parseDate(date))));
  if (end < start) throw new Error(`"${written}" runs backwards. Write ${last}..${first}.`);
  return { dates: [[start, end + 1]], yearly: [] };
}

function parseWeeklyWindow(written: string): WeeklyWindow {
  const [, weekdays, window] = /^(\D*?)\s*(\d.*)?$/s.exec(written) ?? [];
  if (!weekdays && !window) throw new Error('A window is empty. Write one such as 02:00-03:00 or sat 22:00-04:00.');
  return {
    weekdays: weekdays ? fields.parseWeekdays(weekdays) : fields.sequence(1, 7),
    ...(window ? fields.parseWindow(window) : { from: 0, to: DAY }),
  };
}

export const calendarSchema = z.strictObject({
  dates: list(parsed((written) => written.split(/\s*,\s*/).map(parseDates)))
    .optional()
    .describe('Whole days: 2027-04-02, a range such as 2027-12-27..2027-12-28, or 12-25 for every year.'),
  ics: list(text).optional().describe('iCalendar files in the project, whose events are added.'),
  times: list(parsed(parseWeeklyWindow))
    .optional()
    .describe('Windows that "exclude" skips, each without its end: 02:00-03:00, or sat 22:00-04:00.'),
  weekend: fields.weekdays.optional().describe('The weekdays that are not business days. Default: [sat, sun].'),
  include: fields.names.optional().describe('Other calendars, whose dates and times are added.'),
});
type Written = z.output<typeof calendarSchema>;

/** What a calendar lists itself: one part for its keys, and one for each .ics file. */
function ownParts(name: string, written: Written, icsTexts: Record<string, string>, zone: string): Calendar[] {
  const listed = written.dates?.flat() ?? [];
  const dates = mergeSpans(listed.flatMap((each) => each.dates));
  const lastDay = dates.at(-1)?.[1];
  const keys: Calendar = {
    name,
    dates,
    yearly: listed.flatMap((each) => each.yearly),
    times: written.times ?? [],
    events: [],
    runsOut: lastDay === undefined ? undefined : instantAt(zone, lastDay * DAY),
  };
  const files = (written.ics ?? []).map((file, index): Calendar => {
    try {
      const content = icsTexts[file];
      if (content === undefined) throw new Error('there is no such file.');
      return { name, yearly: [], times: [], ...readIcs(content, zone) };
    } catch (error) {
      throw new Problem([name, 'ics', index], `${file}: ${(error as Error).message}`);
    }
  });
  return [keys, ...files];
}

function combine(name: string, parts: Calendar[], ownWeekend: number[] | undefined): Calendar {
  const weekends = parts.filter((part) => part.weekend).map((part) => part.weekend ?? []);
  const weekend = ownWeekend ?? (weekends.length > 0 ? fields.sortedSet(weekends.flat()) : undefined);
  if (weekend?.length === 7) {
    throw new Problem([name, 'weekend'], 'The weekend takes all seven days, which leaves no business day.');
  }
  const ends = parts.flatMap((part) => part.runsOut ?? []);
  return {
    name,
    dates: mergeSpans(parts.flatMap((part) => part.dates)),
    yearly: fields.sortedSet(parts.flatMap((part) => part.yearly)),
    times: [...new Set(parts.flatMap((part) => part.times))],
    events: mergeSpans(parts.flatMap((part) => part.events)),
    weekend,
    runsOut: ends.length > 0 ? Math.max(...ends) : undefined,
  };
}

/** `icsTexts` is keyed by the names under `ics`. `zone` is for times in them that name none. */
export function resolveCalendars(
  written: Record<string, Written>,
  icsTexts: Record<string, string>,
  zone: string,
): Record<string, Calendar> {
  const names = Object.keys(written);
  const resolved = new Map<string, Calendar>();

  function resolve(name: string, includers: string[]): Calendar {
    const known = resolved.get(name);
    if (known) return known;
    const own = written[name] as Written;
    const trail = [...includers, name];
    const included = (own.include ?? []).map((other, index) => {
      const path = [name, 'include', index];
      if (!names.includes(other)) throw new Problem(path, `There is no calendar "${other}". ${suggest(other, names)}`);
      if (!trail.includes(other)) return resolve(other, trail);
      const cycle = [...trail.slice(trail.indexOf(other)), other].join(' includes ');
      throw new Problem(path, `These calendars form a cycle: ${cycle}. Remove one include.`);
    });
    const calendar = combine(name, [...ownParts(name, own, icsTexts, zone), ...included], own.weekend);
    resolved.set(name, calendar);
    return calendar;
  }

  return Object.fromEntries(names.map((name) => [name, resolve(name, [])]));
}
