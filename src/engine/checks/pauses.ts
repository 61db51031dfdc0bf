import type { AlertRecord } from '../../store/alerts.ts';
import { lockAlert, updateAlert } from '../../store/alerts.ts';
import { now } from '../../store/clock.ts';
import type { Transaction } from '../../store/database.ts';
import { deletePlan, insertPlan } from '../../store/plans.ts';
import type { Context } from '../context.ts';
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

/** Notes that the alert has been paused, or at work, up to now. */
export async function markSeenWithin(
  tx: Transaction,
  id: number,
  wasPaused: boolean,
  fields: Partial<AlertRecord>,
): Promise<void> {
  const record = await lockAlert(tx, id);
  const time = await now(tx);
  await updateAlert(tx, id, {
    ...(wasPaused ? pausedUntil(record, time) : { seen_through: new Date(time) }),
    ...fields,
  });
}

export function markSeen(
  context: Context,
  id: number,
  wasPaused: boolean,
  fields: Partial<AlertRecord>,
): Promise<void> {
  return context.store.transaction((tx) => markSeenWithin(tx, id, wasPaused, fields));
}

export interface PauseChange {
  paused: boolean;
  by: string;
  /** Whether it is part of pausing or resuming all. */
  all?: boolean;
}

/** `isPaused` is what the alert's Schedule says now. False where that is left as it is. */
export async function changePause(
  context: Context,
  record: AlertRecord,
  isPaused: boolean | undefined,
  { paused, by, all = false }: PauseChange,
): Promise<boolean> {
  const { store, workflows } = context;
  if (isPaused === paused) {
    await updateAlert(store, record.id, { paused, paused_by_all: all && record.paused_by_all });
    return false;
  }
  if (all && !paused && !record.paused_by_all) return false;
  // Marked first, so that `resume --all` finds it even if this is killed before the end.
  if (paused) await updateAlert(store, record.id, { paused_by_all: all });
  else await markSeen(context, record.id, true, {});
  await workflows.schedules.setPaused(record.name, paused, `${paused ? 'Paused' : 'Resumed'} by ${by}`);
  await markSeen(context, record.id, !paused, { paused, paused_by_all: all });
  return true;
}

/** Pausing is a call to Temporal, so the intent is committed first and the sweep repeats a call that was lost. */
export async function pauseSoon(context: Context, tx: Transaction, record: AlertRecord, reason: string): Promise<void> {
  const { id } = await insertPlan(tx, {
    at: new Date(await now(tx)),
    plan: { kind: 'pause', alert: record.id, reason },
    actor: 'Rowbell',
  });
  tx.afterCommit(async () => {
    const described = await context.workflows.schedules.describe(record.name);
    await changePause(context, record, described?.paused, { paused: true, by: `Rowbell: ${reason}` });
    await deletePlan(context.store, id);
  });
}
