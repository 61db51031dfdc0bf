import { UsageError } from '../base/problem.ts';
import { type Capture, functionName } from './capture.ts';

export const PERMISSIONS = { performed: 'select, insert, delete', outbox: 'select, delete' };
export type OwnTable = keyof typeof PERMISSIONS;

export interface Installed {
  name: string;
  body: string;
  /** Whether the session's role may replace or drop it. */
  mine: boolean;
  /** The oid of the table whose trigger calls it. */
  table: string | null;
  enabled: boolean;
  /** The table has other columns than when the trigger was made, which therefore misses changes. */
  outgrown?: boolean;
  /** Why it cannot record a change. */
  failing?: string;
  /** Changes when the trigger is disabled and enabled again, or made anew. */
  version: string | null;
  /** The data file of the table or of each partition, by oid, and whether it has never been vacuumed or analysed. */
  files: Record<string, [string, boolean]> | null;
}

export interface Presence {
  role: string;
  /** Tells whether two sources are one database. */
  database: string;
  schema: boolean;
  /** The server's own account of its version. */
  server?: string;
  tables: string[];
  /** The store that the triggers belong to. */
  owner?: string;
  functions: Installed[];
}

export function ownerMark(storeId: string, source: string): string {
  return `Changes of the source ${source}, on their way to the Rowbell store ${storeId}`;
}

export interface Wanted {
  /** See `ownerMark`. */
  owner: string;
  performed: boolean;
  captures: Capture[];
  /** Which of the functions that are not wanted to drop. */
  drops(name: string): boolean;
}

/** The statements that put Rowbell's tables and triggers in a source. Each list is one step. */
export interface Ddl {
  /** As a message names one of our tables. */
  nameOf(table: OwnTable): string;
  /** A waiting CREATE TRIGGER stalls every writer behind it, so this comes before each step. */
  shortLockWait: string;
  /** What a role needs to run these itself. */
  permissions: string;
  createTables(tables: OwnTable[], owner: string, present: Presence, forDba: boolean): string[];
  createTrigger(capture: Capture, present: Presence, forDba: boolean): string[];
  /** With no moment in which the table has none. Nothing, where it is as it should be. */
  updateTrigger(capture: Capture, there: Installed, present: Presence): string[];
  dropTrigger(name: string): string;
  dropTables(present: Presence): string[];
  /** For a DBA to give to the server's own client. */
  script(statements: string[]): string;
}

/** The steps from what is there to what is wanted. Each locks at most one table. */
export function stepsTo(ddl: Ddl, wanted: Wanted, present: Presence, forDba = false): string[][] {
  const { captures, owner } = wanted;
  const foreign = present.tables.includes('outbox') && present.owner !== owner;
  if (foreign && captures.length > 0) {
    throw new UsageError(
      'its triggers belong to another Rowbell store, or to another source of this one. If that is gone, remove them with `rowbell uninstall SOURCE --force`.',
    );
  }
  const tables = (['performed', 'outbox'] as const).filter(
    (table) => (table === 'outbox' ? captures.length > 0 : wanted.performed) && !present.tables.includes(table),
  );
  const steps = [tables.length > 0 ? ddl.createTables(tables, owner, present, forDba) : []];

  const names = captures.map(({ table, operation }) => functionName(table.name, operation));
  const stale = foreign
    ? []
    : present.functions.filter(({ name, mine }) => !names.includes(name) && (mine || forDba) && wanted.drops(name));
  for (const [index, capture] of captures.entries()) {
    const there = present.functions.find(({ name }) => name === names[index]);
    if (there?.enabled && there.table === capture.table.oid) {
      steps.push(ddl.updateTrigger(capture, there, present));
      continue;
    }
    // A table that was renamed still has the trigger from its old name.
    const former = present.functions.filter(
      ({ name, table }) =>
        name === there?.name || (table === capture.table.oid && name.startsWith(`capture_${capture.operation}_`)),
    );
    for (const each of former) if (stale.includes(each)) stale.splice(stale.indexOf(each), 1);
    steps.push([...former.map(({ name }) => ddl.dropTrigger(name)), ...ddl.createTrigger(capture, present, forDba)]);
  }
  return [...steps, ...stale.map(({ name }) => [ddl.dropTrigger(name)])].filter((step) => step.length > 0);
}

/** The steps that leave nothing of Rowbell's in a source, except a store that lives there. */
export function stepsToNothing(ddl: Ddl, present: Presence): string[][] {
  return [...present.functions.map(({ name }) => [ddl.dropTrigger(name)]), ddl.dropTables(present)].filter(
    ({ length }) => length > 0,
  );
}
