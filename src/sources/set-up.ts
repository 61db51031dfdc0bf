import pRetry, { type Options } from 'p-retry';
import pg from 'pg';
import { UsageError } from '../base/problem.ts';
import { isLockConflict, isPermissionDenied } from './errors.ts';
import { CREATE_PERFORMED } from './performed.ts';
import type { Session } from './session.ts';
import type { Source } from './source.ts';
import {
  type Capture,
  CREATE_OUTBOX,
  createFunction,
  createTrigger,
  functionBody,
  functionName,
} from './trigger-sql.ts';

export const OWN_WORK = { timezone: 'UTC', timeout: 60_000 };

/** A waiting CREATE TRIGGER stalls every writer behind it, so it waits only this long at a time. */
const LOCK_WAIT = '100ms';
const WHILE_LOCKED: Options = {
  retries: Number.POSITIVE_INFINITY,
  maxRetryTime: 60_000,
  factor: 1,
  minTimeout: 350,
  randomize: true,
  shouldRetry: ({ error }) => isLockConflict(error),
};

export interface Installed {
  name: string;
  body: string;
  /** Whether the session's role may replace or drop it. */
  mine: boolean;
  /** The oid of the table whose trigger calls it. */
  table: string | null;
  enabled: boolean;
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
  tables: string[];
  /** The store that the triggers belong to. */
  owner?: string;
  functions: Installed[];
}

/** All that Rowbell has put in a source. */
export async function presenceIn(session: Session): Promise<Presence> {
  const [row] = await session.rows<{ presence: string }>(
    `select json_build_object('role', quote_ident(current_user), 'database', current_database() || extract(epoch from pg_postmaster_start_time()), 'schema', n.oid is not null,
       'tables', array(select relname from pg_class where relnamespace = n.oid and relname in ('performed', 'outbox')),
       'owner', (select obj_description(oid, 'pg_class') from pg_class where relnamespace = n.oid and relname = 'outbox'),
       'functions', array(
         select json_build_object('name', proname, 'body', prosrc, 'mine', pg_has_role(proowner, 'usage'), 'table', t.tgrelid::text, 'version', t.xmin::text,
           'enabled', t.oid is not null and not exists (select from pg_trigger where tgfoid = p.oid and tgenabled not in ('O', 'A')),
           'files', (select json_object_agg(c.oid, json_build_array(relfilenode::text, reltuples < 0))
             from pg_trigger x join pg_class c on c.oid = x.tgrelid where x.tgfoid = p.oid and relkind = 'r'))
         from pg_proc p left join pg_trigger t on t.tgfoid = p.oid and t.tgparentid = 0
         where pronamespace = n.oid and proname ~ '^capture_' order by proname)) as presence
     from (select) one left join pg_namespace n on n.nspname = 'rowbell'`,
  );
  return JSON.parse((row as { presence: string }).presence);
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

/** The steps from what is there to what is wanted. Each is one transaction, and locks at most one table. */
export function stepsTo(wanted: Wanted, present: Presence, forDba = false): string[][] {
  const { captures, owner } = wanted;
  const foreign = present.tables.includes('outbox') && present.owner !== owner;
  if (foreign && captures.length > 0) {
    throw new UsageError(
      'its triggers belong to another Rowbell store, or to another source of this one. If that is gone, remove them with `rowbell uninstall SOURCE --force`.',
    );
  }
  const grant = (permissions: string): string[] => (forDba ? [`grant ${permissions} to ${present.role}`] : []);
  const base = [
    ...(wanted.performed && !present.tables.includes('performed')
      ? [CREATE_PERFORMED, ...grant('select, insert, delete on rowbell.performed')]
      : []),
    ...(captures.length > 0 && !present.tables.includes('outbox')
      ? [
          CREATE_OUTBOX,
          `comment on table rowbell.outbox is ${pg.escapeLiteral(owner)}`,
          ...grant('select, delete on rowbell.outbox'),
        ]
      : []),
  ];
  const steps = [
    base.length > 0
      ? [...(present.schema ? [] : ['create schema rowbell']), ...grant('usage on schema rowbell'), ...base]
      : [],
  ];
  const names = captures.map(({ table, operation }) => functionName(table.name, operation));
  // Dropping the function takes its trigger with it, and unlike DROP TRIGGER does not need the table's owner.
  const drop = (name: string): string => `drop function rowbell.${name} cascade`;
  const stale = foreign
    ? []
    : present.functions.filter(({ name, mine }) => !names.includes(name) && (mine || forDba) && wanted.drops(name));
  for (const [index, capture] of captures.entries()) {
    const there = present.functions.find(({ name }) => name === names[index]);
    if (there?.enabled && there.table === capture.table.oid) {
      if (there.body !== functionBody(capture)) steps.push([createFunction(capture)]);
      continue;
    }
    // A table that was renamed still has the trigger from its old name.
    const former = present.functions.filter(
      ({ name, table }) =>
        name === there?.name || (table === capture.table.oid && name.startsWith(`capture_${capture.operation}_`)),
    );
    for (const each of former) if (stale.includes(each)) stale.splice(stale.indexOf(each), 1);
    steps.push([...former.map(({ name }) => drop(name)), createFunction(capture), ...createTrigger(capture)]);
  }
  return [...steps, ...stale.map(({ name }) => [drop(name)])].filter((step) => step.length > 0);
}

/** The steps that leave nothing of Rowbell's in a source, except a store that lives there. */
export function stepsToNothing({ schema, tables, functions }: Presence): string[][] {
  // A role that could not make the schema again was given it by a DBA, and leaves it empty.
  const dropSchema =
    "do $$ begin if has_database_privilege(current_database(), 'create') then drop schema rowbell; end if; exception when dependent_objects_still_exist then null; end $$";
  return [
    ...functions.map(({ name }) => [`drop function rowbell.${name} cascade`]),
    ...(schema ? [[...tables.map((table) => `drop table rowbell.${table}`), dropSchema]] : []),
  ];
}

export async function runSteps(source: Source, steps: string[][], command = 'apply'): Promise<void> {
  const run = (step: string[]): Promise<void> =>
    source.write(OWN_WORK, async (session) => {
      await session.rows(`set local lock_timeout = '${LOCK_WAIT}'`);
      for (const statement of step) await session.rows(statement);
      await session.commit();
    });
  try {
    for (const step of steps) await pRetry(() => run(step), WHILE_LOCKED);
  } catch (error) {
    if (isPermissionDenied(error))
      throw new UsageError(
        `${(error as Error).message}. Let a DBA run what \`rowbell ${command} --print-sql\` prints, or give the role a schema: CREATE SCHEMA rowbell AUTHORIZATION the_role;`,
      );
    if (!isLockConflict(error)) throw error;
    throw new Error('a long transaction has kept the table locked for a minute. Try again when it has ended.');
  }
}
