import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { UsageError } from '../base/problem.ts';
import type { Alert } from '../definitions/alert/alert.ts';
import type { Inputs } from '../definitions/alert/inputs.ts';
import { missingInputs, readInputs } from '../definitions/alert/inputs.ts';
import { retryCheck } from '../engine/checks/retry.ts';
import { askForCheck } from '../engine/checks/start-check.ts';
import type { Context } from '../engine/context.ts';
import { cancelCheck, isCancellable } from '../engine/runs/finish.ts';
import { actionIdsOfCheck } from '../store/actions.ts';
import * as states from '../store/check-states.ts';
import { checksWithStatus, getCheck, lockCheck } from '../store/checks.ts';
import { now } from '../store/clock.ts';
import { addLog } from '../store/logs.ts';
import { gateIsOpen } from '../store/maintenance.ts';
import { alertNamed, asUsage, checkNumbered, FieldError, readFutureTime, readTime } from './find.ts';
import { type CheckLine, checkLine } from './history.ts';

export interface CheckOptions {
  inputs?: Record<string, string>;
  baseline?: boolean;
  asOf?: string;
  at?: string;
  as?: string;
}

export function givenInputs(alert: Alert, given: Record<string, string> = {}, kept: Inputs = {}): Inputs {
  const inputs = { ...kept };
  for (const [name, value] of Object.entries(given))
    Object.assign(
      inputs,
      asUsage(`--input ${name}`, () => readInputs(alert, { [name]: value })),
    );
  const [missing] = missingInputs(alert, inputs);
  if (missing)
    throw new FieldError(
      `--input ${missing}`,
      'it has no default, so it needs a value.',
      `${alert.name} needs the input "${missing}", which has no default. Pass --input ${missing}=…`,
    );
  return inputs;
}

export async function submitCheck(
  context: Context,
  name: string,
  options: CheckOptions,
  by: string,
): Promise<CheckLine> {
  const { record, alert } = await alertNamed(context, name);
  if (!alert.enabled) throw new UsageError(`${name} has "enabled: false". To try it, use --dry-run.`);
  if (alert.event)
    throw new UsageError(
      `${name} runs on changes to ${alert.event.table}. To try it, use --dry-run --input new.COLUMN=VALUE.`,
    );
  if (options.baseline && !alert.sets.some((set) => set.remembers))
    throw new UsageError(`${name} remembers no exceptions, so a baseline would do nothing. Give it a "key".`);
  const at = await readFutureTime(context, options.at);
  const asOf = readTime(context, '--as-of', options.asOf);
  const time = at ?? new Date(await now(context.store));
  const keepsTime = alert.quiet_for > 0 || alert.sets.some((set) => set.remembers && set.repeat.some(Number.isFinite));
  if (keepsTime && asOf && asOf.getTime() > time.getTime() + 60_000)
    throw new UsageError(
      `--as-of is in the future, and "repeat" and "quiet_for" go by the real time. To see what would be due then, add --dry-run.`,
    );
  const ask = {
    cause: 'manual',
    cause_key: randomUUID(),
    inputs: givenInputs(alert, options.inputs),
    baseline: options.baseline,
    scheduled_for: asOf ?? time,
    run_at: at,
    actor: options.as ?? by,
    submitted_by: by,
  } as const;
  return checkLine(await context.store.transaction((tx) => askForCheck(context, tx, record, ask)));
}

async function whyWaiting(context: Context, queue: string): Promise<string> {
  if (!(await gateIsOpen(context.store))) return 'It waits for the end of maintenance.';
  const served = await context.workflows.hasWorker(queue, await now(context.store)).catch(() => undefined);
  if (served === undefined) return 'Temporal cannot be reached. The check runs when it is back.';
  return served
    ? 'It waits for its turn, or for `rowbell serve`.'
    : `No worker is on the queue "${queue}". Start \`rowbell serve\`.`;
}

/** Waits until the check is over, or has passed what is left to its delivery workflow. */
export async function awaitCheck(
  context: Context,
  id: string,
  say?: (message: string, kept?: boolean) => void,
  patience = Number.POSITIVE_INFINITY,
): Promise<CheckLine> {
  const began = performance.now();
  for (let told = false; ; ) {
    const check = await getCheck(context.store, id);
    const waited = performance.now() - began;
    if ((check.status !== 'pending' && check.status !== 'running') || waited > patience) return checkLine(check);
    say?.(`Check ${id} is ${check.status} (${Math.round(waited / 1000)}s)`);
    if (check.status === 'pending' && waited > 5000 && !told) {
      told = true;
      say?.(
        `Check ${id} has not begun. ${await whyWaiting(context, (await context.revision(check.revision_id)).queue)}`,
        true,
      );
    }
    await pause(Math.min(500, 50 + waited / 20));
  }
}

/** `action` is an action's id, or its beginning. */
export async function retry(context: Context, id: string, by: string, action?: string): Promise<CheckLine> {
  await checkNumbered(context, id);
  const matching = action ? await actionIdsOfCheck(context.store, id, action.toLowerCase()) : [];
  if (action && matching.length !== 1)
    throw new UsageError(
      `${matching.length} actions of check ${id} have an id that begins with "${action}". \`rowbell show ${id}\` lists them.`,
    );
  await retryCheck(context, id, by, { action: matching[0] });
  return checkLine(await getCheck(context.store, id));
}

export async function cancel(context: Context, id: string, by: string): Promise<CheckLine> {
  const check = await checkNumbered(context, id);
  if (!isCancellable(check)) throw new UsageError(`Check ${id} has ended already, with the status ${check.status}.`);
  await cancelCheck(context, id, by);
  return checkLine(await getCheck(context.store, id));
}

export async function pending(context: Context, user?: string): Promise<CheckLine[]> {
  const checks = await checksWithStatus(context.store, 'pending');
  return checks
    .filter(
      ({ actor, submitted_by }) =>
        !user || [actor, submitted_by].some((each) => each?.toLowerCase() === user.toLowerCase()),
    )
    .map(checkLine);
}

export async function reschedule(
  context: Context,
  id: string,
  change: Pick<CheckOptions, 'at' | 'inputs'>,
  by: string,
): Promise<CheckLine> {
  await checkNumbered(context, id);
  const at = await readFutureTime(context, change.at);
  if (!at && Object.keys(change.inputs ?? {}).length === 0)
    throw new FieldError('--at', 'give a time, or change an input.', 'Say what to change, with --at or --input.');
  await context.store.transaction(async (tx) => {
    const { record, check } = await lockCheck(tx, id);
    if (check.status !== 'pending' || check.started_at)
      throw new UsageError(`Check ${id} has begun or ended, and can no longer be changed.`);
    const inputs = givenInputs(await context.revision(record.revision_id, tx), change.inputs, check.inputs);
    // A due time that --as-of set stays; one that only followed --at, or was "now", moves with it.
    const followsAt = check.run_at
      ? check.run_at.getTime() === check.scheduled_for.getTime()
      : check.cause === 'manual' && Math.abs(check.created_at.getTime() - check.scheduled_for.getTime()) < 60_000;
    await states.reschedule(tx, check, { inputs, run_at: at, scheduled_for: followsAt ? at : undefined });
    await addLog(tx, id, `Changed by ${by}.`);
    tx.afterCommit(() => context.workflows.wake(check.workflow_id as string));
  });
  return checkLine(await getCheck(context.store, id));
}
