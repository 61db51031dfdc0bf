import type { Outcome } from '../../actions/job.ts';
import { DAY } from '../../base/wall-clock.ts';
import { backOff } from '../../rules/back-off.ts';
import { type ActionRecord, AFTER_FAILURE, abortBatch, outdateBatch, skipDependents } from '../../store/actions.ts';
import * as states from '../../store/check-states.ts';
import { getCheck, lockCheck } from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import type { Transaction } from '../../store/database.ts';
import { abortLeased, deferStep, type Lease, type Settlement, settleAction } from '../../store/leases.ts';
import type { Context } from '../context.ts';
import { PACED } from './mail-rate.ts';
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
  paced?: boolean;
  /** The attempt says nothing about the action or its server, so it is neither deferred nor given up. */
  interrupted?: boolean;
}

export function settlingOf(context: Context, outcome: Outcome, interrupted: boolean): Settling {
  const result = outcome.result && {
    ...outcome.result,
    summary: outcome.result.summary && context.redact(outcome.result.summary),
  };
  if (outcome.status === 'skipped') return { status: 'skipped', error: AFTER_FAILURE };
  const error = 'error' in outcome && outcome.error ? context.explain(new Error(outcome.error)) : undefined;
  if (outcome.status !== 'pending') return { status: outcome.status, error, result };
  return {
    status: 'pending',
    error,
    result,
    ...(interrupted
      ? { interrupted, delay: 0 }
      : { delay: outcome.delay, outage: outcome.outage, paced: outcome.paced }),
  };
}

/** Whether recording it is all that follows from it. */
export const isPlain = ({ status, error }: Settling): boolean =>
  !error && status !== 'pending' && status !== 'outdated' && status !== 'aborted';

const mayHaveCommitted = ({ type }: ActionRecord, lease: Lease, { result }: Settling): boolean =>
  type === 'sql' && Boolean(lease.result?.doubtful || result?.doubtful);

function givesUp(action: ActionRecord, lease: Lease, settling: Settling, age: number): boolean {
  const { error, interrupted } = settling;
  return error !== undefined && age > GIVE_UP_AFTER && !interrupted && !mayHaveCommitted(action, lease, settling);
}

async function defer(
  context: Context,
  action: ActionRecord,
  lease: Lease,
  settling: Settling,
  age: number,
): Promise<void> {
  const { store } = context;
  const { error, outage, delay = backOff(age) } = settling;
  // The action that met the outage goes last, in case it was itself the cause.
  const deferred = { ...settling, delay: outage ? delay + 500 : delay };
  if (!(await settleAction(store, action.id, lease.attempts, deferred))) return;
  if (error && age > TELL_AFTER)
    await store.transaction((tx) =>
      tellActionStuck(context, tx, action, error, mayHaveCommitted(action, lease, settling)),
    );
  if (outage && error) context.log.warn({ action: action.id, error }, `${action.name} has to wait`);
  if (outage) await deferStep(store, action, delay, error ?? '');
  if (settling.paced) await deferStep(store, action, delay, PACED, 'mailed');
}

/** Records an outcome together with what follows from it. Says whether that was a failure. */
export async function settle(
  context: Context,
  action: ActionRecord,
  lease: Lease,
  settling: Settling,
  onSettled?: OnSettled,
): Promise<boolean> {
  const { status, error, result } = settling;
  if (status === 'aborted') return abortLeased(context.store, lease).then(() => false);
  if (status === 'pending') {
    const age = (await now(context.store)) - lease.first_tried_at.getTime();
    if (!givesUp(action, lease, settling, age)) return defer(context, action, lease, settling, age).then(() => false);
    const final = {
      status: result?.delivered?.length ? 'partial' : 'failed',
      error: `given up after 3 days: ${error}`,
      result,
    } as const;
    return settle(context, action, lease, final, onSettled);
  }
  const own = action.batch_kind === 'check';
  const aborts = status === 'failed' && action.on_error === 'abort';
  return context.store.transaction(async (tx) => {
    // Before its own row, as a cancel does, or the two could deadlock.
    if (own && aborts) await lockCheck(tx, action.check_id as string);
    if (!(await settleAction(tx, action.id, lease.attempts, settling))) return false;
    if (status === 'skipped') {
      await skipDependents(tx, action);
      return false;
    }
    if (status === 'outdated') await outdateBatch(tx, action.batch);
    await onSettled?.(tx, settling);
    if (!error) return false;
    if (status === 'failed' && action.on_error !== 'continue') await skipDependents(tx, action);
    if (aborts) {
      if (own) await states.stopEvaluating(tx, action.check_id as string);
      await abortBatch(tx, action.batch, `"${action.name}" failed, and has on_error: abort`);
    }
    // A cancelled check has had its end, and what outlives it must speak for itself.
    if (!own || (await getCheck(tx, action.check_id as string)).status === 'aborted')
      await tellActionFailure(context, tx, action, error, status === 'partial');
    return true;
  });
}
