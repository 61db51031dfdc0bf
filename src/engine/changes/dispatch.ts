import { randomUUID } from 'node:crypto';
import { DAY } from '../../base/wall-clock.ts';
import type { Alert } from '../../definitions/alert/alert.ts';
import { changesPerCheck, mayComeLate } from '../../rules/changes.ts';
import { type AlertRecord, getAlert, lockAlert, updateAlert } from '../../store/alerts.ts';
import { assignChanges, moveChanges, oldestWaiting, releaseUnread } from '../../store/changes.ts';
import { annotateCheck, type CheckRecord, getCheck, hasCheckToCome, insertCheck } from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import type { Transaction } from '../../store/database.ts';
import { evaluationsOf, insertEvaluation } from '../../store/evaluations.ts';
import { addLog } from '../../store/logs.ts';
import { tellFailure } from '../checks/notices.ts';
import { askForCheck } from '../checks/start-check.ts';
import type { Context } from '../context.ts';

/** Asks for a check of the changes that wait. One at a time, so that a table's batches are handled in order. */
export async function dispatchChanges(context: Context, alertId: number): Promise<void> {
  if (!(await oldestWaiting(context.store, alertId)) || (await hasCheckToCome(context.store, alertId))) return;
  await context.store.transaction(async (tx) => {
    const record = await lockAlert(tx, alertId);
    const oldest = await oldestWaiting(tx, alertId);
    if (!oldest || record.dropped_at || record.paused || (await hasCheckToCome(tx, alertId))) return;
    const { event } = await context.revision(record.revision_id, tx);
    const run_at = event?.batch ? new Date(oldest.at.getTime() + event.batch) : null;
    await askForCheck(context, tx, record, {
      cause: 'event',
      cause_key: randomUUID(),
      scheduled_for: run_at ?? oldest.at,
      run_at,
    });
  });
}

const lastAsked = new WeakMap<Context, Map<number, number>>();

/** No firing comes by the Schedule to show that it is at work, so Temporal is asked, at most every few seconds. */
export async function refreshPaused(context: Context, alertId: number): Promise<void> {
  const asked = lastAsked.get(context) ?? new Map<number, number>();
  if (performance.now() - (asked.get(alertId) ?? Number.NEGATIVE_INFINITY) < 3000) return;
  const record = await getAlert(context.store, alertId);
  const paused = (await context.workflows.schedules.describe(record.name))?.paused ?? record.paused;
  if (paused !== record.paused) await updateAlert(context.store, alertId, { paused });
  lastAsked.set(context, asked.set(alertId, performance.now()));
}

/** A check takes its changes as it begins, so that it has all that are at hand by then. */
export async function takeChanges(tx: Transaction, alert: Alert, check: CheckRecord): Promise<void> {
  // Left for their daily retry, they would be overtaken.
  for (const id of await releaseUnread(tx, check.alert_id))
    await addLog(tx, id, `Its changes were passed on to check ${check.id}.`);
  const oldest = await oldestWaiting(tx, check.alert_id);
  const count = oldest ? await assignChanges(tx, check.alert_id, check.id, oldest.depth, changesPerCheck(alert)) : 0;
  await annotateCheck(tx, check.id, { depth: oldest?.depth, changes: count });
}

/** Gives the changes that the query failed on a failed check of their own, where `retry` finds them. */
export async function setAside(
  context: Context,
  tx: Transaction,
  record: AlertRecord,
  alert: Alert,
  from: CheckRecord,
  failed: Map<string, string>,
): Promise<void> {
  if (failed.size === 0) return;
  const time = new Date(await now(tx));
  const errors = [...new Set(failed.values())].map((error) => `the query failed: ${error}`);
  const { id } = (await insertCheck(tx, {
    alert_id: record.id,
    revision_id: from.revision_id,
    cause: 'event',
    cause_key: randomUUID(),
    status: 'failed',
    scheduled_for: from.scheduled_for,
    started_at: time,
    finished_at: time,
    retry_at: mayComeLate(alert) ? new Date(time.getTime() + DAY) : null,
    depth: from.depth,
    changes: failed.size,
    error: `${failed.size} of the changes of check ${from.id} were set aside, since ${errors[0]}`,
  })) as CheckRecord;
  // The action sets before the one that failed have had these changes, and a retry must not give them again.
  for (const done of (await evaluationsOf(tx, from.id)).slice(0, -1))
    await insertEvaluation(tx, { ...done, check_id: id, counts: {}, exceptions: 0, actions: 0 });
  await moveChanges(tx, [...failed.keys()], id);
  await addLog(tx, from.id, `Set aside ${failed.size} changes as check ${id}.`);
  await tellFailure(context, tx, alert, await getCheck(tx, id), errors);
}
