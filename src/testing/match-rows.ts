import type { Column, Row, Value } from '../base/rows.ts';
import { arrayLiteral } from '../base/types.ts';
import { parseStatement } from '../definitions/alert/statement.ts';
import type { Expectation } from '../definitions/project/test-schema.ts';
import type { Context } from '../engine/context.ts';
import { bind } from '../sources/binds.ts';
import type { Session } from '../sources/session.ts';
import { OWN_WORK } from '../sources/set-up.ts';
import { toDecimal } from '../templates/values.ts';
import { onVirtualTime } from './clock.ts';
import { listed } from './match.ts';

type Wanted = NonNullable<Expectation['rows']>[number];

function textOf(value: unknown, type: string): Value {
  if (value === null) return null;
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
  const read = (): Promise<{ value: string }[]> =>
    /^(now|today|tomorrow|yesterday)$/i.test(text)
      ? session.rows(onVirtualTime(`select '${text}'::${type} as value`))
      : session.rows(`select $1::${type} as value`, [text]);
  return session.readOnly(read).then(
    ([row]) => row?.value ?? text,
    () => text,
  );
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
export function rowDifferences(context: Context, { query, source, are }: Wanted): Promise<string[]> {
  const statement = parseStatement(query);
  return context
    .source(source as string)
    .read({ ...OWN_WORK, timezone: context.settings.timezone }, async (session) => {
      let columns: Column[] = [];
      const found: Row[] = [];
      for await (const page of session.stream(bind(statement, {}))) {
        columns = page.columns;
        if (found.length <= are.length) found.push(...page.rows);
      }
      const wanted: Row[] = [];
      for (const row of are) {
        const values: Row = [];
        for (const [index, value] of (Array.isArray(row) ? row : [row]).entries())
          values.push(await asColumn(session, value, columns[index]));
        wanted.push(values);
      }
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
    });
}
