import { insert, type Sql } from './database.ts';

export async function addLog(sql: Sql, checkId: string, message: string, requestId?: string): Promise<void> {
  await insert(sql, 'logs', { check_id: checkId, request_id: requestId, message });
}

/** The last lines, since how it ended matters most. */
export function logOf(sql: Sql, checkId: string, requestId?: string): Promise<{ at: Date; message: string }[]> {
  return sql.rows(
    `select at, message from (
       select * from rowbell.logs where check_id = $1 and request_id is not distinct from $2 order by id desc limit 5000) last
     order by id`,
    [checkId, requestId],
  );
}
