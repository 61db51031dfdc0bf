import { type Path, Problem, suggest } from '../../base/problem.ts';
import { namesUsed } from '../../templates/names.ts';
import { explainLiquid, offsetOf, originOf } from '../../templates/partials.ts';
import { type Action, actionsOf, followUpsOf, isMessage, isRequest, responseNames } from './action.ts';
import { WEBHOOK_SECRET } from './action-schema.ts';
import { type TemplateAt, templatesOf } from './action-templates.ts';
import { type Alert, CHECK_BINDS } from './alert.ts';
import { CHANGE_BINDS, isRowBind, seesChange } from './event.ts';
import type { Statement } from './statement.ts';
import { verbOf } from './statement.ts';

export const FIELDS: Record<string, string[]> = {
  alert: ['name', 'description', 'owner'],
  check: ['id', 'scheduled_for', 'actor', 'action_set'],
};

const ROW_NAMES = ['row', 'rows', 'count', 'sum'];

/** Without columns, as when no server is at hand, any unknown name may be one. */
type Columns = string[] | undefined;

function noColumn(name: string, known: string[]): string {
  return `the query has no column "${name}". ${suggest(name, known)}`;
}

/** Why a column cannot be named at this action's level, if it cannot. */
function outOfReach(action: Action, name: string, addresses: boolean): string | undefined {
  if (action.level === 'no-exception' || action.level === 'error') {
    return `there is no row at this level, so "${name}" has no value.`;
  }
  if (action.level !== 'summary' || action.groupBy.includes(name)) return undefined;
  return addresses
    ? `a summary addressed by "${name}" would hold other people's rows. Add "group_by: [${name}]".`
    : `a summary has many rows, so "${name}" has no one value. Group by it, or use {% for row in rows %}{{ row.${name} }}{% endfor %}.`;
}

/** Roughly: the first tag that has this word. */
function offsetOfName(source: string, name: string): number {
  const tags = source.matchAll(/\{\{[\s\S]*?\}\}|\{%[\s\S]*?%\}/g);
  return (
    [...tags].find(([tag]) =>
      tag
        .replace(/partial "[^"]*"/, '')
        .split(/[^\p{L}\p{N}_]/u)
        .includes(name),
    )?.index ?? 0
  );
}

function templateProblems(
  alert: Alert,
  action: Action,
  { source, addresses, path }: TemplateAt,
  columns: Columns,
): Problem[] {
  let used: ReturnType<typeof namesUsed>;
  try {
    used = namesUsed(source);
  } catch (error) {
    return [new Problem(path, explainLiquid(error), originOf(source, offsetOf(error)))];
  }
  const problems: Problem[] = [];
  const add = (name: string, message: string | undefined): void => {
    if (message) problems.push(new Problem(path, message, originOf(source, offsetOfName(source, name))));
  };

  const fields: Record<string, Columns> = {
    ...FIELDS,
    inputs: Object.keys(alert.inputs),
    row: columns,
    sum: columns,
    previous: alert.when_changed,
  };
  const own = [
    ...Object.keys(FIELDS),
    'inputs',
    ...ROW_NAMES,
    'first_seen',
    ...(alert.when_changed.length > 0 && action.level === 'detail' ? ['previous'] : []),
    ...Object.keys({ ...action.extras, ...responseNames(action, alert.inputs) }),
    ...(alert.event && seesChange(action) ? ['new', 'old', ...Object.keys(CHANGE_BINDS)] : []),
  ];
  for (const name of used.columns) if (columns && !columns.includes(name)) add(name, noColumn(name, columns));
  const single = action.level === 'detail' || action.level === 'resolved';
  for (const { name, field } of used.globals) {
    const isColumn = columns?.includes(name) && (single || action.groupBy.includes(name) || !own.includes(name));
    if (name in action.extras || (name === 'content' && path.at(-1) === 'layout')) continue;
    if (name === 'previous' && !own.includes(name) && columns && !isColumn) {
      add(name, '"previous" is for the detail actions of an alert with "when_changed".');
      continue;
    }
    if (isColumn || (!columns && !own.includes(name))) {
      add(name, outOfReach(action, name, addresses));
    } else if (!own.includes(name)) {
      const fix =
        name in alert.inputs
          ? `"${name}" is an input: write inputs.${name}.`
          : noColumn(name, [...(columns ?? []), ...own]);
      add(name, fix);
    } else if (addresses && action.level === 'summary' && (name === 'rows' || name === 'row')) {
      add(name, 'a summary may be addressed only by the columns of its "group_by".');
    } else if (field && fields[name] && !fields[name].includes(field)) {
      add(field, `"${name}" has no "${field}". ${suggest(field, fields[name])}`);
    } else if (name === 'row' && field) {
      add(field, outOfReach(action, field, addresses));
    }
  }
  return problems;
}

/** The binds that a SQL action may use beside the row's columns, with their types. */
export function ownBinds(alert: Alert, action: Action): Record<string, string> {
  const inputs = Object.fromEntries(Object.entries(alert.inputs).map(([name, { type }]) => [name, type]));
  return {
    scheduled_for: 'timestamptz',
    check_id: 'bigint',
    count: 'bigint',
    ...(alert.event && seesChange(action) && CHANGE_BINDS),
    ...inputs,
    ...responseNames(action, inputs),
    ...action.extras,
  };
}

function actionProblems(alert: Alert, action: Action, columns: Columns): Problem[] {
  const problems = templatesOf(action).flatMap((template) => templateProblems(alert, action, template, columns));
  const needColumns = (names: string[], path: Path): void => {
    for (const name of names)
      if (columns && !columns.includes(name))
        problems.push(new Problem([...action.path, ...path], noColumn(name, columns)));
  };
  needColumns(action.groupBy, ['group_by']);
  const secret = action.type === 'webhook' ? action.webhook.secret : undefined;
  if (secret && !secret.includes('${') && !WEBHOOK_SECRET.test(secret)) {
    const message =
      'a secret is in base64, after an optional whsec_. To go on with this one: printf %s "$SECRET" | base64';
    problems.push(new Problem([...action.path, 'webhook', 'secret'], message));
  }
  if (isMessage(action)) {
    const { message } = action;
    for (const { name } of message.columns ?? []) needColumns([name], [action.type, 'columns', name]);
    for (const [index, attach] of message.attach.entries())
      for (const { name } of ('columns' in attach && attach.columns) || [])
        needColumns([name], ['email', 'attach', index, 'columns', name]);
    for (const { keyword, variables } of action.responses?.choices ?? []) {
      // A reply must not be able to change which row its SQL touches.
      for (const name of Object.keys(variables).filter((each) => columns?.includes(each) || each in alert.inputs)) {
        problems.push(
          new Problem(
            [...action.path, 'responses', 'valid', keyword, 'variables', name],
            `"${name}" is a column or an input already. Choose another name.`,
          ),
        );
      }
    }
  }
  for (const name of Object.keys(action.extras).filter((each) => action.level !== 'error' && columns?.includes(each))) {
    problems.push(
      new Problem(action.path, `"${name}" comes from the reply here, and is a column too. Rename the column with AS.`),
    );
  }
  const own = Object.keys(ownBinds(alert, action));
  const rowless = action.level === 'no-exception' || action.level === 'error';
  const needBinds = ({ binds }: Statement, path: Path): void => {
    for (const { name } of binds) {
      if (own.includes(name) || (alert.event && seesChange(action) && isRowBind(name))) continue;
      const unknown = columns && !columns.includes(name) ? noColumn(name, [...columns, ...own]) : undefined;
      const message = unknown ?? (rowless ? outOfReach(action, name, false) : undefined);
      if (message) problems.push(new Problem([...action.path, ...path], message));
    }
  };
  if (action.type === 'sql')
    for (const [index, statement] of action.statements.entries()) needBinds(statement, ['sql', index]);
  const isUncounted = (statement: Statement): boolean =>
    statement.dialect === 'postgres' && ['call', 'do'].includes(verbOf(statement));
  if (action.type === 'sql' && typeof action.expectRows === 'number' && action.statements.every(isUncounted))
    problems.push(
      new Problem(
        [...action.path, 'expect_rows'],
        'PostgreSQL does not say how many rows a CALL or a DO touched. Remove this, and have the procedure raise an error.',
      ),
    );
  const recheck = isRequest(action) && action.responses.recheck;
  // One that is inherited has been checked where it was written.
  if (recheck && recheck.path.length > action.path.length) {
    needColumns(recheck.ignore, ['responses', 'recheck', 'ignore']);
    if (recheck.query) needBinds(recheck.query, ['responses', 'recheck', 'query']);
  }
  return problems;
}

/** Every name in an alert that refers to nothing. */
export function referenceProblems(alert: Alert, columns: Columns): Problem[] {
  const problems: Problem[] = [];
  const binds = [
    ...Object.keys(alert.inputs),
    ...Object.keys(alert.event ? { scheduled_for: '', ...CHANGE_BINDS } : CHECK_BINDS),
  ];
  const parts = Object.entries(alert.with ?? {}).map(([name, { query }]) => ({ query, path: ['with', name, 'query'] }));
  for (const { query, path } of [{ query: alert.query, path: ['query'] }, ...parts])
    for (const { name } of query?.binds ?? [])
      if (!binds.includes(name) && !(alert.event && isRowBind(name)))
        problems.push(new Problem(path, `:${name} is not an input. ${suggest(name, binds)}`));
  if (columns) {
    const twice = columns.find((name, index) => columns.indexOf(name) !== index);
    if (twice) problems.push(new Problem(['query'], `the query has two columns named "${twice}". Rename one with AS.`));
    for (const name of alert.lapse
      ? ['series', 'last_seen', ...(alert.lapse.since === 'period' && alert.lapse.min_period === 0 ? ['period'] : [])]
      : []) {
      if (!columns.includes(name))
        return [new Problem(['lapse', 'query'], `the query of a lapse needs a column "${name}". Name one so with AS.`)];
    }
    const named = [
      ...alert.sets.flatMap((set) => set.key.map((name) => ({ name, path: [...set.path, 'key'] }))),
      ...alert.when_changed.map((name) => ({ name, path: ['when_changed'] })),
      ...Object.entries(alert.formats).flatMap(([name, { currencyFrom }]) => [
        { name, path: ['formats', name] },
        ...(currencyFrom ? [{ name: currencyFrom, path: ['formats', name, 'currency'] }] : []),
      ]),
    ];
    const variables = [...alert.actions.values()].flatMap((action) => Object.keys(action.extras));
    for (const { name, path } of named) {
      const formatsOther =
        path[0] === 'formats' &&
        path.length === 2 &&
        (name in alert.inputs || name === 'first_seen' || name === 'scheduled_for' || variables.includes(name));
      if (!columns.includes(name) && !formatsOther) problems.push(new Problem(path, noColumn(name, columns)));
    }
  }
  const actions = new Set([...alert.sets.flatMap((set) => actionsOf(set.entries)), ...alert.errorActions]);
  for (const action of [...actions].flatMap((each) => [each, ...followUpsOf(each)])) {
    problems.push(...actionProblems(alert, action, columns));
  }
  return problems;
}
