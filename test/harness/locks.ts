/** How many sessions in this pool's database wait for a lock. */
export const waitingIn = async (pool) =>
  (await pool.query("select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"))
    .rowCount;
