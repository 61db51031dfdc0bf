import { UsageError } from '../../base/problem.ts';
import type { Alert } from '../../definitions/alert/alert.ts';
import { OPERATIONS, type Operation } from '../../definitions/alert/alert-schema.ts';
import { rowColumnsUsed } from '../../definitions/alert/event.ts';
import { shownColumns, type Watch, watchSchema } from '../../definitions/project/watch.ts';
import { parseWith } from '../../definitions/yaml/parse.ts';
import { type Capture, TRIGGER_KINDS } from '../../sources/capture.ts';
import { OWN_WORK, type Session } from '../../sources/driver.ts';
import { runSteps } from '../../sources/run-steps.ts';
import { ownerMark, type Presence, stepsTo } from '../../sources/set-up.ts';
import type { Table } from '../../sources/tables.ts';
import { listAlerts } from '../../store/alerts.ts';
import { lock, type Sql, type Transaction } from '../../store/database.ts';
import { installationId } from '../../store/migrate.ts';
import { lockRelay, updateRelay } from '../../store/relays.ts';
import { listWatches, type WatchRecord } from '../../store/watches.ts';
import type { Context } from '../context.ts';

/** What one event alert or watch needs captured. */
export interface Need {
  source: string;
  table: string;
  operations: Operation[];
  /** False for a watch that nobody subscribes to: it shapes a trigger that is there, and causes none. */
  active: boolean;
  /** Columns whose whole value is needed. */
  whole: string[];
  /** Whether the primary key is needed too, to keep each row's changes in order. */
  keyed?: boolean;
  /** Columns whose change counts, or any where absent. */
  only?: string[];
}

export function watchOf({ configuration }: Context, { definition }: Pick<WatchRecord, 'definition'>): Watch {
  return parseWith(watchSchema, configuration.environment.expand(definition));
}

export function alertNeed(alert: Alert, table: string): Need {
  return {
    source: alert.source as string,
    table,
    operations: alert.event?.on ?? [],
    active: alert.enabled,
    whole: rowColumnsUsed(alert).map(({ column }) => column),
    keyed: true,
    only: alert.event?.columns,
  };
}

export function watchNeed(context: Context, record: WatchRecord, active: boolean): Need {
  const watch = watchOf(context, record);
  const { source, relation, key_columns } = record;
  return {
    source,
    table: relation,
    operations: ['update', 'delete'],
    active,
    whole: [...key_columns, ...shownColumns(watch)],
    only: [...key_columns, ...watch.columns],
  };
}

export async function storedNeeds(context: Context, sql: Sql): Promise<Need[]> {
  const needs = (await listWatches(sql)).map((record) => watchNeed(context, record, record.subscribed));
  for (const { capture, revision_id } of await listAlerts(sql))
    if (capture) needs.push(alertNeed(await context.revision(revision_id, sql), capture.table));
  return needs;
}

/** One trigger for each table and operation, however many need it. */
export async function capturesFor(session: Session, needs: Need[]): Promise<Capture[]> {
  const captures: Capture[] = [];
  for (const name of new Set(needs.map(({ table }) => table))) {
    const table: Table | undefined = await session.catalog.findTable(name);
    // In a partitioned table an update may show as a delete and an insert, so all its triggers capture the same.
    const partitioned = table?.kind === 'p';
    for (const operation of partitioned ? TRIGGER_KINDS : OPERATIONS) {
      const all = needs.filter(
        (need) => need.table === name && (partitioned || need.operations.some((each) => each === operation)),
      );
      if (!table || !all.some(({ active }) => active)) continue;
      const present = (columns: string[]): string[] =>
        [...new Set(columns)].filter((column) => Object.hasOwn(table.columns, column)).sort();
      const whole = present(all.flatMap((need) => [...need.whole, ...(need.keyed ? table.primaryKey : [])]));
      const compared = operation === 'update' || partitioned ? present(all.flatMap((need) => need.only ?? [])) : [];
      const only = operation === 'update' && all.every((need) => need.only) ? compared : undefined;
      captures.push({
        table,
        operation,
        columns: present([...whole, ...compared]),
        shortened: compared.filter((column) => !whole.includes(column)),
        only,
      });
    }
  }
  return captures;
}

export interface Reconciling {
  needs: Need[];
  storeId: string;
  performed?: boolean;
  /** Which functions may be dropped if nothing needs them. By default, none. */
  drops?: (name: string) => boolean;
  forDba?: boolean;
}

export function planSource(
  context: Context,
  source: string,
  { needs, storeId, performed = false, drops = () => false, forDba }: Reconciling,
): Promise<{ steps: string[][]; present: Presence }> {
  return context.source(source).write(OWN_WORK, async (session) => {
    const captures = await capturesFor(
      session,
      needs.filter((need) => need.source === source),
    );
    const present = await session.own.presence();
    return {
      steps: stepsTo(
        context.source(source).ddl,
        { owner: ownerMark(storeId, source), performed, captures, drops },
        present,
        forDba,
      ),
      present,
    };
  });
}

/** Whoever changes a source's triggers, or judges them, holds this. */
export async function lockCapture(tx: Transaction, source: string): Promise<void> {
  await tx.run('set local idle_in_transaction_session_timeout = 600000');
  await lock(tx, `capture/${source}`);
}

/** Makes a source's triggers fit the needs, under `lockCapture`. Returns the statements that it ran. */
export async function reconcile(
  context: Context,
  tx: Transaction,
  source: string,
  reconciling: Omit<Reconciling, 'storeId'>,
): Promise<string[]> {
  try {
    const { steps, present: before } = await planSource(context, source, {
      ...reconciling,
      storeId: await installationId(tx),
    });
    await runSteps(context.source(source), steps);
    const after =
      steps.length > 0 ? await context.source(source).write(OWN_WORK, (session) => session.own.presence()) : before;
    const { seen } = await lockRelay(tx, source);
    // What this did is no news to the monitor. What others did before it still is.
    const untouched = (name: string, version: string | null): boolean =>
      name in seen && before.functions.some((each) => each.name === name && each.version === version);
    await updateRelay(tx, source, {
      seen: Object.fromEntries(
        after.functions.map(({ name, version, files }) => [
          name,
          untouched(name, version) ? (seen[name] as (typeof seen)[string]) : { version, files },
        ]),
      ),
    });
    return steps.flat();
  } catch (error) {
    const message = `The source "${source}" cannot be set up: ${context.explain(error)}`;
    throw error instanceof UsageError ? new UsageError(message) : new Error(message);
  }
}
