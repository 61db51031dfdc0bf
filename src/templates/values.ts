import { Decimal } from 'decimal.js';
import { Drop } from 'liquidjs';
import { LosslessNumber, parse as parseJson, stringify as writeJson } from 'lossless-json';
import { parse as parseArray } from 'postgres-array';
import type { Typed } from '../base/rows.ts';
import { type Format, formatValue, isNumeric, numberIn, type Place, usualFormat } from './formats.ts';
import { compareMeasures, isTemporal, type Measure, measure } from './order.ts';
import type { Speech } from './speech.ts';

export interface Look extends Place {
  formats: Record<string, Format>;
}

export const Exact = Decimal.clone({ precision: 1000, toExpNeg: -9e15, toExpPos: 9e15 });

export function toDecimal(value: unknown): Decimal | undefined {
  const text = String(value instanceof Cell ? numberIn(value.text, value.type) : value).trim();
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d{1,3})?$/i.test(text) ? new Exact(text) : undefined;
}

/** A value that compares by its type: as plain text, Liquid would find "10" > "9" false. */
export class Cell extends Drop {
  #measure?: Measure;

  constructor(
    readonly text: string,
    readonly type: string,
    readonly place: Place,
    readonly format?: Format,
  ) {
    super();
  }

  get size(): number {
    return this.text.length;
  }

  shown(): string {
    return formatValue(this.text, this.type, this.format, this.place);
  }

  /** NaN where the two have no order, as with nil. */
  compare(other: unknown): number {
    const plain = other instanceof Drop ? other.valueOf() : other;
    if (typeof plain !== 'string' && typeof plain !== 'number') return Number.NaN;
    if (isNumeric(this.type)) {
      const [left, right] = [toDecimal(this), toDecimal(other instanceof Cell ? other : plain)];
      if (left && right) return left.cmp(right);
      return this.text === plain ? 0 : Number(this.text) - (plain === '' ? Number.NaN : Number(plain));
    }
    if (other instanceof Cell && isTemporal(other.type) && !isTemporal(this.type)) return -other.compare(this);
    const left = this.#measured();
    const right =
      left &&
      (other instanceof Cell && other.type === this.type
        ? other.#measured()
        : measure(String(plain), this.type, this.place.timezone));
    if (left && right) return compareMeasures(left, right);
    return this.text === String(plain) ? 0 : this.text < String(plain) ? -1 : 1;
  }

  #measured(): Measure | undefined {
    this.#measure ??= measure(this.text, this.type, this.place.timezone);
    return this.#measure;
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

/** HTML that has been escaped already. */
export class Escaped extends Drop {
  constructor(readonly html: string) {
    super();
  }

  get size(): number {
    return this.html.length;
  }

  override valueOf(): string {
    return this.html;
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

/** A JSON object. It prints as its text, and a key that it lacks is nil. It is parsed only if a template looks inside. */
class JsonObject extends Drop {
  readonly #text: () => string;
  readonly #look: Look;
  #fields?: Record<string, unknown>;

  constructor(look: Look, text: () => string, fields?: Record<string, unknown>) {
    super();
    this.#look = look;
    this.#text = text;
    this.#fields = fields;
  }

  override liquidMethodMissing(key: string | number): unknown {
    this.#fields ??= readJson(this.#text()) as Record<string, unknown>;
    return Object.hasOwn(this.#fields, key) ? fromJson(this.#fields[key], this.#look) : null;
  }

  override valueOf(): string {
    return this.#text();
  }
  toJSON(): string {
    return this.#text();
  }
}

/** Filters such as `where` and `sum` read an item's properties themselves. */
function withFields(object: JsonObject): JsonObject {
  return new Proxy(object, {
    has: (_, key) => typeof key === 'string' || key in object,
    get(_, key) {
      if (typeof key === 'string' && !(key in object)) return object.liquidMethodMissing(key);
      const own = Reflect.get(object, key);
      return typeof own === 'function' ? own.bind(object) : own;
    },
  });
}

/** An array. Liquid needs a real one, so the text that it came from is kept beside it. */
const lists = new WeakMap<object, { text: () => string; isJson: boolean }>();

function listOf(items: unknown[], text: () => string, isJson: boolean): unknown[] {
  lists.set(items, { text, isJson });
  return Object.defineProperty(items, 'toJSON', { value: text });
}

/** For a filter on text, a column's array is its text, as it is everywhere outside a template. */
export const textIfList = (value: unknown): unknown => (Array.isArray(value) && lists.get(value)?.text()) || value;

/** Of two equal keys the last counts, as in PostgreSQL. */
const readJson = (text: string): unknown => parseJson(text, null, { onDuplicateKey: ({ newValue }) => newValue });

function fromJson(value: unknown, look: Look, text = (): string => writeJson(value) ?? ''): unknown {
  if (value === null || typeof value !== 'object') return value;
  if (value instanceof LosslessNumber) return new Cell(value.value, 'numeric', look);
  if (Array.isArray(value))
    return listOf(
      value.map((item) => fromJson(item, look)),
      text,
      true,
    );
  return withFields(new JsonObject(look, text, value as Record<string, unknown>));
}

/** A column's format, with the currency that this row gives it. */
export function formatOf(name: string, { formats }: Look, row: Record<string, Typed>): Format | undefined {
  const format = Object.hasOwn(formats, name) ? formats[name] : undefined;
  const given = format?.currencyFrom === undefined ? undefined : row[format.currencyFrom];
  return given ? { ...format, currency: given.value?.trim().toUpperCase() ?? '' } : format;
}

export function toLiquid(name: string, { type, value }: Typed, look: Look, row: Record<string, Typed> = {}): unknown {
  if (value === null) return null;
  if (type === 'boolean') return value === 't' || value === 'true';
  if (type.endsWith('[]') && /^[{[]/.test(value))
    return listOf(
      parseArray(value, (item) => toLiquid(name, { type: type.slice(0, -2), value: item }, look, row)),
      () => value,
      false,
    );
  if (type === 'json' || type === 'jsonb') {
    if (/^\s*\{/.test(value)) return withFields(new JsonObject(look, () => value));
    if (/^\s*[[\d-]/.test(value)) return fromJson(readJson(value), look, () => value);
  }
  const format = formatOf(name, look, row);
  return format || isNumeric(type) || isTemporal(type) ? new Cell(value, type, look, format) : value;
}

export function toLiquidRecord(values: Record<string, Typed>, look: Look, row = values): Record<string, unknown> {
  return Object.fromEntries(Object.entries(values).map(([name, typed]) => [name, toLiquid(name, typed, look, row)]));
}

/** A value as a person should see it. */
export function show(value: unknown): string {
  if (value instanceof Cell) return value.shown();
  return Array.isArray(value) && !lists.get(value)?.isJson ? value.map(show).join(', ') : exactText(value);
}

/** As Rowbell shows a value where no template does. */
export function showReadably(
  name: string,
  typed: Typed,
  look: Look,
  row: Record<string, Typed>,
  { say }: Speech,
): string {
  const { type, value } = typed;
  if (value !== null && type === 'boolean') return value === 't' || value === 'true' ? say`yes` : say`no`;
  const usual = value !== null && !Object.hasOwn(look.formats, name) && usualFormat(type, value);
  return usual ? formatValue(value, type, usual, look) : show(toLiquid(name, typed, look, row));
}

export function exactText(value: unknown): string {
  if (Array.isArray(value)) return lists.get(value)?.text() ?? value.map(exactText).join(', ');
  return String((value instanceof Drop ? value.valueOf() : value) ?? '');
}

/** Each item of a list, of whatever kind, as its exact text. */
export function listedText(value: unknown): string {
  return Array.isArray(value) ? value.map(listedText).join(', ') : exactText(value);
}
