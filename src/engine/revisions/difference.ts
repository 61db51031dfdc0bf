import { hash } from 'node:crypto';
import type { Column } from '../../base/rows.ts';
import type { Alert, Definition } from '../../definitions/alert/alert.ts';
import type { AlertInFile } from '../../definitions/project/project.ts';
import { type AlertRecord, getRevision, listAlerts } from '../../store/alerts.ts';
import { countWaiting } from '../../store/changes.ts';
import type { Sql } from '../../store/database.ts';
import { countOpen, type Scope, scopesOf } from '../../store/exceptions.ts';
import { openRequestIds } from '../../store/requests.ts';
import type { Context } from '../context.ts';

/** How one alert in the files differs from the store. Without `entry` it is dropped, and without `record` it is new. */
export interface Difference {
  name: string;
  change: 'new' | 'changed' | 'renamed' | 'unchanged' | 'dropped';
  entry?: AlertInFile;
  record?: AlertRecord;
  before?: Alert;
  /** The keys of its file that differ. */
  keys: string[];
  /** Scopes whose exceptions could no longer be recognised. */
  orphaned: Scope[];
  /** What is open in them. */
  open: number;
  requests: string[];
}

export function hashOf(definition: Definition): string {
  return hash('sha256', JSON.stringify(definition));
}

function differingKeys(before: Definition, after: Definition): string[] {
  const parts = ({
    file,
    shared,
    ics,
    source,
    dialects,
    templates,
    binaries,
  }: Definition): Record<string, unknown> => ({
    ...(shared as object),
    ics,
    ...(file as object),
    source,
    dialects,
    ...templates,
    ...binaries,
  });
  const [old, current] = [parts(before), parts(after)];
  return Object.keys({ ...old, ...current }).filter((key) => JSON.stringify(old[key]) !== JSON.stringify(current[key]));
}

function isOrphaned(scope: Scope, before: Alert, after: Alert | undefined, columns: Column[] | undefined): boolean {
  const [old, current] = [before.keys[scope.action_set], after?.keys[scope.action_set]];
  if (!old || !current) return true;
  // Without a key, the whole row is the key.
  const whole = (key: string[], all: Column[] | undefined): string =>
    (key.length > 0 ? key : (all ?? []).map(({ name }) => name)).toSorted().join();
  return whole(old, scope.columns) !== whole(current, columns ?? scope.columns);
}

/** `sql` is absent where the store has no tables yet. `beforeCounting` can keep checks from adding to what is open. */
export async function differences(
  context: Context,
  sql: Sql | undefined,
  entries: AlertInFile[],
  columns: Map<string, Column[]>,
  beforeCounting?: (record: AlertRecord) => Promise<unknown>,
): Promise<Difference[]> {
  const records = new Map((sql ? await listAlerts(sql) : []).map((record) => [record.name, record]));
  const pairs: { entry?: AlertInFile; record?: AlertRecord }[] = entries.map((entry) => ({
    entry,
    record: records.get(entry.alert.name) ?? records.get(entry.alert.renamed_from ?? ''),
  }));
  for (const record of records.values()) if (!pairs.some((pair) => pair.record === record)) pairs.push({ record });

  const found: Difference[] = [];
  for (const { entry, record } of pairs) {
    const name = entry?.alert.name ?? record?.name ?? '';
    const difference: Difference = {
      name,
      change: 'new',
      entry,
      record,
      keys: [],
      orphaned: [],
      open: 0,
      requests: [],
    };
    found.push(difference);
    if (!record || !sql) continue;
    const revision = await getRevision(sql, record.revision_id);
    if (entry && revision.hash === hashOf(entry.definition)) {
      difference.change = 'unchanged';
      continue;
    }
    await beforeCounting?.(record);
    const before = await context.revision(revision.id, sql);
    difference.before = before;
    difference.change = entry ? (record.name === name ? 'changed' : 'renamed') : 'dropped';
    difference.keys = entry ? differingKeys(revision.definition, entry.definition) : [];
    difference.orphaned = (await scopesOf(sql, record.id)).filter((scope) =>
      isOrphaned(scope, before, entry?.alert, columns.get(name)),
    );
    const scopes = difference.orphaned.map(({ id }) => id);
    difference.requests = await openRequestIds(sql, record.id, entry ? scopes : undefined);
    difference.open =
      (await countOpen(sql, scopes)) || difference.requests.length || (entry ? 0 : await countWaiting(sql, record.id));
  }
  return found;
}
