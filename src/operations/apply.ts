import { randomUUID } from 'node:crypto';
import PQueue from 'p-queue';
import { UsageError } from '../base/problem.ts';
import { sourcesOf } from '../definitions/alert/alert.ts';
import type { Project } from '../definitions/project/project.ts';
import { DefinitionError } from '../definitions/yaml/yaml-file.ts';
import type { Context } from '../engine/context.ts';
import { type Difference, differences } from '../engine/revisions/difference.ts';
import { type Counted, countExceptions, type Inspection, inspect } from '../engine/revisions/inspect.ts';
import { inspectWatches } from '../engine/revisions/inspect-tables.ts';
import { revise } from '../engine/revisions/revise.ts';
import { demandsOf, narrowSources, planSources, widenSources } from '../engine/revisions/source-set-up.ts';
import { reviseWatches, type WatchDifference, watchDifferences } from '../engine/revisions/watches.ts';
import { syncSchedules } from '../engine/upkeep/schedules.ts';
import { WRITERS } from '../sources/driver.ts';
import { typesOf } from '../sources/tables.ts';
import { type AlertRecord, listAlerts, lockAlert, updateAlert } from '../store/alerts.ts';
import { lock, type Sql } from '../store/database.ts';
import { claimEnvironment, requireEnvironment } from '../store/environment.ts';
import { asIfMigrated, installationId, migrate, requireUtf8 } from '../store/migrate.ts';
import { lacking, validate } from './validate.ts';

export interface ApplyOptions {
  dryRun?: boolean;
  /** Only says what a DBA would have to run in the sources. */
  printSql?: boolean;
  baseline?: boolean;
  reset?: boolean;
  /** Takes over a store that belongs to another environment: a copy of its store, or the same installation. */
  claim?: 'copy' | 'same';
  /** In place of all that the files hold. */
  project?: Project;
  progress?: (message: string) => void;
}

export interface Applied {
  alerts: {
    name: string;
    change: Difference['change'];
    keys: string[];
    exceptions?: number;
    note?: string;
    baseline?: boolean;
  }[];
  watches: Pick<WatchDifference, 'name' | 'change'>[];
  /** What was run, or would be, in each source. */
  sql: Record<string, string[]>;
  /** The sources that `dev` leaves as they are. */
  untouched?: string[];
  /** How many Temporal Schedules were written. */
  schedules: number;
}

function refuseLosses(found: Difference[], { baseline, reset }: ApplyOptions): void {
  const losses = found
    .filter(({ open }) => open > 0)
    .map(({ name, change, open, entry }) => {
      if (change === 'dropped')
        return `${name} has no file any more, and has ${open} open exceptions, requests or changes. To drop it, pass --reset. If it was renamed, add "renamed_from: ${name}" to its new file.`;
      const { file, line } = entry?.mistake(['key'], '') ?? {};
      return `${file}:${line}: the key or the action sets of ${name} have changed, so its ${open} open exceptions or requests would look new. Pass --baseline to take what is there as known, or --reset to report it again.`;
    });
  if (losses.length > 0 && !baseline && !reset) throw new UsageError(losses.join('\n'));
}

async function inspectAll(
  context: Context,
  { alerts }: Project,
  { progress, printSql }: ApplyOptions,
): Promise<Map<string, Inspection>> {
  let done = 0;
  const inspections = await new PQueue({ concurrency: 4 }).addAll(
    alerts.map((entry) => async () => {
      progress?.(`Checking ${entry.alert.name} (${++done} of ${alerts.length})`);
      return inspect(context, entry, !printSql).catch((error) => {
        throw error instanceof UsageError
          ? error
          : new Error(
              `The source "${sourcesOf(entry.alert).join('" or "')}" cannot be used: ${context.explain(error)}`,
            );
      });
    }),
  );
  const mistakes = inspections.flatMap((inspection) => inspection.mistakes);
  if (mistakes.length > 0) throw new DefinitionError(mistakes);
  return new Map(alerts.map(({ alert }, index) => [alert.name, inspections[index] as Inspection]));
}

async function countAll(
  context: Context,
  found: Difference[],
  { progress }: ApplyOptions,
): Promise<Map<string, Counted>> {
  const counts = new Map<string, Counted>();
  await new PQueue({ concurrency: WRITERS }).addAll(
    found.map(({ name, change, entry, keys, orphaned }) => async () => {
      if (!entry || !(change === 'new' || keys.includes('query') || keys.includes('with') || orphaned.length > 0))
        return;
      progress?.(`Counting the exceptions of ${name}`);
      counts.set(name, await countExceptions(context, entry));
    }),
  );
  const mistakes = [...counts.values()].flatMap(({ mistake }) => mistake ?? []);
  if (mistakes.length > 0) throw new DefinitionError(mistakes);
  return counts;
}

/** Everything is checked before anything is written, so bad definitions change nothing. */
export async function apply(context: Context, options: ApplyOptions = {}): Promise<Applied> {
  const { store, workflows } = context;
  if (options.baseline && options.reset) throw new UsageError('Pass --baseline or --reset, not both.');
  const project = options.project ?? validate(context.configuration);
  const unset = context.local?.preview ? [] : lacking(project);
  if (unset.length > 0) throw new DefinitionError(unset);
  await requireUtf8(store);
  const { environmentName } = context.configuration;
  const known = await installationId(store).catch(() => undefined);
  const refusal = known && (await requireEnvironment(store, environmentName).catch((error: unknown) => error));
  if (refusal && !(options.claim && refusal instanceof UsageError)) throw refusal;
  const newId = refusal && options.claim === 'copy' ? randomUUID() : undefined;
  const inspections = await inspectAll(context, project, options);
  const columns = new Map([...inspections].map(([name, inspection]) => [name, inspection.columns]));
  const watches = await inspectWatches(context, project, !options.printSql);

  // The SQL for a DBA names the store that the triggers belong to, so the store must exist.
  if (options.printSql && !known) await migrate(store);
  const storeId = newId ?? (await installationId(store).catch(() => undefined));
  const compare = async (
    sql: Sql | undefined,
    beforeCounting?: (record: AlertRecord) => Promise<unknown>,
  ): Promise<[Difference[], WatchDifference[]]> => [
    await differences(context, sql, project.alerts, columns, beforeCounting),
    await watchDifferences(sql, watches, options.reset === true),
  ];
  const demands = await asIfMigrated(store, (sql) =>
    demandsOf(context, sql, project, inspections, watches, options.printSql),
  );
  const sql = await planSources(context, demands, storeId ?? '', options.printSql === true);
  if (options.printSql) return { alerts: [], watches: [], sql, schedules: 0 };

  let [found, watchChanges] = await asIfMigrated(store, compare);
  refuseLosses(found, options);
  const counts = await countAll(context, found, options);
  await workflows.checkNamespace(storeId);

  const baselined = new Set<string>();
  const applied = (schedules: number): Applied => ({
    alerts: found.map(({ name, change, keys, open }) => ({
      name,
      change,
      keys,
      ...(change === 'dropped' && open > 0 && { note: `its ${open} open exceptions, requests or changes go with it` }),
      ...counts.get(name),
      baseline: baselined.has(name) || undefined,
    })),
    watches: watchChanges.map(({ name, change }) => ({ name, change })),
    sql,
    untouched: context.local && Object.keys(sql).filter((source) => !context.mayWrite(source)),
    schedules,
  });
  if (options.dryRun) return applied(0);

  await migrate(store);
  await claimEnvironment(store, environmentName, options.claim !== undefined, newId);
  await workflows.claimNamespace(await installationId(store));
  await store.transaction(async (tx) => {
    await lock(tx, 'apply');
    // It may wait long for a table, and so comes before the alerts are locked.
    await widenSources(context, tx, demands);
    [found, watchChanges] = await compare(tx, ({ id }) => lockAlert(tx, id));
    refuseLosses(found, options);
    await reviseWatches(tx, watchChanges);
    // Dropped ones go first, since a name must be free before it is taken.
    for (const difference of found.toSorted(
      (a, b) => Number(b.change === 'dropped') - Number(a.change === 'dropped'),
    )) {
      if (difference.change === 'unchanged') continue;
      options.progress?.(`Recording ${difference.name}`);
      if (await revise(context, tx, difference, options.baseline === true)) baselined.add(difference.name);
    }
    for (const { id, name, capture } of await listAlerts(tx)) {
      const table = inspections.get(name)?.table;
      const source = project.alerts.find(({ alert }) => alert.name === name)?.alert.source as string;
      if (table || capture)
        await updateAlert(tx, id, { capture: table ? { source, table: table.name, types: typesOf(table) } : null });
    }
  });
  const schedules = await syncSchedules(context, (name) => options.progress?.(`Scheduling ${name}`));
  await narrowSources(context, demands);
  return applied(schedules);
}
