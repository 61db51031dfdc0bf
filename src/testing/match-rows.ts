import type { Column, Row, Value } from '../base/rows.ts';
import { arrayLiteral } from '../base/types.ts';
import { type Dialect, parseStatement } from '../definitions/alert/statement.ts';
import type { Expectation } from '../definitions/project/test-schema.ts';
import type { Context } from '../engine/context.ts';
import { bind } from '../sources/binds.ts';
import { OWN_WORK, type Session } from '../sources/driver.ts';
import { isNumeric } from '../templates/formats.ts';
import { toDecimal } from '../templates/values.ts';
import { listed } from './match.ts';

type Wanted = NonNullable<Expectation['rows']>[number];

function textOf(value: unknown, type: string): Value {
  if (value === null) return null;
  if (typeof value === 'boolean' && isNumeric(type)) return String(Number(value));
  if (Array.isArray(value) && type.endsWith('[]')) return arrayLiteral(value.map((item) => textOf(item, '')));
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

/** As PostgreSQL writes it in that column, so that true is t and 09:00 is 09:00:00+01. What it cannot read stays. */
async function asColumn(
  session: Session,
  value: unknown,
  { type }: Column = { name: '', type: 'text' },
): Promise<Value> {
  const text = textOf(value, type);
  // PostgreSQL would drop the time of day in silence.
  if (text === null || type === 'text' || (type === 'date' && text.includes(':'))) return text;
  const query = /^(now|today|tomorrow|yesterday)$/i.test(text) ? `select '${text}'::${type}` : 'select :value';
  const read = async (): Promise<Value> => {
    let found: Value | undefined;
    for await (const { rows } of session.stream(
      bind(parseStatement(query, 'postgres'), { value: { type, value: text } }),
    ))
      found ??= rows[0]?.[0];
    return found ?? text;
  };
  return session.readOnly(read).catch(() => text);
}

/** The digits of a number and the spaces in JSON are no part of the value. */
function canonical(row: Row, columns: Column[]): string {
  return JSON.stringify(
    row.map((value, index) => {
      const type = columns[index]?.type ?? '';
      if (value !== null && type === 'numeric') return toDecimal(value)?.toString() ?? value;
      if (type === 'json') return value?.replace(/("(?:[^"\\]|\\.)*")|\s+/g, '$1');
      return type === 'bpchar' ? value?.replace(/ +$/, '') : value;
    }),
  );
}

const shown = (row: Row): string =>
  `[${row.map((value) => (value === null ? 'null' : /^[\w.@:+-]+( [\w.@:+-]+)*$/.test(value) && value !== 'null' ? value : JSON.stringify(value))).join(', ')}]`;

/** Lines that say how a query's rows differ from those that were expected. None, where they agree. */
export async function rowDifferences(context: Context, { query, source = '', are }: Wanted): Promise<string[]> {
  const { settings, sources } = context;
  const statement = parseStatement(query, settings.sources[source]?.dialect as Dialect);
  const use = { ...OWN_WORK, timezone: settings.timezone };
  let columns: Column[] = [];
  const found: Row[] = [];
  await sources.get(source).read(use, async (session) => {
    for await (const page of session.stream(bind(statement, {}))) {
      columns = page.columns;
      if (found.length <= are.length) found.push(...page.rows);
    }
  });
  // Every source's values are spelt as PostgreSQL's, so the store can spell those that are expected.
  const wanted: Row[] = [];
  await sources.joiner.join(
    use,
    async () => {},
    async (session) => {
      for (const row of are) {
        const values: Row = [];
        for (const [index, value] of (Array.isArray(row) ? row : [row]).entries())
          values.push(await asColumn(session, value, columns[index]));
        wanted.push(values);
      }
    },
  );
  const [left, right] = [wanted, found].map((rows) => {
    const keys = rows.map((row) => canonical(row, columns));
    return (statement.words.includes('order') ? keys : keys.sort()).join();
  });
  if (left === right) return [];
  return [
    `The rows of: ${query.trim()}`,
    ...(wanted.length > 0 ? listed('Expected:', wanted.map(shown)) : ['Expected: none']),
    ...(found.length > 0 ? listed('Found:', found.map(shown)) : ['Found: none']),
  ];
}
