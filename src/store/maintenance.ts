import type { Sql } from './database.ts';

/** Inside a transaction, the gate stays as it is until the commit. */
export async function gateIsOpen(sql: Sql, runningCheck = false): Promise<boolean> {
  return (await sql.one<{ open: boolean }>('select rowbell.gate_open($1) as open', [runningCheck]))?.open === true;
}
