import { type Column, plainRow, type Value } from '../base/rows.ts';
import { formatDuration } from '../base/time.ts';
import type { Context } from '../engine/context.ts';
import type { Reason } from '../rules/judge.ts';
import { explainReason } from '../rules/judge.ts';
import { keyInWords } from '../rules/keys.ts';
import type { ActionRecord, ActionStatus } from '../store/actions.ts';
import { type CheckStatus, childrenOf, historyListing, listHistory, type NamedCheck } from '../store/checks.ts';
import type { Sql } from '../store/database.ts';
import { type Evaluation, evaluationsOf } from '../store/evaluations.ts';
import {
  checkActionsListing,
  checkRowsListing,
  type ExceptionRef,
  type ReportedRow,
} from '../store/exception-lists.ts';
import { type Listed, type Listing, listed, pageOf } from '../store/listing.ts';
import { logOf } from '../store/logs.ts';
import { alertNamed, checkNumbered, readTime } from './find.ts';

export interface CheckLine
  extends Pick<
    NamedCheck,
    | 'id'
    | 'alert'
    | 'status'
    | 'scheduled_for'
    | 'started_at'
    | 'finished_at'
    | 'actor'
    | 'exceptions'
    | 'actions'
    | 'cause'
    | 'submitted_by'
    | 'run_at'
    | 'inputs'
    | 'error'
    | 'cancel_reason'
    | 'due_times'
    | 'covers_through'
    | 'purged_at'
    | 'baseline'
  > {}

export function checkLine(check: NamedCheck): CheckLine {
  const { id, alert, status, scheduled_for, started_at, finished_at, actor, exceptions, actions } = check;
  const { cause, submitted_by, run_at, inputs, error, cancel_reason, due_times, covers_through, purged_at, baseline } =
    check;
  return {
    id,
    alert,
    status,
    scheduled_for,
    started_at,
    finished_at,
    actor,
    exceptions,
    actions,
    cause,
    submitted_by,
    run_at,
    inputs,
    error,
    cancel_reason,
    due_times,
    covers_through,
    purged_at,
    baseline,
  };
}

export interface HistoryOptions {
  alert?: string;
  status?: CheckStatus[];
  from?: string;
  to?: string;
  before?: string;
  parent?: string;
  /** That of `from` and `to`. Default: the project's. */
  zone?: string;
}

export async function historyList(context: Context, options: HistoryOptions): Promise<Listed<CheckLine>> {
  const { alert, from, to, zone } = options;
  const filter = {
    ...options,
    from: readTime(context, '--from', from, false, zone),
    to: readTime(context, '--to', to, true, zone),
  };
  // A dropped alert keeps its history, so a name is wrong only where it finds nothing.
  if (alert && (await listHistory(context.store, { alert, limit: 1 })).length === 0) await alertNamed(context, alert);
  return listed(context.store, historyListing(filter), checkLine);
}

export async function history(context: Context, options: HistoryOptions & { limit: number }): Promise<CheckLine[]> {
  return (await historyList(context, options)).page({}, 0, options.limit);
}

export interface ActionLine {
  id: string;
  name: string;
  type: string;
  status: ActionStatus;
  check: string | null;
  action_set?: string;
  /** The row that it is for, with its key as a person would type it. */
  exception?: ExceptionRef & { label: string };
  to?: string[];
  summary?: string;
  error: string | null;
  attempts: number;
  next_attempt_at: Date | null;
  finished_at: Date | null;
}

export function actionLine({
  id,
  name,
  type,
  status,
  result,
  error,
  attempts,
  not_before,
  finished_at,
  payload,
  check_id,
}: ActionRecord): ActionLine {
  const action_set = 'facts' in payload ? payload.facts.check.actionSet || undefined : undefined;
  return {
    id,
    name,
    type,
    status,
    check: check_id ?? null,
    action_set,
    to: result?.to,
    summary: result?.summary,
    error,
    attempts,
    next_attempt_at: status === 'pending' ? not_before : null,
    finished_at,
  };
}

export async function keyedActionLine(context: Context, action: ActionRecord): Promise<ActionLine> {
  const { payload, scope_id, key } = action;
  if (!scope_id || !key || !('facts' in payload)) return actionLine(action);
  const { check, columns, row = [] } = payload.facts;
  const { keys } = await context.revision(payload.revision);
  const label = keyInWords(keys[check.actionSet] ?? [], plainRow(columns, row));
  return { ...actionLine(action), exception: { scope: scope_id, key, label } };
}

export interface RowLine extends ReturnType<typeof explainReason> {
  /** The hash of its key. */
  key: string;
  reason: Reason;
  values: Record<string, Value>;
}

export const rowLine = (columns: Column[], { key, row, reason, statuses }: ReportedRow): RowLine => ({
  key,
  reason,
  ...explainReason(reason, statuses),
  values: plainRow(columns, row),
});

export interface ActionSetLine extends Pick<Evaluation, 'inputs' | 'exceptions' | 'actions' | 'counts'> {
  name: string;
  columns: string[];
  /** Those that were acted on or held back. */
  rows: RowLine[];
}

export async function actionSetLine(sql: Sql, evaluation: Evaluation, limit: number): Promise<ActionSetLine> {
  const { check_id, position, action_set, inputs, exceptions, actions, counts, columns } = evaluation;
  const rows = (await pageOf(sql, checkRowsListing(check_id, position, columns), limit)).map((row) =>
    rowLine(columns, row),
  );
  return { name: action_set, inputs, exceptions, actions, counts, columns: columns.map(({ name }) => name), rows };
}

export interface CheckDetail extends CheckLine {
  workflow_id: string | null;
  parent_id: string | null;
  action_sets: ActionSetLine[];
  /** Those that are not done come first. */
  ledger: ActionLine[];
  started: CheckLine[];
  log: { at: Date; message: string }[];
}

export const actionsList = (context: Context, listing: Listing<ActionRecord>): Listed<ActionLine> =>
  listed(context.store, listing, (action) => keyedActionLine(context, action));

export async function showCheck(context: Context, id: string, limit: number): Promise<CheckDetail> {
  const { store } = context;
  const check = await checkNumbered(context, id);
  return {
    ...checkLine(check),
    workflow_id: check.workflow_id,
    parent_id: check.parent_id,
    action_sets: await Promise.all(
      (await evaluationsOf(store, id)).map((evaluation) => actionSetLine(store, evaluation, limit)),
    ),
    ledger: await actionsList(context, checkActionsListing(id)).page({}, 0, limit),
    started: (await childrenOf(store, id)).slice(0, limit).map(checkLine),
    log: await logOf(store, id),
  };
}

export function took({ started_at, finished_at }: Pick<CheckLine, 'started_at' | 'finished_at'>): string {
  if (!started_at || !finished_at) return '';
  const time = finished_at.getTime() - started_at.getTime();
  return time < 60_000 ? `${(time / 1000).toFixed(1)}s` : formatDuration(Math.round(time / 1000) * 1000);
}
