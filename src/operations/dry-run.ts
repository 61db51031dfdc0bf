import { randomUUID } from 'node:crypto';
import { loadJob } from '../actions/job.ts';
import { type Preview, preview } from '../actions/preview.ts';
import { UsageError } from '../base/problem.ts';
import type { Action } from '../definitions/alert/action.ts';
import { type Alert, queuesOf } from '../definitions/alert/alert.ts';
import type { Operation } from '../definitions/alert/alert-schema.ts';
import { CHANGE_BINDS, isRowBind } from '../definitions/alert/event.ts';
import type { AlertInFile } from '../definitions/project/project.ts';
import { DefinitionError } from '../definitions/yaml/yaml-file.ts';
import type { Context } from '../engine/context.ts';
import { evaluateWithin } from '../engine/evaluation/evaluate.ts';
import { inspect } from '../engine/revisions/inspect.ts';
import type { Change } from '../rules/changes.ts';
import type { DefinedPayload } from '../rules/payload.ts';
import { findAlert, getRevision, insertAlert, insertRevision } from '../store/alerts.ts';
import { insertChanges } from '../store/changes.ts';
import { type CheckRecord, insertCheck } from '../store/checks.ts';
import { now } from '../store/clock.ts';
import type { Transaction } from '../store/database.ts';
import { checkActionsListing } from '../store/exception-lists.ts';
import { pageOf } from '../store/listing.ts';
import { isOutdated, migrateWithin } from '../store/migrate.ts';
import { holds } from '../templates/render.ts';
import { type CheckOptions, givenInputs } from './checks.ts';
import { alertNamed, FieldError, outsideMaintenance, readTime } from './find.ts';
import { type ActionSetLine, actionSetLine } from './history.ts';
import { safePreview } from './messages.ts';
import { alertInFiles } from './validate.ts';

export interface DryRun {
  alert: string;
  status: 'dry-run';
  exceptions: number;
  actions: number;
  action_sets: ActionSetLine[];
  messages: (Preview & { name: string; type: string })[];
}

/** `messages` is the most to render for each action set. Default: as many as rows. */
type DryRunOptions = CheckOptions & { messages?: number };

type Tried = Pick<AlertInFile, 'alert' | 'definition'>;

/** An event alert is tried on one change, made of `--input new.price=…` and the like. */
function pretendChange({ event, name }: Alert, given: [string, string][]): Change {
  const side = (prefix: string): Change['old'] =>
    Object.fromEntries(given.filter(([key]) => key.startsWith(prefix)).map(([key, value]) => [key.slice(4), value]));
  if (!given.some(([key]) => isRowBind(key)))
    throw new FieldError(
      '--input',
      'Give the values of a change to try.',
      `${name} runs on changes. Give it one to try, such as --input new.id=1 --input old.id=1`,
    );
  const { operation = event?.on[0], changed_by = 'dry run' } = Object.fromEntries(given);
  return { operation: operation as Operation, old: side('old.'), new: side('new.'), changed_by };
}

/** The very evaluation of a real check, in a transaction that is rolled back. */
async function rehearse(
  context: Context,
  tx: Transaction,
  { alert, definition }: Tried,
  options: DryRunOptions,
  limit: number,
): Promise<DryRun> {
  // Migrating would lock the tables of a release that may still be serving, for as long as the query runs.
  if (await isOutdated(tx)) throw new UsageError('The store has an older format. Run `rowbell apply`.');
  await migrateWithin(tx);
  const record =
    (await findAlert(tx, alert.name)) ??
    (await findAlert(tx, alert.renamed_from ?? '')) ??
    (await insertAlert(tx, randomUUID()));
  const revision = await insertRevision(tx, {
    alert_id: record.id,
    hash: '',
    definition,
    queues: queuesOf(alert),
    keep: 0,
  });
  const given = Object.entries(options.inputs ?? {});
  const isChange = (name: string): boolean => alert.event !== undefined && (isRowBind(name) || name in CHANGE_BINDS);
  const time = new Date(await now(tx));
  const scheduled_for = readTime(context, '--as-of', options.asOf) ?? time;
  const asked = {
    alert_id: record.id,
    revision_id: revision.id,
    cause: 'manual',
    cause_key: randomUUID(),
    status: 'running',
    scheduled_for,
  } as const;
  const check = (await insertCheck(tx, {
    ...asked,
    inputs: givenInputs(alert, Object.fromEntries(given.filter(([name]) => !isChange(name)))),
    baseline: options.baseline,
    started_at: time,
    actor: options.as,
  })) as CheckRecord;
  if (alert.event)
    await insertChanges(tx, [{ ...pretendChange(alert, given), alert_id: record.id, check_id: check.id, depth: 0 }]);
  const result: DryRun = {
    alert: alert.name,
    status: 'dry-run',
    exceptions: 0,
    actions: 0,
    action_sets: [],
    messages: [],
  };
  for (const position of alert.sets.keys()) {
    // Going back after each action set keeps its locks from holding up a real check during the next query.
    await tx.run('savepoint action_set');
    const evaluation = await evaluateWithin(
      context,
      tx,
      record,
      alert,
      { ...check, actions: result.actions },
      position,
    );
    result.exceptions += evaluation.exceptions;
    result.actions += evaluation.actions;
    result.action_sets.push(await actionSetLine(tx, evaluation, limit));
    for (const { id, name, type, payload } of await pageOf(
      tx,
      checkActionsListing(check.id),
      options.messages ?? limit,
    )) {
      const { action, facts } = payload as DefinedPayload;
      let unmet = false;
      const message = await safePreview(context, async () => {
        const job = await loadJob(tx, id, alert, alert.actions.get(action) as Action, facts);
        unmet = !holds(job.action.condition, job.locals, alert);
        return preview(job, context.settings);
      });
      if (!unmet) result.messages.push({ name, type, ...message });
    }
    await tx.run('rollback to savepoint action_set');
  }
  return result;
}

/** Tries the alert's file as it is now, applied or not. */
export async function dryRunFile(
  context: Context,
  name: string,
  options: DryRunOptions,
  limit: number,
): Promise<DryRun> {
  const entry = alertInFiles(context.configuration, name);
  const { mistakes } = await inspect(context, entry, false);
  if (mistakes.length > 0) throw new DefinitionError(mistakes);
  return context.store.transaction((tx) => rehearse(context, tx, entry, options, limit), 'rollback');
}

/** Tries the applied revision, for a process that may not have the files. */
export async function dryRunApplied(
  context: Context,
  name: string,
  options: DryRunOptions,
  limit: number,
): Promise<DryRun> {
  await outsideMaintenance(context);
  const { record, alert } = await alertNamed(context, name);
  const { definition } = await getRevision(context.store, record.revision_id);
  return context.store.transaction((tx) => rehearse(context, tx, { alert, definition }, options, limit), 'rollback');
}
