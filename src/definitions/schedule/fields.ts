import { Info } from 'luxon';
import type { z } from 'zod';
import { list, parsed } from '../../base/fields.ts';
import { suggest } from '../../base/problem.ts';
import { parseClock } from '../../base/time.ts';
import { DAY, SECOND } from '../../base/wall-clock.ts';

/** Stands for `last` among days, business days and nth weekdays. */
export const LAST = -1;

export const WEEKDAY_NAMES = Info.weekdays('long', { locale: 'en-US' });
export const MONTH_NAMES = Info.months('long', { locale: 'en-US' });

/** Milliseconds after the opening day's midnight, so `to` is more than a day where the window wraps. */
export interface Window {
  from: number;
  to: number;
}

interface Scale {
  noun: string;
  examples: string;
  least: number;
  most: number;
  names?: string[];
  words?: Record<string, number>;
}

const ORDINALS = { first: 1, second: 2, third: 3, fourth: 4, fifth: 5, last: LAST };
const WEEKDAYS: Scale = {
  noun: 'weekday',
  examples: 'mon, or a range such as mon-fri',
  least: 1,
  most: 7,
  names: WEEKDAY_NAMES,
  words: { 0: 7 },
};
const MONTHS: Scale = { noun: 'month', examples: 'jan, 1 to 12, or jan-mar', least: 1, most: 12, names: MONTH_NAMES };
const DAYS: Scale = { noun: 'day of the month', examples: '1 to 31, or last', least: 1, most: 31, words: ORDINALS };
const BUSINESS_DAYS: Scale = { ...DAYS, noun: 'business day of the month', examples: '1 to 31, last, or all' };
const NTH: Scale = { noun: 'place in the month', examples: '1 to 5, or last', least: 1, most: 5, words: ORDINALS };
const WEEKS: Scale = { noun: 'week of the year', examples: '1 to 53', least: 1, most: 53 };
const YEARS: Scale = { noun: 'year', examples: 'one from 1970 to 2099', least: 1970, most: 2099 };

const RANGE = /\s*(?:-|–|\.\.)\s*|\s+to\s+/i;

export function sequence(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

export function sortedSet(values: Iterable<number>): number[] {
  return [...new Set(values)].sort((a, b) => a - b);
}

function readValue(text: string, scale: Scale): number {
  const lower = text.toLowerCase();
  if (scale.words && Object.hasOwn(scale.words, lower)) return scale.words[lower] as number;
  const number = Number(/^(\d+)(?:st|nd|rd|th)?$/.exec(lower)?.[1]);
  if (number >= scale.least && number <= scale.most) return number;
  const named = scale.names?.filter((name) => lower.length > 1 && `${name}s`.toLowerCase().startsWith(lower)) ?? [];
  if (scale.names && named.length === 1) return scale.names.indexOf(named[0] as string) + 1;
  const fix = scale.names && /^[a-z]+$/.test(lower) ? suggest(text, scale.names) : `Write ${scale.examples}.`;
  throw new Error(`"${text}" is not a ${scale.noun}. ${fix}`);
}

function readRange(text: string, scale: Scale): number[] {
  if (scale === BUSINESS_DAYS && text.toLowerCase() === 'all') return sequence(1, 31);
  const ends = text.split(RANGE);
  if (ends.length > 2 || ends.includes('')) {
    throw new Error(`"${text}" is not a ${scale.noun}. Write ${scale.examples}.`);
  }
  const [first = 0, last = first] = ends.map((end) => readValue(end, scale));
  if (first === last) return [first];
  if (first === LAST) return [LAST, ...sequence(scale.least, last)];
  if (last === LAST) return [LAST, ...sequence(first, scale.most)];
  if (first < last) return sequence(first, last);
  if (scale === YEARS) throw new Error(`"${text}" runs backwards. Write ${last}-${first}.`);
  return [...sequence(first, scale.most), ...sequence(scale.least, last)];
}

function items(text: string): string[] {
  return text.split(/\s*,\s*(?:and\s+)?|\s+and\s+/i);
}

/** A list whose entries may be lists themselves, as `mon,wed` is. */
function numbers(read: (item: string) => number[]): z.ZodType<number[]> {
  return list(parsed((text) => items(text).flatMap(read))).transform((lists) => sortedSet(lists.flat()));
}

export function parseWeekdays(text: string): number[] {
  return sortedSet(items(text).flatMap((item) => readRange(item, WEEKDAYS)));
}

export function parseMonth(text: string): number {
  return readValue(text, MONTHS);
}

// Temporal fires on whole seconds.
function wholeClock(text: string): number {
  const clock = parseClock(text);
  if (clock % SECOND !== 0) throw new Error(`"${text}" has a fraction of a second. Write whole seconds.`);
  return clock;
}

export function parseWindow(text: string): Window {
  const ends = text.split(/\s+and\s+/i).flatMap((part) => part.split(RANGE));
  if (ends.length !== 2) throw new Error(`"${text}" is not a window of time. Write one such as 08:00-18:00.`);
  const [from = 0, to = 0] = ends.map(wholeClock);
  if (from === to) throw new Error(`"${text}" ends when it begins. For a whole day, write 00:00-24:00.`);
  if (from === DAY) throw new Error(`"${text}" begins at 24:00. Write 00:00.`);
  return { from, to: to > from ? to : to + DAY };
}

export const weekdays = numbers((item) => readRange(item, WEEKDAYS));
export const months = numbers((item) => readRange(item, MONTHS));
export const days = numbers((item) => readRange(item, DAYS));
export const businessDays = numbers((item) => readRange(item, BUSINESS_DAYS));
export const nth = numbers((item) => readRange(item, NTH));
export const weeks = numbers((item) => readRange(item, WEEKS));
export const years = numbers((item) => readRange(item, YEARS));
export const clocks = numbers((item) => {
  const clock = wholeClock(item);
  if (clock === DAY) throw new Error(`"${item}" belongs to the next day. Write 00:00.`);
  return [clock];
});
export const names = list(parsed((text) => text.split(/\s*,\s*/))).transform((lists) => lists.flat());
