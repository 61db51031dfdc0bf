import type { Alert } from '../../definitions/alert/alert.ts';
import { reviveActions } from '../../store/actions.ts';
import * as states from '../../store/check-states.ts';
import { type CheckRecord, getCheck, lockCheck, runningChecksOf } from '../../store/checks.ts';
import type { Transaction } from '../../store/database.ts';
import { addLog } from '../../store/logs.ts';
import { gateIsOpen } from '../../store/maintenance.ts';
import { type Context, RetryLater, type Run } from '../context.ts';

export const GATE_CLOSED = 'waiting for the end of maintenance';

/** Unless its schedule is `concurrent`, a check waits for the one before it. */
export async function awaitTurn(tx: Transaction, alert: Alert, alertId: number): Promise<void> {
  const [before] = alert.schedule?.concurrent ? [] : await runningChecksOf(tx, alertId);
  if (before) throw new RetryLater(`waiting for check ${before.id} to end`);
}

/** Takes an aborted check up again, with the actions that the abort had stopped, unless on_error: abort had first. */
export async function reacquire(
  tx: Transaction,
  check: CheckRecord,
  fields: Partial<Pick<CheckRecord, 'run_id' | 'maintenance_id'>>,
): Promise<void> {
  if (!check.stop)
    await reviveActions(tx, check.id, ['aborted'], { kind: 'check', resumed: check.maintenance_id !== null });
  await states.resume(tx, check, fields);
  await addLog(tx, check.id, 'Resumed.');
}

/**
 * The check, where this run may work on it. A run made by resetting a cancelled one takes the check up again.
 * The cancelled run itself waits, since anything that it returned would be replayed after a reset.
 */
export async function acquireCheck(context: Context, run: Run, id: string): Promise<CheckRecord | undefined> {
  let check = await getCheck(context.store, id);
  if (check.workflow_id !== run.workflowId) return undefined;
  const takesOver = check.run_id !== run.runId && (check.status === 'aborted' || check.status === 'running');
  // An attempt of an earlier run may have stood still through a reset.
  if (takesOver && (await context.workflows.status(run.workflowId)).runId !== run.runId)
    throw new RetryLater('a later run has the check');
  if (check.status === 'aborted') {
    // Its cancellation may have been lost, and then it would hold up its Schedule for ever.
    if (check.run_id === run.runId && !check.maintenance_id) await context.workflows.cancel(run.workflowId, run.runId);
    await context.store.transaction(async (tx) => {
      if (!(await gateIsOpen(tx))) throw new RetryLater(GATE_CLOSED);
      ({ check } = await lockCheck(tx, id));
      if (check.status !== 'aborted') return;
      if (check.run_id === run.runId) throw new RetryLater('the check was aborted');
      await awaitTurn(tx, await context.revision(check.revision_id, tx), check.alert_id);
      await reacquire(tx, check, { run_id: run.runId });
    });
    check = await getCheck(context.store, id);
  }
  if (check.status !== 'running') return undefined;
  if (check.run_id !== run.runId && !run.signal.aborted) await states.adoptRun(context.store, id, run.runId);
  return check;
}
