import type { Inputs } from '../definitions/alert.ts';
import type { Reason } from '../rules/judge.ts';
import type { Summary } from '../rules/payload.ts';
import type { Column, Row } from '../templates/values.ts';
import { insert, type Sql } from './database.ts';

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

export async function insertEvaluation(sql: Sql, evaluation: Evaluation): Promise<void> {
  await insert(sql, 'evaluations', { ...evaluation, columns: JSON.stringify(evaluation.columns) });
  await sql.run('update rowbell.checks set exceptions = exceptions + $2, actions = actions + $3 where id = $1', [
    evaluation.check_id,
    evaluation.exceptions,
    evaluation.actions,
  ]);
}

export function evaluationsOf(sql: Sql, checkId: string): Promise<Evaluation[]> {
  return sql.rows('select * from rowbell.evaluations where check_id = $1 order by position', [checkId]);
}

export async function insertCheckRows(sql: Sql, checkId: string, position: number, rows: CheckRow[]): Promise<void> {
  if (rows.length === 0) return;
  await sql.run(
    `insert into rowbell.check_rows
     select $1, $2, n, decode(key_hash, 'hex'), "row", reason, action_ids, groups
     from jsonb_to_recordset($3) as r(n integer, key_hash text, "row" jsonb, reason text, action_ids uuid[], groups uuid[])`,
    [checkId, position, JSON.stringify(rows)],
  );
}

export function checkRowsOf(
  sql: Sql,
  checkId: string,
  position: number,
  limit: number,
): Promise<Pick<CheckRow, 'row' | 'reason'>[]> {
  return sql.rows(
    'select "row", reason from rowbell.check_rows where check_id = $1 and position = $2 order by n limit $3',
    [checkId, position, limit],
  );
}

const PAGE = 2000;

/** A summary's own rows, a page at a time. */
export async function* summaryRows(
  sql: Sql,
  checkId: string,
  actionId: string,
  { position, grouped, span }: Summary,
): AsyncGenerator<Row[]> {
  const where = 'from rowbell.check_rows where check_id = $1 and position = $2 and $3::uuid = any(action_ids)';
  const values = [checkId, position, actionId];
  if (!grouped) {
    for (let from = span[0]; from <= span[1]; from += PAGE) {
      const rows = await sql.rows<{ row: Row }>(`select "row" ${where} and n >= $4 and n < $4 + ${PAGE} order by n`, [
        ...values,
        from,
      ]);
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
  for (let at = 0; at < numbers.length; at += PAGE) {
    const rows = await sql.rows<{ row: Row }>(`select "row" ${where} and n = any($4) order by n`, [
      ...values,
      numbers.slice(at, at + PAGE),
    ]);
    yield rows.map(({ row }) => row);
  }
}

export function reasonsFor(
  sql: Sql,
  scopeId: number,
  keyHash: string,
): Promise<{ check: string; at: Date; reason: Reason; row: Row; columns: Column[] }[]> {
  return sql.rows(
    `select c.id as check, c.started_at as at, r.reason, r."row", e.columns
     from (select * from rowbell.checks where alert_id = (select alert_id from rowbell.scopes where id = $1) and purged_at is null) c
     join rowbell.evaluations e on e.check_id = c.id and e.scope_id = $1
     join rowbell.check_rows r on r.check_id = c.id and r.position = e.position and r.key_hash = decode($2, 'hex')
     order by c.id desc limit 20`,
    [scopeId, keyHash],
  );
}
