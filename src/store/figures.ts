import type { Sql } from './database.ts';

export interface Bar {
  /** The most that one check in this span found. */
  exceptions: number;
  failed: boolean;
}

/** From the first check since `from` until now, in equal spans. A span with no check has no bar. */
export async function exceptionsOverTime(
  sql: Sql,
  alertId: number,
  from: Date,
  spans: number,
): Promise<{ from: Date; bars: (Bar & { place: number })[] }> {
  const first = await sql.one<{ at: Date | null }>(
    'select min(started_at) as at from rowbell.checks where alert_id = $1 and started_at >= $2',
    [alertId, from],
  );
  const start = first?.at ?? from;
  const bars = await sql.rows<Bar & { place: number }>(
    `select least($3 - 1, floor(date_part('epoch', started_at - $2) * $3 / greatest(60, date_part('epoch', now() - $2))))::int as place,
       max(exceptions) as exceptions, bool_or(status = 'failed') as failed
     from rowbell.checks where alert_id = $1 and started_at >= $2 and status <> 'running' group by 1 order by 1`,
    [alertId, start, spans],
  );
  return { from: start, bars };
}

export interface Figure {
  labels: Record<string, string>;
  value: number;
}

const RECENT = `rowbell.alerts a join rowbell.checks c on c.alert_id = a.id and c.purged_at is null and c.finished_at > now() - interval '1 hour'`;

/** Each reads only recent or unfinished rows, so a scrape costs the same however long history is. */
export const FIGURES = {
  checks_last_hour: [
    'Checks that ended in the last hour',
    `select json_build_object('alert', a.name, 'status', c.status), sum(due_times) from ${RECENT} group by a.name, c.status`,
  ],
  checks_unfinished: [
    'Checks that are pending, running or delivering',
    "select json_build_object('status', status), count(*) from rowbell.checks where status in ('pending', 'running', 'delivering') group by status",
  ],
  check_lateness_seconds: [
    'The longest that a scheduled check began after its due time, in the last hour',
    `select json_build_object('alert', a.name), max(extract(epoch from started_at - scheduled_for)) from ${RECENT} where cause = 'schedule' and attempt = 1 and started_at is not null group by a.name`,
  ],
  alert_overdue_seconds: [
    'How long a due time has been waiting',
    "select json_build_object('alert', name), greatest(0, extract(epoch from now() - next_due_at)) from rowbell.alerts where dropped_at is null and not paused and next_due_at is not null",
  ],
  alert_failing: [
    '1 while an alert is failing',
    "select json_build_object('alert', name), (failing_since is not null)::int from rowbell.alerts where dropped_at is null",
  ],
  actions_last_hour: [
    'The actions of checks that ended in the last hour',
    `select json_build_object('type', x.type, 'status', x.status), count(*) from ${RECENT} join rowbell.actions x on x.check_id = c.id group by x.type, x.status`,
  ],
  actions_pending: [
    'Actions that wait to be performed',
    "select '{}'::json, count(*) from rowbell.actions where status = 'pending'",
  ],
  open_requests: [
    'Requests that wait for a response',
    "select '{}'::json, count(*) from rowbell.requests where status = 'open'",
  ],
  changes_waiting: [
    'Relayed changes that no check has taken yet',
    "select '{}'::json, count(*) from rowbell.changes where check_id is null",
  ],
  maintenance: ['1 during maintenance', "select '{}'::json, count(*) from rowbell.maintenance where ended_at is null"],
} as const;

export function readFigure(sql: Sql, name: keyof typeof FIGURES): Promise<Figure[]> {
  return sql.rows(`select labels, value::float8 from (${FIGURES[name][1]}) as figure(labels, value)`);
}
