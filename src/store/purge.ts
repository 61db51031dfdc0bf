import type { Sql, Transaction } from './database.ts';

/**
 * Checks older than their alert's `keep` that nothing unfinished needs: no open request, no pending action, no retry to come,
 * and no failed action that an open exception counts on being due again.
 */
export function expiredChecks(sql: Sql, after: string, limit: number): Promise<{ id: string; revision_id: number }[]> {
  return sql.rows(
    `select c.id, c.revision_id from rowbell.alerts a join rowbell.revisions r on r.id = a.revision_id, lateral (
       select * from rowbell.checks c where alert_id = a.id and purged_at is null and finished_at < now() - r.keep and id > $1
         and status not in ('pending', 'running', 'delivering') and retry_at is null and maintenance_id is null and not group_open
         and not exists (select from rowbell.requests q where q.check_id = c.id and coalesce(q.ended_at >= now() - r.keep, true))
         and not exists (select from rowbell.actions x where x.check_id = c.id and (x.status = 'pending'
           or x.status in ('failed', 'skipped', 'aborted', 'unmet', 'replaced') and exists (
             select from rowbell.exceptions e where e.scope_id = x.scope_id and e.resolved_at is null and x.id = any(e.action_ids)
               and (x.key_hash is null or e.key_hash = x.key_hash))))
       order by id limit $2) c
     order by c.id limit $2`,
    [after, limit],
  );
}

/** A page at a time, since one check may have millions. */
export function deleteCheckRows(sql: Sql, checkIds: string[]): Promise<number> {
  return sql.run(
    'delete from rowbell.check_rows where ctid = any(array(select ctid from rowbell.check_rows where check_id = any($1) limit 50000))',
    [checkIds],
  );
}

/** Leaves each check's summary line. Returns the SQL actions that went, whose marks in the sources can go too. */
export async function purgeChecks(tx: Transaction, ids: string[]): Promise<{ id: string; check_id: string }[]> {
  await tx.run('update rowbell.checks set purged_at = now() where id = any($1)', [ids]);
  await tx.run('delete from rowbell.requests where check_id = any($1)', [ids]);
  await tx.run('delete from rowbell.changes where check_id = any($1)', [ids]);
  await tx.run('delete from rowbell.logs where check_id = any($1)', [ids]);
  await tx.run('delete from rowbell.evaluations where check_id = any($1)', [ids]);
  return tx.rows(
    "with gone as (delete from rowbell.actions where check_id = any($1) returning id, check_id, type) select id, check_id from gone where type = 'sql'",
    [ids],
  );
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
  await sql.run("delete from rowbell.attempts where since < now() - interval '1 hour'");
  await sql.run("delete from rowbell.stream where at < now() - interval '90 days'");
  await sql.run("delete from rowbell.notices where told_at < now() - interval '90 days'");
}
