import type { Outcome } from '../../actions/job.ts';
import { DAY } from '../../base/wall-clock.ts';
import { backOff } from '../../rules/back-off.ts';
import { type ActionRecord, abortBatch, outdateBatch, skipDependents } from '../../store/actions.ts';
import { updateCheck } from '../../store/checks.ts';
import type { Transaction } from '../../store/database.ts';
import { deferStep, type Lease, type Settlement, settleAction } from '../../store/leases.ts';
import { checkBatch } from '../../workflows/contract.ts';
import type { Context } from '../context.ts';
import { tellActionFailure, tellActionStuck } from './notices.ts';

const TELL_AFTER = 900_000;
export const GIVE_UP_AFTER = 3 * DAY;

/** What must be committed together with an action's final outcome. */
export type OnSettled = (tx: Transaction, settlement: Settlement) => Promise<void>;

export interface Attempted {
  outcome: Outcome;
  onSettled?: OnSettled;
}

/** An attempt's outcome, as the ledger is to have it. */
export interface Settling extends Settlement {
  /** The server is at fault, so the rest of the step is deferred too. */
  outage?: boolean;
}

const ageOf = (lease: Lease): number => Date.now() - lease.first_tried_at.getTime();

/** An attempt that was interrupted says nothing about the action or its server, so it is neither deferred nor given up. */
export function settlingOf(
  context: Context,
  action: ActionRecord,
  lease: Lease,
  outcome: Outcome,
  interrupted: boolean,
): Settling {
  const result = outcome.result && {
    ...outcome.result,
    summary: outcome.result.summary && context.redact(outcome.result.summary),
  };
  if (outcome.status === 'skipped') return { status: 'skipped', error: 'an earlier action failed' };
  const error = 'error' in outcome && outcome.error ? context.explain(new Error(outcome.error)) : undefined;
  if (outcome.status !== 'pending') return { status: outcome.status, error, result };
  if (interrupted) return { status: 'pending', error, result, delay: 0 };

  const mayHaveCommitted = action.type === 'sql' && (lease.result?.doubtful || result?.doubtful);
  if (error && ageOf(lease) > GIVE_UP_AFTER && !mayHaveCommitted)
    return {
      status: result?.delivered?.length ? 'partial' : 'failed',
      error: `given up after 3 days: ${error}`,
      result,
    };
  return { status: 'pending', error, result, delay: outcome.delay ?? backOff(ageOf(lease)), outage: outcome.outage };
}

async function defer(context: Context, action: ActionRecord, lease: Lease, settling: Settling): Promise<void> {
  const { store } = context;
  const { error, outage, delay = 0 } = settling;
  // The action that met the outage goes last, in case it was itself the cause.
  await settleAction(store, action.id, lease.attempts, { ...settling, delay: outage ? delay + 500 : delay });
  if (error && ageOf(lease) > TELL_AFTER) await store.transaction((tx) => tellActionStuck(context, tx, action, error));
  if (outage) await deferStep(store, action, delay, error ?? '');
}

/** Records an outcome together with what follows from it. Says whether that was a failure. */
export async function settle(
  context: Context,
  action: ActionRecord,
  lease: Lease,
  settling: Settling,
  onSettled?: OnSettled,
): Promise<boolean> {
  const { status, error } = settling;
  if (status === 'pending') {
    await defer(context, action, lease, settling);
    return false;
  }
  return context.store.transaction(async (tx) => {
    if (!(await settleAction(tx, action.id, lease.attempts, settling))) return false;
    if (status === 'skipped') {
      await skipDependents(tx, action);
      return false;
    }
    if (status === 'outdated') await outdateBatch(tx, action.batch);
    await onSettled?.(tx, settling);
    if (!error) return false;
    const own = action.check_id && action.batch === checkBatch(action.check_id);
    if (status === 'failed' && action.on_error !== 'continue') await skipDependents(tx, action);
    if (status === 'failed' && action.on_error === 'abort') {
      if (own) await updateCheck(tx, action.check_id as string, { stop: true });
      await abortBatch(tx, action.batch, `"${action.name}" failed, and has on_error: abort`);
    }
    if (!own) await tellActionFailure(context, tx, action, error, status === 'partial');
    return true;
  });
}
