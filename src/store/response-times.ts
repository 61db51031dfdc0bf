// How long things take, for an alert's owner. Times are in milliseconds.

import type { Sql } from './database.ts';
import { OWN_SCOPE } from './exception-lists.ts';

export interface Durations {
  count: number;
  median: number | null;
  /** Nine in ten took no longer. */
  most: number | null;
}

const LATEST = 1000;

async function durations(sql: Sql, spans: string, alertId: number): Promise<Durations> {
  const share = (part: number): string =>
    `percentile_disc(${part}) within group (order by date_part('epoch', span) * 1000)`;
  return (await sql.one(`select count(*)::int, ${share(0.5)} as median, ${share(0.9)} as most from (${spans}) latest`, [
    alertId,
  ])) as Durations;
}

export const timesOpen = (sql: Sql, alertId: number): Promise<Durations> =>
  durations(
    sql,
    `select resolved_at - first_seen as span from rowbell.scopes s, lateral (
       select * from rowbell.exceptions where scope_id = s.id and resolved_at is not null order by resolved_at desc limit ${LATEST}) e
     where alert_id = $1 order by resolved_at desc limit ${LATEST}`,
    alertId,
  );

export const timesToAnswer = (sql: Sql, alertId: number): Promise<Durations> =>
  durations(
    sql,
    `select ended_at - sent_at as span from rowbell.requests where alert_id = $1 and status = 'answered' and sent_at <= ended_at order by id desc limit ${LATEST}`,
    alertId,
  );

export async function oldestOpen(sql: Sql, alertId: number): Promise<Date | null> {
  const row = await sql.one<{ at: Date | null }>(
    `select min((select min(first_seen) from rowbell.exceptions where scope_id = s.id and resolved_at is null)) as at from rowbell.scopes s where alert_id = $1 and ${OWN_SCOPE}`,
    [alertId],
  );
  return row?.at ?? null;
}

export interface AwaitedPerson {
  person: string;
  requests: number;
  since: Date;
  deadline: Date | null;
}

/** Whoever has the most comes first. */
export function peopleAwaited(sql: Sql, alertId: number): Promise<AwaitedPerson[]> {
  return sql.rows(
    `select person, count(*)::int as requests, min(coalesce(sent_at, created_at)) as since, min(deadline) as deadline
     from rowbell.requests r join rowbell.seats s on s.request_id = r.id
     where alert_id = $1 and status = 'open' and not lost and vote is null and role in ('to', 'cc', 'bcc', 'member') group by 1 order by 2 desc, 1`,
    [alertId],
  );
}
