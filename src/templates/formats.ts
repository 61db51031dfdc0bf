import { DateTime } from 'luxon';

type Style = 'short' | 'medium' | 'long' | 'full';

export interface Format {
  currency?: string;
  /** The column that has the currency. Once a row is known, `currency` is its value. */
  currencyFrom?: string;
  decimals?: number;
  percent?: boolean;
  date?: Style;
  time?: Style;
}

export interface Place {
  locale: string;
  timezone: string;
}

/** In its usual spelling. It takes de_DE.UTF-8 too. */
export function readLocale(written: string): string {
  try {
    const tag = written
      .trim()
      .replace(/[.@].*/, '')
      .replaceAll('_', '-');
    return Intl.NumberFormat.supportedLocalesOf(tag).reduce((first) => first);
  } catch {
    throw new Error(`"${written.slice(0, 100)}" is not a locale such as en-GB or de-DE.`);
  }
}

const CURRENCIES = new Set(Intl.supportedValuesOf('currency'));

export const isCurrency = (code: string): boolean => CURRENCIES.has(code);

/** It throws where a row has given none that is known, so that no amount is shown in the wrong one. */
export function currencyOf({ currency, currencyFrom }: Format): string | undefined {
  if (!currencyFrom || isCurrency(currency ?? '')) return currency;
  throw new Error(
    currency === undefined
      ? `an amount is shown without its row, so "${currencyFrom}" gives it no currency. Add that column to "group_by"`
      : `"${currencyFrom}" is "${currency.slice(0, 100)}", which is not a currency code such as EUR`,
  );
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

function formatNumber(text: string, given: Format, locale: string): string {
  const [currency, { decimals, percent }] = [currencyOf(given), given];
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

/** How Rowbell shows a value that has no format. A whole number is more often an id than a quantity, so it is left as it is. */
export function usualFormat(type: string, text: string): Format | undefined {
  if (type === 'date') return { date: 'medium' };
  if (isMoment(type)) return { date: 'medium', time: /:\d\d:00(?!\.)/.test(text) ? 'short' : 'medium' };
  return isNumeric(type) && /^-?\d+\.\d{1,20}$/.test(text) ? {} : undefined;
}

/** `order_id` and `orderId` are "Order id". A name that someone has spelt out stays. */
export function labelFor(name: string): string {
  const words = name
    .replace(/(?<=\p{Ll}{2})\p{Lu}(?=\p{Ll})/gu, (first) => (name.includes(' ') ? first : ` ${first.toLowerCase()}`))
    .replace(/_+/g, ' ')
    .trim();
  return words.replace(/^\p{Ll}(?!\p{Lu})/u, (first) => first.toUpperCase()) || name;
}

/** A time in Rowbell's own words. */
export function showTime(time: Date | number, zone: string, seconds = true): string {
  return DateTime.fromJSDate(new Date(time), { zone }).toFormat(
    seconds ? 'yyyy-MM-dd HH:mm:ss ZZZZ' : 'cccc d LLLL yyyy, HH:mm ZZZZ',
    { locale: 'en-GB' },
  );
}
