import { arrayBinds } from '../../actions/sql.ts';
import type { Path } from '../../base/problem.ts';
import { UsageError } from '../../base/problem.ts';
import { type Column, type Typed, typedRow } from '../../base/rows.ts';
import { isRequest, type RequestAction, type SqlAction } from '../../definitions/alert/action.ts';
import { templatesOf } from '../../definitions/alert/action-templates.ts';
import type { Alert } from '../../definitions/alert/alert.ts';
import { inputsFor, missingInputs } from '../../definitions/alert/inputs.ts';
import { lookingSource, recheckOf, uncomparable } from '../../definitions/alert/recheck.ts';
import { ownBinds, referenceProblems } from '../../definitions/alert/references.ts';
import { type Statement, statementsOf, verbOf } from '../../definitions/alert/statement.ts';
import type { AlertInFile } from '../../definitions/project/project.ts';
import { locate } from '../../definitions/project/project.ts';
import { problemsOf } from '../../definitions/yaml/parse.ts';
import type { Mistake } from '../../definitions/yaml/yaml-file.ts';
import { changeBinds } from '../../rules/changes.ts';
import { timestamp } from '../../rules/facts.ts';
import { type Bound, bind } from '../../sources/binds.ts';
import { blindSpot } from '../../sources/blind-spot.ts';
import type { Session } from '../../sources/driver.ts';
import {
  deniedTable,
  isMismatch,
  isServerError,
  isTransient,
  isWrite,
  lineOf,
  SourceTimeout,
} from '../../sources/errors.ts';
import { type Table, typesOf } from '../../sources/tables.ts';
import { now } from '../../store/clock.ts';
import { isMoment, isNumeric } from '../../templates/formats.ts';
import { namesTested } from '../../templates/names.ts';
import type { Context } from '../context.ts';
import { lapseColumns } from '../evaluation/lapse-rows.ts';
import { inQuerySession, partOf } from '../query.ts';
import { eventTable } from './inspect-tables.ts';

/** `apply` waits no longer than this to say how many exceptions an alert has. */
const COUNT_TIME = 4000;
const INSPECT_TIME = 30_000;

export interface Inspection {
  columns: Column[];
  /** An event alert's. */
  table?: Table;
  mistakes: Mistake[];
}

function nulls(types: Record<string, string>): Record<string, Typed> {
  return Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type, value: null }]));
}

const nullRow = (columns: Column[]): Record<string, Typed> => typedRow(columns, []);

const isWriting = (query: Statement): boolean =>
  /^(insert|update|delete|merge|call|do|create|drop|alter|truncate|replace|copy|grant|set|lock)$/.test(verbOf(query));

function describe(context: Context, alert: Alert, bound: Bound, source?: string): Promise<Column[]> {
  const use = { timezone: alert.timezone, timeout: INSPECT_TIME };
  if (source) return context.source(source).read(use, (session) => session.describe(bound));
  const binds = trialBinds(alert, 0, NO_TIME);
  return inQuerySession(context, alert, { ...use, binds, empty: true }, (session) => session.describe(bound));
}

const NO_TIME = { type: 'timestamptz', value: null };

function trialBinds(alert: Alert, position: number, time: Typed): Record<string, Typed> {
  return { ...inputsFor(alert, alert.sets[position], {}), scheduled_for: time, last_checked: time };
}

const queryPath = (alert: Alert): Path => (alert.lapse ? ['lapse', 'query'] : ['query']);

const WRITES = 'a query may only read, and this one writes. Use a "sql" action for that.';

/** The server's complaint, at its line in the file. Anything else is the source's fault, not the file's. */
function complaint(context: Context, { mistake }: AlertInFile, given: Path, error: unknown): Mistake {
  const part = partOf(error);
  const path = part ? ['with', part, 'query'] : given;
  if (part && error instanceof UsageError) return mistake(path, `${error.message}.`);
  if (!isServerError(error) || (isTransient(error) && !isWrite(error))) throw error;
  if (isWrite(error) && path.at(-1) === 'query') return mistake(path, WRITES);
  const line = lineOf(error);
  const object = deniedTable(error);
  const reads = `Its owner can allow it: GRANT SELECT ON ${object} TO the role of "url"`;
  const writes = `SQL actions run as the role of the source's "write_url", which is "url" unless you set it. That role needs permission for this statement on ${object}, and each column that it names`;
  const fix = object ? `. ${path.at(-1) === 'query' ? reads : writes}` : '';
  return mistake(path, `${context.explain(error).replace(/\.$/, '')}${fix}.`, line);
}

async function inspectSql(
  context: Context,
  entry: AlertInFile,
  action: SqlAction,
  columns: Column[],
  change: Record<string, Typed>,
): Promise<Mistake[]> {
  const { alert } = entry;
  const own = nulls(ownBinds(alert, action));
  const binds = {
    ...own,
    ...change,
    ...nullRow(columns),
    ...(action.level === 'summary' && arrayBinds(columns, action.groupBy, [])),
    ...nulls(action.extras),
  };
  let index = 0;
  const examineAll = async (session: Session): Promise<void> => {
    // One that cannot be judged may make what the statements after it need.
    while (action.statements[index] && (await session.examine(bind(action.statements[index] as Statement, binds))))
      index++;
  };
  try {
    await context.source(action.source).write({ timezone: alert.timezone, timeout: INSPECT_TIME }, examineAll);
    return [];
  } catch (error) {
    return [complaint(context, entry, [...action.path, 'sql', index], error)];
  }
}

/** Where the writer's snapshot protects no row, it must lock them by reading them itself. */
async function inspectLook(
  context: Context,
  { alert, mistake }: AlertInFile,
  action: RequestAction,
  binds: Record<string, Typed>,
): Promise<Mistake[]> {
  const recheck = recheckOf(alert, action);
  if (!recheck) return [];
  const looking = lookingSource(alert, recheck);
  const reads = looking
    ? [{ source: looking, query: recheck.query ?? (alert.query as Statement) }]
    : Object.values(alert.with ?? {});
  const writers = action.responses.choices.flatMap(({ actions }) =>
    actions.flatMap((each) => (each.type === 'sql' ? each.source : [])),
  );
  try {
    for (const { source, query } of reads.filter((each) => writers.includes(each.source)))
      await context.source(source).write({ timezone: alert.timezone, timeout: INSPECT_TIME }, async (session) => {
        if (!(await session.standBy())) await session.describe(bind(query, binds));
      });
    return [];
  } catch (error) {
    if (!isMismatch(error)) throw error;
    const text = `the role of "write_url" must be able to run the query, to lock the row while an answer is carried out: ${context.explain(error)}. Grant it SELECT.`;
    return [mistake([...action.path, 'responses'], text)];
  }
}

/** MySQL has no true or false, and to Liquid 0 is true. */
function numbersAsConditions({ alert, mistake }: AlertInFile, known: Record<string, Typed>): Mistake[] {
  if (!statementsOf(alert).some(({ dialect }) => dialect === 'mysql')) return [];
  return [...alert.actions.values()].flatMap(templatesOf).flatMap(({ source, path }) =>
    namesTested(source)
      .filter((name) => isNumeric(known[name]?.type ?? 'text'))
      .map((name) =>
        mistake(
          path,
          `"${name}" is a number, and in a template even 0 is true. Write "${name} != 0", or "${name} != nil".`,
        ),
      ),
  );
}

async function inspectRecheck(
  context: Context,
  entry: AlertInFile,
  action: RequestAction,
  columns: Column[],
  change: Record<string, Typed>,
): Promise<Mistake[]> {
  const { alert, mistake } = entry;
  const { recheck } = action.responses;
  if (!recheck?.query || recheck.path.length < action.path.length) return [];
  const path = [...recheck.path, 'query'];
  if (isWriting(recheck.query)) return [mistake(path, WRITES)];
  const bound = bind(recheck.query, { ...nulls(ownBinds(alert, action)), ...change, ...nullRow(columns) });
  try {
    const problem = uncomparable(await describe(context, alert, bound, recheck.source), columns);
    return problem ? [mistake(path, problem)] : [];
  } catch (error) {
    return [complaint(context, entry, path, error)];
  }
}

/** Checks an alert's query, templates and statements against its source, running none of them. */
export async function inspect(context: Context, entry: AlertInFile, needsPermissions = true): Promise<Inspection> {
  const { alert, mistake } = entry;
  const { query, source } = alert;
  if (!query || !source) return { columns: [], mistakes: [] };
  if (isWriting(query)) return { columns: [], mistakes: [mistake(queryPath(alert), WRITES)] };
  let table: Table | undefined;
  try {
    table = alert.event && (await eventTable(context, alert, needsPermissions));
  } catch (error) {
    return { columns: [], mistakes: problemsOf(error).map(({ path, message }) => mistake(path, message)) };
  }
  const change = table
    ? changeBinds({ operation: 'update', old: null, new: null, changed_by: null }, typesOf(table))
    : {};
  const bound = bind(query, { ...trialBinds(alert, 0, NO_TIME), ...change });
  let columns: Column[];
  try {
    columns = await describe(context, alert, bound);
  } catch (error) {
    return {
      columns: [],
      mistakes: [complaint(context, entry, queryPath(alert), error)],
    };
  }
  const { type: seen = 'date' } = columns.find(({ name }) => name === 'last_seen') ?? {};
  const { type: period = 'interval' } = columns.find(({ name }) => name === 'period') ?? {};
  if (alert.lapse && (!isMoment(seen) || !(isNumeric(period) || period === 'interval'))) {
    return {
      columns,
      mistakes: [
        mistake(
          ['lapse', 'query'],
          '"last_seen" must be a timestamp or a date, and "period" a number of seconds or an interval.',
        ),
      ],
    };
  }
  if (alert.lapse) columns = lapseColumns(columns);
  const mistakes = referenceProblems(
    alert,
    columns.map(({ name }) => name),
  ).map((problem) => locate(mistake, problem));
  mistakes.push(...numbersAsConditions(entry, { ...change, ...nullRow(columns) }));
  const use = { timezone: alert.timezone, timeout: INSPECT_TIME };
  const hidden = needsPermissions && (await blindSpot(context.source(source), query, use));
  if (hidden) mistakes.push(mistake(queryPath(alert), hidden));
  if (mistakes.length > 0) return { columns, mistakes };
  for (const action of alert.actions.values()) {
    if (action.type === 'sql') mistakes.push(...(await inspectSql(context, entry, action, columns, change)));
    if (!isRequest(action)) continue;
    const own = await inspectRecheck(context, entry, action, columns, change);
    const binds = {
      ...trialBinds(alert, 0, NO_TIME),
      ...nulls(ownBinds(alert, action)),
      ...change,
      ...nullRow(columns),
    };
    mistakes.push(...(own.length > 0 || !needsPermissions ? own : await inspectLook(context, entry, action, binds)));
  }
  return { columns, table, mistakes };
}

export interface Counted {
  exceptions?: number;
  /** Why they could not be counted. */
  note?: string;
  mistake?: Mistake;
}

/** Runs the query, which also shows up a write that hides in a function. */
export async function countExceptions(context: Context, { alert, mistake }: AlertInFile): Promise<Counted> {
  const { query, source } = alert;
  if (!query || !source || !alert.enabled || alert.event || alert.lapse || missingInputs(alert, {}).length > 0)
    return {};
  const time = timestamp(await now(context.store), alert.timezone);
  const signal = AbortSignal.timeout(COUNT_TIME * 2);
  const use = { timezone: alert.timezone, timeout: Math.min(alert.timeout, COUNT_TIME), signal };
  try {
    let exceptions = 0;
    for (const position of alert.sets.keys()) {
      const binds = trialBinds(alert, position, time);
      await inQuerySession(context, alert, { ...use, binds }, async (session) => {
        for await (const { rows } of session.stream(bind(query, binds))) exceptions += rows.length;
      });
    }
    return { exceptions };
  } catch (error) {
    if (isWrite(error)) return { mistake: mistake(queryPath(alert), WRITES) };
    return {
      note:
        error instanceof SourceTimeout || signal.aborted
          ? 'its query is too slow to count here'
          : `its query fails now: ${context.explain(error)}`,
    };
  }
}
