import { z } from 'zod';
import { parsed, text, word } from '../../base/fields.ts';
import { type Path, Problem, suggest } from '../../base/problem.ts';
import { type Duration, parseDuration, parseTime, parseTimeEnd, timezone } from '../../base/time.ts';
import { DAY, dayAt, formatDay, SECOND, weekdayOf } from '../../base/wall-clock.ts';
import type { Calendar } from './calendar.ts';
import { type Cron, parseCron } from './cron.ts';
import * as fields from './fields.ts';

/** All of a rule's conditions must hold. Lists are ascending, and `LAST` stands for `last`. */
export interface Rule {
  timezone: string;
  /** The first and last instants that may be due. */
  starts?: number;
  ends?: number;
  every?: Pace;
  fromLastRun: boolean;
  /** Milliseconds after midnight. */
  at?: number[];
  cron?: Cron;
  between?: fields.Window;
  /** 1 for Monday to 7 for Sunday. */
  weekdays?: number[];
  nth?: number[];
  days?: number[];
  businessDays?: number[];
  weeks?: number[];
  months?: number[];
  years?: number[];
  calendar?: Calendar;
  exclude: Calendar[];
}

export interface Pace {
  unit: 'ms' | 'days' | 'business days';
  count: number;
}

function paceOf(duration: Duration): Pace {
  if ('businessDays' in duration) return { unit: 'business days', count: duration.businessDays };
  return duration.days ? { unit: 'days', count: duration.days } : { unit: 'ms', count: duration.ms };
}

function parsePace(written: string): Pace {
  if (/^(\d+\s*|an? |one )?(mo|months?|y|years?)$/i.test(written)) {
    throw new Error(
      `"${written}" varies in length. Name the dates instead, as in "days: 1" with "months: [jan, jul]".`,
    );
  }
  const pace = paceOf(parseDuration(written));
  if (pace.count === 0 || (pace.unit === 'ms' && pace.count % SECOND !== 0)) {
    throw new Error(`A schedule cannot run every "${written}". Write whole seconds, 1s or more.`);
  }
  return pace;
}

// Checked here, but kept as text until the rule's zone is known.
const time = parsed((written) => {
  parseTime(written, 'UTC');
  return written;
});

export const ruleSchema = z
  .strictObject({
    every: parsed(parsePace).describe('Elapsed time such as 15m or 2h, or days such as 3d or 2 business days.'),
    counted_from: word('starts', 'last-run').describe('What "every" counts from. Default: starts.'),
    between: parsed(fields.parseWindow).describe('A window of each day, with both its ends: 08:00-18:00, 22:00-04:00.'),
    at: fields.clocks.describe('Times of day, such as 06:00. Default: 00:00.'),
    cron: parsed(parseCron).describe('A cron expression, such as "0 6 * * 1-5".'),
    weekdays: fields.weekdays.describe('Days of the week, such as [mon-fri].'),
    nth: fields.nth.describe('Which of the month\'s "weekdays": 1 to 5, or last.'),
    days: fields.days.describe(
      "Days of the month, such as [1, 15, last]. 29 to 31 fall on a shorter month's last day.",
    ),
    business_days: fields.businessDays.describe('Business days of the month, such as [3, last], or all.'),
    weeks: fields.weeks.describe('ISO weeks, such as [1, 26-30].'),
    months: fields.months.describe('Months, such as [jan-mar].'),
    years: fields.years.describe('Years, such as [2027].'),
    timezone: timezone.describe("A zone such as Europe/Berlin. Default: the project's."),
    starts: time.describe('Nothing is due before this date or time, and "every" counts from it.'),
    ends: time.describe('Nothing is due after this time. A date alone includes its whole day.'),
    calendar: text.describe("The calendar whose dates are not business days. Default: the project's."),
    exclude: fields.names.describe('Calendars whose dates and times are skipped.'),
  })
  .partial();
export type WrittenRule = z.output<typeof ruleSchema>;

export interface RuleContext {
  timezone: string;
  calendars: Record<string, Calendar>;
  calendar?: string;
}

export function findCalendar(name: string, context: RuleContext, path: Path): Calendar {
  if (Object.hasOwn(context.calendars, name)) return context.calendars[name] as Calendar;
  throw new Problem(path, `There is no calendar "${name}". ${suggest(name, Object.keys(context.calendars))}`);
}

/** A time of day as the window's opening day counts it, or undefined if it is outside. */
export function withinWindow(clock: number, window: fields.Window): number | undefined {
  return [clock, clock + DAY].find((each) => each >= window.from && each <= window.to);
}

function contradiction(rule: WrittenRule): [keyof WrittenRule, string] | undefined {
  const { every, between, at, cron } = rule;
  const empty = Object.entries(rule).find(([key, value]) => key !== 'exclude' && Array.isArray(value) && !value.length);
  if (empty) return [empty[0] as keyof WrittenRule, `"${empty[0]}" is empty, so nothing is due. Fill it or remove it.`];
  if (cron && (every || at)) {
    const key = every ? 'every' : 'at';
    return [key, `"cron" and "${key}" both give the times. Keep one, or make two rules under "any".`];
  }
  if (every?.unit === 'ms' && at) {
    return ['at', '"at" needs "every" in days, such as 1d. To set where elapsed time counts from, use "starts".'];
  }
  if (rule.counted_from && !every) return ['counted_from', '"counted_from" needs "every", such as "every: 2h".'];
  if (rule.nth && !rule.weekdays) return ['nth', '"nth" needs "weekdays", such as "weekdays: tue".'];
  if (!between) return undefined;
  if (!every && !at && !cron) return ['between', '"between" needs "every", such as "every: 15m".'];
  if (every?.unit === 'ms' && every.count > DAY) {
    return ['every', 'With "between", "every" starts again each day. Write 24h or less, or days such as 2d.'];
  }
  if (at?.some((clock) => withinWindow(clock, between) === undefined)) {
    return ['at', 'A time under "at" is outside "between". Remove it, or widen the window.'];
  }
  return undefined;
}

/** Whole weeks stay on the weekday of `starts`, which is easy to miss when that is the default. */
function wrongWeekday(rule: Rule): string | undefined {
  if (rule.every?.unit !== 'days' || rule.every.count % 7 !== 0 || rule.fromLastRun) return undefined;
  const day = rule.starts === undefined ? 0 : dayAt(rule.timezone, rule.starts);
  const other = rule.weekdays?.find((weekday) => weekday !== weekdayOf(day));
  if (other === undefined || rule.weekdays?.includes(weekdayOf(day))) return undefined;
  const [is, wanted] = [weekdayOf(day), other].map((weekday) => fields.WEEKDAY_NAMES[weekday - 1]);
  return `Whole weeks from ${formatDay(day)} always fall on a ${is}. Set "starts" to a ${wanted}, or remove "every".`;
}

/** `pathOf` says where a key was written, since it may be a default beside `any`. */
export function resolveRule(
  written: WrittenRule,
  context: RuleContext,
  pathOf: (key: keyof WrittenRule) => Path,
): Rule {
  const fault = contradiction(written);
  if (fault) throw new Problem(pathOf(fault[0]), fault[1]);

  const { counted_from, business_days, starts, ends, calendar = context.calendar, exclude = [], ...same } = written;
  const zone = written.timezone ?? context.timezone;
  const rule: Rule = {
    ...same,
    timezone: zone,
    starts: starts === undefined ? undefined : parseTime(starts, zone),
    ends: ends === undefined ? undefined : parseTimeEnd(ends, zone),
    fromLastRun: counted_from === 'last-run',
    businessDays: business_days,
    calendar: calendar === undefined ? undefined : findCalendar(calendar, context, pathOf('calendar')),
    exclude: exclude.map((name, index) => findCalendar(name, context, [...pathOf('exclude'), index])),
  };
  if (rule.starts !== undefined && rule.ends !== undefined && rule.ends < rule.starts) {
    throw new Problem(pathOf('ends'), `"ends" (${ends}) is before "starts" (${starts}), so nothing is due.`);
  }
  const weekday = wrongWeekday(rule);
  if (weekday) throw new Problem(pathOf('weekdays'), weekday);
  return rule;
}
