import { take } from '../../base/iterables.ts';
import type { Schedule } from '../../definitions/schedule/schedule.ts';
import { firesAt, firingSpec, LONGEST_POLL } from '../../rules/calendar/firing-spec.ts';
import type { AlertRecord } from '../../store/alerts.ts';
import { now } from '../../store/clock.ts';
import { ids } from '../../workflows/contract.ts';
import type { Context } from '../context.ts';
import { owedTimes } from './owed-times.ts';

interface Inferred {
  /** Unknown where Temporal was not asked. */
  paused?: boolean;
  /** Whether a firing shows that the Schedule is at work up to `lookedAt`. */
  live: boolean;
  /** A span in which due times brought no firing, which only a pause explains. */
  gap?: [number, number];
  /** When the Schedule began its work. No firing will come for a due time before that. */
  began?: number;
  /** Whether a firing waits behind the run that is at work, and none has started since the alert was last seen. */
  queued?: boolean;
}

/**
 * Temporal keeps no record of a pause. But outside one, the first due time always brings a firing, even after an
 * outage. So due times before the first firing since the alert was last seen fell in a pause.
 */
export async function inferPauses(
  context: Context,
  record: AlertRecord,
  schedule: Schedule,
  firedAt: number | undefined,
  lookedAt: number,
): Promise<Inferred> {
  const owed = take(owedTimes(record, schedule, lookedAt), 2);
  const routine = owed.length === 0 || (owed.length === 1 && (owed[0] === firedAt || schedule.countedFromLastRun));
  if (routine && (!record.paused || firedAt === undefined) && (firedAt !== undefined || owed.length === 0))
    return { live: firedAt !== undefined };
  const described = await context.workflows.schedules.describe(record.name);
  if (!described) return { live: true };
  if (described.paused) return { paused: true, live: false };
  const seen = record.seen_through.getTime();
  // Its Schedule follows only its next due time, so a firing that is missing shows nothing. The sweep notes its pauses.
  if (schedule.countedFromLastRun)
    return {
      paused: false,
      live: true,
      gap: record.paused ? [seen, (await now(context.store)) - LONGEST_POLL] : undefined,
    };
  if (firedAt !== undefined && firedAt <= seen) return { paused: false, live: true };
  const spec = firingSpec(schedule);
  const firings = described.firings
    .map(({ scheduledAt }) => scheduledAt)
    .filter((time) => time > seen && firesAt(spec, time));
  const first = Math.min(...firings, firedAt ?? Number.POSITIVE_INFINITY);
  const began = described.createdAt;
  if (!Number.isFinite(first)) return { paused: false, live: false, began, queued: described.queued };
  // While a firing, a trigger or a backfill waits its turn, Temporal drops the next firings. That is no pause.
  const dueWhileWaiting = (since: number, until: number): boolean =>
    take(owedTimes(record, schedule, until, Math.max(seen, since)), 1).length > 0;
  const waitedUntil = described.firings
    .filter(({ scheduledAt, takenAt }) => scheduledAt < first && dueWhileWaiting(scheduledAt, takenAt))
    .map(({ takenAt }) => takenAt);
  const from = Math.max(seen, began, ...waitedUntil);
  const [unfired] = owedTimes(record, schedule, first - 1, from);
  // A Temporal that crashes just after a firing can lose its note of it, and keep the workflow.
  const fired = unfired && (await context.workflows.status(ids.fired(record.name, unfired))).status;
  return { paused: false, live: true, gap: fired ? undefined : [from, first - 1] };
}
