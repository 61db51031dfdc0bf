import type { Sql } from './database.ts';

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
