import type { Typed, Value } from '../base/rows.ts';
import { actionsOf, isMessage } from '../definitions/alert/action.ts';
import { MAX_LISTED_ROWS, needsOf } from '../definitions/alert/action-templates.ts';
import type { Alert } from '../definitions/alert/alert.ts';
import type { Operation } from '../definitions/alert/alert-schema.ts';

/** So many alerts may fire one another in a row. */
export const LONGEST_CHAIN = 10;

export interface Change {
  operation: Operation;
  old: Record<string, Value> | null;
  new: Record<string, Value> | null;
  changed_by: string | null;
}

/** What a SQL action tells the triggers: how long the chain of alerts is, and which alert this is. */
export function originOf(alert: string, depth: number): string {
  return `${depth} ${alert}`;
}

export function readOrigin(origin: string | null): { depth: number; alert?: string } {
  const [, depth = '0', alert] = /^(\d{1,2}) (.+)$/.exec(origin ?? '') ?? [];
  return { depth: Number(depth), alert };
}

export function changedAmong(change: Change, columns: string[]): string[] {
  return columns.filter((column) => (change.old?.[column] ?? null) !== (change.new?.[column] ?? null));
}

export function fires({ event }: Alert, change: Change): boolean {
  if (!event?.on.includes(change.operation)) return false;
  return change.operation !== 'update' || !event.columns || changedAmong(change, event.columns).length > 0;
}

/** What the changed row was and is called. With no primary key, only rows that are never updated can be told apart. */
export function rowsChanged({ event }: Alert, change: Change, primaryKey: string[]): string[] {
  if (primaryKey.length === 0 && event?.on.every((operation) => operation === 'insert')) return [];
  const names = [change.new, change.old].flatMap((row) =>
    row ? JSON.stringify(primaryKey.map((column) => row[column])) : [],
  );
  return [...new Set(names)];
}

/** Whether a change may be tried again by itself, after later ones to its row. Anything but a message could undo those. */
export function mayComeLate({ event, sets }: Alert): boolean {
  return (
    !event ||
    event.on.every((operation) => operation === 'insert') ||
    sets.every(({ entries }) => actionsOf(entries).every(isMessage))
  );
}

export function changeBinds(change: Change, types: Record<string, string>): Record<string, Typed> {
  const binds: Record<string, Typed> = {
    operation: { type: 'text', value: change.operation },
    changed_by: { type: 'text', value: change.changed_by },
  };
  for (const [column, type] of Object.entries(types)) {
    for (const side of ['old', 'new'] as const)
      binds[`${side}.${column}`] = { type, value: change[side]?.[column] ?? null };
  }
  return binds;
}

/** As many as its limits let one check take, where each change gives one row. A threshold is itself the limit. */
export function changesPerCheck(alert: Alert): number {
  let perChange = 0;
  let most = Math.min(100_000, alert.limits.rows);
  let spare = alert.limits.actions;
  for (const { entries } of alert.sets) {
    const own = entries.flatMap((entry) => (entry.type === 'threshold' || entry.type === 'escalate' ? [] : entry));
    const count = (level: string): number => own.filter((action) => action.level === level).length;
    const summaries = actionsOf(entries).filter(({ level }) => level === 'summary');
    perChange += Math.max(
      count('detail') + summaries.filter(({ groupBy }) => groupBy.length > 0).length,
      count('no-exception'),
    );
    spare -= summaries.length;
    if (summaries.some((action) => action.type === 'sql' || needsOf(action, []).listsRows))
      most = Math.min(most, MAX_LISTED_ROWS);
  }
  return Math.max(1, perChange > 0 ? Math.min(most, Math.floor(spare / perChange)) : most);
}
