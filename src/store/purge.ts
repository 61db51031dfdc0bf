import type { Sql, Transaction } from './database.ts';

/**
 * Checks older than their alert's `keep` that nothing unfinished needs: no open request, no pending action, no retry to come,
 * and no failed action that an open exception counts on being due again.
 */
export function expiredChecks(
  sql: Sql,
  after: string,
  limit: number,
  among?: string[],
): Promise<{ id: string; alert_id: number }[]> {
  return sql.rows(
    `select c.id, c.alert_id from rowbell.alerts a join rowbell.revisions r on r.id = a.revision_id, lateral (
       select * from rowbell.checks c where alert_id = a.id and purged_at is null and finished_at < now() - r.keep and id > $1 and ($3::bigint[] is null or id = any($3))
         and status not in ('pending', 'running', 'delivering') and retry_at is null and maintenance_id is null and not group_open
         and not exists (select from rowbell.requests q where q.check_id = c.id and coalesce(q.ended_at >= now() - r.keep, true))
         and not exists (select from rowbell.actions x where x.check_id = c.id and (x.status = 'pending'
           or x.status in ('failed', 'skipped', 'aborted', 'unmet', 'replaced') and exists (
             select from rowbell.exceptions e where e.scope_id = x.scope_id and e.resolved_at is null and x.id = any(e.action_ids)
               and (x.key_hash is null or e.key_hash = x.key_hash))))
       order by id limit $2) c
     order by c.id limit $2`,
    [after, limit, among],
  );
}

/** A retry holds its alert's lock, and refuses a check that is marked. So under that lock, what is still expired can go. */
export async function markForPurge(tx: Transaction, found: { id: string; alert_id: number }[]): Promise<void> {
  const locked = await tx.rows<{ id: number }>(
    'select id from rowbell.alerts where id = any($1) for no key update skip locked',
    [found.map(({ alert_id }) => alert_id)],
  );
  const ids = found.flatMap(({ id, alert_id }) => (locked.some((each) => each.id === alert_id) ? id : []));
  const still = (await expiredChecks(tx, '0', ids.length, ids)).map(({ id }) => id);
  await tx.run('update rowbell.checks set purged_at = now(), purging = true where id = any($1)', [still]);
}

/** Those that a purge which crashed has left are among them. */
export async function markedChecks(sql: Sql): Promise<string[]> {
  return (await sql.rows<{ id: string }>('select id from rowbell.checks where purging')).map(({ id }) => id);
}

/** A page at a time, since one check may have millions. */
export function deleteCheckRows(sql: Sql, checkIds: string[]): Promise<number> {
  return sql.run(
    'delete from rowbell.check_rows where ctid = any(array(select ctid from rowbell.check_rows where check_id = any($1) limit 50000))',
    [checkIds],
  );
}

/** A SQL action that will not be tried again, so that its mark in the source can go. */
export interface Spent {
  id: string;
  revision: number;
}

const SPENT = "id, (payload ->> 'revision')::int as revision";

/** With their seats, messages, replies, trails and actions. */
async function deleteRequests(
  tx: Transaction,
  condition: string,
  value: unknown,
): Promise<{ count: number; spent: Spent[] }> {
  const locked = await tx.rows<{ id: string }>(
    `select id from rowbell.requests r where ${condition} for update skip locked`,
    [value],
  );
  // A retry may have committed since that statement began.
  const gone = await tx.rows<{ id: string; action_id: string }>(
    `delete from rowbell.requests where id = any(array(select id from rowbell.requests r where id = any($2) and ${condition})) returning id, action_id`,
    [value, locked.map(({ id }) => id)],
  );
  const ids = gone.map(({ id }) => id);
  await tx.run('delete from rowbell.logs where request_id = any($1)', [ids]);
  const spent = await tx.rows<Spent>(
    `with gone as (
       delete from rowbell.actions a where request_id = any($1) or id = any($2) and exists (select from rowbell.checks where id = a.check_id and purged_at is not null)
       returning *)
     select ${SPENT} from gone where type = 'sql'`,
    [ids, gone.map(({ action_id }) => action_id)],
  );
  return { count: ids.length, spent };
}

/** A page of those that ended longer ago than this, and that nothing unfinished needs. */
export function purgeRequests(tx: Transaction, keep: number): Promise<{ count: number; spent: Spent[] }> {
  return deleteRequests(
    tx,
    `ended_at < now() - $1 * interval '1 millisecond'
       and not exists (select from rowbell.actions where request_id = r.id and status = 'pending')
       and not exists (select from rowbell.requests f where f.check_id = r.check_id and f.parent_id = r.id and f.status = 'open')
       and not (ask_again and exists (select from rowbell.exceptions e where (e.scope_id, e.key_hash) = (r.scope_id, r.key_hash) and resolved_at is null))
     limit 500`,
    keep,
  );
}

/** Leaves each check's summary line, and the whole record of each request that anyone was asked. */
export async function purgeChecks(tx: Transaction, ids: string[]): Promise<Spent[]> {
  await tx.run('update rowbell.checks set purging = false where id = any($1)', [ids]);
  const { spent } = await deleteRequests(tx, 'check_id = any($1) and undeliverable and parent_id is null', ids);
  await tx.run('delete from rowbell.changes where check_id = any($1)', [ids]);
  await tx.run('delete from rowbell.logs where check_id = any($1) and request_id is null', [ids]);
  await tx.run('delete from rowbell.evaluations where check_id = any($1)', [ids]);
  const performed = await tx.rows<Spent>(
    `with gone as (
       delete from rowbell.actions a where check_id = any($1) and request_id is null and not exists (select from rowbell.requests where action_id = a.id))
     select ${SPENT} from rowbell.actions where check_id = any($1) and type = 'sql' and (request_id is null or status = 'done')`,
    [ids],
  );
  return [...spent, ...performed];
}

/** What belongs to no check: resolved exceptions go by their alert's `keep`, and the rest after 90 days. */
export async function purgeLeftovers(sql: Sql): Promise<void> {
  await sql.run(
    `delete from rowbell.exceptions where ctid = any(array(
       select e.ctid from rowbell.scopes s join rowbell.alerts a on a.id = s.alert_id join rowbell.revisions r on r.id = a.revision_id,
         lateral (select ctid from rowbell.exceptions where scope_id = s.id and resolved_at < now() - r.keep) e limit 200000))
     and resolved_at is not null`,
  );
  await sql.run("delete from rowbell.actions where check_id is null and finished_at < now() - interval '90 days'");
  await sql.run("delete from rowbell.replies where request_id is null and received_at < now() - interval '90 days'");
  await sql.run("delete from rowbell.listening where through < now() - interval '90 days'");
  await sql.run('delete from rowbell.credentials where expires_at < now()');
  await sql.run("delete from rowbell.submissions where at < now() - interval '1 day'");
  await sql.run("delete from rowbell.attempts where since < now() - interval '1 hour'");
  await sql.run("delete from rowbell.stream where at < now() - interval '90 days'");
  await sql.run("delete from rowbell.notices where told_at < now() - interval '90 days'");
}
