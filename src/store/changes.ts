import type { Change } from '../rules/changes.ts';
import { firstPage, type Sql, type Transaction } from './database.ts';

export interface NewChange extends Change {
  alert_id: number;
  /** How many alerts fired one another to make it. */
  depth: number;
  check_id?: string;
}

export async function insertChanges(sql: Sql, changes: NewChange[]): Promise<void> {
  if (changes.length === 0) return;
  await sql.run(
    `insert into rowbell.changes (alert_id, check_id, operation, old, new, changed_by, depth, size)
     select *, octet_length(concat(old, new)) from jsonb_to_recordset($1) as c(alert_id integer, check_id bigint, operation text, old jsonb, new jsonb, changed_by text, depth integer)`,
    [JSON.stringify(changes)],
  );
}

export function changesOf(
  sql: Sql,
  checkId: string,
  after: string,
  limit: number,
): Promise<(Change & { id: string })[]> {
  return sql.rows(
    firstPage(
      'select id, operation, old, new, changed_by, size from rowbell.changes where check_id = $1 and id > $2 order by id limit $3',
      'id',
    ),
    [checkId, after, limit],
  );
}

export function oldestWaiting(sql: Sql, alertId: number): Promise<{ id: string; at: Date; depth: number } | undefined> {
  return sql.one(
    'select id, at, depth from rowbell.changes where alert_id = $1 and check_id is null order by id limit 1',
    [alertId],
  );
}

/** The oldest that wait, as far as they are equally deep in a chain, so that the check has one depth to pass on. */
export function assignChanges(
  tx: Transaction,
  alertId: number,
  checkId: string,
  depth: number,
  limit: number,
): Promise<number> {
  return tx.run(
    `update rowbell.changes set check_id = $2 where id = any(array(
       select id from (select id, bool_and(depth = $3) over (order by id) as alike
         from (select id, depth from rowbell.changes where alert_id = $1 and check_id is null order by id limit $4) oldest) judged where alike))`,
    [alertId, checkId, depth, limit],
  );
}

/** Frees the changes of checks whose query failed through no fault of theirs. Returns those checks. */
export async function releaseUnread(tx: Transaction, alertId: number): Promise<string[]> {
  const rows = await tx.rows<{ id: string }>(
    `with unread as (
       update rowbell.checks c set retry_at = null, changes = 0
       where alert_id = $1 and retry_at is not null and status = 'failed' and passes_on and not exists (select from rowbell.evaluations where check_id = c.id) returning id),
     released as (update rowbell.changes set check_id = null where check_id in (select id from unread))
     select id from unread`,
    [alertId],
  );
  return rows.map(({ id }) => id);
}

export async function moveChanges(tx: Transaction, ids: string[], checkId: string): Promise<void> {
  await tx.run('update rowbell.changes set check_id = $2 where id = any($1)', [ids, checkId]);
}

export async function deleteChangesOf(sql: Sql, checkId: string): Promise<void> {
  await sql.run('delete from rowbell.changes where check_id = $1', [checkId]);
}

export async function deleteWaiting(sql: Sql, alertId: number): Promise<void> {
  await sql.run('delete from rowbell.changes where alert_id = $1 and check_id is null', [alertId]);
}

export async function countWaiting(sql: Sql, alertId: number): Promise<number> {
  return (
    (
      await sql.one<{ count: number }>(
        'select count(*)::int from rowbell.changes where alert_id = $1 and check_id is null',
        [alertId],
      )
    )?.count ?? 0
  );
}

/** Leaves the later half of a check's changes to the next check. False where it has fewer than two. */
export async function releaseHalf(tx: Transaction, checkId: string): Promise<boolean> {
  const changed = await tx.run(
    `with released as (
       update rowbell.changes set check_id = null where id = any(array(
         select id from rowbell.changes where check_id = $1 order by id desc limit (select count(*) / 2 from rowbell.changes where check_id = $1))) returning 1)
     update rowbell.checks set changes = changes - (select count(*) from released) where id = $1 and exists (select from released)`,
    [checkId],
  );
  return changed > 0;
}
