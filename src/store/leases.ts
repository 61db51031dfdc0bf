import type { BatchRef, FreshBatch } from '../workflows/contract.ts';
import { type ActionRecord, type ActionResult, type ActionStatus, ALL, type NewAction } from './actions.ts';
import { firstPage, type Sql } from './database.ts';

/** Long enough to outlast a busy moment, and short enough that a crash holds nothing up for long. */
const LEASE_SECONDS = 15;

// With || '', the planner looks each one up by its id, and does not walk the index of all pending actions.
const UNBLOCKED =
  "(a.after_ids = '{}' or not exists (select from rowbell.actions b where b.id = any(a.after_ids) and b.status || '' = 'pending'))";

const IN_TURN = '(a.order_key is null or not exists (select from rowbell.ahead_of(a)))';

/** One with an ordering key may wait for those before it in its own step, since its lease is refused until they are done. */
const NEXT_IN_STEP = `not exists (select from rowbell.actions b where b.id = any(a.after_ids) and b.status || '' = 'pending' and b.step <> a.step)
  and not exists (select from rowbell.ahead_of(a) b where (b.batch, b.step) <> (a.batch, a.step) or b.not_before > now())`;

/** The next actions of a batch whose turn has come, in order, after the given place. */
export function readyActions(
  sql: Sql,
  batch: string,
  after: Pick<ActionRecord, 'step' | 'seq'> | undefined,
  limit: number,
): Promise<ActionRecord[]> {
  const ready = `select ${ALL} from rowbell.actions a
    where batch = $1 and status = 'pending' and (step, seq) > ($2, $3) and coalesce(not_before <= now(), true)
      and case when order_key is null then ${UNBLOCKED} else ${NEXT_IN_STEP} end
    order by step, seq limit $4`;
  return sql.rows(firstPage(ready, 'step, seq'), [batch, after?.step ?? -1, after?.seq ?? 0, limit]);
}

/** The batches whose turn it is with these ordering keys, but for those that a running check is performing. */
export function batchesInTurn(sql: Sql, keys: string[]): Promise<BatchRef[]> {
  const first = (column: string): string =>
    `(select batch, batch_kind, check_id from rowbell.actions where status = 'pending' and ${column} = key order by seq limit 1)`;
  return sql.rows(
    `select distinct batch, batch_kind from unnest($1::uuid[]) key, lateral (${first('order_key')} union all ${first('order_key_too')}) a
     where not exists (select from rowbell.checks where id = a.check_id and status = 'running')`,
    [keys],
  );
}

export interface Lease {
  id: string;
  attempts: number;
  first_tried_at: Date;
  result: ActionResult | null;
}

/** An action that ended without an error. */
export interface Success extends Pick<Settlement, 'status' | 'result'> {
  id: string;
  attempts: number;
}

/**
 * Settles some actions and leases others, in one commit. A lease is a compare-and-set: only one attempt holds an action,
 * and none while the gate is closed. A lease alone waits for the disk only if `durable`: without it, an action may pass for one that never began.
 */
export function settleAndLease(
  sql: Sql,
  successes: Success[],
  wanted: string[],
  { running, notice, durable }: { running: boolean; notice: boolean; durable: boolean },
): Promise<Lease[]> {
  return sql.rows(
    "select * from rowbell.settle_and_lease($1, $2, $3, $4, $5) where not $6 or set_config('synchronous_commit', null, true) <> ''",
    [JSON.stringify(successes), wanted, LEASE_SECONDS, running, notice, durable],
    'settle_and_lease',
  );
}

/** One that is locked is being settled, and waiting for it could deadlock. */
export async function renewLeases(sql: Sql, leases: Map<string, number>): Promise<void> {
  await sql.run(
    `update rowbell.actions set lease_until = now() + $3 * interval '1 second'
     where id in (
       select id from rowbell.actions join unnest($1::uuid[], $2::int[]) as held(id, attempts) using (id, attempts)
       where lease_until is not null for no key update of actions skip locked)`,
    [[...leases.keys()], [...leases.values()], LEASE_SECONDS],
  );
}

/** Takes back leases under which nothing was tried. It must not be repeated, since the next lease has the same number. */
export async function releaseLeases(sql: Sql, leases: Lease[]): Promise<void> {
  await sql.run(
    `update rowbell.actions set lease_until = null, attempts = attempts - 1, first_tried_at = case when attempts > 1 then first_tried_at end
     where id in (
       select id from rowbell.actions join unnest($1::uuid[], $2::int[]) as held(id, attempts) using (id, attempts)
       where lease_until is not null order by step, seq for no key update of actions)`,
    [leases.map(({ id }) => id), leases.map(({ attempts }) => attempts)],
  );
}

/** Carries out `result.abort`. Where a retry has withdrawn that meanwhile, the action stays pending. */
export async function abortLeased(sql: Sql, { id, attempts }: Lease): Promise<void> {
  await sql.run(
    `update rowbell.actions set lease_until = null, error = result ->> 'abort',
       status = case when result ? 'abort' then 'aborted' else status end, finished_at = case when result ? 'abort' then now() end
     where id = $1 and attempts = $2 and status = 'pending'`,
    [id, attempts],
  );
}

/** Maintenance has its gate. */
const cancelling = (check: string): string =>
  `select from rowbell.checks where id = ${check} and status = 'running' and cancel_reason is not null and maintenance_id is null`;

/** Its workflow hears of that only with a heartbeat, by which time it may have done much. */
export async function isBeingCancelled(sql: Sql, checkId: string): Promise<boolean> {
  return (await sql.run(cancelling('$1'), [checkId])) > 0;
}

/** Whether this attempt still has the lease, and nobody has called the action off. */
export async function isStillWanted(sql: Sql, { id, attempts }: Lease): Promise<boolean> {
  const wanted = `select from rowbell.actions a where id = $1 and attempts = $2 and status || '' = 'pending' and lease_until > now()
    and not coalesce(result ? 'abort', false) and not (batch_kind = 'check' and exists (${cancelling('a.check_id')}))`;
  return (await sql.rows(wanted, [id, attempts], 'is_still_wanted')).length > 0;
}

/** For an action that is known not to have taken effect. Gives what is left of its result. */
export async function clearDoubt(sql: Sql, { id, attempts, result }: Lease): Promise<ActionResult | null> {
  const row = await sql.one<Pick<Lease, 'result'>>(
    "update rowbell.actions set result = result - 'doubtful' where id = $1 and attempts = $2 returning result",
    [id, attempts],
  );
  return row?.result ?? result;
}

export interface Settlement {
  status: ActionStatus;
  error?: string;
  result?: ActionResult;
  /** Milliseconds until a pending action may be tried again. */
  delay?: number;
}

/** A success is recorded whoever holds the action by now, since it happened. Anything else needs the lease. */
export async function settleAction(
  sql: Sql,
  id: string,
  attempts: number,
  { status, error, result, delay }: Settlement,
): Promise<boolean> {
  const row = await sql.one<{ settled: boolean }>('select rowbell.settle($1, $2, $3, $4, $5, $6) as settled', [
    id,
    attempts,
    status,
    error,
    result,
    delay,
  ]);
  return row?.settled ?? false;
}

/** Defers a whole step together, where the cause is the server and not one action. With `having`, only those whose result has that. */
export async function deferStep(
  sql: Sql,
  { batch, step }: NewAction,
  delay: number,
  error: string,
  having?: keyof ActionResult,
): Promise<void> {
  await sql.run(
    `update rowbell.actions
     set not_before = greatest(not_before, now() + $3 * interval '1 millisecond'), first_tried_at = coalesce(first_tried_at, now()), error = $4
     where id in (select id from rowbell.actions where batch = $1 and step = $2 and status = 'pending' and coalesce(lease_until < now(), true)
       and ($5::text is null or result ? $5) for update skip locked)`,
    [batch, step, delay, error, having],
  );
}

export interface Waiting {
  queue: string;
  /** Milliseconds until its turn; null where it waits for another batch's action. */
  delay: number | null;
  ordered: boolean;
}

/** The pending action of a batch whose turn comes first. */
export function nextWaiting(sql: Sql, batch: string): Promise<Waiting | undefined> {
  return sql.one(
    `select queue, order_key is not null as ordered, case when ${UNBLOCKED} and ${IN_TURN} then ceil(greatest(0, extract(epoch from not_before - now()) * 1000))::float8 end as delay
     from rowbell.actions a where batch = $1 and status = 'pending' order by delay, step, seq limit 1`,
    [batch],
  );
}

/** Batches with work whose time came at least `idle` milliseconds ago, and that no running check is performing. */
export function idleBatches(sql: Sql, idle: number): Promise<BatchRef[]> {
  return sql.rows(
    `select distinct batch, batch_kind from rowbell.actions a
     where status = 'pending' and greatest(created_at, not_before, lease_until) <= now() - $1 * interval '1 millisecond'
       and not exists (select from rowbell.checks c where c.id = a.check_id and a.batch_kind = 'check' and c.status in ('pending', 'running'))`,
    [idle],
  );
}

/** Those that follow from a request, each with the queue of its next action. */
export function pendingBatchesOf(sql: Sql, request: string): Promise<FreshBatch[]> {
  return sql.rows(
    `select distinct on (batch) batch, batch_kind, queue from rowbell.actions
     where request_id = $1 and status || '' = 'pending' and batch_kind <> 'check' order by batch, step, seq`,
    [request],
  );
}

/** Takes the next turn that `mail.rate` allows, if that is within `patience`. Either way, says how far off it is. */
export async function takeMailTurn(
  sql: Sql,
  spacing: number,
  patience: number,
): Promise<{ taken: boolean; wait: number }> {
  return (await sql.one(
    `with turn as (
       select greatest(0, extract(epoch from next_mail_at - clock_timestamp()) * 1000)::float8 as wait from rowbell.installation for update),
     taken as (
       update rowbell.installation set next_mail_at = clock_timestamp() + (wait + $1) * interval '1 millisecond' from turn where wait <= $2)
     select wait, wait <= $2 as taken from turn`,
    [spacing, patience],
  )) as { taken: boolean; wait: number };
}

/** The types of the actions that are being performed now. */
export async function leasedTypes(sql: Sql): Promise<string[]> {
  const rows = await sql.rows<{ type: string }>(
    "select distinct type from rowbell.actions where status = 'pending' and lease_until > now() and batch_kind <> 'notice'",
  );
  return rows.map(({ type }) => type);
}

/** Why mail has been waiting for its server for longer than this, if it has. */
export async function mailOutage(sql: Sql, longer: number): Promise<string | undefined> {
  const row = await sql.one<{ error: string }>(
    `select error from rowbell.actions where status = 'pending' and batch_kind = 'notice' and error ~* '^the mail server cannot be used|relay'
       and first_tried_at < now() - $1 * interval '1 millisecond' limit 1`,
    [longer],
  );
  return row?.error;
}
