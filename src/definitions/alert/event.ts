import { type Path, Problem } from '../../base/problem.ts';
import { namesUsed } from '../../templates/names.ts';
import { type Action, actionsOf, followUpsOf, isRequest } from './action.ts';
import { templatesOf } from './action-templates.ts';
import type { Alert } from './alert.ts';
import { type AlertFile, OPERATIONS } from './alert-schema.ts';

/** What a change adds to the query's binds, beside `:new.…` and `:old.…`. */
export const CHANGE_BINDS: Record<string, string> = { operation: 'text', changed_by: 'text' };

export function isRowBind(name: string): boolean {
  return /^(new|old)\./.test(name);
}

/** An event is over once it has been seen, so nothing that follows an exception through time applies. */
export function checkEvent(file: AlertFile, alert: Alert): void {
  const refuse = (path: Path, what: string): never => {
    throw new Problem(path, `${what} does not apply to an event alert, which sees each change once.`);
  };
  if (file.event?.on.length === 0) throw new Problem(['event', 'on'], `"on" needs one of: ${OPERATIONS.join(', ')}.`);
  if (file.event?.columns && !file.event.on.includes('update'))
    throw new Problem(['event', 'columns'], '"columns" chooses among updates. Add update to "on".');
  for (const key of ['schedule', 'lapse', 'key', 'repeat'] as const)
    if (file[key] !== undefined) refuse([key], `"${key}"`);
  if (file.confirm > 1) refuse(['confirm'], '"confirm"');
  if (file.resolve_after > 0) refuse(['resolve_after'], '"resolve_after"');
  for (const [index, set] of (file.action_sets ?? []).entries()) {
    for (const key of ['key', 'repeat'] as const)
      if (set[key] !== undefined) refuse(['action_sets', index, key], `"${key}"`);
  }
  for (const action of alert.actions.values()) {
    if (action.level === 'resolved') refuse([...action.path, 'level'], 'the level "resolved"');
    if (action.type === 'email' && action.responses?.withdrawWhenResolved)
      refuse([...action.path, 'responses', 'withdraw_when_resolved'], '"withdraw_when_resolved"');
  }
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
