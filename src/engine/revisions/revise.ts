import { randomUUID } from 'node:crypto';
import { type Alert, queuesOf } from '../../definitions/alert/alert.ts';
import { missingInputs } from '../../definitions/alert/inputs.ts';
import { bindsName } from '../../definitions/alert/statement.ts';
import { isDue } from '../../rules/calendar/index.ts';
import { type AlertRecord, insertAlert, insertRevision, lockAlert, updateAlert } from '../../store/alerts.ts';
import { deleteWaiting } from '../../store/changes.ts';
import * as states from '../../store/check-states.ts';
import { type CheckRecord, insertCheck } from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import type { Transaction } from '../../store/database.ts';
import { advanceLastChecked } from '../../store/evaluations.ts';
import { clearScopes, updateScope } from '../../store/exceptions.ts';
import { addLog } from '../../store/logs.ts';
import type { Context } from '../context.ts';
import { evaluateWithin } from '../evaluation/evaluate.ts';
import { withdrawRequest } from '../requests/withdrawal.ts';
import { nextDueAt, owedTimes, recordMissed } from '../runs/owed-times.ts';
import { type Difference, hashOf } from './difference.ts';

const timesOf = (alert: Alert | undefined): Alert['schedule'] => (alert?.enabled ? alert.schedule : undefined);

/** Due times that the old schedule still owed are kept where the new one has them too, and else get their line. */
async function reschedule(
  tx: Transaction,
  record: AlertRecord,
  before: Alert | undefined,
  after: Alert | undefined,
  time: number,
): Promise<Partial<AlertRecord>> {
  const [old, current] = [timesOf(before), timesOf(after)];
  if (JSON.stringify(old?.rules) === JSON.stringify(current?.rules) && before) return {};
  const lastRun = record.last_run?.getTime();
  let kept: number | undefined;
  const lost = { from: 0, through: 0, count: 0 };
  for (const due of old ? owedTimes(record, old, time) : []) {
    if (current && isDue(current, due, lastRun)) kept ??= due;
    else Object.assign(lost, { from: lost.from || due, through: due, count: lost.count + 1 });
  }
  if (lost.count > 0)
    await recordMissed(
      tx,
      record,
      lost,
      'skipped',
      record.paused ? 'the alert was paused' : 'its schedule was changed before it ran',
    );
  const through = kept === undefined ? time : kept - 1;
  return {
    accounted_through: new Date(through),
    next_due_at: nextDueAt(current, through, lastRun),
    scheduled_since: old ? undefined : new Date(time),
  };
}

/** In the same transaction as the revision, so that no check can come between and report it all. */
async function takeBaseline(
  context: Context,
  tx: Transaction,
  record: AlertRecord,
  alert: Alert,
  { before, orphaned, keys }: Difference,
): Promise<boolean> {
  const fresh = (name: string): boolean =>
    !before ||
    keys.some((key) => ['query', 'with', 'lapse', 'inputs', 'action_sets', 'source'].includes(key)) ||
    orphaned.some((scope) => scope.action_set === name);
  const positions = [...alert.sets.entries()]
    .filter(([, set]) => set.remembers && fresh(set.name))
    .map(([position]) => position);
  const others = orphaned.filter(({ inputs }) => Object.keys(inputs).length > 0).map(({ inputs }) => inputs);
  let taken = false;
  for (const inputs of new Map([{}, ...others].map((each) => [JSON.stringify(each), each])).values()) {
    if (positions.length === 0 || missingInputs(alert, inputs).length > 0) continue;
    const time = new Date(await now(tx));
    const ask = {
      alert_id: record.id,
      revision_id: record.revision_id,
      cause: 'manual',
      cause_key: randomUUID(),
      actor: 'rowbell apply',
      inputs,
    } as const;
    const check = (await insertCheck(tx, {
      ...ask,
      status: 'running',
      baseline: true,
      scheduled_for: time,
      started_at: time,
    })) as CheckRecord;
    for (const position of positions) {
      const { scope_id } = await evaluateWithin(context, tx, record, alert, check, position);
      // A check of an earlier due time has rows of its own, and resolves nothing.
      if (!bindsName(alert, 'scheduled_for')) await updateScope(tx, scope_id, { since_revision: record.revision_id });
    }
    await advanceLastChecked(tx, check.id, time);
    await states.conclude(tx, check, { error: null, finished_at: new Date(await now(tx)) });
    await addLog(tx, check.id, 'Took what is there as known.');
    taken = true;
  }
  return taken;
}

/** Writes one alert's difference to the store. True where it took a baseline. */
export async function revise(
  context: Context,
  tx: Transaction,
  difference: Difference,
  baseline: boolean,
): Promise<boolean> {
  const { name, entry, before, orphaned } = difference;
  const record = await lockAlert(tx, (difference.record ?? (await insertAlert(tx, name))).id);
  const time = await now(tx);
  const timing = await reschedule(tx, record, before, entry?.alert, time);
  await clearScopes(
    tx,
    orphaned.map(({ id }) => id),
  );
  // Under a baseline nobody is asked anew, so those who were asked may still answer.
  if (!entry || !baseline)
    for (const id of difference.requests)
      await withdrawRequest(context, tx, id, entry ? 'its alert was reset' : 'its alert was dropped');
  if (!entry?.alert.event || !entry.alert.enabled) await deleteWaiting(tx, record.id);
  if (!entry) {
    await updateAlert(tx, record.id, { ...timing, dropped_at: new Date(time) });
    return false;
  }
  const { alert, definition } = entry;
  const revision = await insertRevision(tx, {
    alert_id: record.id,
    hash: hashOf(definition),
    definition,
    queues: queuesOf(alert),
    keep: alert.keep,
  });
  await updateAlert(tx, record.id, { ...timing, name, revision_id: revision.id });
  for (const { id, open } of orphaned) if (open > 0) await updateScope(tx, id, { since_revision: revision.id });
  try {
    return (
      baseline && (await takeBaseline(context, tx, { ...record, name, revision_id: revision.id }, alert, difference))
    );
  } catch (error) {
    throw new Error(`The baseline of ${name} failed, so nothing was applied: ${context.explain(error)}`);
  }
}
