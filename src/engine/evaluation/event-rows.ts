import type { Typed } from '../../base/rows.ts';
import { rowColumnsUsed } from '../../definitions/alert/event.ts';
import type { Statement } from '../../definitions/alert/statement.ts';
import { changeBinds, rowsChanged } from '../../rules/changes.ts';
import { bind } from '../../sources/binds.ts';
import type { Use } from '../../sources/driver.ts';
import { isAboutValues } from '../../sources/errors.ts';
import { typesOf } from '../../sources/tables.ts';
import { changesOf } from '../../store/changes.ts';
import type { Context } from '../context.ts';
import type { EvaluationTarget, RowReader } from './target.ts';

/** Each page has the alert's `timeout` to itself. */
const PAGE = 500;
/** With more failures than this, the query is at fault and not the changes. */
const MOST_SET_ASIDE = 100;

/** Runs the query once for each of the check's changes, in order. */
export async function readChanges(
  context: Context,
  target: EvaluationTarget,
  reader: RowReader,
  use: Use,
  binds: Record<string, Typed>,
): Promise<void> {
  const { alert, check, record } = target;
  const source = context.source(alert.source as string);
  const query = alert.query as Statement;
  const used = [...new Set(rowColumnsUsed(alert).map(({ column }) => column))];
  let types: Record<string, string> | undefined;
  let primaryKey: string[] = [];
  let done = 0;
  let failures = 0;
  let firstError: unknown;
  for (let after = '0'; ; ) {
    const page = await changesOf(reader.sql, check.id, after, PAGE);
    if (page.length === 0 && types) break;
    try {
      await source.read(use, async (session) => {
        if (!types) {
          // The table may have been altered since `apply`. A column that was renamed is still captured under its old name.
          const table = await session.catalog.findTable(record.capture?.table ?? alert.event?.table ?? '');
          primaryKey = table?.primaryKey ?? [];
          const known = { ...record.capture?.types, ...(table && typesOf(table)) };
          types = Object.fromEntries(used.map((column) => [column, known[column] ?? 'text']));
        }
        if (page.length === 0) await reader.onPage([], []);
        for (const change of page) {
          after = change.id;
          const extras = changeBinds(change, types);
          let first = true;
          for await (const { columns, rows } of session.stream(bind(query, { ...binds, ...extras }), true)) {
            if (first || rows.length > 0)
              await reader.onPage(columns, rows, { extras, changed: rowsChanged(alert, change, primaryKey) });
            first = false;
          }
          done++;
        }
      });
    } catch (error) {
      if (!isAboutValues(error) || ++failures > MOST_SET_ASIDE) throw error;
      firstError ??= error;
      reader.onFailedChange?.(after, context.explain(error));
    }
  }
  if (done === 0 && firstError) throw firstError;
}
