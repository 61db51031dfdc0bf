// Every way in which a check changes its state. Callers hold its alert's lock, unless a transition says otherwise.
//
//   pending ─start─> running ─handOver─> delivering
//      any of these ─conclude─> succeeded | failed, or ─abort─> aborted ─resume─> running
//      any other ─requeue─> pending
import { CHECK_STATUSES, type CheckRecord, type CheckStatus } from './checks.ts';
import { type Sql, type Transaction, update } from './database.ts';

type Given<Field extends keyof CheckRecord> = Pick<CheckRecord, Field>;
type Check = Given<'id' | 'status'>;

const UNFINISHED: CheckStatus[] = ['pending', 'running', 'delivering'];
/** What a check that is not being stopped has. */
const UNDISTURBED = { cancel_reason: null, maintenance_id: null } as const;

/** Returns the check as it is afterwards. */
async function move<C extends Check>(
  tx: Transaction,
  check: C,
  from: readonly CheckStatus[],
  fields: Partial<CheckRecord>,
): Promise<C> {
  if (!from.includes(check.status))
    throw new Error(`check ${check.id} is ${check.status}, and not ${from.join(' or ')}`);
  await update(tx, 'checks', check.id, fields);
  return { ...check, ...fields };
}

export function assignWorkflow<C extends Check>(tx: Transaction, check: C, workflow_id: string): Promise<C> {
  return move(tx, check, ['pending'], { workflow_id, run_id: null });
}

export function reschedule<C extends Check>(
  tx: Transaction,
  check: C,
  fields: Partial<Given<'inputs' | 'run_at' | 'scheduled_for'>>,
): Promise<C> {
  return move(tx, check, ['pending'], fields);
}

export function start<C extends Check>(
  tx: Transaction,
  check: C,
  fields: Given<'revision_id' | 'started_at' | 'run_id' | 'group_open'>,
): Promise<C> {
  return move(tx, check, ['pending'], { ...fields, status: 'running' });
}

/** Its queries are done, and a delivery workflow has the actions that must wait. */
export function handOver<C extends Check>(tx: Transaction, check: C): Promise<C> {
  return move(tx, check, UNFINISHED, { ...UNDISTURBED, status: 'delivering' });
}

export function conclude<C extends Check>(
  tx: Transaction,
  check: C,
  fields: Given<'error' | 'finished_at'> & Partial<Given<'passes_on' | 'retry_at'>>,
): Promise<C> {
  return move(tx, check, UNFINISHED, { ...fields, ...UNDISTURBED, status: fields.error ? 'failed' : 'succeeded' });
}

/** Committed before its workflow is cancelled, whose last step reads it. Only with a window does it resume, at that one's end. */
export function requestCancel<C extends Check>(tx: Transaction, check: C, reason: string, window?: number): Promise<C> {
  return move(tx, check, ['running'], { cancel_reason: reason, maintenance_id: window ?? null });
}

export function abort<C extends Check>(tx: Transaction, check: C, reason: string, at: Date): Promise<C> {
  return move(tx, check, UNFINISHED, { status: 'aborted', error: reason, cancel_reason: null, finished_at: at });
}

/** It keeps its claim, and the sweep resets its workflow. */
export function holdForResuming<C extends Check>(tx: Transaction, check: C, window: number): Promise<C> {
  return move(tx, check, ['running'], { maintenance_id: window });
}

/** Takes back an abort, or a cancellation that has not come to one yet. */
export function resume<C extends Check>(
  tx: Transaction,
  check: C,
  fields: Partial<Given<'run_id' | 'maintenance_id'>>,
): Promise<C> {
  const fresh = { ...UNDISTURBED, status: 'running', error: null, finished_at: null, slow_notices: 0 } as const;
  return move(tx, check, ['running', 'aborted'], { ...fresh, ...fields });
}

/** Maintenance has no more to do with it: it has been resumed, or is not to be. */
export function release<C extends Check>(tx: Transaction, check: C): Promise<C> {
  return move(tx, check, CHECK_STATUSES, { maintenance_id: null });
}

/** Another attempt under the same id. With `stop: false`, it goes past an action with on_error: abort. */
export function requeue<C extends Check & Given<'attempt'>>(
  tx: Transaction,
  check: C,
  fields: Given<'revision_id'> & { stop?: false },
): Promise<C> {
  const fresh = { error: null, finished_at: null, retry_at: null, run_at: null, slow_notices: 0 };
  const from = CHECK_STATUSES.filter((status) => status !== 'pending');
  return move(tx, check, from, { ...fields, ...fresh, ...UNDISTURBED, status: 'pending', attempt: check.attempt + 1 });
}

/** A reset has given its workflow a new run. It needs no lock. */
export function adoptRun(sql: Sql, id: string, run_id: string): Promise<void> {
  return update(sql, 'checks', id, { run_id });
}

/** An action with on_error: abort has failed, so no further action set is evaluated. It needs no lock. */
export function stopEvaluating(sql: Sql, id: string): Promise<void> {
  return update(sql, 'checks', id, { stop: true });
}
