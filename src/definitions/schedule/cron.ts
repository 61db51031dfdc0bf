import type { CronFieldCollection } from 'cron-parser';
import { onFirstUse } from '../../base/on-first-use.ts';
import { LAST, parseMonth, parseWeekdays, sortedSet } from './fields.ts';

const cronParser = onFirstUse<typeof import('cron-parser')>('cron-parser');

export interface Cron {
  /** As it was understood: nicknames expanded, and names turned to numbers. */
  text: string;
  seconds: number[];
  minutes: number[];
  hours: number[];
  days: number[];
  months: number[];
  /** 1 for Monday to 7 for Sunday. `nth` comes from `2#3` or `5L`. */
  weekdays: { weekday: number; nth?: number }[];
  /** Cron asks for only one of its two day fields to match, unless either begins with a star. */
  eitherDay: boolean;
}

const NICKNAMES: Record<string, string> = {
  '@yearly': '0 0 1 1 *',
  '@annually': '0 0 1 1 *',
  '@monthly': '0 0 1 * *',
  '@weekly': '0 0 * * 0',
  '@daily': '0 0 * * *',
  '@midnight': '0 0 * * *',
  '@hourly': '0 * * * *',
};

const FIELDS = [
  { name: 'second', least: 0, most: 59 },
  { name: 'minute', least: 0, most: 59 },
  { name: 'hour', least: 0, most: 23 },
  { name: 'day of the month', least: 1, most: 31 },
  { name: 'month', least: 1, most: 12 },
  { name: 'weekday', least: 0, most: 6 },
] as const;
type Field = (typeof FIELDS)[number];

/** cron-parser takes neither whole names nor ranges that wrap, and the other keys of a schedule take both. */
function normalise(text: string, field: Field): string {
  let numeric = text.toUpperCase();
  if (field.name === 'month') numeric = numeric.replace(/[A-Z]{3,}/g, (name) => String(parseMonth(name)));
  if (field.name === 'weekday') {
    numeric = numeric
      .replace(/[A-Z]{3,}?(?=L?\b)/g, (name) => String(parseWeekdays(name)))
      .replace(/\b7-/g, '0-')
      .replace(/\b([1-6])-0\b/g, '$1-7');
  }
  if (/[^\d*?,/#L-]/.test(numeric)) throw new Error('Use numbers, *, ranges, lists and steps.');
  return numeric.replace(/\b(\d+)-(\d+)(?=,|$)/g, (range, first, last) =>
    Number(first) > Number(last) ? `${first}-${field.most},${field.least}-${last}` : range,
  );
}

/** One field at a time, so that an error names its field, and "30 February or any Monday" is not refused. */
function readField(written: string[], index: number): { text: string; fields: CronFieldCollection } {
  const field = FIELDS[index] as Field;
  try {
    const text = normalise(written[index] ?? '', field);
    const alone = FIELDS.map((each) => (each === field ? text : '*')).join(' ');
    return { text, fields: cronParser().CronExpressionParser.parse(alone, { tz: 'UTC' }).fields };
  } catch (error) {
    const cause = (error as Error).message.replace(/^\w+ error, /i, '').replace(/(?<![.?])$/, '.');
    throw new Error(`cron cannot read "${written[index]}" as the ${field.name}: ${cause}`);
  }
}

export function parseCron(text: string): Cron {
  const written = (text.startsWith('@') ? (NICKNAMES[text.toLowerCase()] ?? text) : text).split(/\s+/);
  if (/^(CRON_)?TZ=/i.test(text)) throw new Error(`"${text}" names a zone. Put that under "timezone" instead.`);
  if (written.length !== 5 && written.length !== 6) {
    throw new Error(`"${text}" is not cron's five fields: minute, hour, day, month and weekday, as in "0 6 * * 1-5".`);
  }
  const six = written.length === 5 ? ['0', ...written] : written;
  const read = FIELDS.map((_, index) => readField(six, index));
  const at = (index: number) => read[index] as (typeof read)[number];
  const { dayOfWeek } = at(5).fields;
  return {
    text: read
      .slice(-written.length)
      .map((field) => field.text)
      .join(' '),
    seconds: sortedSet(at(0).fields.second.values),
    minutes: sortedSet(at(1).fields.minute.values),
    hours: sortedSet(at(2).fields.hour.values),
    days: at(3).fields.dayOfMonth.values.map((day) => (typeof day === 'number' ? day : LAST)),
    months: sortedSet(at(4).fields.month.values),
    weekdays: dayOfWeek.values.map((value) => {
      if (value === 'L') throw new Error(`"${text}" has L with no weekday. Write 5L for the last Friday.`);
      const nth = typeof value === 'number' ? dayOfWeek.nthDay || undefined : LAST;
      return { weekday: Number.parseInt(String(value), 10) || 7, nth };
    }),
    eitherDay: !/^[*?]/.test(at(3).text) && !/^[*?]/.test(at(5).text),
  };
}
