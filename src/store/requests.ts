import type { Block } from '../rules/letter.ts';
import type { DefinedPayload } from '../rules/payload.ts';
import type { Variables } from '../rules/reply/index.ts';
import type { OpenAsk } from '../rules/row-changes.ts';
import type { Voting } from '../rules/votes.ts';
import { insert, type Sql, type Transaction, update } from './database.ts';

export const REQUEST_STATUSES = ['open', 'answered', 'expired', 'withdrawn'] as const;
export type RequestStatus = (typeof REQUEST_STATUSES)[number];

export interface RequestRecord extends Voting {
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
  subject: string;
  /** Null where it is the alert's. */
  locale: string | null;
  question: { blocks: Block[] } | null;
  withdraw_when_resolved: boolean;
  status: RequestStatus;
  created_at: Date;
  sent_at: Date | null;
  deadline: Date | null;
  reminders: number;
  remind_at: Date | null;
  wake_at: Date | null;
  response: string | null;
  responder: string | null;
  variables: Variables | null;
  comment: string | null;
  /** Null until the actions of its response have ended. */
  carried_out: boolean | null;
  outdated_by: string[] | null;
  ask_again: boolean;
  ended_at: Date | null;
  /** Why it was withdrawn, or its response was not carried out. */
  note: string | null;
  undeliverable: boolean;
}

export type RequestFields = Partial<Omit<RequestRecord, 'seats' | 'alert'>>;

export const SEATS = `(select coalesce(jsonb_agg(to_jsonb(s) || jsonb_build_object('id', s.id::text) order by s.id), '[]')
  from rowbell.seats s where s.request_id = r.id) as seats`;

export const NAMED_REQUESTS = `select r.*, a.name as alert, ${SEATS}
  from rowbell.requests r join rowbell.alerts a on a.id = r.alert_id`;

const KEYS = "array(select decode(key, 'hex') from unnest($2::text[]) key)";

/** Nothing, where its action has a request already. */
export async function insertRequest(sql: Sql, request: RequestFields): Promise<string | undefined> {
  return (await insert<{ id: string }>(sql, 'requests', request))?.id;
}

export function updateRequest(sql: Sql, id: string, fields: RequestFields): Promise<void> {
  return update(sql, 'requests', id, fields);
}

export function findRequest(sql: Sql, id: string): Promise<RequestRecord | undefined> {
  return sql.one(`${NAMED_REQUESTS} where r.id = $1`, [id]);
}

export function requestOfAction(sql: Sql, actionId: string): Promise<RequestRecord | undefined> {
  return sql.one(`${NAMED_REQUESTS} where r.action_id = $1`, [actionId]);
}

/** Storing a reply and ending a request both take this lock, so a reply is either seen or dated after the end. */
export async function findLocked(tx: Transaction, id: string): Promise<RequestRecord | undefined> {
  // In a statement of its own, since one that waits for a lock still reads the seats as they were before.
  await tx.run('select from rowbell.requests where id = $1 for no key update', [id]);
  return findRequest(tx, id);
}

export function followUpsOf(sql: Sql, { id, check_id }: RequestRecord): Promise<RequestRecord[]> {
  return sql.rows(`${NAMED_REQUESTS} where check_id = $1 and parent_id = $2 order by r.id`, [check_id, id]);
}

/** What had changed the last time that a request which led to this one was outdated. */
export async function outdatedBefore(sql: Sql, { parent_id }: RequestRecord): Promise<string[]> {
  const row = await sql.one<{ outdated_by: string[] }>(
    `with recursive earlier as (
       select parent_id, outdated_by from rowbell.requests where id = $1
       union all select r.parent_id, r.outdated_by from rowbell.requests r join earlier e on r.id = e.parent_id and e.outdated_by is null)
     select outdated_by from earlier where outdated_by is not null`,
    [parent_id],
  );
  return row?.outdated_by ?? [];
}

const idsOf = async (sql: Sql, text: string, values: unknown[] = []): Promise<string[]> =>
  (await sql.rows<{ id: string }>(text, values)).map(({ id }) => id);

export function openRequestIds(sql: Sql, alertId: number, scopeIds?: number[]): Promise<string[]> {
  return idsOf(
    sql,
    "select id from rowbell.requests where alert_id = $1 and status = 'open' and ($2::int[] is null or scope_id = any($2)) order by id",
    [alertId, scopeIds],
  );
}

const SAME_ACTION_SET =
  'array(select id from rowbell.scopes where (alert_id, action_set) = (select alert_id, action_set from rowbell.scopes where id = $1))';

/**
 * The requests of an action set, under any inputs, that must not be made again: those that are open, those whose mail or
 * follow-ups are pending, and those that were acted on after the query began, which could not see the outcome.
 */
export function openAsks(
  sql: Sql,
  scopeId: number,
  keys: string[],
  queriedAt: Date,
  checkId?: string,
): Promise<OpenAsk[]> {
  return sql.rows(
    `with wanted as (select ${KEYS} as keys, ${SAME_ACTION_SET} as scopes)
     select encode(key_hash, 'hex') as key, (payload #>> '{facts,ask}')::int as ask, scope_id <> $1 as elsewhere, payload -> 'facts' as facts from (
       select key_hash, scope_id, payload from rowbell.requests r, wanted where scope_id = any(scopes) and key_hash = any(keys) and (status = 'open' or ended_at > $3
         or exists (select from rowbell.actions a where a.request_id = r.id and a.finished_at > $3 and a.type not in ('email', 'slack')))
       union all
       select key_hash, scope_id, payload from rowbell.actions, wanted
       where scope_id = any(scopes) and status = 'pending' and key_hash = any(keys) and check_id is distinct from $4) asked
     where payload #> '{facts,ask}' is not null`,
    [scopeId, keys, queriedAt, checkId],
  );
}

/** By key, the requests of a scope that the next check is to make again. */
export async function owedAsks(sql: Sql, scopeId: number): Promise<Map<string, number[]>> {
  const rows = await sql.rows<{ key: string; asks: number[] }>(
    `select encode(key_hash, 'hex') as key, array_agg(distinct (payload #>> '{facts,ask}')::int) as asks
     from rowbell.requests where scope_id = $1 and ask_again and status <> 'open' group by 1`,
    [scopeId],
  );
  return new Map(rows.map(({ key, asks }) => [key, asks]));
}

/** These rows have been asked about again, so what had failed of their earlier requests can no longer be retried. */
export async function settleOwed(sql: Sql, scopeId: number, keys: string[]): Promise<void> {
  if (keys.length === 0) return;
  await sql.run(
    `with settled as (
       update rowbell.requests set ask_again = false where scope_id = $1 and key_hash = any(${KEYS}) and ask_again and status <> 'open' returning id, action_id)
     update rowbell.actions set status = 'replaced'
     where (request_id = any(array(select id from settled)) or id = any(array(select action_id from settled))) and status in ('failed', 'skipped', 'aborted')`,
    [scopeId, keys],
  );
}

export async function requestsEndingWith(sql: Sql, scopeId: number, keys: string[]): Promise<string[]> {
  if (keys.length === 0) return [];
  return idsOf(
    sql,
    `select id from rowbell.requests where scope_id = $1 and key_hash = any(${KEYS}) and status = 'open' and withdraw_when_resolved order by id`,
    [scopeId, keys],
  );
}

/** Some of those that are to end with their exception, and were made by checks of this action set with other inputs. */
export function requestsUnderOtherInputs(sql: Sql, scopeId: number, limit: number): Promise<RequestRecord[]> {
  return sql.rows(
    `${NAMED_REQUESTS} where scope_id = any(array_remove(${SAME_ACTION_SET}, $1)) and status = 'open' and withdraw_when_resolved order by random() limit $2`,
    [scopeId, limit],
  );
}

/** Those that their workflow should have looked at by now, and these others if they are open. */
export function neglectedRequests(sql: Sql, idle: number, others: string[]): Promise<RequestRecord[]> {
  return sql.rows(
    `${NAMED_REQUESTS} where r.id in (
       select id from rowbell.requests where status = 'open' and wake_at < now() - $1 * interval '1 millisecond'
       union select request_id from rowbell.replies where outcome is null and received_at < now() - $1 * interval '1 millisecond'
       union select id from rowbell.requests where status = 'open' and id = any($2))
     order by wake_at limit 1000`,
    [idle, others],
  );
}

/** Answered, with a step that failed or nothing left to perform, and yet not concluded. */
export function unconcludedRequests(sql: Sql): Promise<string[]> {
  return idsOf(
    sql,
    `select id from rowbell.requests r where status = 'answered' and carried_out is null
       and (select bool_or(status = 'failed') or not bool_or(status = 'pending') from rowbell.actions where request_id = r.id and batch_kind = 'response') is not false`,
  );
}

export async function addLink(sql: Sql, hash: Buffer, requestId: string, address: string): Promise<void> {
  await insert(sql, 'request_links', { hash, request_id: requestId, address });
}

export function findLink(sql: Sql, hash: Buffer): Promise<{ request_id: string; address: string } | undefined> {
  return sql.one('select request_id, address from rowbell.request_links where hash = $1', [hash]);
}

/** Open, though nobody has had their mail and nobody is about to. */
export function unaskedRequests(sql: Sql, id?: string): Promise<RequestRecord[]> {
  return sql.rows(
    `${NAMED_REQUESTS} join rowbell.checks c on c.id = r.check_id
     where r.id = coalesce($1, r.id) and r.status = 'open' and r.wake_at is null and r.sent_at is null and c.maintenance_id is null and not exists (
       select from rowbell.actions x where x.status = 'pending'
         and x.id = any(r.action_id || array(select id from rowbell.actions where request_id = r.id and payload ? 'again')))`,
    [id],
  );
}

/** Has a check ask again once this request has ended. It may have since the query began; if as outdated, that has been seen to. */
export async function oweAfterwards(
  sql: Sql,
  scopeId: number,
  key: string,
  ask: number,
  queriedAt: Date,
): Promise<void> {
  await sql.run(
    `update rowbell.requests set ask_again = true
     where scope_id = $1 and key_hash = decode($2, 'hex') and (payload #>> '{facts,ask}')::int = $3
       and (status = 'open' or ended_at > $4 and outdated_by is null)`,
    [scopeId, key, ask, queriedAt],
  );
}

/** It has been asked anew, whichever request of its chain that was owed to. */
export async function clearOwed(sql: Sql, id: string): Promise<void> {
  await sql.run(
    `update rowbell.requests r set ask_again = false from rowbell.requests own
     where own.id = $1 and r.ask_again and (r.scope_id, r.key_hash) = (own.scope_id, own.key_hash)
       and r.payload #> '{facts,ask}' is not distinct from own.payload #> '{facts,ask}'`,
    [id],
  );
}
