import { AFTER_FAILURE } from './actions.ts';
import type { Sql } from './database.ts';

export interface Failure {
  /** Differs for each attempt. */
  id: string;
  alert: string;
  at: Date;
  error: string;
}

/** Of checks, and of the actions that no check's end accounts for, oldest first. */
export function failuresSince(sql: Sql, since: Date): Promise<Failure[]> {
  return sql.rows(
    `select c.id || '/' || attempt as id, a.name as alert, finished_at as at, error
     from rowbell.checks c join rowbell.alerts a on a.id = c.alert_id where status = 'failed' and finished_at >= $1
     union all
     select x.id || '/' || attempts, a.name, x.finished_at, x.name || ': ' || x.error
     from rowbell.actions x join rowbell.checks c on c.id = x.check_id join rowbell.alerts a on a.id = c.alert_id
     where batch_kind <> 'check' and x.status in ('failed', 'partial', 'replaced') and x.finished_at >= $1 and x.error <> $2
     order by at`,
    [since, AFTER_FAILURE],
  );
}
