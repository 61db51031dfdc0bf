import pg from 'pg';
import type { Typed, Value } from '../base/rows.ts';
import type { Statement } from '../definitions/alert/statement.ts';

export interface Bound {
  text: string;
  values: Value[];
}

/** Each bind gets its type, since PostgreSQL guesses wrong or not at all in `:x is null` and `current_date - :x`. */
export function bind({ text, binds, end: last }: Statement, given: Record<string, Typed>): Bound {
  const names = [...new Set(binds.map(({ name }) => name))];
  const typed = (name: string): Typed => {
    if (!Object.hasOwn(given, name)) throw new Error(`there is no value for :${name}.`);
    return given[name] as Typed;
  };
  let bound = '';
  let from = 0;
  for (const { name, start, end } of binds) {
    bound += `${text.slice(from, start)}($${names.indexOf(name) + 1}::${typed(name).type})`;
    from = end;
  }
  return { text: bound + text.slice(from, last), values: names.map((name) => typed(name).value) };
}

/** PostgreSQL has no "=" for these, or one that is not equality. */
const WITHOUT_EQUALITY = /^(json|jsonpath|xml|point|line|lseg|box|path|polygon|circle)(\[\])?$/;

/** Keeps the rows that have these values, in such a way that the database can use its indexes. Others may remain. */
export function narrow(query: Bound, wanted: Record<string, Typed>): Bound {
  const values = [...query.values];
  const conditions = Object.entries(wanted)
    .filter(([, { type }]) => !WITHOUT_EQUALITY.test(type))
    .map(
      ([name, { type, value }]) =>
        `${pg.escapeIdentifier(name)} ${value === null ? 'is null' : `= $${values.push(value)}::${type}`}`,
    );
  return { text: `select * from (${query.text}\n) as found where ${['true', ...conditions].join(' and ')}`, values };
}
