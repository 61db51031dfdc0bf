import { UsageError } from '../base/problem.ts';
import type { Column, Row, Typed } from '../base/rows.ts';
import { arrayLiteral } from '../base/types.ts';
import type { SqlAction } from '../definitions/alert/action.ts';
import { type Statement, verbOf } from '../definitions/alert/statement.ts';
import { originOf } from '../rules/changes.ts';
import { bindsOf } from '../rules/facts.ts';
import { type Bound, bind } from '../sources/binds.ts';
import { OWN_WORK, type Session } from '../sources/driver.ts';
import { explainError, isServerError, isTransient, NoAnswer, SourceTimeout } from '../sources/errors.ts';
import type { ActionDeps, Job, Outcome } from './job.ts';

/** One timeout may be the connection's. By this many, it is the work that is too slow. */
const MOST_UNANSWERED = 3;

const DONE_BEFORE: Outcome = { status: 'done', result: { summary: 'it had taken effect already' } };

class WrongCount extends Error {}

/** In a summary, a column outside `group_by` stands for all its values: `= any(:order_id)`, or in MySQL `in (:order_id)`. */
export function arrayBinds(columns: Column[], groupBy: string[], rows: Row[]): Record<string, Typed> {
  return Object.fromEntries(
    columns.flatMap(({ name, type }, index) =>
      groupBy.includes(name)
        ? []
        : [[name, { type: `${type}[]`, value: arrayLiteral(rows.map((row) => row[index] ?? null)) }]],
    ),
  );
}

export function boundStatements({ alert, action, facts, listed }: Job<SqlAction>): Bound[] {
  const binds = {
    ...bindsOf(alert, facts, action.groupBy),
    ...(facts.summary && arrayBinds(facts.columns, action.groupBy, listed)),
  };
  return action.statements.map((statement) => bind(statement, binds));
}

function checkCount(action: SqlAction, statement: Statement, count: number | null): void {
  const verb = verbOf(statement);
  const changes = (each: Statement): boolean =>
    ['insert', 'update', 'delete', 'merge', 'replace'].includes(verbOf(each));
  // Beside statements that change rows, a SELECT only takes a lock or makes a setting.
  if (action.expectRows === 'any' || count === null || (!changes(statement) && action.statements.some(changes))) return;
  if (action.expectRows !== undefined && count !== action.expectRows) {
    throw new WrongCount(
      `${verb.toUpperCase()} touched ${count} rows where ${action.expectRows} was expected, so it was rolled back.`,
    );
  }
  // An approval that changed nothing must not look as if it had worked.
  if (
    action.expectRows === undefined &&
    count === 0 &&
    'response' in action.extras &&
    (verb === 'update' || verb === 'delete')
  ) {
    throw new WrongCount(
      `${verb.toUpperCase()} touched no row, so it was rolled back. The row may have changed since the request.`,
    );
  }
}

export function mayWorkLater(error: unknown): boolean {
  return isServerError(error)
    ? isTransient(error)
    : ![WrongCount, SourceTimeout, UsageError].some((kind) => error instanceof kind);
}

/** Asks the source what became of an attempt that is in doubt. Nothing, where it has not taken effect. */
export async function resolveDoubt(
  id: string,
  action: SqlAction,
  { source, signal }: ActionDeps,
): Promise<Outcome | undefined> {
  try {
    // Unlike reading the mark, making it waits for an attempt that is still at work. It is rolled back.
    const use = { ...OWN_WORK, timeout: action.timeout, signal, mark: { id } };
    return await source(action.source).write(use, async ({ performedBefore }) =>
      performedBefore ? DONE_BEFORE : undefined,
    );
  } catch (error) {
    return { status: 'pending', error: explainError(error), outage: !signal.aborted };
  }
}

/** `look` may object, with an outcome. It shares the statements' snapshot, so they cannot touch a row that changed after it. */
export async function performSql(
  job: Job<SqlAction>,
  { source, signal, debug, previousResult, isStillWanted }: ActionDeps,
  look?: (session: Session) => Promise<Outcome | undefined>,
): Promise<Outcome> {
  const { alert, action, facts } = job;
  const statements = boundStatements(job);
  const mark = {
    id: job.id,
    origin: originOf(alert.name, (facts.check.depth ?? 0) + 1),
    user: facts.extras?.responder?.value ?? `rowbell:${alert.name}`,
  };
  let session: Session | undefined;
  let tookEffect: Outcome | undefined;
  try {
    const use = {
      timezone: alert.timezone,
      timeout: action.timeout,
      signal,
      debug,
      mark,
      repeatable: look !== undefined,
    };
    return await source(action.source).write(use, async (opened): Promise<Outcome> => {
      session = opened;
      tookEffect = opened.performedBefore ? DONE_BEFORE : undefined;
      if (tookEffect) return tookEffect;
      // A later attempt now waits for the mark. One that came before it may have told people that nothing was done.
      // Only the store can tell: this process's clock may have stood still with its machine.
      if (!(await isStillWanted())) return { status: 'pending', delay: 0 };
      const objection = await look?.(opened);
      if (objection) return objection;
      const done: string[] = [];
      for (const [index, bound] of statements.entries()) {
        const { command, count } = await opened.run(bound);
        checkCount(action, action.statements[index] as Statement, count);
        done.push(`${command} ${count ?? ''}`.trim());
      }
      await opened.commit();
      tookEffect = { status: 'done', result: { summary: done.join(', ') } };
      return tookEffect;
    });
  } catch (error) {
    // Only the reset of its session failed.
    if (tookEffect) return tookEffect;
    const refusedAtCommit = isServerError(error) && error.severity === 'ERROR';
    if (session?.committing && !refusedAtCommit)
      return { status: 'pending', error: explainError(error), result: { doubtful: true } };
    if (error instanceof NoAnswer && session) {
      const unanswered = (previousResult.unanswered ?? 0) + 1;
      return {
        status: unanswered < MOST_UNANSWERED ? 'pending' : 'failed',
        error: explainError(error),
        result: { unanswered },
      };
    }
    return {
      // Before there is a session, the time went on waiting for the mark, and none of the user's SQL has run.
      status: mayWorkLater(error) || (error instanceof SourceTimeout && !session) ? 'pending' : 'failed',
      error: explainError(error),
      outage: !session && !signal.aborted,
    };
  }
}
