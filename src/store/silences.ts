import { insert, type Sql } from './database.ts';

export interface Silence {
  id?: number;
  /** As a person would type it. Null silences the whole alert. */
  key: string | null;
  /** For a snooze: its exception, with the hash in hex. */
  scope_id?: number | null;
  key_hash?: string | null;
  until: Date;
  actor: string | null;
}

/** Replaces any silence that is typed the same, and these others. */
export async function setSilence(sql: Sql, alertId: number, silence: Silence, replaced: Silence[] = []): Promise<void> {
  await sql.run(
    'delete from rowbell.silences where until <= now() or (alert_id = $1 and (key is not distinct from $2 or id = any($3)))',
    [alertId, silence.key, replaced.map(({ id }) => id)],
  );
  await insert(sql, 'silences', { alert_id: alertId, ...silence });
}

/** Replaces only this person's own. */
export async function setSnooze(
  sql: Sql,
  alertId: number,
  { key, scope_id, key_hash, until, actor }: Silence,
): Promise<void> {
  await sql.run(
    `with earlier as (delete from rowbell.silences where alert_id = $1 and (until <= now() or key_hash = decode($3, 'hex') and actor = $5 and scope_id = $6))
     insert into rowbell.silences (alert_id, key, key_hash, until, actor, scope_id) values ($1, $2, decode($3, 'hex'), $4, $5, $6)`,
    [alertId, key, key_hash, until, actor, scope_id],
  );
}

export async function endSilence(sql: Sql, alertId: number, id: string): Promise<void> {
  await sql.run('delete from rowbell.silences where alert_id = $1 and id::text = $2', [alertId, id]);
}

export async function silencedAlerts(sql: Sql): Promise<Set<number>> {
  return new Set(
    (await sql.rows<{ id: number }>('select distinct alert_id as id from rowbell.silences')).map(({ id }) => id),
  );
}

export async function endSnoozes(sql: Sql, scopeId: number, keys: string[]): Promise<void> {
  if (keys.length > 0)
    await sql.run("delete from rowbell.silences where scope_id = $1 and encode(key_hash, 'hex') = any($2)", [
      scopeId,
      keys,
    ]);
}

export function silencesOf(sql: Sql, alertId: number): Promise<Silence[]> {
  return sql.rows(
    "select id, key, scope_id, encode(key_hash, 'hex') as key_hash, until, actor from rowbell.silences where alert_id = $1 and until > clock_timestamp() order by until desc",
    [alertId],
  );
}

export interface SnoozeLink {
  action_id: string;
  address: string;
  used_at: Date | null;
}

export async function addSnoozeLink(sql: Sql, hash: Buffer, action: string, address: string): Promise<void> {
  await insert(sql, 'snooze_links', { hash, action_id: action, address });
}

export function findSnoozeLink(sql: Sql, hash: Buffer): Promise<SnoozeLink | undefined> {
  return sql.one('select * from rowbell.snooze_links where hash = $1', [hash]);
}

export async function useSnoozeLink(sql: Sql, hash: Buffer): Promise<void> {
  await sql.run('update rowbell.snooze_links set used_at = now() where hash = $1 and used_at is null', [hash]);
}
