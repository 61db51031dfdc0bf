import type { Path } from '../../base/problem.ts';
import { type NamesUsed, namesUsed } from '../../templates/names.ts';
import { conditionTemplate } from '../../templates/render.ts';
import type { Action } from './action.ts';

export interface TemplateAt {
  path: Path;
  source: string;
  /** Whether it says who receives the message. */
  addresses: boolean;
}

function strings(value: unknown, path: Path, addresses = false): TemplateAt[] {
  if (typeof value === 'string') return [{ path, source: value, addresses }];
  if (value === null || typeof value !== 'object') return [];
  return Object.entries(value).flatMap(([key, item]) => strings(item, [...path, key], addresses));
}

function ownTemplates(action: Action): TemplateAt[] {
  const at = (...steps: string[]): Path => [...action.path, ...steps];
  switch (action.type) {
    case 'email':
    case 'slack': {
      const { to, cc, bcc, reply_to, subject, body, html, locale, footer, layout, attach } = action.message;
      const { responders, except } = action.responses ?? {};
      return [
        ...strings({ to, cc, bcc, reply_to }, at(action.type), true),
        ...strings(
          {
            subject,
            [action.type === 'slack' ? 'text' : 'body']: body,
            html,
            locale,
            footer,
            layout: layout?.source,
            attach: attach.map(({ filename }) => ({ filename })),
          },
          at(action.type),
        ),
        ...strings({ responders, except }, at('responses'), true),
      ];
    }
    case 'webhook': {
      const { url, headers, json } = action.webhook;
      return strings({ url, headers, json }, at('webhook'));
    }
    case 'command':
      return strings({ command: action.command, env: action.env }, at());
    case 'check':
      return strings(action.inputs, at('check', 'inputs'));
    case 'workflow':
      return strings(action.workflow.args, at('workflow', 'args'));
    case 'sql':
      return [];
  }
}

export function templatesOf(action: Action): TemplateAt[] {
  const condition = action.condition === undefined ? undefined : conditionTemplate(action.condition);
  return [...strings(condition, [...action.path, 'if']), ...ownTemplates(action)];
}

/** The most rows that a summary may list in a template or bind. Its table, attachment and totals have no limit. */
export const MAX_LISTED_ROWS = 10_000;

export type Needs = Pick<NamesUsed, 'listsRows' | 'totals'>;

const needs = new WeakMap<Action, Needs>();

/** What a summary must load to be rendered. */
export function needsOf(action: Action, columns: string[]): Needs {
  let found = needs.get(action);
  if (!found) {
    const used = templatesOf(action).map(({ source }) => namesUsed(source));
    const binds = action.type === 'sql' ? action.statements.flatMap((statement) => statement.binds) : [];
    const listsRows =
      used.some((names) => names.listsRows) ||
      binds.some(({ name }) => columns.includes(name) && !action.groupBy.includes(name)) ||
      (action.type === 'webhook' && action.webhook.json === undefined);
    found = { listsRows, totals: [...new Set(used.flatMap((names) => names.totals))] };
    needs.set(action, found);
  }
  return found;
}
