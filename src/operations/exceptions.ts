// An alert's open exceptions, and the whole story of one.

import { NotFound } from '../base/problem.ts';
import { plainRow, type Value } from '../base/rows.ts';
import { parseElapsed } from '../base/time.ts';
import type { Inputs } from '../definitions/alert/inputs.ts';
import type { Context } from '../engine/context.ts';
import { keyInWords } from '../rules/keys.ts';
import { now } from '../store/clock.ts';
import { actionsListingOf, findingsListing, findNamedScope, openListing } from '../store/exception-lists.ts';
import { scopesOf } from '../store/exceptions.ts';
import { type Listed, listed, pageOf } from '../store/listing.ts';
import { requestsListing } from '../store/request-lists.ts';
import { setSnooze } from '../store/silences.ts';
import { alertNamed, asUsage, isId } from './find.ts';
import { type ActionLine, actionsList, type RowLine, rowLine } from './history.ts';
import { type RequestLine, requestsList } from './requests.ts';
import { type Why, whyOf } from './why.ts';

export type OpenRow = RowLine & { first_seen: Date; reports: number };

export interface OpenScope<Rows = Listed<OpenRow>> {
  scope: number;
  action_set: string;
  inputs: Inputs;
  count: number;
  checked: Date | null;
  columns: string[];
  rows: Rows;
}

export async function openLists(context: Context, name: string): Promise<OpenScope[]> {
  const { record, alert } = await alertNamed(context, name);
  const remembers = (set: string): boolean => alert.sets.find((each) => each.name === set)?.remembers !== false;
  return (await scopesOf(context.store, record.id))
    .filter(({ open, action_set }) => open > 0 && remembers(action_set))
    .map((scope) => ({
      scope: scope.id,
      action_set: scope.action_set,
      inputs: scope.inputs,
      count: scope.open,
      checked: scope.queried_at,
      columns: scope.columns.map((column) => column.name),
      rows: listed(context.store, openListing(scope), (found) => ({
        ...rowLine(scope.columns, found),
        first_seen: new Date(found.firstSeen),
        reports: found.reports,
      })),
    }));
}

export async function openExceptions(context: Context, name: string, limit: number): Promise<OpenScope<OpenRow[]>[]> {
  return Promise.all(
    (await openLists(context, name)).map(async (each) => ({ ...each, rows: await each.rows.page({}, 0, limit) })),
  );
}

export interface Story {
  alert: string;
  /** Its key, as a person would type it. */
  label: string;
  /** The latest that is kept. */
  values: Record<string, Value>;
  why: Why;
  findings: Listed<RowLine & { check: string; at: Date }>;
  actions: Listed<ActionLine>;
  requests: Listed<RequestLine>;
  /** Until then, or until it resolves. */
  snooze(duration: string, by: string): Promise<void>;
}

/** `key` is the hash of its key. An alert that remembers no exceptions has stories too, made of what its checks have left. */
export async function storyOf(context: Context, scopeId: string, key: string): Promise<Story> {
  const { store } = context;
  const unknown = new NotFound('There is no such exception. It may have resolved long ago, and been purged.');
  const scope = isId(scopeId) && /^[\da-f]{32}$/.test(key) ? await findNamedScope(store, scopeId) : undefined;
  if (!scope) throw unknown;
  const alert = await context.revision(scope.revision_id);
  const exception = { scope: scope.id, key };
  const why = await whyOf(context, alert, scope, key);
  const kept = why.first_seen
    ? undefined
    : ((await pageOf(store, findingsListing(exception), 1))[0] ??
      (await pageOf(store, requestsListing({ exception }), 1))[0]?.payload.facts);
  if (!why.first_seen && !kept) throw unknown;
  const values = why.row ?? (kept?.row?.length ? plainRow(kept.columns, kept.row) : {});
  const label = keyInWords(alert.keys[scope.action_set] ?? [], values);
  return {
    alert: scope.alert,
    label,
    values,
    why,
    findings: listed(store, findingsListing(exception), (found) => ({
      ...rowLine(found.columns, found),
      check: found.check,
      at: found.at,
    })),
    actions: actionsList(context, actionsListingOf(exception)),
    requests: requestsList(context, { exception }),
    async snooze(duration, actor) {
      const until = new Date((await now(store)) + asUsage('for', () => parseElapsed(duration)));
      await setSnooze(store, scope.alert_id, { key: label, scope_id: scope.id, key_hash: key, until, actor });
    },
  };
}
