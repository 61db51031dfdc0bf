import type { Inputs } from '../definitions/alert/inputs.ts';
import { type AlertRecord, lockAlert } from './alerts.ts';
import { insert, type Sql, type Transaction, update } from './database.ts';
import { type Listing, pageOf } from './listing.ts';

export const CHECK_STATUSES = [
  'pending',
  'running',
  'delivering',
  'succeeded',
  'failed',
  'aborted',
  'misfired',
  'skipped',
] as const;
export type CheckStatus = (typeof CHECK_STATUSES)[number];
export type Cause = 'schedule' | 'trigger' | 'backfill' | 'manual' | 'check' | 'event';

export interface CheckRecord {
  id: string;
  alert_id: number;
  revision_id: number;
  cause: Cause;
  cause_key: string;
  parent_id: string | null;
  root_id: string | null;
  status: CheckStatus;
  inputs: Inputs;
  baseline: boolean;
  actor: string | null;
  submitted_by: string | null;
  scheduled_for: Date;
  covers_through: Date | null;
  due_times: number;
  run_at: Date | null;
  created_at: Date;
  started_at: Date | null;
  finished_at: Date | null;
  attempt: number;
  changes: number | null;
  depth: number;
  workflow_id: string | null;
  run_id: string | null;
  exceptions: number;
  actions: number;
  resolutions: number;
  passes_on: boolean;
  error: string | null;
  /** Set while it is running and is being cancelled. */
  cancel_reason: string | null;
  stop: boolean;
  retry_at: Date | null;
  maintenance_id: number | null;
  slow_notices: number;
  group_open: boolean;
  purged_at: Date | null;
}

/** With the alert's present name. */
export type NamedCheck = CheckRecord & { alert: string };
export type NewCheck = Pick<
  CheckRecord,
  'alert_id' | 'revision_id' | 'cause' | 'cause_key' | 'status' | 'scheduled_for'
> &
  Partial<CheckRecord>;

const NAMED = 'select c.*, a.name as alert from rowbell.checks c join rowbell.alerts a on a.id = c.alert_id';

export function isUnfinished({ status }: Pick<CheckRecord, 'status'>): boolean {
  return status === 'pending' || status === 'running' || status === 'delivering';
}

/** Nothing, where that cause has its check already. */
export function insertCheck(sql: Sql, check: NewCheck): Promise<CheckRecord | undefined> {
  return insert(sql, 'checks', check);
}

/** What may change in any state. The rest does so in check-states.ts. */
export function annotateCheck(
  sql: Sql,
  id: string,
  fields: Partial<Pick<CheckRecord, 'group_open' | 'slow_notices' | 'changes' | 'depth'>>,
): Promise<void> {
  return update(sql, 'checks', id, fields);
}

export function findCheck(sql: Sql, id: string): Promise<NamedCheck | undefined> {
  return sql.one(`${NAMED} where c.id = $1`, [id]);
}

export async function getCheck(sql: Sql, id: string): Promise<NamedCheck> {
  return (await findCheck(sql, id)) as NamedCheck;
}

export function findByCause(sql: Sql, alertId: number, cause: Cause, key: string): Promise<NamedCheck | undefined> {
  return sql.one(`${NAMED} where c.alert_id = $1 and cause = $2 and cause_key = $3`, [alertId, cause, key]);
}

export function runningChecksOf(sql: Sql, alertId: number): Promise<CheckRecord[]> {
  return sql.rows("select * from rowbell.checks where alert_id = $1 and status = 'running' order by id", [alertId]);
}

export function checksWithStatus(
  sql: Sql,
  ...statuses: ('pending' | 'running' | 'delivering')[]
): Promise<NamedCheck[]> {
  return sql.rows(
    `${NAMED} where status in ('pending', 'running', 'delivering') and status = any($1) order by run_at, c.id`,
    [statuses],
  );
}

export function childrenOf(sql: Sql, id: string): Promise<NamedCheck[]> {
  return sql.rows(`${NAMED} where parent_id = $1 order by c.id`, [id]);
}

/** A check and all that it started. */
export function groupOf(sql: Sql, id: string): Promise<NamedCheck[]> {
  return sql.rows(
    `with recursive started as (select $1::bigint as id union select c.id from rowbell.checks c join started on c.parent_id = started.id)
     ${NAMED} where c.id in (select id from started) order by c.id`,
    [id],
  );
}

export function openGroups(sql: Sql): Promise<NamedCheck[]> {
  return sql.rows(`${NAMED} where group_open`);
}

export function dueForRetry(sql: Sql, id?: string): Promise<NamedCheck[]> {
  return sql.rows(
    `${NAMED} where retry_at <= now() and status = 'failed' and a.dropped_at is null and not a.paused and c.id = coalesce($1, c.id) order by c.id`,
    [id],
  );
}

/** A later check with the same inputs covers what earlier failed ones would have found. */
export async function supersedeRetries(sql: Sql, check: CheckRecord): Promise<void> {
  await sql.run(
    'update rowbell.checks set retry_at = null where alert_id = $1 and retry_at is not null and id < $2 and inputs = $3',
    [check.alert_id, check.id, check.inputs],
  );
}

export interface HistoryFilter {
  alert?: string;
  status?: CheckStatus[];
  from?: Date;
  to?: Date;
  /** For paging: only checks older than this one. */
  before?: string;
  parent?: string;
}

export function historyListing({ alert, status, from, to, before, parent }: HistoryFilter): Listing<NamedCheck> {
  return {
    query: `${NAMED}
     where ($1::text is null or c.alert_id = any(array(select id from rowbell.alerts where name = $1)))
       and ($2::text[] is null or status = any($2))
       and ($3::timestamptz is null or coalesce(started_at, covers_through, scheduled_for) >= $3)
       and ($4::timestamptz is null or coalesce(started_at, scheduled_for) <= $4)
       and ($5::bigint is null or c.id < $5) and ($6::bigint is null or parent_id = $6)`,
    values: [alert, status, from, to, before, parent],
    usual: 'c.id desc',
    orders: {
      id: 'c.id',
      alert: 'a.name',
      status: 'status',
      due: 'coalesce(run_at, scheduled_for)',
      took: 'finished_at - started_at',
      exceptions: 'exceptions',
      actions: 'actions',
    },
  };
}

export function listHistory(sql: Sql, filter: HistoryFilter & { limit: number }): Promise<NamedCheck[]> {
  return pageOf(sql, historyListing(filter), filter.limit);
}

/** Each alert's last check that ran to an end. */
export function latestChecks(sql: Sql): Promise<CheckRecord[]> {
  return sql.rows(
    `select c.* from rowbell.alerts a, lateral (
       select * from rowbell.checks where alert_id = a.id and status in ('succeeded', 'failed', 'delivering', 'aborted')
       order by id desc limit 1) c
     where a.dropped_at is null`,
  );
}

/** A check changes only under its alert's lock, so it is read again once that is held. */
export async function lockCheck(tx: Transaction, id: string): Promise<{ record: AlertRecord; check: NamedCheck }> {
  const record = await lockAlert(tx, (await getCheck(tx, id)).alert_id);
  return { record, check: await getCheck(tx, id) };
}

export function findByWorkflow(sql: Sql, alertId: number, workflowId: string): Promise<NamedCheck | undefined> {
  return sql.one(`${NAMED} where c.alert_id = $1 and status in ('pending', 'running') and workflow_id = $2`, [
    alertId,
    workflowId,
  ]);
}

export function latestOfWorkflow(sql: Sql, alertId: number, workflowId: string): Promise<CheckRecord | undefined> {
  return sql.one('select * from rowbell.checks where alert_id = $1 and workflow_id = $2 order by id desc limit 1', [
    alertId,
    workflowId,
  ]);
}

/** Whether a check of an event alert is under way, or about to take its changes. */
export async function hasCheckToCome(sql: Sql, alertId: number): Promise<boolean> {
  const found = await sql.one(
    `select from rowbell.checks where alert_id = $1 and status in ('pending', 'running', 'delivering') and (status = 'running' or status = 'pending' and cause = 'event')
     union all select from rowbell.checks where alert_id = $1 and maintenance_id is not null limit 1`,
    [alertId],
  );
  return found !== undefined;
}

/** When the last scheduled check before this one, that evaluated this scope, began. */
export async function lastScheduledStart(
  sql: Sql,
  check: CheckRecord,
  scopeId: number,
  latest: Date,
): Promise<number | undefined> {
  const found = await sql.one<{ started_at: Date }>(
    `select started_at from rowbell.checks c where alert_id = $1 and id < $2 and cause = 'schedule' and started_at <= $4
       and (purged_at is not null and status = 'succeeded' or exists (select from rowbell.evaluations where check_id = c.id and scope_id = $3)) order by id desc limit 1`,
    [check.alert_id, check.id, scopeId, latest],
  );
  return found?.started_at.getTime();
}

/** Checks that maintenance has aborted, and that have not been resumed or dropped. */
export function heldByMaintenance(sql: Sql): Promise<NamedCheck[]> {
  return sql.rows(`${NAMED} where maintenance_id is not null order by c.id`);
}

export async function nextRetryAt(sql: Sql): Promise<number | undefined> {
  const row = await sql.one<{ at: Date | null }>(
    'select min(retry_at) as at from rowbell.checks where retry_at > now()',
  );
  return row?.at?.getTime();
}
