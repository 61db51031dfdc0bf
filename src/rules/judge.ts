import type { Value } from '../base/rows.ts';
import { DAY, HOUR, offsetAt } from '../base/wall-clock.ts';

/** Why an exception was or was not reported. The key is stored, and `rowbell why` prints the words. */
const REASONS = {
  new: 'it was new, so it was reported',
  repeat: '"repeat" had passed, so it was reported again',
  changed: 'a column of "when_changed" had changed, so it was reported again',
  retry: 'none of its actions had got through, so it was reported again',
  again: 'its request had come to nothing, so it was asked about again',
  baseline: 'a baseline took it as known, so it was not reported',
  known: 'it is known, and "repeat" has not passed',
  pending: 'the actions of its last report were still pending',
  unconfirmed: 'fewer checks in a row had found it than "confirm" asks for',
  quiet: 'it was held back by "quiet_for"',
  silenced: 'it was held back by a silence',
  unmet: 'the "if" of every action was false for it',
  asked: 'its request was still open',
  stopped: '"escalate" had reached "stop"',
  missing: 'it was gone, but not yet for as long as "resolve_after"',
  resolved: 'it was gone, so it has resolved',
  forgotten: 'it was gone, and there was nothing to announce',
} as const;

export type Reason = keyof typeof REASONS;

/** With what became of the actions that were to report it. */
export function explainReason(reason: Reason, statuses: string[]): { outcome: string; explanation: string } {
  const some = (...wanted: string[]): boolean => isDueReason(reason) && statuses.some((each) => wanted.includes(each));
  const cause = REASONS[reason].replace(/, so it was .*/, '');
  if (some('pending')) return { outcome: reason, explanation: `${cause}, so it is being reported` };
  if (!some('failed', 'partial', 'skipped', 'aborted', 'replaced'))
    return { outcome: reason, explanation: REASONS[reason] };
  return some('done', 'partial', 'previewed')
    ? { outcome: 'partly delivered', explanation: `${REASONS[reason]}, but not all of its actions got through` }
    : { outcome: 'not delivered', explanation: `${cause}, but none of its actions got through` };
}

/** Such as "3 new, 40 known". */
export function describeCounts(counts: Partial<Record<Reason, number>>): string {
  return Object.entries(counts)
    .map(([reason, count]) => `${count} ${reason}`)
    .join(', ');
}

export function isDueReason(reason: Reason): boolean {
  return reason === 'new' || reason === 'repeat' || reason === 'changed' || reason === 'retry' || reason === 'again';
}

export function isHeldBack(reason: Reason): boolean {
  return reason === 'unconfirmed' || reason === 'quiet' || reason === 'silenced';
}

export interface ExceptionState {
  firstSeen: number;
  /** Consecutive checks that found it, counted up to `confirm`. */
  streak: number;
  reports: number;
  /** The due time of its last report, or of the baseline that took it as known. */
  reportedAt: number | null;
  actionIds: string[];
  reason: Reason;
  missingSince: number | null;
  resolvedAt: number | null;
  /** For `when_changed`: those columns at its last report, and at the one before where they differ. */
  told?: { now: Watched; before?: Watched } | null;
}

export type Watched = Record<string, Value>;

export interface JudgingContext {
  now: number;
  dueTime: number;
  /** An exception last reported at or before this is due again: one time for each gap of `repeat`. */
  dueBefore: number[];
  confirm: number;
  resolveAfter: number;
  baseline: boolean;
  quiet: boolean;
  /** The query is about an earlier due time than one that has been checked, so it may only add what is unknown. */
  past?: boolean;
  /** Actions that have reached nobody: true while they still may. */
  undelivered: ReadonlyMap<string, boolean>;
}

export interface Verdict {
  reason: Reason;
  /** Before any report that this verdict calls for. */
  state: ExceptionState;
}

/** A week with a clock change in it is an hour short, which must not make `7d` on a daily check slip a day. */
export function dueBefore(dueTime: number, repeat: number, zone: string): number {
  if (repeat === 0) return Number.POSITIVE_INFINITY;
  if (repeat % DAY !== 0) return dueTime - repeat;
  return dueTime - repeat + Math.abs(offsetAt(zone, dueTime) - offsetAt(zone, dueTime - repeat - 3 * HOUR));
}

/** Of what `repeat` gives for the first, second… report, that which follows so many. */
export const afterReports = (gaps: number[], reports: number): number =>
  gaps[Math.min(Math.max(reports, 1), gaps.length) - 1] as number;

function deliveryOf(
  { actionIds }: ExceptionState,
  { undelivered }: JudgingContext,
): 'pending' | 'failed' | 'delivered' {
  if (actionIds.some((id) => undelivered.get(id))) return 'pending';
  return actionIds.length > 0 && actionIds.every((id) => undelivered.has(id)) ? 'failed' : 'delivered';
}

/** An exception that this check found. It is `owed` a request where an earlier one came to nothing. */
export function judgeFound(
  before: ExceptionState | undefined,
  judging: JudgingContext,
  silenced: boolean,
  owed = false,
  changed = false,
): Verdict {
  if (judging.past && before?.reportedAt) return { reason: 'known', state: before };
  const open = before?.resolvedAt === null ? before : undefined;
  const state: ExceptionState = {
    firstSeen: open?.firstSeen ?? judging.now,
    streak: Math.min((open?.streak ?? 0) + 1, judging.confirm),
    reports: open?.reports ?? 0,
    reportedAt: open?.reportedAt ?? null,
    actionIds: open?.actionIds ?? [],
    reason: open?.reason ?? 'new',
    missingSince: null,
    resolvedAt: null,
    told: open?.told ?? null,
  };
  const because = (reason: Reason): Verdict => ({ reason, state: { ...state, reason } });
  const delivery = deliveryOf(state, judging);
  const known =
    state.reportedAt !== null &&
    state.reportedAt > afterReports(judging.dueBefore, state.reports) &&
    delivery !== 'failed';

  if (known && !changed && owed && !silenced && !judging.quiet && !judging.baseline) return because('again');
  // The stored reason stays that of the report, so that a known exception costs no write.
  if (known && !changed)
    return isDueReason(state.reason) || state.reason === 'baseline' ? { reason: 'known', state } : because('known');
  if (delivery === 'pending') return because('pending');
  if (judging.baseline)
    return { reason: 'baseline', state: { ...state, reason: 'baseline', reportedAt: judging.dueTime, actionIds: [] } };
  if (state.reportedAt === null && state.streak < judging.confirm) return because('unconfirmed');
  if (silenced) return because('silenced');
  if (judging.quiet) return because('quiet');
  if (delivery === 'failed') return because('retry');
  if (known) return because('changed');
  return because(state.reportedAt === null ? 'new' : 'repeat');
}

/** Which report this is, from 1. One that never arrived is made again, and neither it nor news of a change climbs a step. */
export function reportNumber({ reason, state }: Verdict): number {
  return reason === 'new' || reason === 'repeat' ? state.reports + 1 : Math.max(1, state.reports);
}

/** An open exception that this check did not find. */
export function judgeMissing(before: ExceptionState, judging: JudgingContext): Verdict {
  const missingSince = before.missingSince ?? judging.dueTime;
  const state = { ...before, streak: 0, missingSince };
  if (before.reportedAt !== null && !judging.baseline && judging.dueTime - missingSince < judging.resolveAfter) {
    return { reason: 'missing', state: { ...state, reason: 'missing' } };
  }
  const heard = Boolean(before.told?.before) || before.reports > (deliveryOf(before, judging) === 'failed' ? 1 : 0);
  const reason = heard && !judging.baseline ? 'resolved' : 'forgotten';
  return { reason, state: { ...state, reason, resolvedAt: judging.now } };
}
