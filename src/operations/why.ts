import { UsageError } from '../base/problem.ts';
import { plainRow, type Value } from '../base/rows.ts';
import type { Inputs } from '../definitions/alert/alert.ts';
import type { Context } from '../engine/context.ts';
import { afterReports, REASONS, type Reason } from '../rules/judge.ts';
import { hashTypedKey } from '../rules/keys.ts';
import { silencedKey } from '../rules/silences.ts';
import { findAction } from '../store/actions.ts';
import { reasonsFor } from '../store/evaluations.ts';
import { countOpen, findExceptions, listOpen, scopesOf } from '../store/exceptions.ts';
import { silencesOf } from '../store/silences.ts';
import { alertNamed } from './find.ts';
import { type ActionLine, actionLine } from './history.ts';

export interface Why {
  action_set: string;
  inputs: Inputs;
  status: 'open' | 'missing' | 'resolved' | 'never-found';
  reason?: Reason;
  explanation: string;
  row?: Record<string, Value>;
  first_seen?: Date;
  reports?: number;
  reported_at?: Date;
  /** When "repeat" makes it due again. */
  due_again_at?: Date;
  when_changed?: string[];
  /** What holds it back now. */
  silences: { until: Date; by: string | null; snoozed: boolean }[];
  actions: ActionLine[];
  checks: { check: string; at: Date; reason: Reason; explanation: string }[];
}

/** One answer for each action set and set of inputs that has state. */
export async function why(context: Context, name: string, typedKey: string): Promise<Why[]> {
  const { store } = context;
  const { record, alert } = await alertNamed(context, name);
  if (!alert.sets.some((set) => set.key.length > 0))
    throw new UsageError(
      `${name} has no "key", so one exception cannot be named. \`rowbell show CHECK\` lists a check's rows and reasons.`,
    );
  const answers: Why[] = [];
  let misread: unknown;
  for (const scope of await scopesOf(store, record.id)) {
    const set = alert.sets.find((each) => each.name === scope.action_set);
    if (!set?.key.length || !set.key.every((column) => scope.columns.some((each) => each.name === column))) continue;
    let key: string;
    try {
      key = hashTypedKey(typedKey, set.key, scope.columns, alert.timezone);
    } catch (error) {
      misread = error;
      continue;
    }
    const [state] = await findExceptions(store, scope.id, [key]);
    const checks = (await reasonsFor(store, scope.id, key)).map(({ check, at, reason }) => ({
      check,
      at,
      reason,
      explanation: REASONS[reason],
    }));
    const silences = (await silencesOf(store, record.id))
      .filter(
        (each) => each.key === null || silencedKey(each, scope.id, set.key, scope.columns, alert.timezone) === key,
      )
      .map(({ until, actor, key_hash }) => ({ until, by: actor, snoozed: Boolean(key_hash) }));
    const place = { action_set: set.name, inputs: scope.inputs, checks, silences };
    if (!state) {
      answers.push({
        ...place,
        status: 'never-found',
        explanation: 'no check that is remembered has found a row with this key',
        actions: [],
      });
      continue;
    }
    const actions = (await Promise.all(state.actionIds.map((id) => findAction(store, id)))).flatMap((action) =>
      action ? actionLine(action) : [],
    );
    const gap = afterReports(set.repeat, state.reports);
    const again = state.reportedAt !== null && state.resolvedAt === null && Number.isFinite(gap);
    answers.push({
      ...place,
      status: state.resolvedAt ? 'resolved' : state.missingSince ? 'missing' : 'open',
      reason: state.reason,
      explanation: REASONS[state.reason] + (state.erased ? '. Its row has been erased' : ''),
      row: state.erased ? undefined : plainRow(scope.columns, state.row),
      first_seen: new Date(state.firstSeen),
      reports: state.reports,
      reported_at: state.reports > 0 && state.reportedAt ? new Date(state.reportedAt) : undefined,
      due_again_at: again ? new Date((state.reportedAt as number) + gap) : undefined,
      when_changed: alert.when_changed.length > 0 ? alert.when_changed : undefined,
      actions,
    });
  }
  if (answers.length === 0 && misread) throw misread;
  return answers;
}

export interface OpenExceptions {
  action_set: string;
  inputs: Inputs;
  count: number;
  columns: string[];
  rows: { values: Record<string, Value>; first_seen: Date; reports: number; reason: Reason }[];
}

export async function openExceptions(context: Context, name: string, limit: number): Promise<OpenExceptions[]> {
  const { store } = context;
  const { record } = await alertNamed(context, name);
  const all: OpenExceptions[] = [];
  for (const { id, action_set, inputs, columns } of await scopesOf(store, record.id)) {
    const open = (await listOpen(store, id, limit)).sort(
      (a, b) => a.firstSeen - b.firstSeen || String(a.row[0]).localeCompare(String(b.row[0]), 'en', { numeric: true }),
    );
    const rows = open.map(({ row, firstSeen, reports, reason }) => ({
      values: plainRow(columns, row),
      first_seen: new Date(firstSeen),
      reports,
      reason,
    }));
    if (rows.length > 0)
      all.push({
        action_set,
        inputs,
        count: rows.length < limit ? rows.length : await countOpen(store, [id]),
        columns: columns.map((column) => column.name),
        rows,
      });
  }
  return all;
}
