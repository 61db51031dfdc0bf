import { DateTime, FixedOffsetZone, IANAZone, Info, type Zone } from 'luxon';
import { parsed } from './fields.ts';
import { suggest } from './problem.ts';
import { DAY, dayOf, formatDay, HOUR, instantAt, MINUTE, SECOND } from './wall-clock.ts';

/** `days` is set when the text named only days and weeks, which a schedule counts by the calendar and not the clock. */
export type Duration = { ms: number; days?: number } | { businessDays: number };

const UNITS: [RegExp, number][] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, SECOND],
  [/^(m|mins?|minutes?)$/, MINUTE],
  [/^(h|hrs?|hours?)$/, HOUR],
  [/^(d|days?)$/, DAY],
  [/^(w|wks?|weeks?)$/, 7 * DAY],
];
export const unitLength = (unit: string): number | undefined =>
  UNITS.find(([names]) => names.test(unit.toLowerCase()))?.[1];

const LONGEST = 36_525 * DAY;
const DURATION_EXAMPLES = 'Write one such as 30s, 15m, 2h, 3d, 1h30m or 2 business days.';

export function parseDuration(text: string): Duration {
  const written = text.trim();
  if (written === '0') return { ms: 0 };
  if (/^\d+(\.\d+)?$/.test(written)) {
    throw new Error(`"${written}" has no unit. Write ${written}s, ${written}m, ${written}h or ${written}d.`);
  }
  if (written.startsWith('-')) throw new Error(`"${written}" is negative. A duration is 0 or more.`);

  const business = /^(\d+(?:\.\d+)?)?\s*(?:business|working|work)[\s_-]*days?$/i.exec(written);
  if (business) {
    const businessDays = Number(business[1] ?? 1);
    if (!Number.isInteger(businessDays) || businessDays > 10_000) {
      throw new Error(`"${written}" must be a whole number of business days, 10000 at most.`);
    }
    return { businessDays };
  }

  // `every: hour` reads as one hour.
  const counted = written.replace(/^(?:an? |one )?(?=(?:second|minute|hour|day|week|month|year)$)/i, '1 ');
  const parts = [...counted.matchAll(/(\d+(?:\.\d+)?)\s*([a-z]+)(?:,?\s+and\s+|,\s*|\s*)/giy)];
  if (parts.length === 0 || parts.map(([all]) => all).join('') !== counted) {
    throw new Error(`"${written}" is not a duration. ${DURATION_EXAMPLES}`);
  }
  let ms = 0;
  let onlyDays = true;
  for (const [, count = '', unit = ''] of parts) {
    if (unit === 'M' && parts.length === 1) {
      throw new Error(`"${written}" could mean minutes or months. Write ${count}m for minutes, or days such as 30d.`);
    }
    if (/^(mos?|mons?|months?|y|yrs?|years?)$/i.test(unit)) {
      throw new Error(`"${written}" is ambiguous, as months and years vary in length. Write days, such as 30d.`);
    }
    const size = unitLength(unit);
    if (size === undefined) throw new Error(`"${written}" has the unknown unit "${unit}". ${DURATION_EXAMPLES}`);
    ms += Math.round(Number(count) * size);
    onlyDays &&= size >= DAY;
  }
  if (ms > LONGEST) throw new Error(`"${written}" is too long. A duration is 100 years at most.`);
  return onlyDays && ms > 0 && ms % DAY === 0 ? { ms, days: ms / DAY } : { ms };
}

/** Milliseconds, for a setting that has no calendar to count business days by. */
export function parseElapsed(text: string): number {
  const value = parseDuration(text);
  if ('ms' in value) return value.ms;
  throw new Error(`"${text.trim()}": business days cannot be used here. Write elapsed time, such as 12h or 2d.`);
}

/** Short, exact, and readable by `parseDuration`: `1h30m`. */
export function formatDuration(ms: number): string {
  let rest = Math.round(Math.abs(ms));
  let text = '';
  for (const [unit, size] of Object.entries({ d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 })) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text === '' ? '0s' : `${ms < 0 ? '-' : ''}${text}`;
}

/** An IANA name, in the letter case that Temporal and PostgreSQL know it by. */
export function parseZone(text: string): string {
  const name = text.trim();
  if (/^(utc|gmt|z)$/i.test(name)) return 'UTC';
  // Intl accepts EST, IST and BST, and takes the last for Bangladesh.
  if (name.includes('/') && IANAZone.isValidZone(name)) {
    const known = new Intl.DateTimeFormat('en-US', { timeZone: name }).resolvedOptions().timeZone;
    if (known === 'UTC' || known.toLowerCase() === name.toLowerCase()) return known;
    // Intl answers with a former name for some zones, Asia/Calcutta for Asia/Kolkata.
    if (/^[A-Z][a-z]+(\/[A-Z][a-z][\w-]*)+$/.test(name)) return name;
    const capitalised = name.toLowerCase().replace(/(?<![a-z])[a-z]/g, (letter) => letter.toUpperCase());
    return /^(africa|america|asia|europe)\//i.test(name) ? capitalised : known;
  }
  const zones = Intl.supportedValuesOf('timeZone');
  const city = zones.find((zone) => zone.toLowerCase().endsWith(`/${name.toLowerCase().replaceAll(' ', '_')}`));
  const nearest = suggest(city ?? name, zones);
  const fix = nearest.startsWith('Did') ? nearest : 'Name a region and city, such as Europe/Berlin, or UTC.';
  throw new Error(`"${name}" is not a time zone. ${fix}`);
}

/** Milliseconds after midnight, from `06:00`, `6:00`, `18:00:30`, `6pm` or `24:00`. */
export function parseClock(text: string): number {
  const match = /^(\d{1,2})(?::(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)?\s*(?:([ap])\.?m\.?)?$/i.exec(text.trim());
  if (match && (match[2] || match[5])) {
    const [, hours, minutes = '0', seconds = '0', fraction = '', half] = match;
    const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hours);
    const millis = Number(fraction.padEnd(3, '0').slice(0, 3));
    const clock = hour * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND + millis;
    const hourExists = !half || (Number(hours) >= 1 && Number(hours) <= 12);
    if (hourExists && Number(minutes) < 60 && Number(seconds) < 60 && clock <= DAY) return clock;
  }
  throw new Error(`"${text.trim()}" is not a time of day. Write one such as 06:00 or 18:30.`);
}

const MONTHS = Info.months('long', { locale: 'en-US' }).map((month) => month.toLowerCase());
const ISO_DATE = /^(?<year>\d{4})([-/])(?<month>\d{1,2})\2(?<day>\d{1,2})(?!\d)/;
const NAMED_DATE = /^(?<day>\d{1,2})[- ](?<month>[a-z]{3,9})[- ](?<year>\d{4})(?!\d)/i;

/** The date that a text begins with, and the rest. */
function splitDate(text: string): { day: number; rest: string } {
  const match = ISO_DATE.exec(text) ?? NAMED_DATE.exec(text);
  if (!match) {
    throw new Error(
      /^\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}/.test(text)
        ? `"${text}" is ambiguous, as countries order day and month differently. Write it as 2027-12-31, 2027-12-31 18:00 or 31-DEC-2027 18:00:00.`
        : `"${text}" is not a date or time. Write it as 2027-12-31, 2027-12-31 18:00 or 31-DEC-2027 18:00:00.`,
    );
  }
  const { year, month = '', day } = match.groups ?? {};
  const number = Number(month) || MONTHS.findIndex((name) => name.startsWith(month.toLowerCase())) + 1;
  const date = DateTime.utc(Number(year), number, Number(day));
  if (!date.isValid) throw new Error(`"${text}" names a date that does not exist. Check its day and month.`);
  return { day: dayOf(date.toMillis()), rest: text.slice(match[0].length) };
}

// The basic form of ISO 8601, 20271231T180000Z, is read as the extended one.
function extended(text: string): string {
  return text
    .trim()
    .replace(/^(\d{4})(\d\d)(\d\d)(?=$|T)/i, '$1-$2-$3')
    .replace(/(?<=\dT)(\d\d)(\d\d)(\d\d)?/i, (_, hour, minute, second) => `${hour}:${minute}:${second ?? '00'}`);
}

const AFTER_DATE =
  /^(?:(?:T|\s+)(?<clock>\d[\d:.,]*(?:\s*[ap]m\b)?))?\s*(?<offset>Z\b|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)?\s*\[?(?<name>[a-z][\w/+-]*)?\]?$/i;

function readTime(text: string, zone: string): { day: number; clock: number | undefined; zone: string | Zone } {
  const { day, rest } = splitDate(extended(text));
  const parts = AFTER_DATE.exec(rest)?.groups;
  // 2027-12-31-18:00 is a slip of the hand, not a date at an offset of 18 hours.
  if (!parts || (parts.offset && !parts.clock && rest.startsWith('-'))) {
    throw new Error(`"${text.trim()}" is not a time. Write one such as 2027-12-31 18:00 or 2027-12-31T18:00:00+01:00.`);
  }
  const clock = parts.clock === undefined ? undefined : parseClock(parts.clock);
  const named = parts.name ? parseZone(parts.name) : zone;
  if (!parts.offset) return { day, clock, zone: named };
  const [, sign, hours = '0', minutes = '0'] = /([+-])(\d\d?):?(\d\d)?$/.exec(parts.offset) ?? [];
  if (Number(hours) > 14 || Number(minutes) > 59) {
    throw new Error(`"${text.trim()}" has an offset that no place uses. Write one from -12:00 to +14:00.`);
  }
  const offset = (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
  return { day, clock, zone: FixedOffsetZone.instance(offset) };
}

function instantIn(zone: string | Zone, wall: number): number {
  return typeof zone === 'string' ? instantAt(zone, wall) : wall - zone.offset(wall) * MINUTE;
}

/** An instant. The text is in `zone` unless it names its own, and a date alone is the start of its day. */
export function parseTime(text: string, zone: string): number {
  const time = readTime(text, zone);
  return instantIn(time.zone, time.day * DAY + (time.clock ?? 0));
}

/** The day and clock as written, in milliseconds. Nothing, where it names a zone. */
export function wallTime(text: string): number | undefined {
  const { day, clock = 0, zone } = readTime(text, '');
  return zone === '' ? day * DAY + clock : undefined;
}

/** As `parseTime`, but a date alone is the last millisecond of its day. */
export function parseTimeEnd(text: string, zone: string): number {
  const time = readTime(text, zone);
  return time.clock === undefined ? instantIn(time.zone, (time.day + 1) * DAY) - 1 : parseTime(text, zone);
}

/** A date, as YYYY-MM-DD. */
export function parseDate(text: string): string {
  const { day, rest } = splitDate(extended(text));
  if (rest !== '') throw new Error(`"${text.trim()}" is more than a date. Write only ${formatDay(day)}.`);
  return formatDay(day);
}

export const duration = parsed(parseDuration);
export const elapsed = parsed(parseElapsed);
/** The timers of Node and of PostgreSQL end just short of 25 days. */
export const timeout = elapsed.refine((length) => length <= 24 * DAY, 'a timeout is at most 24d.');
export const timezone = parsed(parseZone);
