import pRetry, { type RetryContext } from 'p-retry';
import { UsageError } from '../../base/problem.ts';
import { isRequest } from '../../definitions/alert/action.ts';
import type { ActionSet, Alert } from '../../definitions/alert/alert.ts';
import { differingInputs } from '../../definitions/alert/inputs.ts';
import { bindsName } from '../../definitions/alert/statement.ts';
import { CheckFailure, OverLimit } from '../../rules/failures.ts';
import { describeCounts } from '../../rules/judge.ts';
import { isQueryMistake, RowTooLarge, SourceBusy, SourceTimeout } from '../../sources/errors.ts';
import { type AlertRecord, getAlert } from '../../store/alerts.ts';
import { deleteChangesOf, releaseHalf } from '../../store/changes.ts';
import { type CheckRecord, lockCheck } from '../../store/checks.ts';
import type { Sql, Transaction } from '../../store/database.ts';
import { type Evaluation, insertEvaluation, isEvaluated } from '../../store/evaluations.ts';
import { ensureScope } from '../../store/exceptions.ts';
import { nextWaiting } from '../../store/leases.ts';
import { addLog } from '../../store/logs.ts';
import { gateIsOpen } from '../../store/maintenance.ts';
import { checkBatch, type Evaluated } from '../../workflows/contract.ts';
import { setAside } from '../changes/dispatch.ts';
import { acquireCheck, GATE_CLOSED } from '../checks/acquire.ts';
import { type Context, MOST_DEATHS, RetryLater, type Run } from '../context.ts';
import { withdrawResolvedElsewhere } from '../requests/withdrawal.ts';
import { type Conclusion, finishCheck } from '../runs/finish.ts';
import { type Gathered, gather, QueryFailure } from './gather.ts';
import { recordEvaluation } from './record.ts';
import type { EvaluationTarget } from './target.ts';

/** With more, a quick step would load their fingerprints only to give way. */
const QUICK_ROWS = 50_000;

async function targetOf(
  sql: Sql,
  record: AlertRecord,
  alert: Alert,
  check: CheckRecord,
  position: number,
): Promise<EvaluationTarget> {
  const set = alert.sets[position] as ActionSet;
  return {
    record,
    alert,
    check,
    set,
    position,
    scope: await ensureScope(sql, record.id, set.name, differingInputs(alert, set, check.inputs)),
  };
}

/** For a dry run or a baseline, which work inside a transaction of their own and need no worker. */
export async function evaluateWithin(
  context: Context,
  tx: Transaction,
  record: AlertRecord,
  alert: Alert,
  check: CheckRecord,
  position: number,
): Promise<Evaluation> {
  await tx.run('set local idle_in_transaction_session_timeout = 0');
  const target = await targetOf(tx, record, alert, check, position);
  const gathered = await gather(context, target, { sql: tx, ahead: true });
  try {
    const [failure] = gathered.failedChanges.values();
    if (failure) throw new CheckFailure(failure);
    return await recordEvaluation(context, tx, target, gathered);
  } finally {
    await gathered.spool.close();
  }
}

const DISCARDED = {
  dropped: 'its alert was dropped',
  rekeyed: 'its key or action set has changed',
  reset: 'a later revision was applied with --baseline or --reset',
  overtaken: "a later check's query has been recorded",
};

/** Why what was gathered must not be recorded, if it must not. */
async function objection(
  context: Context,
  tx: Transaction,
  then: EvaluationTarget,
  current: EvaluationTarget,
  { queriedAt }: Gathered,
): Promise<'stale' | keyof typeof DISCARDED | undefined> {
  const { alert, set } = then;
  if (current.check.changes !== then.check.changes) return 'stale';
  if (!set.remembers) return undefined;
  if (current.record.dropped_at) return 'dropped';
  const latest = await context.revision(current.record.revision_id, tx);
  if (latest.keys[set.name]?.toSorted().join() !== set.key.toSorted().join()) return 'rekeyed';
  if (current.scope.since_revision > current.check.revision_id) return 'reset';
  // A query about its own due time is not covered by one about another.
  const overtaken = (current.scope.queried_at?.getTime() ?? 0) > queriedAt && !bindsName(alert, 'scheduled_for');
  if (overtaken) return 'overtaken';
  return current.scope.version === then.scope.version ? undefined : 'stale';
}

/** False where the state or the check's changes have changed during the query, which must then run again. */
function commit(context: Context, target: EvaluationTarget, gathered: Gathered, signal: AbortSignal): Promise<boolean> {
  const { alert, set, position, scope } = target;
  const { id } = target.check;
  return context.store.transaction(async (tx) => {
    const { record, check } = await lockCheck(tx, id);
    if (check.status !== 'running' || check.attempt !== target.check.attempt)
      throw new RetryLater('the check has ended');
    if (await isEvaluated(tx, id, position)) return true;
    const current = await targetOf(tx, record, alert, check, position);
    const objected = await objection(context, tx, target, current, gathered);
    if (objected === 'stale') return false;
    const prefix = set.name && `${set.name}: `;
    if (objected) {
      await insertEvaluation(tx, {
        check_id: id,
        position,
        action_set: set.name,
        scope_id: scope.id,
        columns: gathered.columns,
        inputs: {},
        counts: {},
        exceptions: gathered.rows,
        actions: 0,
        complete: false,
      });
      await addLog(tx, id, `${prefix}Discarded: ${DISCARDED[objected]}.`);
      return true;
    }
    const { exceptions, actions, counts } = await recordEvaluation(context, tx, current, gathered);
    await setAside(context, tx, record, alert, check, gathered.failedChanges);
    if (alert.event && position === alert.sets.length - 1) await deleteChangesOf(tx, id);
    const reasons = describeCounts(counts);
    await addLog(
      tx,
      id,
      `${prefix}${check.changes === null ? '' : `Changes: ${check.changes}. `}Exceptions: ${exceptions}${reasons && ` (${reasons})`}. Actions: ${actions}.`,
    );
    signal.throwIfAborted();
    return true;
  });
}

async function resolveElsewhere(
  context: Context,
  { alert, scope }: EvaluationTarget,
  signal: AbortSignal,
): Promise<void> {
  const withdraws = [...alert.actions.values()].some(
    (action) => isRequest(action) && action.responses.withdrawWhenResolved,
  );
  if (!withdraws || Object.keys(alert.inputs).length === 0) return;
  await withdrawResolvedElsewhere(context, scope.id, signal).catch((error) =>
    context.warn(error, 'left for the next check'),
  );
}

/** A mistake in the query, a write or a timeout would only happen again. */
function isPermanent(cause: unknown): boolean {
  return (
    cause instanceof SourceTimeout ||
    cause instanceof RowTooLarge ||
    cause instanceof UsageError ||
    isQueryMistake(cause)
  );
}

/** Runs the query, and tries a failure again as often as the alert's `retries` allow. */
async function query(
  context: Context,
  { signal, quick }: Run,
  check: CheckRecord,
  alert: Alert,
  position: number,
): Promise<{ target: EvaluationTarget; gathered: Gathered }> {
  const { store } = context;
  const debug = alert.debug ? context.debugLog(check.id) : undefined;
  const passGate = async (): Promise<void> => {
    if (!(await gateIsOpen(store, true))) throw new RetryLater(GATE_CLOSED);
  };
  const once = async (): Promise<{ target: EvaluationTarget; gathered: Gathered }> => {
    await passGate();
    const target = await targetOf(store, await getAlert(store, check.alert_id), alert, check, position);
    if (quick && (check.baseline || target.scope.open > QUICK_ROWS)) throw new RetryLater('it has many rows');
    return { target, gathered: await gather(context, target, { sql: store, signal, debug, shares: true, quick }) };
  };
  const onFailedAttempt = async ({ error, attemptNumber, retriesLeft }: RetryContext): Promise<void> => {
    signal.throwIfAborted();
    if (!(error instanceof QueryFailure)) throw error;
    if (error.cause instanceof SourceBusy) throw new RetryLater(error.cause.message);
    await passGate();
    if (isPermanent(error.cause) || retriesLeft === 0)
      throw new CheckFailure(`the query failed: ${error.message}`, { cause: error.cause });
    if (quick) throw new RetryLater('its query is to be tried again');
    await addLog(
      store,
      check.id,
      `The query failed: ${error.message}. Retry ${attemptNumber} of ${alert.retries} follows.`,
    );
    await context.sleep(Math.min(1000 * 2 ** (attemptNumber - 1), 60_000), signal);
  };
  return pRetry(once, { retries: alert.retries, minTimeout: 0, onFailedAttempt });
}

async function queryAndCommit(
  context: Context,
  run: Run,
  check: CheckRecord,
  alert: Alert,
  position: number,
): Promise<boolean> {
  const { target, gathered } = await query(context, run, check, alert, position);
  const committed = await commit(context, target, gathered, run.signal).finally(() => gathered.spool.close());
  if (committed) await resolveElsewhere(context, target, run.signal);
  return committed;
}

/** Says whether to look at the check again: it has fewer changes now, or another attempt has got further with it. */
function halveChanges(context: Context, then: CheckRecord): Promise<boolean> {
  return context.store.transaction(async (tx) => {
    const { check } = await lockCheck(tx, then.id);
    const same = check.status === 'running' && check.attempt === then.attempt && check.changes === then.changes;
    return !same || (await isEvaluated(tx, check.id, 0)) || releaseHalf(tx, check.id);
  });
}

/** Runs the query for one action set, and records state and actions in one transaction. */
export async function evaluate(context: Context, run: Run, id: string, position: number): Promise<Evaluated> {
  const check = await acquireCheck(context, run, id);
  if (!check) return { ended: true };
  const alert = await context.revision(check.revision_id);
  const end = async (conclusion: Conclusion = {}): Promise<Evaluated> => {
    await finishCheck(context, id, conclusion, ({ workflow_id }) => workflow_id === run.workflowId);
    return { ended: true };
  };
  const fail = async (failed: string, cause?: unknown): Promise<Evaluated> => {
    const ended = await end({ failed, cause, position });
    return (await isEvaluated(context.store, id, position)) ? evaluate(context, run, id, position) : ended;
  };
  if (check.stop) return end();
  if (run.quick && alert.with) throw new RetryLater('it reads several sources');
  if (!(await isEvaluated(context.store, id, position))) {
    if (run.deaths >= MOST_DEATHS)
      return fail(
        `the query failed: its worker died ${MOST_DEATHS} times while running it, perhaps for want of memory.`,
      );
    try {
      if (!(await queryAndCommit(context, run, check, alert, position))) return evaluate(context, run, id, position);
    } catch (error) {
      if (!(error instanceof CheckFailure)) throw error;
      // How many changes a check takes is our choice, so it must not be why a limit is passed.
      if (error instanceof OverLimit && position === 0 && (await halveChanges(context, check)))
        return evaluate(context, run, id, position);
      const set = alert.sets[position]?.name;
      return fail(`${set && `action set ${set}: `}${context.explain(error)}`, error.cause);
    }
  }
  const actions = (await nextWaiting(context.store, checkBatch(id))) !== undefined;
  // Most checks find nothing to do, and ending here spares them an activity.
  return actions || position < alert.sets.length - 1 ? { ended: false, actions } : end();
}
