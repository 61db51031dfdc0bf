import type { Payload } from '../rules/payload.ts';
import type { Outdated } from '../rules/row-changes.ts';
import type { BatchRef } from '../workflows/contract.ts';
import { type Sql, update } from './database.ts';

/**
 * `partial`: some recipients have the mail and others were refused. `skipped`: an earlier action failed.
 * `unmet`: its condition was false. `replaced`: a later check made a new action for the same exception.
 * `outdated`: it belongs to a response, and the row was no longer as it had been asked about.
 */
export type ActionStatus =
  'pending' | 'done' | 'previewed' | 'partial' | 'failed' | 'skipped' | 'aborted' | 'unmet' | 'replaced' | 'outdated';

export interface NewAction extends BatchRef {
  id: string;
  step: number;
  after_ids: string[];
  check_id?: string | null;
  request_id?: string | null;
  scope_id?: number | null;
  /** In hex. */
  key?: string | null;
  type: string;
  name: string;
  queue: string;
  on_error: 'stop' | 'continue' | 'abort';
  payload: Payload;
  /** Its one or two ordering keys. It waits while an earlier action with either is pending. */
  order?: string[];
}

export interface ActionResult {
  /** What was done, in a line. */
  summary?: string;
  to?: string[];
  /** Recipients who have the mail, and those who were refused for good. */
  delivered?: string[];
  refused?: Record<string, string>;
  /** Those whom its channel does not know, and who are mailed instead. */
  mailed?: string[];
  /** Those whom the server deferred, in the order in which they get their next turn. */
  deferred?: string[];
  /** An attempt ended with its outcome unknown, so only this very action may settle it. */
  doubtful?: boolean;
  /** It has failed once for that doubt, so a person who retries it knows. */
  warned?: boolean;
  /** A try at a command was killed at its timeout, without saying how far it had got. */
  killed?: boolean;
  /** Why its batch was aborted, at a time when it may have begun. It is aborted too once it is known not to have. */
  abort?: string;
  /** How many attempts at a SQL action timed out with no word from the source. */
  unanswered?: number;
  /** The check that it asks for has been started. */
  started?: boolean;
  outdated?: Outdated;
  /** What a mail's attachment had to shrink to. */
  attachment?: 'plain' | 'zipped' | 'left out';
  /** How often a worker died with it in hand. */
  crashes?: number;
}

export interface ActionRecord extends NewAction {
  seq: string;
  order_key: string | null;
  order_key_too: string | null;
  status: ActionStatus;
  attempts: number;
  first_tried_at: Date | null;
  not_before: Date | null;
  lease_until: Date | null;
  error: string | null;
  result: ActionResult | null;
  created_at: Date;
  finished_at: Date | null;
}

/** The error of an action that was skipped. */
export const AFTER_FAILURE = 'an earlier action failed';

export const ALL = "a.*, encode(a.key_hash, 'hex') as key";

const unbegun = (action: string): string =>
  `(${action}.lease_until is null and not coalesce(${action}.result ? 'doubtful', false))`;

export async function insertActions(sql: Sql, actions: NewAction[]): Promise<void> {
  if (actions.length === 0) return;
  await sql.run(
    `insert into rowbell.actions (id, batch, batch_kind, step, after_ids, check_id, request_id, scope_id, key_hash, type, name, queue, on_error, payload, order_key, order_key_too, size)
     select id, batch, batch_kind, step, after_ids, check_id, request_id, scope_id, decode(key, 'hex'), type, name, queue, on_error, payload,
       "order"[1], "order"[2], octet_length(payload::text)
     from jsonb_to_recordset($1) as a(id uuid, batch text, batch_kind text, step integer, after_ids uuid[], check_id bigint, request_id bigint,
       scope_id integer, key text, type text, name text, queue text, on_error text, payload jsonb, "order" uuid[])`,
    [JSON.stringify(actions)],
  );
}

export function findAction(sql: Sql, id: string): Promise<ActionRecord | undefined> {
  return sql.one(`select ${ALL} from rowbell.actions a where id = $1`, [id]);
}

/** At most two, which shows whether the start of an id names one. */
export function actionsBeginning(sql: Sql, start: string): Promise<ActionRecord[]> {
  const ends = ['0', 'f'].map((digit) => start.replaceAll('-', '').padEnd(32, digit));
  return sql.rows(`select ${ALL} from rowbell.actions a where id between $1 and $2 limit 2`, ends);
}

export function actionsOfRequest(sql: Sql, requestId: string): Promise<ActionRecord[]> {
  return sql.rows(`select ${ALL} from rowbell.actions a where request_id = $1 order by seq`, [requestId]);
}

export function responseActions(sql: Sql, requestId: string): Promise<ActionRecord[]> {
  return sql.rows(
    `select ${ALL} from rowbell.actions a where request_id = $1 and batch_kind = 'response' order by step`,
    [requestId],
  );
}

export async function outdateBatch(sql: Sql, batch: string): Promise<void> {
  await sql.run(
    "update rowbell.actions set status = 'outdated', finished_at = now() where batch = $1 and status = 'pending'",
    [batch],
  );
}

/** Within its batch only: a resolution in a later one waits for the report, whatever becomes of it. Summaries are not skipped: they drop failed rows when they are performed. */
export async function skipDependents(sql: Sql, { id, batch }: NewAction): Promise<void> {
  await sql.run(
    `update rowbell.actions set status = 'skipped', error = $3, finished_at = now()
     where after_ids <> '{}' and after_ids @> array[$1::uuid] and batch = $2 and status || '' = 'pending' and payload #> '{facts,summary}' is null`,
    [id, batch, AFTER_FAILURE],
  );
}

/** Those of these actions that keep the later actions of their exceptions from being performed. */
export async function stoppersAmong(sql: Sql, ids: string[]): Promise<string[]> {
  const rows = await sql.rows<{ id: string }>(
    `select id from rowbell.actions where id = any($1) and error is not null
       and (status in ('skipped', 'aborted') or status in ('failed', 'replaced') and on_error <> 'continue')`,
    [ids],
  );
  return rows.map(({ id }) => id);
}

export function updatePayload(sql: Sql, id: string, payload: Payload): Promise<void> {
  return update(sql, 'actions', id, { payload });
}

/**
 * Spares an action that may have happened: aborted, it would be replaced under a new id, and could happen twice. So too a
 * request that some have had: its deadline runs, and the silence of those who were never asked would count. A check's SQL that
 * is spared gets `result.abort`, since its source can tell. Returns the first that it aborted, or marked so.
 */
export function abortBatch(sql: Sql, batch: string, reason: string): Promise<ActionRecord | undefined> {
  // Locked in the order in which they are leased and settled, or the two would deadlock.
  return sql.one(
    `with locked as (
       select id, ${unbegun('a')} as unbegun from rowbell.actions a
       where batch = $1 and status = 'pending' and (${unbegun('a')} or type = 'sql' and batch_kind = 'check' and not coalesce(result ? 'abort', false))
         and not exists (select from rowbell.requests where action_id = a.id and status = 'open' and sent_at is not null)
       order by step, seq for no key update),
     aborted as (
       update rowbell.actions a set status = 'aborted', error = $2, finished_at = now()
       from locked where a.id = locked.id and unbegun returning ${ALL}),
     marked as (
       update rowbell.actions a set result = coalesce(result, '{}') || jsonb_build_object('abort', $2::text)
       from locked where a.id = locked.id and not unbegun returning ${ALL})
     select * from aborted union all select * from marked order by step, seq limit 1`,
    [batch, reason],
  );
}

/**
 * Makes what is not done pending again: all of a check's, or one request's, or one action and those that waited for it.
 * It withdraws `result.abort` too. A `check` action that is only `resumed`, by maintenance, keeps its first try, which tells that from a retry.
 * A response's step stays as it is while a later one is pending, whose own change its second look would object to. Returns their batches.
 */
export function reviveActions(
  sql: Sql,
  checkId: string,
  statuses: ActionStatus[],
  only: { action?: string; request?: string; kind?: BatchRef['batch_kind']; resumed?: boolean } = {},
): Promise<BatchRef[]> {
  return sql.rows(
    `with recursive chosen as (
       select id from rowbell.actions where check_id = $1 and batch_kind <> 'errors' and batch_kind = coalesce($5, batch_kind) and ($3::uuid is null or id = $3) and ($4::bigint is null or request_id = $4)
       union select a.id from rowbell.actions a join chosen on a.after_ids @> array[chosen.id] where a.after_ids <> '{}' and $3::uuid is not null),
     revived as (
       update rowbell.actions set status = 'pending', error = null, not_before = null, first_tried_at = case when $6 and type = 'check' then first_tried_at end, finished_at = null, result = result - 'refused' - 'unanswered' - 'crashes' - 'abort'
       where id in (
         select id from rowbell.actions a where id in (select id from chosen) and (status = any($2) or status = 'pending' and result ? 'abort')
           and not (batch_kind = 'response' and exists (
             select from rowbell.actions b where b.batch = a.batch and b.step > a.step and b.status = 'pending' and b.type not in ('email', 'slack')))
         order by step, seq for no key update)
       returning batch, batch_kind, request_id),
     reopened as (
       update rowbell.requests r set carried_out = null, note = null, ask_again = false
       from revived where r.id = revived.request_id and batch_kind = 'response')
     select distinct batch, batch_kind from revived`,
    [checkId, statuses, only.action, only.request, only.kind, only.resumed],
  );
}

/** The requests of a check whose answers are still being carried out, and have steps in these states. */
export async function requestsWithSteps(sql: Sql, checkId: string, statuses: ActionStatus[]): Promise<string[]> {
  const rows = await sql.rows<{ request_id: string }>(
    `select request_id from rowbell.actions where check_id = $1 and batch_kind = 'response'
     group by 1 having bool_or(status = any($2)) and bool_or(status = 'pending') order by 1`,
    [checkId, statuses],
  );
  return rows.map(({ request_id }) => request_id);
}

/** A look that is a step of its own serves one try, soon after it. Where it cannot, it is to be taken again first. Only a new lease sets `first_tried_at` again. */
export async function spendLook(sql: Sql, requestId: string): Promise<boolean> {
  const look = await sql.one<{ status: ActionStatus }>(
    `update rowbell.actions
     set status = case when status = 'done' and finished_at > now() - interval '5 minutes' and first_tried_at is not null then status else 'pending' end,
       first_tried_at = null
     where request_id = $1 and type = 'look' returning status`,
    [requestId],
  );
  return look?.status !== 'pending';
}

/** One of a check's pending actions that could undo what a later change to its row has done, or is doing. */
export function overtakenAction(sql: Sql, checkId: string): Promise<Pick<ActionRecord, 'id' | 'name'> | undefined> {
  return sql.one(
    `select a.id, a.name from rowbell.actions a join rowbell.actions b on b.order_key = a.order_key and b.seq > a.seq and b.name = a.name
       and (b.status = 'done' or b.status = 'pending' and b.first_tried_at is not null and not ${unbegun('b')})
     where a.check_id = $1 and a.status = 'pending' and a.type not in ('email', 'slack') and a.key_hash is not null and a.order_key is not null limit 1`,
    [checkId],
  );
}

export async function replaceActions(sql: Sql, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  await sql.run(
    "update rowbell.actions set status = 'replaced' where id = any($1) and status in ('failed', 'skipped', 'aborted', 'unmet')",
    [ids],
  );
}

/** A scope's actions that have not reached anyone, by id: true while they still may. A replaced summary may still be another exception's. */
export async function undeliveredOf(sql: Sql, scopeId: number): Promise<Map<string, boolean>> {
  const rows = await sql.rows<{ id: string; pending: boolean }>(
    `select id, status = 'pending' or coalesce(lease_until > now(), false) as pending from rowbell.actions
     where scope_id = $1 and status in ('pending', 'failed', 'skipped', 'aborted', 'unmet', 'replaced') and (status <> 'replaced' or key_hash is null)`,
    [scopeId],
  );
  return new Map(rows.map(({ id, pending }) => [id, pending]));
}

export interface Tally {
  status: ActionStatus;
  count: number;
  /** A few of their different errors, each after its action's name. */
  errors: string[] | null;
}

export function tallyOf(sql: Sql, checkId: string): Promise<Tally[]> {
  return sql.rows(
    `select status, count(*)::int, (array_agg(distinct name || ': ' || error) filter (where error is not null))[1:20] as errors
     from rowbell.actions where check_id = $1 and batch_kind = 'check' group by status`,
    [checkId],
  );
}

export async function actionIdsOfCheck(sql: Sql, checkId: string, prefix: string): Promise<string[]> {
  const rows = await sql.rows<{ id: string }>(
    'select id from rowbell.actions where check_id = $1 and starts_with(id::text, $2)',
    [checkId, prefix],
  );
  return rows.map(({ id }) => id);
}
