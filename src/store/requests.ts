import type { DefinedPayload } from '../rules/payload.ts';
import { insert, type Sql, type Transaction, update } from './database.ts';

export const REQUEST_STATUSES = ['open', 'answered', 'expired', 'withdrawn'] as const;
export type RequestStatus = (typeof REQUEST_STATUSES)[number];

export interface RequestRecord {
  id: string;
  action_id: string;
  alert_id: number;
  /** The alert's present name. */
  alert: string;
  check_id: string;
  parent_id: string | null;
  scope_id: number | null;
  key_hash: Buffer | null;
  payload: DefinedPayload;
  token: string;
  subject: string;
  sketches: string[];
  recipients: string[];
  responders: string[];
  excepted: string[];
  withdraw_when_resolved: boolean;
  status: RequestStatus;
  created_at: Date;
  sent_at: Date | null;
  deadline: Date | null;
  reminders: number;
  wake_at: Date | null;
  response: string | null;
  responder: string | null;
  variables: Record<string, string | null> | null;
  ended_at: Date | null;
  note: string | null;
  undeliverable: boolean;
}

const NAMED = 'select r.*, a.name as alert from rowbell.requests r join rowbell.alerts a on a.id = r.alert_id';

export async function insertRequest(sql: Sql, request: Partial<RequestRecord>): Promise<void> {
  await insert(sql, 'requests', request);
}

export function updateRequest(sql: Sql, id: string, fields: Partial<RequestRecord>): Promise<void> {
  return update(sql, 'requests', id, fields);
}

export async function addSketch(sql: Sql, id: string, sketch: string): Promise<void> {
  await sql.run('update rowbell.requests set sketches = sketches || $2::text where id = $1 and $2 <> all(sketches)', [
    id,
    sketch,
  ]);
}

export function findRequest(sql: Sql, id: string): Promise<RequestRecord | undefined> {
  return sql.one(`${NAMED} where r.id = $1`, [id]);
}

export function requestOfAction(sql: Sql, actionId: string): Promise<RequestRecord | undefined> {
  return sql.one(`${NAMED} where action_id = $1`, [actionId]);
}

/** Storing a reply and ending a request both take this lock, so a reply is either seen or dated after the end. */
export function lockRequest(tx: Transaction, id: string): Promise<RequestRecord | undefined> {
  return tx.one(`${NAMED} where r.id = $1 for no key update of r`, [id]);
}

export interface RequestFilter {
  alert?: string;
  check?: string;
  status?: RequestStatus[];
  /** Those that were addressed to this person, or name them as a responder. */
  person?: string;
  before?: string;
  limit: number;
}

/** Newest first. */
export function listRequests(
  sql: Sql,
  { alert, check, status, person, before, limit }: RequestFilter,
): Promise<RequestRecord[]> {
  return sql.rows(
    `${NAMED} where ($1::text is null or a.name = $1) and ($2::bigint is null or check_id = $2) and ($3::text[] is null or status = any($3))
       and ($4::text is null or (recipients || responders) @> array[$4]) and ($5::bigint is null or r.id < $5)
     order by r.id desc limit $6`,
    [alert, check, status, person, before, limit],
  );
}

export function followUpsOf(sql: Sql, { id, check_id }: RequestRecord): Promise<RequestRecord[]> {
  return sql.rows(`${NAMED} where check_id = $1 and parent_id = $2 order by r.id`, [check_id, id]);
}

export async function openRequestIds(sql: Sql, alertId: number, scopeIds?: number[]): Promise<string[]> {
  const rows = await sql.rows<{ id: string }>(
    "select id from rowbell.requests where alert_id = $1 and status = 'open' and ($2::int[] is null or scope_id = any($2)) order by id",
    [alertId, scopeIds],
  );
  return rows.map(({ id }) => id);
}

/**
 * By key, which of an action set's requests must not be made again: those that are open, those whose mail or
 * follow-ups are pending, and those that were acted on after the query began, which could not see the outcome.
 */
export async function openAsks(
  sql: Sql,
  scopeId: number,
  keys: string[],
  queriedAt: Date,
  checkId: string,
): Promise<Map<string, number[]>> {
  const rows = await sql.rows<{ key: string; asks: number[] }>(
    `with wanted as (select array(select decode(key, 'hex') from unnest($2::text[]) key) as keys)
     select encode(key_hash, 'hex') as key, array_agg(distinct (payload #>> '{facts,ask}')::int) as asks from (
       select key_hash, payload from rowbell.requests r, wanted where scope_id = $1 and key_hash = any(keys) and (status = 'open' or ended_at > $3
         or exists (select from rowbell.actions a where a.request_id = r.id and a.finished_at > $3 and a.type <> 'email'))
       union all
       select key_hash, payload from rowbell.actions, wanted where scope_id = $1 and status = 'pending' and key_hash = any(keys) and check_id <> $4) asked
     where payload #> '{facts,ask}' is not null group by 1`,
    [scopeId, keys, queriedAt, checkId],
  );
  return new Map(rows.map(({ key, asks }) => [key, asks]));
}

export async function requestsEndingWith(sql: Sql, scopeId: number, keys: string[]): Promise<string[]> {
  if (keys.length === 0) return [];
  const rows = await sql.rows<{ id: string }>(
    `select id from rowbell.requests where scope_id = $1 and key_hash = any(array(select decode(key, 'hex') from unnest($2::text[]) key))
       and status = 'open' and withdraw_when_resolved order by id`,
    [scopeId, keys],
  );
  return rows.map(({ id }) => id);
}

/** Those that their workflow should have looked at by now, and these others if they are open. */
export function neglectedRequests(sql: Sql, idle: number, others: string[]): Promise<RequestRecord[]> {
  return sql.rows(
    `${NAMED} where r.id in (
       select id from rowbell.requests where status = 'open' and wake_at < now() - $1 * interval '1 millisecond'
       union select request_id from rowbell.replies where outcome is null and received_at < now() - $1 * interval '1 millisecond'
       union select id from rowbell.requests where status = 'open' and id = any($2))
     order by wake_at limit 1000`,
    [idle, others],
  );
}

export async function addLink(sql: Sql, hash: Buffer, requestId: string, address: string): Promise<void> {
  await insert(sql, 'request_links', { hash, request_id: requestId, address });
}

export function findLink(sql: Sql, hash: Buffer): Promise<{ request_id: string; address: string } | undefined> {
  return sql.one('select request_id, address from rowbell.request_links where hash = $1', [hash]);
}

/** Open, though their mail was aborted before anyone had it, and will not be resumed. */
export async function strandedRequests(sql: Sql): Promise<string[]> {
  const rows = await sql.rows<{ id: string }>(
    `select r.id from rowbell.requests r join rowbell.actions a on a.id = r.action_id join rowbell.checks c on c.id = r.check_id
     where r.status = 'open' and r.wake_at is null and r.sent_at is null and a.status <> 'pending' and c.maintenance_id is null`,
  );
  return rows.map(({ id }) => id);
}
