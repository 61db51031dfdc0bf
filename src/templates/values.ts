import { Decimal } from 'decimal.js';
import { Drop } from 'liquidjs';
import { type Format, formatValue, isNumeric, type Place } from './formats.ts';

/** A value is PostgreSQL's text for it, so that nothing is rounded or moved between zones on the way. */
export type Value = string | null;
export type Row = Value[];

export interface Column {
  name: string;
  /** As PostgreSQL writes it in a cast. */
  type: string;
}

export interface Typed {
  type: string;
  value: Value;
}

export interface Look extends Place {
  formats: Record<string, Format>;
}

export const Exact = Decimal.clone({ precision: 1000, toExpNeg: -9e15, toExpPos: 9e15 });

export function toDecimal(value: unknown): Decimal | undefined {
  const text = String(value instanceof Cell ? value.text : value).trim();
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d{1,3})?$/i.test(text) ? new Exact(text) : undefined;
}

/** A value that compares by its type: as plain text, Liquid would find "10" > "9" false. */
export class Cell extends Drop {
  constructor(
    readonly text: string,
    readonly type: string,
    readonly place: Place,
    readonly format?: Format,
  ) {
    super();
  }

  shown(): string {
    return formatValue(this.text, this.type, this.format, this.place);
  }

  /** NaN where the two have no order, as with nil. */
  compare(other: unknown): number {
    const plain = other instanceof Drop ? other.valueOf() : other;
    if (typeof plain !== 'string' && typeof plain !== 'number') return Number.NaN;
    if (isNumeric(this.type)) {
      const [left, right] = [toDecimal(this.text), toDecimal(plain)];
      if (left && right) return left.cmp(right);
      return this.text === plain ? 0 : Number(this.text) - (plain === '' ? Number.NaN : Number(plain));
    }
    return this.text === String(plain) ? 0 : this.text < String(plain) ? -1 : 1;
  }

  equals = (other: unknown): boolean => this.compare(other) === 0;
  gt = (other: unknown): boolean => this.compare(other) > 0;
  geq = (other: unknown): boolean => this.compare(other) >= 0;
  lt = (other: unknown): boolean => this.compare(other) < 0;
  leq = (other: unknown): boolean => this.compare(other) <= 0;

  override valueOf(): string {
    return this.text;
  }
  override toString(): string {
    return this.text;
  }
  toJSON(): string {
    return this.text;
  }
}

/** Prints as its name, and has fields too: both `{{ check }}` and `{{ check.actor }}` work. */
export class Named extends Drop {
  readonly #name: string;

  constructor(name: string, fields: Record<string, unknown>) {
    super();
    this.#name = name;
    Object.assign(this, fields);
  }

  override valueOf(): string {
    return this.#name;
  }
}

export function toLiquid(name: string, { type, value }: Typed, look: Look): Cell | string | boolean | null {
  if (value === null) return null;
  if (type === 'boolean') return value === 't' || value === 'true';
  const format = Object.hasOwn(look.formats, name) ? look.formats[name] : undefined;
  return format || isNumeric(type) ? new Cell(value, type, look, format) : value;
}

export function toLiquidRecord(values: Record<string, Typed>, look: Look): Record<string, unknown> {
  return Object.fromEntries(Object.entries(values).map(([name, typed]) => [name, toLiquid(name, typed, look)]));
}

export function typedRow(columns: Column[], row: Row): Record<string, Typed> {
  return Object.fromEntries(columns.map(({ name, type }, index) => [name, { type, value: row[index] ?? null }]));
}

export function plainRow(columns: Column[], row: Row): Record<string, Value> {
  return Object.fromEntries(columns.map(({ name }, index) => [name, row[index] ?? null]));
}

/** A value as a person should see it. */
export function show(value: unknown): string {
  if (value instanceof Cell) return value.shown();
  return exactText(value);
}

export function exactText(value: unknown): string {
  if (Array.isArray(value)) return value.map(exactText).join(', ');
  return String((value instanceof Drop ? value.valueOf() : value) ?? '');
}
