import { DateTime } from 'luxon';

type Style = 'short' | 'medium' | 'long' | 'full';

export interface Format {
  currency?: string;
  decimals?: number;
  percent?: boolean;
  date?: Style;
  time?: Style;
}

export interface Place {
  locale: string;
  timezone: string;
}

const NUMERIC = new Set(['smallint', 'integer', 'bigint', 'numeric', 'real', 'double precision', 'money']);

export function isNumeric(type: string): boolean {
  return NUMERIC.has(type);
}

export function isMoment(type: string): boolean {
  return type === 'date' || /^timestamp[a-z ]*$/.test(type);
}

/**
 * A number's plain digits. PostgreSQL writes money as the server's locale does: with two decimals or none, and only in
 * Arabic ones with three.
 */
export function numberIn(text: string, type: string): string {
  if (type !== 'money') return text;
  const decimals = /\d\D(\d\d)\D*$/.test(text) ? 2 : /\p{sc=Arabic}/u.test(text) ? 3 : 0;
  const digits = text.replace(/\D/g, '');
  return `${/[-(\u2212]/.test(text) ? '-' : ''}${decimals ? `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}` : digits}`;
}

// Making a formatter costs some fifty times as much as using one.
const numberFormats = new Map<string, Intl.NumberFormat>();

function formatNumber(text: string, { currency, decimals, percent }: Format, locale: string): string {
  const digits = decimals ?? (currency || percent ? undefined : Math.min(20, text.split('.')[1]?.length ?? 0));
  const key = `${locale} ${currency} ${digits} ${percent}`;
  let format = numberFormats.get(key);
  if (!format) {
    format = new Intl.NumberFormat(locale, {
      style: currency ? 'currency' : percent ? 'percent' : 'decimal',
      currency,
      minimumFractionDigits: digits,
      maximumFractionDigits: digits ?? (percent ? 2 : undefined),
    });
    numberFormats.set(key, format);
  }
  // Given a string, Intl keeps every digit.
  return format.format(text as `${number}`);
}

function formatMoment(text: string, type: string, format: Format, { locale, timezone }: Place): string {
  // Only a value with an offset is an instant. Any other is a wall-clock reading, which no zone may move.
  const zone = /:\d\d(\.\d+)?([+-]\d\d(:?\d\d)?|Z)$/.test(text) ? timezone : 'utc';
  const moment = DateTime.fromISO(text.replace(' ', 'T'), { zone, locale });
  if (!moment.isValid) return text;
  const named = format.date || format.time;
  return moment.toLocaleString({
    dateStyle: named ? format.date : 'medium',
    timeStyle: named ? format.time : type === 'date' ? undefined : 'short',
  });
}

/** Without a format, a value is shown exactly as PostgreSQL wrote it. */
export function formatValue(text: string, type: string, format: Format | undefined, place: Place): string {
  if (!format) return text;
  if (isMoment(type) || format.date || format.time) return formatMoment(text, type, format, place);
  const number = numberIn(text, type);
  return /^-?\d+(\.\d+)?(e[+-]?\d+)?$/.test(number) ? formatNumber(number, format, place.locale) : text;
}

/** A time in Rowbell's own words. */
export function showTime(time: Date | number, zone: string, seconds = true): string {
  return DateTime.fromJSDate(new Date(time), { zone }).toFormat(
    seconds ? 'yyyy-MM-dd HH:mm:ss ZZZZ' : 'cccc d LLLL yyyy, HH:mm ZZZZ',
    { locale: 'en-GB' },
  );
}
