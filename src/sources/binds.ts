import { UsageError } from '../base/problem.ts';
import type { Typed } from '../base/rows.ts';
import type { Dialect, Statement } from '../definitions/alert/statement.ts';

/** A statement with the values of its binds. Each driver sends them in its own way. */
export interface Bound {
  statement: Statement;
  values: Record<string, Typed>;
  /** Keeps the rows that have these values, in such a way that the database can use its indexes. Others may remain. */
  narrowTo?: Record<string, Typed>;
}

export function bind(statement: Statement, given: Record<string, Typed>): Bound {
  const missing = statement.binds.find(({ name }) => !Object.hasOwn(given, name));
  if (missing) throw new Error(`there is no value for :${missing.name}.`);
  return { statement, values: Object.fromEntries(statement.binds.map(({ name }) => [name, given[name] as Typed])) };
}

/** Its text, with what `write` gives in place of each bind. */
export function fillIn({ statement, values }: Bound, write: (typed: Typed, name: string) => string): string {
  let [filled, from] = ['', 0];
  for (const { name, start, end } of statement.binds) {
    filled += statement.text.slice(from, start) + write(values[name] as Typed, name);
    from = end;
  }
  return filled + statement.text.slice(from, statement.end);
}

export function describeBound({ statement, values }: Bound): string {
  const given = Object.entries(values).map(([name, { value }]) => [name, value]);
  return `${statement.text.trim()}${given.length > 0 ? `\n-- with ${JSON.stringify(Object.fromEntries(given))}` : ''}`;
}

/** For an alert with `debug`. */
export const describeRun = ({ statement }: Bound, began: number, rows: number): string =>
  `${statement.text.trim()}\n→ ${rows} rows in ${Math.round(performance.now() - began)} ms`;

/** Its binds were found by the rules of one dialect, and would be misplaced in another. */
export function requireDialect({ statement }: Bound, dialect: Dialect): void {
  if (statement.dialect !== dialect)
    throw new UsageError(
      `this statement was applied for ${statement.dialect}, and its source is now ${dialect}. Run \`rowbell apply\`.`,
    );
}
