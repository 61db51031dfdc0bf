import { parse as parseJson } from 'lossless-json';
import { DateTime } from 'luxon';
import { parse as parseArray } from 'postgres-array';
import { z } from 'zod';
import { parseDate, parseElapsed, parseTime } from './time.ts';

const RANGES: Record<string, bigint> = { integer: 2n ** 31n, bigint: 2n ** 63n };

function wholeNumber(text: string, type: string): string {
  const limit = RANGES[type] as bigint;
  if (!/^[+-]?\d{1,20}$/.test(text)) throw new Error(`"${text}" is not a whole number.`);
  if (BigInt(text) >= limit || BigInt(text) < -limit) throw new Error(`${text} is too large for ${type}.`);
  return String(BigInt(text));
}

/** Each gives the one spelling that PostgreSQL reads the same under any setting, or throws. */
const READERS = {
  text: (text: string) => text,
  integer: (text: string) => wholeNumber(text, 'integer'),
  bigint: (text: string) => wholeNumber(text, 'bigint'),
  numeric(text: string) {
    if (/^[+-]?(\d+(\.\d+)?|\.\d+)(e[+-]?\d{1,3})?$/i.test(text)) return text.replace(/^\+/, '');
    throw new Error(`"${text}" is not a number. Write it as 1234.50, with no separator between thousands.`);
  },
  boolean(text: string) {
    const result = z
      .stringbool({ truthy: ['true', 't', 'yes', 'y', 'on', '1'], falsy: ['false', 'f', 'no', 'n', 'off', '0'] })
      .safeParse(text);
    if (!result.success) throw new Error(`"${text}" is neither true nor false.`);
    return String(result.data);
  },
  date: (text: string) => parseDate(text),
  timestamp: (text: string, zone: string) => moment(text, zone, false),
  timestamptz: (text: string, zone: string) => moment(text, zone, true),
  interval(text: string) {
    // Months and years have no fixed length, so PostgreSQL gets them as written.
    if (/^(\d+\s*(years?|mons?|months?|weeks?|days?|hours?|minutes?|seconds?)\s*)+$/i.test(text)) return text;
    return /^\d+d$/i.test(text) ? `${text.slice(0, -1)} days` : `${parseElapsed(text) / 1000} seconds`;
  },
  uuid(text: string) {
    if (z.guid().safeParse(text).success) return text.toLowerCase();
    throw new Error(`"${text}" is not a UUID.`);
  },
};

function moment(text: string, zone: string, includeOffset: boolean): string {
  // Milliseconds are all that JavaScript keeps, so a finer value passes as written.
  const instant = parseTime(text, zone);
  if (/:\d\d\.\d{4,}/.test(text)) return text;
  return DateTime.fromMillis(instant, { zone }).toISO({ includeOffset, suppressMilliseconds: true }) as string;
}

const SYNONYMS: Record<string, keyof typeof READERS> = {
  string: 'text',
  varchar: 'text',
  int: 'integer',
  int4: 'integer',
  smallint: 'integer',
  int8: 'bigint',
  number: 'numeric',
  decimal: 'numeric',
  float: 'numeric',
  real: 'numeric',
  'double precision': 'numeric',
  bool: 'boolean',
  'timestamp with time zone': 'timestamptz',
  'timestamp without time zone': 'timestamp',
};

/** The type of an input or a variable, under the name that Rowbell uses for it. */
export function parseType(written: string): string {
  const [, name = '', array = ''] = /^(.*?)(\[\])?$/s.exec(written.toLowerCase()) ?? [];
  const type = Object.hasOwn(SYNONYMS, name) ? (SYNONYMS[name] as string) : name;
  if (Object.hasOwn(READERS, type)) return type + array;
  throw new Error(
    `"${written}" is not a type here. Choose from: ${Object.keys(READERS).join(', ')}; add [] for a list.`,
  );
}

export function arrayLiteral(items: (string | null)[]): string {
  return `{${items.map((item) => (item === null ? 'NULL' : `"${item.replace(/["\\]/g, '\\$&')}"`)).join(',')}}`;
}

function itemsIn(text: string): (string | null)[] {
  if (/^\{.*\}$/s.test(text)) return parseArray(text).flat(Number.POSITIVE_INFINITY);
  if (/^\[\s*(["\d-].*)?\]$/s.test(text))
    return (parseJson(text) as unknown[]).map((item) => (item === null ? null : String(item)));
  return text.split(',').flatMap((item) => item.trim() || []);
}

/** Reads what a person typed as a value of that type. A list may be typed with commas, or as PostgreSQL or JSON writes it. */
export function parseValue(type: string, typed: string | string[], zone: string): string {
  if (type.endsWith('[]')) {
    const items = Array.isArray(typed) ? typed : itemsIn(typed.trim());
    return arrayLiteral(items.map((item) => (item === null ? null : parseValue(type.slice(0, -2), item, zone))));
  }
  if (Array.isArray(typed)) throw new Error(`a list is not a ${type}. Make the type ${type}[].`);
  if (typed.includes('\0')) throw new Error('a value cannot hold a NUL character.');
  return READERS[type as keyof typeof READERS](type === 'text' ? typed : typed.trim(), zone);
}
