import type { Finding } from '../workflows/contract.ts';
import { type Sql, type Transaction, update } from './database.ts';

/** Inside a transaction, the gate stays as it is until the commit. */
export async function gateIsOpen(sql: Sql, runningCheck = false): Promise<boolean> {
  return (await sql.one<{ open: boolean }>('select rowbell.gate_open($1) as open', [runningCheck]))?.open === true;
}

export async function maintenanceSpans(sql: Sql, since: number): Promise<[number, number][]> {
  const rows = await sql.rows<{ from: Date; to: Date }>(
    'select started_at as from, coalesce(ended_at, now()) as to from rowbell.maintenance where coalesce(ended_at > $1, true)',
    [new Date(since)],
  );
  return rows.map(({ from, to }) => [from.getTime(), to.getTime()]);
}

export interface Window {
  id: number;
  started_at: Date;
  grace_until: Date;
  expected_end: Date | null;
  reason: string | null;
  actor: string | null;
  /** What was still at work when that was last looked for. Null until it has been. */
  busy: string[] | null;
}

export function openWindow(sql: Sql): Promise<Window | undefined> {
  return sql.one(
    'select id, started_at, grace_until, expected_end, reason, actor, busy from rowbell.maintenance where ended_at is null',
  );
}

/** Starting again keeps the window. It can only shorten the grace. */
export async function closeGate(
  tx: Transaction,
  { grace, reason, lasts }: { grace: number; reason?: string; lasts?: number },
  actor: string | null,
): Promise<Window> {
  await tx.run('select pg_advisory_xact_lock(1919907682, 1)');
  await tx.run(
    `insert into rowbell.maintenance as m (grace_until, expected_end, reason, actor)
     values (clock_timestamp() + $1 * interval '1 millisecond', now() + $2 * interval '1 millisecond', $3, $4)
     on conflict ((true)) where ended_at is null do update
     set grace_until = least(m.grace_until, excluded.grace_until), expected_end = coalesce(excluded.expected_end, m.expected_end), reason = coalesce(excluded.reason, m.reason)`,
    [grace, lasts, reason, actor],
  );
  return (await openWindow(tx)) as Window;
}

export async function endGrace(sql: Sql, id: number): Promise<void> {
  await sql.run('update rowbell.maintenance set grace_until = least(grace_until, now()) where id = $1', [id]);
}

export async function openGate(tx: Transaction): Promise<void> {
  await tx.run('update rowbell.maintenance set ended_at = now() where ended_at is null');
}

export function noteBusy(sql: Sql, id: number, busy: string[]): Promise<void> {
  return update(sql, 'maintenance', id, { busy });
}

export async function noteVerified(sql: Sql, findings: Finding[]): Promise<void> {
  await sql.run("update rowbell.installation set verified = jsonb_build_object('at', now(), 'findings', $1::jsonb)", [
    JSON.stringify(findings),
  ]);
}

export async function lastVerified(sql: Sql): Promise<{ at: string; findings: Finding[] } | undefined> {
  return (
    (await sql.one<{ verified?: { at: string; findings: Finding[] } }>('select verified from rowbell.installation'))
      ?.verified ?? undefined
  );
}
