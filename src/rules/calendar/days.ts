import { dateOf, dayAt, firstDayOf, weekdayOf } from '../../base/wall-clock.ts';
import type { Cron } from '../../definitions/schedule/cron.ts';
import { LAST, sequence } from '../../definitions/schedule/fields.ts';
import type { Rule } from '../../definitions/schedule/schedule.ts';
import { isBusinessDay } from './business-days.ts';

export type DayTest = (day: number) => boolean;

interface Month {
  year: number;
  month: number;
  first: number;
  length: number;
}

let recent: Month = { year: 1970, month: 1, first: 0, length: 31 };

/** Days are asked about in order, so the month is nearly always the one before. */
function monthOf(day: number): Month {
  if (day >= recent.first && day < recent.first + recent.length) return recent;
  const { year, month } = dateOf(day);
  const first = firstDayOf(year, month);
  recent = { year, month, first, length: firstDayOf(year, month + 1) - first };
  return recent;
}

function isNth(day: number, nth: number): boolean {
  const { first, length } = monthOf(day);
  return nth === LAST ? day + 7 >= first + length : Math.floor((day - first) / 7) + 1 === nth;
}

function isDayOfMonth(day: number, wanted: number): boolean {
  const { first, length } = monthOf(day);
  return day - first + 1 === (wanted === LAST ? length : Math.min(wanted, length));
}

function isoWeek(day: number): number {
  const thursday = day - weekdayOf(day) + 4;
  return Math.floor((thursday - firstDayOf(dateOf(thursday).year)) / 7) + 1;
}

export function isCronDay(cron: Cron, day: number): boolean {
  const { month, first, length } = monthOf(day);
  if (!cron.months.includes(month)) return false;
  const byDate = cron.days.includes(day - first + 1) || (day === first + length - 1 && cron.days.includes(LAST));
  const today = weekdayOf(day);
  const byWeekday = cron.weekdays.some(({ weekday, nth }) => weekday === today && (!nth || isNth(day, nth)));
  return cron.eitherDay ? byDate || byWeekday : byDate && byWeekday;
}

function businessDaysOfMonth(rule: Rule, wanted: number[]): DayTest {
  let known: { first: number; days: (number | undefined)[] } | undefined;
  return (day) => {
    const { first, length } = monthOf(day);
    if (known?.first !== first) {
      const open = sequence(first, first + length - 1).filter((each) => isBusinessDay(each, rule));
      known = { first, days: wanted.map((place) => (place === LAST ? open.at(-1) : open[place - 1])) };
    }
    return known.days.includes(day);
  };
}

/** The conditions that a date meets or not by itself. The list is empty for a rule that takes every day. */
export function dateTests(rule: Rule): DayTest[] {
  const { weekdays, nth, days, businessDays, weeks, months, years } = rule;
  const tests: (DayTest | undefined)[] = [
    weekdays && ((day) => weekdays.includes(weekdayOf(day))),
    months && ((day) => months.includes(monthOf(day).month)),
    years && ((day) => years.includes(monthOf(day).year)),
    nth && ((day) => nth.some((each) => isNth(day, each))),
    days && ((day) => days.some((each) => isDayOfMonth(day, each))),
    weeks && ((day) => weeks.includes(isoWeek(day))),
    businessDays && businessDaysOfMonth(rule, businessDays),
  ];
  return tests.filter((test) => test !== undefined);
}

export function firstDay(rule: Rule): number {
  return rule.starts === undefined ? 0 : dayAt(rule.timezone, rule.starts);
}

/** `every: 3d` and `every: 2 business days`. The day of `starts` is due itself, but that of the last run is not. */
export function paceTest(rule: Rule, lastRun: number | undefined): DayTest {
  if (!rule.every || rule.every.unit === 'ms') return () => true;
  const { unit, count } = rule.every;
  const from = lastRun === undefined ? firstDay(rule) : dayAt(rule.timezone, lastRun) + 1;
  const isTurn = (passed: number) => (lastRun === undefined ? passed : passed + 1) % count === 0;
  if (unit === 'days') return (day) => day >= from && isTurn(day - from);

  let [counted, passed] = [from, 0];
  return (day) => {
    if (day < from || !isBusinessDay(day, rule)) return false;
    if (day < counted) [counted, passed] = [from, 0];
    for (; counted < day; counted++) if (isBusinessDay(counted, rule)) passed++;
    return isTurn(passed);
  };
}
