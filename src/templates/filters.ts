import type { Decimal } from 'decimal.js';
import { CaseTag, filters, type Liquid } from 'liquidjs';
import { type Format, numberIn, type Place } from './formats.ts';
import { Cell, Escaped, Exact, exactText, textIfList, toDecimal } from './values.ts';

type Handler = (this: unknown, ...values: unknown[]) => unknown;

/** Totals of a summary whose `rows` are not all loaded, so that `sum` still covers every row. */
export const totalsOf = new WeakMap<object, Record<string, unknown>>();

function scaleOf(value: unknown): number {
  return /\.(\d+)$/.exec(value instanceof Cell ? numberIn(value.text, value.type) : exactText(value))?.[1]?.length ?? 0;
}

function numberOf(value: unknown): Decimal {
  if (value === null || value === undefined) return new Exact(0);
  const number = toDecimal(value);
  if (!number) throw new Error('a filter that calculates was given a value that is not a number');
  return number;
}

const TEXT_FILTERS =
  `append prepend lstrip rstrip strip remove remove_first remove_last replace replace_first replace_last split
  downcase upcase capitalize truncate truncatewords strip_newlines`.split(/\s+/);

function requireOneCurrency(left: Format | undefined, right: Format | undefined): void {
  if (left?.currencyFrom && right?.currencyFrom && left.currency !== right.currency)
    throw new Error(
      `amounts in "${left.currency}" and "${right.currency}" cannot be added up. Add "${left.currencyFrom}" to "group_by", or choose the rows with "where"`,
    );
}

const formatIn = (value: unknown): Format | undefined => (value instanceof Cell ? value.format : undefined);

/** Adds exactly, and keeps the decimals of its terms: 1.10 + 2.20 is 3.30. */
export class Total {
  #sum = new Exact(0);
  #scale = 0;

  /** That of its terms. */
  format?: Format;

  add(value: unknown, format = formatIn(value)): void {
    if (value === null || value === undefined) return;
    requireOneCurrency(this.format, format);
    this.format ??= format;
    this.#sum = this.#sum.plus(numberOf(value));
    this.#scale = Math.max(this.#scale, scaleOf(value));
  }

  toString(): string {
    return this.#sum.toFixed(Math.max(this.#scale, this.#sum.decimalPlaces()));
  }
}

/** Liquid's `case` takes a value's text, and "10" would match no `when 10`. */
class TypedCase extends CaseTag {
  constructor(...parts: ConstructorParameters<typeof CaseTag>) {
    super(...parts);
    const evaluate = this.value.value.bind(this.value);
    this.value.value = function* (context, lenient) {
      const target: unknown = yield evaluate(context, lenient);
      return target instanceof Cell ? { ...target } : target;
    };
  }
}

/** Liquid's own arithmetic uses doubles, and its `date` moves a plain date to the day before, west of Greenwich. */
export function registerExactFilters(liquid: Liquid, place: Place): void {
  const like = (model: unknown, text: string): Cell =>
    new Cell(text, 'numeric', place, model instanceof Cell ? model.format : undefined);
  const field = (item: unknown, name: unknown): unknown =>
    name === undefined ? item : (item as Record<string, unknown> | null)?.[String(name)];

  // An amount stays an amount when it is scaled. A ratio of two amounts, or a percentage times 100, is a plain number.
  const scaled = (left: unknown, right: unknown): unknown =>
    left instanceof Cell && !left.format?.percent && !(right instanceof Cell && right.format?.currency)
      ? left
      : undefined;

  for (const [name, method] of [
    ['plus', 'plus'],
    ['minus', 'minus'],
    ['times', 'times'],
    ['modulo', 'mod'],
  ] as const) {
    liquid.registerFilter(name, (left: unknown, right: unknown) => {
      if (name !== 'times') requireOneCurrency(formatIn(left), formatIn(right));
      const result = numberOf(left)[method](numberOf(right));
      return like(
        name === 'times' ? scaled(left, right) : left,
        result.toFixed(Math.max(result.decimalPlaces() || 0, scaleOf(left), scaleOf(right))),
      );
    });
  }
  liquid.registerFilter('divided_by', (left: unknown, right: unknown) =>
    like(scaled(left, right), numberOf(left).div(numberOf(right)).toDecimalPlaces(16).toString()),
  );
  liquid.registerFilter('round', (value: unknown, digits: unknown) =>
    like(scaled(value, digits), numberOf(value).toFixed(numberOf(digits).toNumber())),
  );
  const groupBy = (items: unknown[], name: unknown): { name: unknown; items: unknown[] }[] => {
    const groups = new Map<string, { name: unknown; items: unknown[] }>();
    for (const item of [items].flat()) {
      const key = JSON.stringify(field(item, name));
      if (!groups.has(key)) groups.set(key, { name: field(item, name), items: [] });
      groups.get(key)?.items.push(item);
    }
    return [...groups.values()];
  };
  liquid.registerFilter('group_by', groupBy);
  liquid.registerFilter('uniq', (items: unknown[], name: unknown) =>
    groupBy(items ?? [], name).map(({ items: [first] }) => first),
  );
  liquid.registerTag('case', TypedCase);
  for (const name of ['ceil', 'floor'] as const) {
    liquid.registerFilter(name, (value: unknown) => like(value, numberOf(value)[name]().toString()));
  }
  liquid.registerFilter('abs', (value: unknown) => like(value, numberOf(value).abs().toFixed(scaleOf(value))));
  liquid.registerFilter('at_least', (value: unknown, least: unknown) =>
    numberOf(value).lt(numberOf(least)) ? like(value, exactText(least)) : value,
  );
  liquid.registerFilter('at_most', (value: unknown, most: unknown) =>
    numberOf(value).gt(numberOf(most)) ? like(value, exactText(most)) : value,
  );
  liquid.registerFilter('sum', (items: unknown[], name: unknown) => {
    const known = totalsOf.get(items)?.[String(name)];
    if (known !== undefined) return known;
    const values = [items].flat().map((item) => field(item, name));
    const total = new Total();
    for (const value of values) total.add(value);
    return new Cell(total.toString(), 'numeric', place, total.format);
  });
  liquid.registerFilter('sort', (items: unknown[], name: unknown) =>
    [items].flat().sort((a, b) => {
      const [left, right] = [field(a, name), field(b, name)];
      if (left === null || right === null) return Number(left === null) - Number(right === null);
      return (left instanceof Cell ? left : new Cell(String(left), 'text', place)).compare(right) || 0;
    }),
  );
  liquid.registerFilter('default', function (this: unknown, value: unknown, ...rest: unknown[]) {
    return value instanceof Cell || (value instanceof Escaped && value.html)
      ? value
      : (filters.default as Handler).call(this, value, ...rest);
  });
  for (const name of TEXT_FILTERS) {
    liquid.registerFilter(name, function (this: unknown, ...values: unknown[]) {
      return (filters[name] as Handler).apply(this, values.map(textIfList));
    });
  }
  liquid.registerFilter('exact', exactText);
  liquid.registerFilter('date', function (this: unknown, value: unknown, format: unknown, zone: unknown) {
    const wallClock = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::[\d.]+)?))?$/.exec(exactText(value));
    const date = filters.date as Handler;
    if (wallClock) return date.call(this, `${wallClock[1]}T${wallClock[2] ?? '00:00'}Z`, format, 0);
    return date.call(this, value, format, zone);
  });
}
