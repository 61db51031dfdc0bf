import { arrayBinds } from '../../actions/sql.ts';
import type { Path } from '../../base/problem.ts';
import { type Column, type Typed, typedRow } from '../../base/rows.ts';
import { isRequest, type RequestAction, type SqlAction } from '../../definitions/alert/action.ts';
import { type Alert, inputsFor, missingInputs } from '../../definitions/alert/alert.ts';
import { uncomparable } from '../../definitions/alert/recheck.ts';
import { ownBinds, referenceProblems } from '../../definitions/alert/references.ts';
import { type Statement, verbOf } from '../../definitions/alert/statement.ts';
import type { AlertInFile } from '../../definitions/project/project.ts';
import { locate } from '../../definitions/project/project.ts';
import { problemsOf } from '../../definitions/yaml/parse.ts';
import type { Mistake } from '../../definitions/yaml/yaml-file.ts';
import { changeBinds } from '../../rules/changes.ts';
import { timestamp } from '../../rules/facts.ts';
import { type Bound, bind } from '../../sources/binds.ts';
import { isRefusedLogin, isServerError, isWrite, SourceTimeout } from '../../sources/errors.ts';
import type { Session } from '../../sources/session.ts';
import { type Table, typesOf } from '../../sources/tables.ts';
import { now } from '../../store/clock.ts';
import { isOutage } from '../../store/database.ts';
import { isMoment, isNumeric } from '../../templates/formats.ts';
import type { Context } from '../context.ts';
import { lapseColumns } from '../evaluation/lapse-rows.ts';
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
  /^(insert|update|delete|merge|call|do|create|drop|alter|truncate|copy|grant|set|lock)$/.test(verbOf(query));

function describe(context: Context, alert: Alert, bound: Bound): Promise<Column[]> {
  const use = { timezone: alert.timezone, timeout: INSPECT_TIME };
  return context.source(alert.source as string).read(use, (session) => session.describe(bound));
}

function trialBinds(alert: Alert, position: number, time: Typed): Record<string, Typed> {
  return { ...inputsFor(alert, alert.sets[position], {}), scheduled_for: time, last_checked: time };
}

const queryPath = (alert: Alert): Path => (alert.lapse ? ['lapse', 'query'] : ['query']);

const WRITES = 'a query may only read, and this one writes. Use a "sql" action for that.';

/** PostgreSQL's complaint, at its line in the file. Anything else is the source's fault, not the file's. */
function complaint(context: Context, { mistake }: AlertInFile, path: Path, error: unknown, sent: string): Mistake {
  if (!isServerError(error) || isRefusedLogin(error) || (isOutage(error) && !isWrite(error))) throw error;
  if (isWrite(error) && path.at(-1) === 'query') return mistake(path, WRITES);
  const line = error.position
    ? [...sent].slice(0, Number(error.position)).filter((character) => character === '\n').length
    : undefined;
  const object = /^permission denied for (?:table|view|materialized view) (.+)$/.exec(error.message)?.[1];
  const reads = `Its owner can allow it: GRANT SELECT ON ${object} TO the role of "url"`;
  const writes = `SQL actions run as the role of the source's "write_url", which is "url" unless you set it. That role needs permission for ${object}`;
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
  const source = context.source(alert.source as string);
  let at: { index: number; bound: Bound } | undefined;
  const explainAll = async (session: Session): Promise<void> => {
    for (const [index, statement] of action.statements.entries()) {
      // Anything else cannot be planned, and may make what the statements after it need.
      if (!['select', 'insert', 'update', 'delete', 'merge'].includes(verbOf(statement))) return;
      const bound = bind(statement, binds);
      at = { index, bound: { ...bound, text: `explain ${bound.text}` } };
      await session.run(at.bound);
    }
  };
  try {
    await source.write({ timezone: alert.timezone, timeout: INSPECT_TIME }, explainAll);
    return [];
  } catch (error) {
    return [complaint(context, entry, [...action.path, 'sql', at?.index ?? 0], error, at?.bound.text ?? '')];
  }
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
    const problem = uncomparable(await describe(context, alert, bound), columns);
    return problem ? [mistake(path, problem)] : [];
  } catch (error) {
    return [complaint(context, entry, path, error, `declare rowbell_probe cursor for ${bound.text}`)];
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
  const bound = bind(query, { ...trialBinds(alert, 0, { type: 'timestamptz', value: null }), ...change });
  let columns: Column[];
  try {
    columns = await describe(context, alert, bound);
  } catch (error) {
    return {
      columns: [],
      mistakes: [complaint(context, entry, queryPath(alert), error, `declare rowbell_probe cursor for ${bound.text}`)],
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
  if (mistakes.length > 0) return { columns, mistakes };
  for (const action of alert.actions.values()) {
    if (action.type === 'sql') mistakes.push(...(await inspectSql(context, entry, action, columns, change)));
    if (isRequest(action)) mistakes.push(...(await inspectRecheck(context, entry, action, columns, change)));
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
  const count = async (session: Session, statement: Statement): Promise<number> => {
    let rows = 0;
    for (const position of alert.sets.keys())
      for await (const page of session.stream(bind(statement, trialBinds(alert, position, time))))
        rows += page.rows.length;
    return rows;
  };
  try {
    return {
      exceptions: await context
        .source(source)
        .read({ timezone: alert.timezone, timeout: Math.min(alert.timeout, COUNT_TIME) }, (session) =>
          count(session, query),
        ),
    };
  } catch (error) {
    if (isWrite(error)) return { mistake: mistake(queryPath(alert), WRITES) };
    return {
      note:
        error instanceof SourceTimeout
          ? 'its query is too slow to count here'
          : `its query fails now: ${context.explain(error)}`,
    };
  }
}
