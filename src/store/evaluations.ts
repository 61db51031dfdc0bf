import { type Column, PAGE_ROWS, type Row, sizeOfRow } from '../base/rows.ts';
import type { Inputs } from '../definitions/alert/inputs.ts';
import type { Reason } from '../rules/judge.ts';
import type { Summary } from '../rules/payload.ts';
import { firstPage, insert, type Sql, type Transaction } from './database.ts';

export interface Evaluation {
  check_id: string;
  position: number;
  action_set: string;
  scope_id: number;
  columns: Column[];
  inputs: Inputs;
  counts: Partial<Record<Reason, number>>;
  exceptions: number;
  actions: number;
  complete: boolean;
}

export interface CheckRow {
  n: number;
  /** In hex. */
  key_hash: string;
  row: Row;
  reason: Reason;
  action_ids: string[];
  groups: string[];
}

export async function insertEvaluation(sql: Sql, evaluation: Evaluation, resolutions = 0): Promise<void> {
  await insert(sql, 'evaluations', { ...evaluation, columns: JSON.stringify(evaluation.columns) });
  await sql.run(
    'update rowbell.checks set exceptions = exceptions + $2, actions = actions + $3, resolutions = resolutions + $4 where id = $1',
    [evaluation.check_id, evaluation.exceptions, evaluation.actions, resolutions],
  );
}

export function evaluationsOf(sql: Sql, checkId: string): Promise<Evaluation[]> {
  return sql.rows('select * from rowbell.evaluations where check_id = $1 order by position', [checkId]);
}

export async function isEvaluated(sql: Sql, checkId: string, position: number): Promise<boolean> {
  return (
    (await sql.run('select from rowbell.evaluations where check_id = $1 and position = $2', [checkId, position])) > 0
  );
}

export async function insertCheckRows(sql: Sql, checkId: string, position: number, rows: CheckRow[]): Promise<void> {
  if (rows.length === 0) return;
  await sql.run(
    `insert into rowbell.check_rows
     select $1, $2, n, decode(key_hash, 'hex'), "row", reason, action_ids, groups, size
     from jsonb_to_recordset($3) as r(n integer, key_hash text, "row" jsonb, reason text, action_ids uuid[], groups uuid[], size integer)`,
    [checkId, position, JSON.stringify(rows.map((each) => ({ ...each, size: sizeOfRow(each.row) })))],
  );
}

/** A summary's own rows, a page at a time. */
export async function* summaryRows(
  sql: Sql,
  checkId: string,
  actionId: string,
  { position, grouped, span }: Summary,
): AsyncGenerator<Row[]> {
  const page = (among: string, value: unknown): Promise<{ n: number; row: Row }[]> =>
    sql.rows(
      firstPage(
        `select n, "row", size from rowbell.check_rows where check_id = $1 and position = $2 and $3::uuid = any(action_ids) and ${among}`,
        'n',
      ),
      [checkId, position, actionId, value],
    );
  if (!grouped) {
    for (let from = span[0]; from <= span[1]; ) {
      const rows = await page(`n >= $4 and n < $4 + ${PAGE_ROWS}`, from);
      from = (rows.at(-1)?.n ?? from + PAGE_ROWS - 1) + 1;
      yield rows.map(({ row }) => row);
    }
    return;
  }
  // Finding a group's row numbers once keeps each page from walking every other group's rows.
  const found = await sql.one<{ numbers: number[] | null }>(
    "select array_agg(n order by n) as numbers from rowbell.check_rows where groups <> '{}' and groups @> array[$1::uuid]",
    [actionId],
  );
  const numbers = found?.numbers ?? [];
  for (let at = 0; at < numbers.length; ) {
    const rows = await page('n = any($4)', numbers.slice(at, at + PAGE_ROWS));
    at = rows.length > 0 ? numbers.indexOf(rows.at(-1)?.n as number, at) + 1 : at + PAGE_ROWS;
    yield rows.map(({ row }) => row);
  }
}

/** For a check that has succeeded. */
export async function advanceLastChecked(sql: Sql, checkId: string, began: Date): Promise<void> {
  await sql.run(
    'update rowbell.scopes set last_checked = greatest(last_checked, $2) where id in (select scope_id from rowbell.evaluations where check_id = $1 and complete)',
    [checkId, began],
  );
}

/** In hex, the keys of the rows that these actions are for. */
export async function keysOfActions(sql: Sql, ids: string[]): Promise<Set<string>> {
  if (ids.length === 0) return new Set();
  const rows = await sql.rows<{ key: string }>(
    `select encode(key_hash, 'hex') as key from rowbell.actions where id = any($1) and key_hash is not null
     union select encode(r.key_hash, 'hex') from rowbell.check_rows r, unnest(r.action_ids) as action
     where check_id in (select check_id from rowbell.actions where id = any($1) and key_hash is null) and action = any($1)`,
    [ids],
  );
  return new Set(rows.map(({ key }) => key));
}

/** Takes the rows that have one of these other actions out of a summary, unless that leaves none. Returns how many stay. */
export async function narrowSummary(
  tx: Transaction,
  checkId: string,
  scopeId: number,
  id: string,
  others: string[],
): Promise<number> {
  const own = 'check_id = $1 and $2::uuid = any(action_ids)';
  const stopped = 'exists (select from unnest(action_ids) action where action = any($3::uuid[]))';
  const { count = 0 } =
    (await tx.one<{ count: number }>(`select count(*)::int from rowbell.check_rows where ${own} and not ${stopped}`, [
      checkId,
      id,
      others,
    ])) ?? {};
  if (count === 0) return 0;
  await tx.run(
    `with dropped as (update rowbell.check_rows set action_ids = array_remove(action_ids, $2) where ${own} and ${stopped} returning key_hash)
     update rowbell.exceptions set action_ids = array_remove(action_ids, $2) where scope_id = $4 and key_hash in (select key_hash from dropped)`,
    [checkId, id, others, scopeId],
  );
  return count;
}
