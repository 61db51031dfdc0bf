import { DAY, dateOf, dayOf, HOUR, MINUTE, modulo, SECOND, weekdayOf } from '../../base/wall-clock.ts';
import { sequence, sortedSet } from '../../definitions/schedule/fields.ts';

/** A wall time matches when each of its fields is listed. Weekdays run from 1 for Monday to 7 for Sunday. */
export interface Pattern extends Times, Dates {}

interface Times {
  hours: number[];
  minutes: number[];
  seconds: number[];
}

interface Dates {
  months: number[];
  days: number[];
  weekdays: number[];
}

const MONTH_LENGTHS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const lengthOf = (month: number) => MONTH_LENGTHS[month - 1] as number;
const LONGEST_FIRST = sequence(1, 12).sort((a, b) => lengthOf(b) - lengthOf(a));

const cell = (weekday: number, month: number, dayOfMonth: number) => weekday * 10_000 + month * 100 + dayOfMonth;

/** All that a pattern can tell about a day, as one number. */
export function cellOf(day: number): number {
  const { month, dayOfMonth } = dateOf(day);
  return cell(weekdayOf(day), month, dayOfMonth);
}

function fieldsOf(clock: number): [hour: number, minute: number, second: number] {
  return [Math.floor(clock / HOUR), Math.floor(clock / MINUTE) % 60, (clock / SECOND) % 60];
}

export function matchesHour(pattern: Pattern, wall: number): boolean {
  const { month, dayOfMonth } = dateOf(dayOf(wall));
  return (
    pattern.hours.includes(Math.floor(modulo(wall, DAY) / HOUR)) &&
    pattern.months.includes(month) &&
    pattern.days.includes(dayOfMonth) &&
    pattern.weekdays.includes(weekdayOf(dayOf(wall)))
  );
}

export function matches(pattern: Pattern, wall: number): boolean {
  const [, minute, second] = fieldsOf(modulo(wall, DAY));
  return pattern.seconds.includes(second) && pattern.minutes.includes(minute) && matchesHour(pattern, wall);
}

/** Joins the items that differ in this field alone, which changes nothing about what they match together. */
function joinOn<K extends string, T extends Record<K, number[]>>(field: K, items: T[]): T[] {
  const groups = new Map<string, T>();
  for (const item of items) {
    const key = JSON.stringify({ ...item, [field]: undefined });
    const group = groups.get(key);
    if (group) group[field].push(...item[field]);
    else groups.set(key, { ...item, [field]: [...item[field]] });
  }
  return [...groups.values()].map((group) => ({ ...group, [field]: sortedSet(group[field]) }));
}

/** One item that matches all that these do, and more. */
function widen<T extends object>(items: T[]): T[] {
  if (items.length === 0) return [];
  const fields = Object.keys(items[0] as T) as (keyof T)[];
  const union = (field: keyof T) => sortedSet(items.flatMap((item) => item[field] as number[]));
  return [Object.fromEntries(fields.map((field) => [field, union(field)])) as T];
}

function timePatterns(clocks: number[]): Times[] {
  const byMinute = new Map<number, Times>();
  for (const clock of clocks) {
    const [hour, minute, second] = fieldsOf(clock);
    const times = byMinute.get(hour * 60 + minute) ?? { hours: [hour], minutes: [minute], seconds: [] };
    times.seconds.push(second);
    byMinute.set(hour * 60 + minute, times);
  }
  return joinOn('hours', joinOn('minutes', [...byMinute.values()]));
}

function datePatterns(cells: Set<number>): Dates[] {
  const byWeekday = sequence(1, 7).flatMap((weekday) => {
    const groups: Dates[] = [];
    for (const month of LONGEST_FIRST) {
      const days = sequence(1, lengthOf(month)).filter((day) => cells.has(cell(weekday, month, day)));
      if (days.length === 0) continue;
      // A short month can share a longer one's days: 31 April never comes.
      const group = groups.find((each) => String(each.days.filter((day) => day <= lengthOf(month))) === String(days));
      if (group) group.months = sortedSet([...group.months, month]);
      else groups.push({ months: [month], days, weekdays: [weekday] });
    }
    return groups;
  });
  return joinOn('weekdays', byWeekday);
}

/** Patterns for these times of day on these cells: exact if `most` are enough, and else wider. */
export function toPatterns(groups: { clocks: number[]; cells: Set<number> }[], most: number): Pattern[] {
  const parts = groups.map(({ clocks, cells }) => ({ times: timePatterns(clocks), dates: datePatterns(cells) }));
  const cross = (times: Times[], dates: Dates[]) =>
    times.flatMap((time) => dates.map((date) => ({ ...time, ...date })));
  const exact = parts.flatMap(({ times, dates }) => cross(times, dates));
  if (exact.length <= most) return exact;
  const onMoreDays = parts.flatMap(({ times, dates }) => cross(times, widen(dates)));
  return onMoreDays.length <= most ? onMoreDays : widen(onMoreDays);
}
