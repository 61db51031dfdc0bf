import { insert, type Sql } from './database.ts';
import type { Listing } from './listing.ts';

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

/** The last lines of all checks and requests, after the line with this id. */
export function latestLogs(
  sql: Sql,
  after: string,
  limit: number,
): Promise<{ id: string; at: Date; alert: string; message: string }[]> {
  return sql.rows(
    `select * from (
       select l.id, l.at, a.name as alert, message from rowbell.logs l join rowbell.checks c on c.id = l.check_id join rowbell.alerts a on a.id = c.alert_id
       where l.id > $1 order by l.id desc limit $2) last
     order by id`,
    [after, limit],
  );
}

export function logListing(checkId: string): Listing<{ at: Date; message: string }> {
  return {
    query: 'select at, message from rowbell.logs where check_id = $1 and request_id is null',
    values: [checkId],
    usual: 'id',
    orders: { at: 'id' },
  };
}
