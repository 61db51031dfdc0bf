import type { Sql } from './database.ts';
/**
 * The one clock: the store's, which its SQL reads too, so a worker's skew does no harm. `rowbell test` sets it in the
 * database itself. Inside a transaction, pass that.
 */
export async function now(sql: Sql): Promise<number> {
  return ((await sql.one<{ now: Date }>('select clock_timestamp() as now')) as { now: Date }).now.getTime();
}
