import type { Alert } from '../../definitions/alert/alert.ts';
import { accountFor, type Missed } from '../../rules/misfires.ts';
import { type AlertRecord, lockAlert, updateAlert } from '../../store/alerts.ts';
import { type CheckRecord, insertCheck, runningChecksOf } from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import { gateIsOpen } from '../../store/maintenance.ts';
import { ids } from '../../workflows/contract.ts';
import { tellMisfire } from '../checks/notices.ts';
import { pausedUntil, pauseSoon } from '../checks/pauses.ts';
import { startPending } from '../checks/start-check.ts';
import { type Context, RetryLater, type Run } from '../context.ts';
import { inferPauses } from './infer-pauses.ts';
import { nextDueAt, owedTimes, recordMissed } from './owed-times.ts';

const WHY_NOT: Record<Missed['reason'], string> = {
  paused: 'the alert was paused',
  misfired: 'it was later than the misfire threshold',
  covered: 'it was missed, and the next check covers it',
};

/** Accounts for what fell due, and claims at most one due time. */
export async function claimDueTime(
  context: Context,
  run: Run,
  found: AlertRecord,
  firedAt: number | undefined,
): Promise<{ check?: CheckRecord; alert: Alert; more: boolean; fresh?: boolean }> {
  const alert = await context.revision(found.revision_id);
  const { schedule } = alert;
  // A pause may begin before the lock is had, so what is inferred holds only up to here.
  const lookedAt = Math.max(await now(context.store), firedAt ?? 0);
  const inferred =
    schedule && alert.enabled ? await inferPauses(context, found, schedule, firedAt, lookedAt) : undefined;
  const result = await context.store.transaction(async (tx) => {
    const open = await gateIsOpen(tx);
    let record = await lockAlert(tx, found.id);
    const running = await runningChecksOf(tx, record.id);
    const mine = running.find((check) => check.workflow_id === run.workflowId);
    if (mine) return { check: mine, alert: await context.revision(mine.revision_id, tx), more: true };
    if (record.revision_id !== found.revision_id) return new RetryLater('the alert has just changed');
    if (!schedule || !inferred) return { alert, more: false };

    const time = Math.max(await now(tx), firedAt ?? 0);
    const { paused = record.paused, gap, began = 0, queued } = inferred;
    // A firing that waits will see all that is owed, and any pause. But a wake-up cannot count on its ever starting.
    const givesWay = queued && run.workflowId !== ids.wakeUp(record.name);
    const live = inferred.live || (queued && !givesWay);
    const seen = record.seen_through.getTime();
    const noted = pausedUntil(record, gap?.[1] ?? seen, Math.max(seen, gap?.[0] ?? 0));
    const fields = {
      ...noted,
      paused,
      seen_through: new Date(Math.max(live ? lookedAt : began, noted.seen_through.getTime())),
    };
    await updateAlert(tx, record.id, fields);
    record = { ...record, ...fields };
    if (paused || !open || givesWay) return { alert, more: false };

    const account = accountFor(
      owedTimes(record, schedule, record.seen_through.getTime()),
      time,
      schedule.misfire,
      record.pauses,
    );
    if (account.through === undefined) return { alert, more: false };
    if (running[0] && !schedule.concurrent) return new RetryLater(`waiting for check ${running[0].id} to end`);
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
    return {
      check: await insertCheck(tx, { ...due, ...started, status: 'running' }),
      alert,
      more: account.more,
      fresh: true,
    };
  });
  // Thrown only now, so that what was seen of the Schedule is kept.
  if (result instanceof RetryLater) throw result;
  return result;
}
