import type { Path } from '../../base/problem.ts';
import { namesUsed } from '../../templates/names.ts';
import { type Action, actionsOf, followUpsOf, isRequest } from './action.ts';
import { templatesOf } from './action-templates.ts';
import type { Alert } from './alert.ts';

/** What a change adds to the query's binds, beside `:new.…` and `:old.…`. */
export const CHANGE_BINDS: Record<string, string> = { operation: 'text', changed_by: 'text' };

export function isRowBind(name: string): boolean {
  return /^(new|old)\./.test(name);
}

export function seesChange(action: Action): boolean {
  return action.level === 'detail' || action.level === 'no-exception';
}

/** Each column of the changed row that the alert reads, and where. Only these are captured. */
export function rowColumnsUsed(alert: Alert): { column: string; path: Path }[] {
  const ofBinds = (binds: { name: string }[], path: Path): { column: string; path: Path }[] =>
    binds.filter(({ name }) => isRowBind(name)).map(({ name }) => ({ column: name.slice(4), path }));
  const actions = alert.sets
    .flatMap((set) => actionsOf(set.entries))
    .flatMap((action) => [action, ...followUpsOf(action)]);
  return [
    ...(alert.event?.columns ?? []).map((column) => ({ column, path: ['event', 'columns'] })),
    ...ofBinds(alert.query?.binds ?? [], ['query']),
    ...actions.flatMap((action) => [
      ...(action.type === 'sql'
        ? ofBinds(
            action.statements.flatMap(({ binds }) => binds),
            [...action.path, 'sql'],
          )
        : []),
      ...(isRequest(action) && action.responses.recheck
        ? ofBinds(action.responses.recheck.query?.binds ?? [], action.responses.recheck.path)
        : []),
      ...templatesOf(action).flatMap(({ source, path }) =>
        namesUsed(source).globals.flatMap(({ name, field }) =>
          (name === 'new' || name === 'old') && field ? [{ column: field, path }] : [],
        ),
      ),
    ]),
  ];
}
