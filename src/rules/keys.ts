import { hash } from 'node:crypto';
import { UsageError } from '../base/problem.ts';
import type { Column, Row, Value } from '../base/rows.ts';
import { escapePattern } from '../base/text.ts';
import { parseTime } from '../base/time.ts';
import { parseValue } from '../base/types.ts';
import { indexesOf } from './failures.ts';

/** 16 bytes, one to a character: strings are far cheaper to make than buffers. */
export type Digest = string;

export function digest(values: Value[]): Digest {
  return hash('sha256', JSON.stringify(values), 'binary').slice(0, 16);
}

export function toHex(bytes: Digest): string {
  return Buffer.from(bytes, 'latin1').toString('hex');
}

export const orderKey = (name: string): string => toHex(digest([name]));

/** One spelling for equal values, so that a new time zone or numeric scale makes no exception look new. */
function canonical(type: string): ((value: string) => string) | undefined {
  if (type === 'numeric') return (value) => (value.includes('.') ? value.replace(/\.?0*$/, '') : value);
  if (type !== 'timestamp with time zone' && type !== 'timestamptz') return undefined;
  return (value) => {
    const [, clock, fraction = '', offset] = /^(.{19})(\.\d+)?([+-][\d:]+|Z)$/.exec(value) ?? [];
    const instant = Date.parse(`${clock?.replace('T', ' ')}${offset}`);
    return Number.isNaN(instant) ? value : instant + fraction.replace(/\.?0*$/, '');
  };
}

export function isSameValue(type: string, a: Value, b: Value): boolean {
  const spell = canonical(type);
  return a === b || (spell !== undefined && a !== null && b !== null && spell(a) === spell(b));
}

/** Hashes the key's columns in order of name, or the whole row where there is no key. */
export function keyHasher(key: string[], columns: Column[]): (row: Row) => Digest {
  const names = columns.map(({ name }) => name);
  const parts = indexesOf((key.length > 0 ? key : names).toSorted(), names).map((index) => ({
    index,
    spell: canonical(columns[index]?.type ?? ''),
  }));
  return (row) =>
    digest(
      parts.map(({ index, spell }) => {
        const value = row[index] ?? null;
        return spell && value !== null ? spell(value) : value;
      }),
    );
}

/** Reads a key as a person types it: `10248`, `10248,2` or `order_id=10248,line=2`. */
export function splitKey(text: string, key: string[]): string[] {
  const marks = new RegExp(`(?:^|,\\s*)(${key.map(escapePattern).join('|')})=`);
  const [before, ...named] = text.split(marks);
  if (before === '' && named.length === key.length * 2) {
    const values = key.map((name) => named.find((_, index) => index % 2 === 1 && named[index - 1] === name));
    if (values.every((value) => value !== undefined)) return values;
  }
  const values = key.length === 1 ? [text] : text.split(',').map((value) => value.trim());
  if (values.length !== key.length)
    throw new UsageError(`Give the key as ${key.map((name) => `${name}=…`).join(',')}.`);
  return values;
}

function asPostgresWrites(text: string, type: string, zone: string): string {
  try {
    if (type === 'boolean') return parseValue(type, text, zone).slice(0, 1);
    if (/^(date|uuid|smallint|integer|bigint|numeric)$/.test(type)) return parseValue(type, text, zone);
    if (type === 'timestamp with time zone' && !/\.\d{4}/.test(text))
      return new Date(parseTime(text, zone)).toISOString();
    return type === 'timestamp without time zone' ? text.replace('T', ' ') : text;
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
}

/** In hex, the hash that a row with this typed key has. */
export function hashTypedKey(text: string, key: string[], columns: Column[], zone: string): string {
  const values = splitKey(text, key);
  const row = columns.map(({ name, type }) =>
    key.includes(name) ? asPostgresWrites(values[key.indexOf(name)] as string, type, zone) : null,
  );
  return toHex(keyHasher(key, columns)(row));
}

/** As a person would type it. With no key, its first values. */
export function keyInWords(key: string[], values: Record<string, Value>): string {
  if (key.length === 0) return Object.values(values).slice(0, 3).join(', ');
  return key.length === 1
    ? (values[key[0] as string] ?? '')
    : key.map((name) => `${name}=${values[name] ?? ''}`).join(',');
}
