import { take, upTo } from '../../base/iterables.ts';
import type { Schedule } from '../../definitions/schedule/schedule.ts';
import { dueTimes } from '../../rules/calendar/due-times.ts';
import type { Missed } from '../../rules/misfires.ts';
import type { AlertRecord } from '../../store/alerts.ts';
import { insertCheck } from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import type { Sql } from '../../store/database.ts';
export function nextDueAt(schedule: Schedule | undefined, after: number, lastRun: number | undefined): Date | null {
  const [next] = schedule ? take(dueTimes(schedule, after, lastRun), 1) : [];
  return next === undefined ? null : new Date(next);
}

export function owedTimes(
  record: AlertRecord,
  schedule: Schedule,
  until: number,
  after = record.accounted_through.getTime(),
): Generator<number> {
  return upTo(dueTimes(schedule, after, record.last_run?.getTime()), until);
}

export async function recordMissed(
  sql: Sql,
  record: AlertRecord,
  { from, through, count }: Omit<Missed, 'reason'>,
  status: 'skipped' | 'misfired',
  error: string,
): Promise<void> {
  await insertCheck(sql, {
    alert_id: record.id,
    revision_id: record.revision_id,
    cause: 'schedule',
    cause_key: new Date(from).toISOString(),
    status,
    error,
    scheduled_for: new Date(from),
    covers_through: count > 1 ? new Date(through) : null,
    due_times: count,
    finished_at: new Date(await now(sql)),
  });
}
