import { PAGE_ROWS } from '../../base/rows.ts';
import { differingInputs } from '../../definitions/alert/inputs.ts';
import { bindsName } from '../../definitions/alert/statement.ts';
import { dueBefore, isHeldBack, type JudgingContext, type Reason } from '../../rules/judge.ts';
import { silencedKey } from '../../rules/silences.ts';
import { undeliveredOf } from '../../store/actions.ts';
import { updateAlert } from '../../store/alerts.ts';
import type { Transaction } from '../../store/database.ts';
import { type Evaluation, insertEvaluation, keysOfActions } from '../../store/evaluations.ts';
import { rearrangeRows, updateScope } from '../../store/exceptions.ts';
import { silencesOf } from '../../store/silences.ts';
import type { Context } from '../context.ts';
import { packed, takesAllAlike } from './baseline.ts';
import type { Gathered, Spooled } from './gather.ts';
import { Recorder } from './recorder.ts';
import type { EvaluationTarget } from './target.ts';

async function silencer(
  tx: Transaction,
  { record, alert, set, scope }: EvaluationTarget,
  { columns }: Gathered,
): Promise<{ all: boolean; keys: Set<string> }> {
  const silences = await silencesOf(tx, record.id);
  const keys = silences.flatMap((silence) => silencedKey(silence, scope.id, set.key, columns, alert.timezone) ?? []);
  return { all: silences.some(({ key }) => key === null), keys: new Set(keys) };
}

export async function recordEvaluation(
  context: Context,
  tx: Transaction,
  target: EvaluationTarget,
  gathered: Gathered,
): Promise<Evaluation> {
  const { record, alert, check, set, position, scope } = target;
  const { columns, dueTime, queriedAt, planner } = gathered;
  const silence = await silencer(tx, target, gathered);
  const quiet =
    alert.quiet_for > 0 &&
    record.quiet_since !== null &&
    record.quiet_check_id !== check.id &&
    record.quiet_since.getTime() > dueBefore(dueTime, alert.quiet_for, alert.timezone);
  // The query could not see the effect of an action that was pending when it began.
  const undelivered = new Map([
    ...(await undeliveredOf(tx, scope.id)),
    ...gathered.pending.map((id) => [id, true] as const),
  ]);
  const pending = [...undelivered].filter(([, waiting]) => waiting).map(([id]) => id);
  const past = bindsName(alert, 'scheduled_for') && dueTime < (scope.latest_due?.getTime() ?? 0);
  const judging: JudgingContext = {
    now: queriedAt,
    dueTime,
    dueBefore: set.repeat.map((gap) => dueBefore(dueTime, gap, alert.timezone)),
    confirm: alert.confirm,
    resolveAfter: alert.resolve_after,
    baseline: check.baseline,
    quiet,
    undelivered,
    past,
  };
  const [stored, names] = [scope.columns, columns].map((each) => each.map(({ name }) => name)) as [string[], string[]];
  if (stored.length > 0 && stored.join('\0') !== names.join('\0'))
    await rearrangeRows(
      tx,
      scope.id,
      names.map((name) => stored.indexOf(name)),
    );

  const recorder = new Recorder(
    context,
    tx,
    target,
    gathered,
    judging,
    (key) => silence.all || silence.keys.has(key),
    set.remembers || alert.event ? new Set() : await keysOfActions(tx, pending),
  );
  await recorder.countDue();
  let judged = 0;
  const prepare = (page: Spooled[]) => ({ page, alike: takesAllAlike(target) && packed(page) });
  for await (const { page, alike } of gathered.spool.pages(prepare)) {
    if (!(alike && (await recorder.takeAsKnown(alike, page.length)))) await recorder.found(page);
    judged += page.filter(([, row]) => row).length;
  }
  for (const keys of past ? [] : gathered.known.missing(PAGE_ROWS)) await recorder.missing(keys);
  await recorder.actions(planner.finish(check.baseline || silence.all || quiet));

  const { counts } = recorder;
  if (gathered.rows > judged) counts.known = (counts.known ?? 0) + gathered.rows - judged;
  const heldBack = (Object.keys(counts) as Reason[]).some(isHeldBack);
  // A change is over once it is handled, and nothing would check other inputs again.
  const lasting = alert.event || Object.keys(scope.inputs).length > 0 ? 0 : gathered.rows;
  await updateScope(tx, scope.id, {
    columns,
    open: set.remembers ? gathered.known.size + recorder.opened : lasting,
    queried_at: new Date(queriedAt),
    version: recorder.changed ? String(BigInt(scope.version) + 1n) : undefined,
    latest_due: past ? undefined : new Date(dueTime),
  });
  if (recorder.reported && alert.quiet_for > 0)
    await updateAlert(tx, record.id, { quiet_since: new Date(dueTime), quiet_check_id: check.id });
  const inputs = {
    ...Object.fromEntries(Object.entries(set.inputs).map(([name, value]) => [name, value && context.redact(value)])),
    ...differingInputs(alert, set, check.inputs),
  };
  const evaluation = {
    check_id: check.id,
    position,
    action_set: set.name,
    scope_id: scope.id,
    columns,
    inputs,
    counts,
    exceptions: gathered.rows,
    actions: planner.count,
    complete: !heldBack && !past && pending.length === 0,
  };
  await insertEvaluation(tx, evaluation, planner.resolutions);
  return evaluation;
}
