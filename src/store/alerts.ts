import type { Definition } from '../definitions/alert/alert.ts';
import type { Inputs } from '../definitions/alert/inputs.ts';
import { insert, type Sql, type Transaction, update } from './database.ts';

export interface AlertRecord {
  id: number;
  name: string;
  revision_id: number;
  applied_at: Date;
  dropped_at: Date | null;
  scheduled_since: Date;
  accounted_through: Date;
  seen_through: Date;
  pauses: [number, number][];
  next_due_at: Date | null;
  last_run: Date | null;
  last_checked: Date | null;
  paused: boolean;
  paused_by_all: boolean;
  schedule_hash: string | null;
  capture: { source: string; table: string; types: Record<string, string> } | null;
  quiet_since: Date | null;
  quiet_check_id: string | null;
  failing_since: Date | null;
  failing_inputs: Inputs;
  failing_with_source: boolean;
}

export interface RevisionRecord {
  id: number;
  alert_id: number;
  hash: string;
  definition: Definition;
  applied_at: Date;
}

export function listAlerts(sql: Sql): Promise<AlertRecord[]> {
  return sql.rows('select * from rowbell.alerts where dropped_at is null order by name');
}

/** Dropped alerts whose Temporal Schedule is still to be deleted. */
export function listDroppedWithSchedule(sql: Sql): Promise<AlertRecord[]> {
  return sql.rows('select * from rowbell.alerts where dropped_at is not null and schedule_hash is not null');
}

export function findAlert(sql: Sql, name: string): Promise<AlertRecord | undefined> {
  return sql.one('select * from rowbell.alerts where name = $1 and dropped_at is null', [name]);
}

/** Dropped ones too, and the newest first. */
export function alertsCalled(sql: Sql, name: string): Promise<AlertRecord[]> {
  return sql.rows('select * from rowbell.alerts where name = $1 order by id desc', [name]);
}

export async function getAlert(sql: Sql, id: number): Promise<AlertRecord> {
  return (await sql.one('select * from rowbell.alerts where id = $1', [id])) as AlertRecord;
}

/** Whatever changes an alert's checks or state takes this lock first, so that no two wait for each other. */
export async function lockAlert(tx: Transaction, id: number): Promise<AlertRecord> {
  return (await tx.one('select * from rowbell.alerts where id = $1 for no key update', [id])) as AlertRecord;
}

export async function insertAlert(sql: Sql, name: string): Promise<AlertRecord> {
  return (await insert(sql, 'alerts', { name })) as AlertRecord;
}

export function updateAlert(sql: Sql, id: number, fields: Partial<AlertRecord>): Promise<void> {
  // Wherever a pause ends, the next one is not part of it.
  const unmarked = fields.paused === false && { paused_by_all: false };
  return update(sql, 'alerts', id, { ...fields, ...unmarked, pauses: fields.pauses && JSON.stringify(fields.pauses) });
}

export async function insertRevision(
  sql: Sql,
  revision: Pick<RevisionRecord, 'alert_id' | 'hash' | 'definition'> & { queues: string[]; keep: number },
): Promise<RevisionRecord> {
  return (await insert(sql, 'revisions', { ...revision, keep: `${revision.keep / 1000} seconds` })) as RevisionRecord;
}

export async function getRevision(sql: Sql, id: number): Promise<RevisionRecord> {
  return (await sql.one('select * from rowbell.revisions where id = $1', [id])) as RevisionRecord;
}

export async function revisionIds(sql: Sql, alertId: number): Promise<number[]> {
  const rows = await sql.rows<{ id: number }>('select id from rowbell.revisions where alert_id = $1', [alertId]);
  return rows.map(({ id }) => id);
}

/** The queues that current alerts name, and those that earlier revisions left work on. */
export async function queuesInUse(sql: Sql): Promise<string[]> {
  const rows = await sql.rows<{ queue: string }>(
    `select unnest(queues) as queue from rowbell.revisions
     where id in (select revision_id from rowbell.alerts where dropped_at is null
                  union select revision_id from rowbell.checks where status in ('pending', 'running', 'delivering'))
     union select queue from rowbell.actions where status = 'pending'`,
  );
  return rows.map(({ queue }) => queue);
}

export function eventAlertsOf(sql: Sql, source: string): Promise<AlertRecord[]> {
  return sql.rows("select * from rowbell.alerts where capture ->> 'source' = $1 and dropped_at is null order by id", [
    source,
  ]);
}
