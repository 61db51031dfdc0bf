import * as states from '../../store/check-states.ts';
import { findByWorkflow, findCheck, lockCheck } from '../../store/checks.ts';
import type { CheckInput, Ending } from '../../workflows/contract.ts';
import { acquireCheck } from '../checks/acquire.ts';
import type { Context, Run } from '../context.ts';
import { finishCheck } from './finish.ts';

/**
 * A slow Temporal can deliver a window's cancellation after the window's end. The check then keeps its claim, as it does
 * at that end, and the mark has the sweep resume it. Aborted, it would be overtaken by the alert's next check.
 */
async function keptForResuming(context: Context, run: Run, id: string): Promise<boolean> {
  const window = await context.workflows.cancellingWindow(run.workflowId, run.runId);
  if (window === undefined) return false;
  return context.store.transaction(async (tx) => {
    const { check } = await lockCheck(tx, id);
    // Whichever run it names: one that a reset has made may be cancelled before its first step.
    if (check.status !== 'running' || check.workflow_id !== run.workflowId || check.cancel_reason) return false;
    await states.holdForResuming(tx, check, check.maintenance_id ?? window);
    return true;
  });
}

/** The end of a `check` workflow. A run that was cancelled while claiming may not know its check's id. */
export async function finishRun(context: Context, run: Run, input: CheckInput, ending: Ending): Promise<void> {
  const check = await (input.check
    ? findCheck(context.store, input.check)
    : findByWorkflow(context.store, input.alertId, run.workflowId));
  if (!check || (ending === 'completed' && !(await acquireCheck(context, run, check.id)))) return;
  if (ending === 'cancelled' && !check.cancel_reason && (await keptForResuming(context, run, check.id))) return;
  const conclusion = {
    completed: {},
    cancelled: { aborted: 'its workflow was cancelled' },
    broken: { failed: "Rowbell met an unexpected error. The worker's log has it." },
  }[ending];
  await finishCheck(
    context,
    check.id,
    conclusion,
    // A run that was cancelled must not end the one that a reset has since made.
    ({ workflow_id, run_id, status }) =>
      workflow_id === run.workflowId && (status === 'pending' || (status === 'running' && run_id === run.runId)),
  );
}
