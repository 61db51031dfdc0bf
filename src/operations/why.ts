import { UsageError } from '../base/problem.ts';
import { plainRow, type Value } from '../base/rows.ts';
import type { Alert } from '../definitions/alert/alert.ts';
import type { Inputs } from '../definitions/alert/inputs.ts';
import type { Context } from '../engine/context.ts';
import { afterReports, explainReason, type Reason } from '../rules/judge.ts';
import { hashTypedKey } from '../rules/keys.ts';
import { silencedKey } from '../rules/silences.ts';
import { findAction } from '../store/actions.ts';
import { findingsListing } from '../store/exception-lists.ts';
import { findExceptions, type Scope, scopesOf } from '../store/exceptions.ts';
import { pageOf } from '../store/listing.ts';
import { silencesOf } from '../store/silences.ts';
import { alertNamed } from './find.ts';
import { type ActionLine, actionLine } from './history.ts';

export interface Why {
  action_set: string;
  inputs: Inputs;
  status: 'open' | 'missing' | 'resolved' | 'never-found';
  reason?: Reason;
  /** The reason, or what became of its report where that did not get through. */
  outcome?: string;
  explanation: string;
  row?: Record<string, Value>;
  first_seen?: Date;
  reports?: number;
  reported_at?: Date;
  resolved_at?: Date;
  /** When "repeat" makes it due again. */
  due_again_at?: Date;
  when_changed?: string[];
  /** What holds it back now. */
  silences: { id?: number; whole: boolean; until: Date; by: string | null; snoozed: boolean }[];
  actions: ActionLine[];
  checks: { check: string; at: Date; reason: Reason; explanation: string }[];
}

/** `key` is a hash in hex. */
export async function whyOf(context: Context, alert: Alert, scope: Scope, key: string): Promise<Why> {
  const { store } = context;
  const set = alert.sets.find((each) => each.name === scope.action_set);
  const [state] = await findExceptions(store, scope.id, [key]);
  const checks = (await pageOf(store, findingsListing({ scope: scope.id, key }), 20)).map(
    ({ check, at, reason, statuses }) => ({
      check,
      at,
      reason,
      explanation: explainReason(reason, statuses).explanation,
    }),
  );
  const silences = (await silencesOf(store, scope.alert_id))
    .filter(
      (each) => each.key === null || silencedKey(each, scope.id, set?.key ?? [], scope.columns, alert.timezone) === key,
    )
    .map(({ id, key: typed, until, actor, key_hash }) => ({
      id,
      whole: typed === null,
      until,
      by: actor,
      snoozed: Boolean(key_hash),
    }));
  const place = { action_set: scope.action_set, inputs: scope.inputs, checks, silences };
  if (!state)
    return {
      ...place,
      status: 'never-found',
      explanation: 'no check that is remembered has found a row with this key',
      actions: [],
    };
  const actions = (await Promise.all(state.actionIds.map((id) => findAction(store, id)))).flatMap((action) =>
    action ? actionLine(action) : [],
  );
  const gap = set ? afterReports(set.repeat, state.reports) : Number.NaN;
  const again = state.reportedAt !== null && state.resolvedAt === null && Number.isFinite(gap);
  const { outcome, explanation } = explainReason(
    state.reason,
    actions.map(({ status }) => status),
  );
  return {
    ...place,
    status: state.resolvedAt ? 'resolved' : state.missingSince ? 'missing' : 'open',
    reason: state.reason,
    outcome,
    explanation: explanation + (state.erased ? '. Its row has been erased' : ''),
    row: state.erased ? undefined : plainRow(scope.columns, state.row),
    first_seen: new Date(state.firstSeen),
    reports: state.reports,
    reported_at: state.reports > 0 && state.reportedAt ? new Date(state.reportedAt) : undefined,
    resolved_at: state.resolvedAt ? new Date(state.resolvedAt) : undefined,
    due_again_at: again ? new Date((state.reportedAt as number) + gap) : undefined,
    when_changed: alert.when_changed.length > 0 ? alert.when_changed : undefined,
    actions,
  };
}

/** The hash of a key as a person types it. Nothing, where this scope has no key. It throws where the text is none. */
export function hashIn(alert: Alert, { action_set, columns }: Scope, typedKey: string): string | undefined {
  const key = alert.sets.find((each) => each.name === action_set)?.key ?? [];
  const known = key.length > 0 && key.every((column) => columns.some((each) => each.name === column));
  return known ? hashTypedKey(typedKey, key, columns, alert.timezone) : undefined;
}

/** One answer for each action set and set of inputs that has state. */
export async function why(context: Context, name: string, typedKey: string): Promise<Why[]> {
  const { record, alert } = await alertNamed(context, name);
  if (!alert.sets.some((set) => set.key.length > 0))
    throw new UsageError(
      `${name} has no "key", so one exception cannot be named. \`rowbell show CHECK\` lists a check's rows and reasons.`,
    );
  const answers: Why[] = [];
  let misread: unknown;
  for (const scope of await scopesOf(context.store, record.id)) {
    let key: string | undefined;
    try {
      key = hashIn(alert, scope, typedKey);
    } catch (error) {
      misread = error;
    }
    if (key) answers.push(await whyOf(context, alert, scope, key));
  }
  if (answers.length === 0 && misread) throw misread;
  return answers;
}
