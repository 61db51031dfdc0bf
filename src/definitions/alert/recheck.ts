// What the second look at a request's row runs, and what it compares.

import { Problem } from '../../base/problem.ts';
import { namesUsed } from '../../templates/names.ts';
import {
  type Action,
  actionsOf,
  columnsShown,
  followUpsOf,
  isMessage,
  isPlainMessage,
  isRequest,
  type Recheck,
  type RequestAction,
  rowsAttached,
} from './action.ts';
import { templatesOf } from './action-templates.ts';
import type { Alert } from './alert.ts';

/** The requests that lead to this one, and then itself. */
export function chainOf(alert: Alert, request: RequestAction): [RequestAction, ...RequestAction[]] {
  const earlier = [...alert.actions.values()].filter(isRequest).filter(({ id }) => request.id.startsWith(`${id}.`));
  return [...earlier.sort((a, b) => a.id.length - b.id.length), request] as unknown as [RequestAction];
}

/** A statement of the alert's own that runs between the query and this request's answer. */
function ownSqlBefore(alert: Alert, request: RequestAction): Action | undefined {
  const chain = chainOf(alert, request);
  const lists = [
    ...alert.sets.map(({ entries }) =>
      actionsOf(entries).filter(({ level }) => level === 'detail' || level === 'summary'),
    ),
    ...chain.flatMap(({ responses }) => [
      ...responses.choices.map(({ actions }) => actions),
      responses.invalid ?? [],
      responses.noResponse,
    ]),
  ];
  return lists
    .filter((actions) => chain.some((each) => actions.includes(each)))
    .flat()
    .find(({ type }) => type === 'sql');
}

/** Nothing, where it is off. After the alert's own SQL, its query cannot tell a moved row from a changed one. */
export function recheckOf(alert: Alert, request: RequestAction): Recheck | undefined {
  const { recheck } = request.responses;
  return recheck && (recheck.query || !ownSqlBefore(alert, request)) ? recheck : undefined;
}

export function recheckProblems(alert: Alert): Problem[] {
  return [...alert.actions.values()].filter(isRequest).flatMap((request) => {
    const { recheck, choices } = request.responses;
    const needed = choices.some(({ actions }) => !actions.every(isPlainMessage));
    if (!recheck || !needed || recheckOf(alert, request)) return [];
    return new Problem(
      [...request.path, 'responses'],
      `before an answer is carried out, the query is run again to see that the row has not changed. But the alert's own SQL (${ownSqlBefore(alert, request)?.id}) runs first, and may move the row. Say how to find it, as in "recheck: {query: select total from orders where order_id = :order_id}", or write "recheck: false".`,
    );
  });
}

/** A column that `recheck.query` returns under a name of its own would be compared with nothing. */
export function uncomparable(returned: { name: string }[], row: { name: string }[]): string | undefined {
  const unknown = returned.find(({ name }) => !row.some((each) => each.name === name));
  return (
    unknown &&
    `the alert's query has no column "${unknown.name}" to compare this with. Give it the name of one with AS, add it to the alert's query, or test it in WHERE.`
  );
}

/** Which of these columns an action shows or uses. */
export function columnsUsed({ formats }: Alert, action: Action, columns: string[]): string[] {
  const used = templatesOf(action).map(({ source }) => namesUsed(source));
  const globals = used.flatMap((names) => names.globals);
  const ofRow = globals.filter(({ name }) => ['row', 'rows', 'sum'].includes(name));
  const email = isMessage(action) ? action.message : undefined;

  const tables = email
    ? [
        ...(email.html === undefined && (email.body === undefined || email.columns) ? [columnsShown(email)] : []),
        ...rowsAttached(email).map((attach) => attach.columns ?? columnsShown(email)),
      ]
    : [];
  const all =
    ofRow.some(({ name, field }) => name === 'rows' || !field) ||
    tables.includes(undefined) ||
    (action.type === 'webhook' && action.webhook.json === undefined);
  const named = [
    ...globals.map(({ name }) => name),
    ...ofRow.map(({ field }) => field),
    ...tables.flatMap((chosen) => chosen?.map(({ name }) => name)),
    ...(action.type === 'sql' ? action.statements.flatMap(({ binds }) => binds.map(({ name }) => name)) : []),
  ];
  // An amount in another currency is another amount.
  const currencies = Object.entries(formats).flatMap(([name, { currencyFrom }]) =>
    named.includes(name) ? [currencyFrom] : [],
  );
  return all ? columns : columns.filter((name) => named.includes(name) || currencies.includes(name));
}

/** What an answer rests on: all that the chain's messages showed, and all that these actions and their follow-ups use. */
export function columnsAtStake(alert: Alert, request: RequestAction, actions: Action[], columns: string[]): string[] {
  const all = [...chainOf(alert, request), ...actions.flatMap((action) => [action, ...followUpsOf(action)])];
  const used = new Set(all.flatMap((action) => columnsUsed(alert, action, columns)));
  return columns.filter((name) => used.has(name));
}

/** The one source that a second look reads. Nothing, where it reads the parts of `with`. */
export const lookingSource = (alert: Alert, { source }: Recheck): string | undefined =>
  source ?? (alert.with ? undefined : alert.source);
