import type { Alert } from '../../definitions/alert/alert.ts';
import type { Schedule } from '../../definitions/schedule/schedule.ts';
import { dueTimes, firesAt, firingSpec } from '../../rules/calendar/index.ts';
import { accountFor, type Missed, take, upTo } from '../../rules/misfires.ts';
import { type AlertRecord, lockAlert, updateAlert } from '../../store/alerts.ts';
import { type CheckRecord, insertCheck, runningChecksOf } from '../../store/checks.ts';
import { now, type Sql } from '../../store/database.ts';
import { gateIsOpen } from '../../store/maintenance.ts';
import { ids } from '../../temporal/contract.ts';
import { describeSchedule } from '../../temporal/schedules.ts';
import { workflowStatus } from '../../temporal/workflows.ts';
import { tellMisfire } from '../checks/notices.ts';
import { startPending } from '../checks/start-check.ts';
import { type Context, Held, type Run } from '../context.ts';
import { pauseSoon } from '../upkeep/plans.ts';

const WHY_NOT: Record<Missed['reason'], string> = {
  paused: 'the alert was paused',
  misfired: 'it was later than the misfire threshold',
  covered: 'it was missed, and the next check covers it',
};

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

/** The fields that say that the alert was paused from when it was last seen until then. */
export function pausedUntil(
  record: AlertRecord,
  until: number,
  from = record.seen_through.getTime(),
): Pick<AlertRecord, 'pauses' | 'seen_through'> {
  const pauses = record.pauses.filter(([, to]) => to > record.accounted_through.getTime());
  if (until > from) pauses.push([from, until]);
  return { pauses, seen_through: new Date(Math.max(until, record.seen_through.getTime())) };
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
    finished_at: new Date(),
  });
}

interface Sighting {
  /** Unknown where Temporal was not asked. */
  paused?: boolean;
  /** Whether a firing shows that the Schedule is at work up to now. */
  live: boolean;
  /** A span in which due times brought no firing, which only a pause explains. */
  gap?: [number, number];
  /** When the Schedule began its work. No firing will come for a due time before that. */
  began?: number;
  /** Whether a firing waits behind the run that is at work. */
  queued?: boolean;
}

/**
 * Temporal keeps no record of a pause. But outside one, the first due time always brings a firing, even after an
 * outage. So due times before the first firing since the alert was last seen fell in a pause.
 */
async function sight(
  context: Context,
  record: AlertRecord,
  schedule: Schedule,
  firedAt: number | undefined,
): Promise<Sighting> {
  const owed = take(owedTimes(record, schedule, Math.max(Date.now(), firedAt ?? 0)), 2);
  const routine = owed.length === 0 || (owed.length === 1 && (owed[0] === firedAt || schedule.countedFromLastRun));
  if (routine && (!record.paused || firedAt === undefined) && (firedAt !== undefined || owed.length === 0))
    return { live: firedAt !== undefined };
  const described = await describeSchedule(context.temporal, ids.schedule(record.name));
  if (!described) return { live: true };
  if (described.state.paused) return { paused: true, live: false };
  const seen = record.seen_through.getTime();
  if (firedAt !== undefined && firedAt <= seen) return { paused: false, live: true };
  const spec = firingSpec(schedule);
  const firings = described.info.recentActions
    .map(({ scheduledAt }) => scheduledAt.getTime())
    .filter((time) => time > seen && firesAt(spec, time));
  const first = Math.min(...firings, firedAt ?? Number.POSITIVE_INFINITY);
  const began = described.info.createdAt.getTime();
  if (!Number.isFinite(first))
    return { paused: false, live: false, began, queued: Number(described.raw.info?.bufferSize) > 0 };
  // While one firing waits its turn, Temporal drops the next ones. If it never came to claim, that is still no pause.
  const waitedUntil = described.info.recentActions
    .filter(({ scheduledAt }) => scheduledAt.getTime() <= seen)
    .map(({ takenAt }) => takenAt.getTime());
  const from = Math.max(seen, began, ...waitedUntil);
  // A rule counted from the last run is polled, so its due times lie just before their firings.
  const [unfired, another] = take(owedTimes(record, schedule, first - 1, from), 2);
  const polled = schedule.countedFromLastRun && another === undefined;
  // A Temporal that crashes just after a firing can lose its note of it, and keep the workflow.
  const fired = unfired && (await workflowStatus(context.temporal, ids.fired(record.name, unfired))).status;
  return { paused: false, live: true, gap: polled || fired ? undefined : [from, first - 1] };
}

/** Accounts for what fell due, and claims at most one due time. */
export async function claimDueTime(
  context: Context,
  run: Run,
  found: AlertRecord,
  firedAt: number | undefined,
): Promise<{ check?: CheckRecord; alert: Alert; more: boolean }> {
  const alert = await context.revision(found.revision_id);
  const { schedule } = alert;
  const sighting = schedule && alert.enabled ? await sight(context, found, schedule, firedAt) : undefined;
  const result = await context.store.transaction(async (tx) => {
    const open = await gateIsOpen(tx);
    let record = await lockAlert(tx, found.id);
    const running = await runningChecksOf(tx, record.id);
    const mine = running.find((check) => check.workflow_id === run.workflowId);
    if (mine) return { check: mine, alert: await context.revision(mine.revision_id, tx), more: true };
    if (record.revision_id !== found.revision_id) return new Held('the alert has just changed');
    if (!schedule || !sighting) return { alert, more: false };

    const time = Math.max(await now(tx), firedAt ?? 0);
    const { paused = record.paused, live, gap, began = 0, queued } = sighting;
    const seen = record.seen_through.getTime();
    const noted = pausedUntil(record, gap?.[1] ?? seen, Math.max(seen, gap?.[0] ?? 0));
    const fields = {
      ...noted,
      paused,
      seen_through: new Date(Math.max(live ? time : began, noted.seen_through.getTime())),
    };
    await updateAlert(tx, record.id, fields);
    record = { ...record, ...fields };
    // The firing that waits will see all that is owed by then, where this run sees only a part.
    const givesWay = queued && run.workflowId !== ids.wakeUp(record.name);
    if (paused || !open || givesWay) return { alert, more: false };

    const account = accountFor(
      owedTimes(record, schedule, record.seen_through.getTime()),
      time,
      schedule.misfire,
      record.pauses,
    );
    if (account.through === undefined) return { alert, more: false };
    if (running[0] && !schedule.concurrent) return new Held(`waiting for check ${running[0].id} to end`);
    for (const missed of account.missed)
      await recordMissed(
        tx,
        record,
        missed,
        missed.reason === 'paused' ? 'skipped' : 'misfired',
        WHY_NOT[missed.reason],
      );
    const lastRun =
      account.run === undefined
        ? record.last_run?.getTime()
        : account.misfires > 0 && !account.more
          ? time
          : account.run;
    await updateAlert(tx, record.id, {
      accounted_through: new Date(account.through),
      last_run: lastRun === undefined ? null : new Date(lastRun),
      next_due_at: nextDueAt(schedule, account.through, lastRun),
    });
    if (account.misfires > 0 && schedule.misfire.report) await tellMisfire(context, tx, record, alert, account);
    if (account.misfires > 0 && schedule.misfire.pause) await pauseSoon(context, tx, record, 'it misfired');
    if (account.run === undefined) return { alert, more: false };

    const scheduled_for = new Date(account.run);
    const due = {
      alert_id: record.id,
      revision_id: record.revision_id,
      cause: 'schedule',
      cause_key: scheduled_for.toISOString(),
      scheduled_for,
    } as const;
    if (schedule.concurrent) {
      // In a workflow of its own, so that the Schedule's next firing need not wait for it.
      const check = await insertCheck(tx, { ...due, status: 'pending' });
      if (check) await startPending(context, tx, { ...check, alert: record.name }, alert);
      return { alert, more: account.more };
    }
    const started = {
      started_at: new Date(time),
      workflow_id: run.workflowId,
      run_id: run.runId,
      group_open: alert.notify.when === 'group',
    };
    return { check: await insertCheck(tx, { ...due, ...started, status: 'running' }), alert, more: account.more };
  });
  // Thrown only now, so that what was seen of the Schedule is kept.
  if (result instanceof Held) throw result;
  return result;
}
