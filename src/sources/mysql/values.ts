// MySQL's values, spelt as PostgreSQL spells them.

import type { FieldPacket } from 'mysql2';
import type { Value } from '../../base/rows.ts';
import { offsetsIn } from '../../base/wall-clock.ts';

/** The session's zone is one offset, so that a TIMESTAMP in the hour that a clock repeats is still one instant. */
export interface Zone {
  name: string;
  /** In milliseconds. */
  offset: number;
  /** For one statement, the session has the zone's name instead. */
  isNamed?: boolean;
}

const BY_NUMBER: Record<number, string> = {
  0: 'decimal',
  1: 'tinyint',
  2: 'smallint',
  3: 'int',
  4: 'float',
  5: 'double',
  7: 'timestamp',
  8: 'bigint',
  9: 'mediumint',
  10: 'date',
  11: 'time',
  12: 'datetime',
  13: 'year',
  14: 'date',
  16: 'bit',
  245: 'json',
  246: 'decimal',
  255: 'geometry',
};
const UNSIGNED = 32;
const BINARY = 63;

const TYPES: [RegExp, string][] = [
  [/^bit\(1\)/, 'boolean'],
  [/^(bit|decimal|bigint.* unsigned)/, 'numeric'],
  [/^(bigint|int.* unsigned)/, 'bigint'],
  [/^(int|mediumint|smallint.* unsigned)/, 'integer'],
  [/^(tinyint|smallint|year)/, 'smallint'],
  [/^float/, 'real'],
  [/^double/, 'double precision'],
  [/^timestamp/, 'timestamp with time zone'],
  [/^datetime/, 'timestamp without time zone'],
  [/^date/, 'date'],
  [/^time/, 'time without time zone'],
  [/^json/, 'json'],
  [/^((var)?binary|\w*blob)/, 'bytea'],
];

/** Of a type as MySQL declares it, such as `int(11) unsigned`. */
export const typeOf = (declared: string): string => TYPES.find(([pattern]) => pattern.test(declared))?.[1] ?? 'text';

export function typeOfField(field: FieldPacket): string {
  const { columnType = 0, columnLength, flags, characterSet } = field;
  if ((field as { extendedFormat?: string }).extendedFormat === 'json') return 'json';
  const name = BY_NUMBER[columnType] ?? (characterSet === BINARY && columnType !== 6 ? 'blob' : 'text');
  return typeOf(`${name}(${columnLength})${Number(flags) & UNSIGNED ? ' unsigned' : ''}`);
}

const withoutZeros = (text: string): string => (text.includes('.') ? text.replace(/\.?0*$/, '') : text);

/** The server prints only six digits of a FLOAT, which would hide a change. */
export const withAllDigits = (float: string): string => `cast(${float} as double)`;

function shortestFloat(number: number): string {
  let digits = 1;
  while (digits < 9 && Math.fround(Number(number.toPrecision(digits))) !== Math.fround(number)) digits++;
  return String(Number(number.toPrecision(digits)));
}

function instantIn({ name, offset }: Zone): (text: string) => string {
  const offsetOf = offsetsIn(name);
  return (text) => {
    const instant = Date.parse(`${text.slice(0, 10)}T${text.slice(11, 19)}Z`) - offset;
    if (Number.isNaN(instant)) return withoutZeros(text);
    const local = offsetOf(instant);
    const clock =
      local.offset === offset
        ? text
        : new Date(instant + local.offset).toISOString().slice(0, 19).replace('T', ' ') + text.slice(19);
    return withoutZeros(clock) + local.label.replace(/:00$/, '');
  };
}

/** For what the driver gives that is not null: text, a number, or bytes. */
export function spelling(type: string, zone: Zone): (value: unknown) => Value {
  const whole = (value: unknown): string =>
    Buffer.isBuffer(value) ? String(BigInt(`0x0${value.toString('hex')}`)) : String(value);
  switch (type) {
    case 'boolean':
      return (value) => (whole(value) === '0' ? 'f' : 't');
    case 'smallint':
    case 'integer':
    case 'bigint':
    case 'numeric':
      // ZEROFILL pads a number with zeros.
      return (value) => (typeof value === 'string' && value[0] === '0' ? value.replace(/^0+(?=\d)/, '') : whole(value));
    case 'real':
      return (value) => shortestFloat(Number(value));
    case 'double precision':
      return (value) => String(Number(value));
    case 'timestamp with time zone':
      return instantIn(zone) as (value: unknown) => string;
    case 'timestamp without time zone':
    case 'time without time zone':
      return withoutZeros as (value: unknown) => string;
    case 'bytea':
      return (value) => `\\x${Buffer.isBuffer(value) ? value.toString('hex') : String(value).toLowerCase()}`;
    default:
      // The store cannot hold a NUL, so its symbol stands for it. A geometry comes as an object.
      return (value) =>
        typeof value !== 'string' ? JSON.stringify(value) : value.includes('\0') ? value.replaceAll('\0', '␀') : value;
  }
}
