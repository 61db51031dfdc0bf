import type { Alert } from '../../definitions/alert/alert.ts';
import type { AlertRecord } from '../../store/alerts.ts';
import * as states from '../../store/check-states.ts';
import { type CheckRecord, findByCause, insertCheck, type NamedCheck } from '../../store/checks.ts';
import type { Transaction } from '../../store/database.ts';
import { evaluationsOf } from '../../store/evaluations.ts';
import { ids } from '../../workflows/contract.ts';
import type { Context } from '../context.ts';

export function startWorkflowOf(context: Context, check: NamedCheck, alert: Alert): Promise<void> {
  const summary = `${check.alert}: check ${check.id}${check.actor ? `, for ${check.actor}` : ''}`;
  return context.workflows.startCheck(
    check.workflow_id as string,
    { alert: check.alert, alertId: check.alert_id, check: check.id },
    alert,
    summary,
  );
}

/** Gives a pending check its workflow, which starts once the transaction has committed. */
export async function startPending(context: Context, tx: Transaction, check: NamedCheck, alert: Alert): Promise<void> {
  const assigned = await states.assignWorkflow(tx, check, ids.check(check.alert, check.id, check.attempt));
  tx.afterCommit(() => startWorkflowOf(context, assigned, alert));
}

export type Ask = Pick<CheckRecord, 'cause' | 'cause_key' | 'scheduled_for'> & Partial<CheckRecord>;

/** Asking twice under one cause gives the same check. */
export async function askForCheck(
  context: Context,
  tx: Transaction,
  record: AlertRecord,
  ask: Ask,
): Promise<NamedCheck> {
  const check = await insertCheck(tx, {
    alert_id: record.id,
    revision_id: record.revision_id,
    status: 'pending',
    ...ask,
  });
  if (check?.status === 'pending')
    await startPending(context, tx, { ...check, alert: record.name }, await context.revision(record.revision_id, tx));
  return (await findByCause(tx, record.id, ask.cause, ask.cause_key)) as NamedCheck;
}

/** Starts a check anew under its own id. Its evaluations and the ledger make it skip what is done. */
export async function restart(
  context: Context,
  tx: Transaction,
  record: AlertRecord,
  check: NamedCheck,
  { stop }: { stop?: false } = {},
): Promise<void> {
  // A query that failed may have been fixed since. The new revision serves if its action sets begin with those that are done.
  const done = await evaluationsOf(tx, check.id);
  const [own, latest] = [await context.revision(check.revision_id, tx), await context.revision(record.revision_id, tx)];
  const follows =
    done.length < own.sets.length &&
    done.every(({ action_set }, position) => latest.sets[position]?.name === action_set);
  const revision_id = follows ? record.revision_id : check.revision_id;
  const pending = await states.requeue(tx, check, { revision_id, stop });
  await startPending(context, tx, pending, await context.revision(revision_id, tx));
}
