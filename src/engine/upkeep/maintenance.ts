import * as states from '../../store/check-states.ts';
import { checksWithStatus, getCheck, heldByMaintenance, lockCheck, type NamedCheck } from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import { lock } from '../../store/database.ts';
import { addLog } from '../../store/logs.ts';
import { closeGate, openGate, openWindow, type Window } from '../../store/maintenance.ts';
import { showTime } from '../../templates/formats.ts';
import { reacquire } from '../checks/acquire.ts';
import { restart } from '../checks/start-check.ts';
import type { Context } from '../context.ts';
import { tellAdmin } from '../notices.ts';
import { finishCheck } from '../runs/finish.ts';
import { each } from './each.ts';

/** How long a cancelled workflow has to record its own abort. Its worker may be gone. */
const CANCEL_TIME = 4000;

export interface WindowOptions {
  grace: number;
  reason?: string;
  /** How long it is expected to last. */
  lasts?: number;
}

export function beginWindow(context: Context, options: WindowOptions, actor: string | null): Promise<Window> {
  return context.store.transaction((tx) => closeGate(tx, options, actor));
}

/** Once the grace is over, cancels what still runs. `maintenance start` and every `serve` repeat this, so either may die. */
export async function enforceWindow(context: Context): Promise<void> {
  const { store, workflows } = context;
  const window = await openWindow(store);
  if (!window) return;
  const time = await now(store);
  if (window.expected_end && time > window.expected_end.getTime()) {
    const text = `It was expected to end at ${showTime(window.expected_end, context.settings.timezone)}, and all alerts are still held. To end it: rowbell maintenance end`;
    await tellAdmin(
      context,
      `maintenance/${window.id}/${window.expected_end.getTime()}`,
      'maintenance has overrun',
      text,
      3_600_000,
    );
  }
  const overdue = time - window.grace_until.getTime();
  if (overdue < 0 || (await checksWithStatus(store, 'running')).length === 0) return;
  const aborted = `maintenance began${window.reason ? ` (${window.reason})` : ''}`;
  await store.transaction(async (tx) => {
    // Under this lock, so that `end` waits. A worker that has lost it while frozen must spare what has resumed since.
    await lock(tx, 'maintenance');
    const running = (await openWindow(tx))?.id === window.id ? await checksWithStatus(tx, 'running') : [];
    for (const { id, cancel_reason } of running)
      if (!cancel_reason) await markAborting(context, id, window.id, aborted);
    await Promise.allSettled(
      running.map(({ workflow_id }) => workflows.cancelForWindow(workflow_id as string, window.id)),
    );
    if (overdue > CANCEL_TIME)
      for (const { id } of running)
        await finishCheck(
          context,
          id,
          { aborted },
          ({ status, cancel_reason }) => status === 'running' && cancel_reason !== null,
        );
  });
}

async function markAborting(context: Context, id: string, windowId: number, reason: string): Promise<void> {
  await context.store.transaction(async (tx) => {
    const { check } = await lockCheck(tx, id);
    // One that a person has cancelled already is not to come back.
    if (check.status === 'running' && !check.cancel_reason) await states.requestCancel(tx, check, reason, windowId);
  });
}

/** Reacquires each claim as the gate opens, so that no new check can get in ahead. Returns the checks to be resumed. */
export function endWindow(context: Context, drop: string[], by: string): Promise<NamedCheck[]> {
  return context.store.transaction(async (tx) => {
    await lock(tx, 'maintenance');
    const resumed: NamedCheck[] = [];
    for (const held of (await openWindow(tx)) ? await heldByMaintenance(tx) : []) {
      const { record, check } = await lockCheck(tx, held.id);
      if (!check.maintenance_id) continue;
      if (drop.includes(check.id) || record.dropped_at) {
        await states.release(tx, check);
        await addLog(tx, check.id, `Not resumed, as ${record.dropped_at ? 'its alert was dropped' : `${by} asked`}.`);
        continue;
      }
      await reacquire(tx, check, { maintenance_id: check.maintenance_id });
      resumed.push(check);
    }
    await openGate(tx);
    return resumed;
  });
}

/** Resets the workflow of each check that was reacquired. Its mark goes last, so the sweep finishes what a crash left. */
export async function resumeChecks(context: Context): Promise<void> {
  const { store, workflows } = context;
  await each(context, await heldByMaintenance(store), (held) =>
    store.transaction(async (tx) => {
      // Reset is not idempotent: a second one would cut off the run that the first had made.
      await lock(tx, 'maintenance');
      if ((await openWindow(tx)) || !(await getCheck(tx, held.id)).maintenance_id) return;
      const alive = await workflows.resumeCancelled(held.workflow_id as string);
      const { record, check } = await lockCheck(tx, held.id);
      if (!check.maintenance_id) return;
      // The cancelled run may have recorded its abort only now.
      if (check.status === 'aborted') await reacquire(tx, check, {});
      if (alive) return void (await states.release(tx, check));
      await addLog(tx, check.id, 'Its workflow could not be reset, so it starts anew and skips what is done.');
      await restart(context, tx, record, check);
    }),
  );
}
