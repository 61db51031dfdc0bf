// Before a response's actions run, the row is looked at again.

import type { ActionDeps, Job, Outcome } from '../../actions/job.ts';
import { mayWorkLater } from '../../actions/sql.ts';
import { UsageError } from '../../base/problem.ts';
import { type Typed, typedRow } from '../../base/rows.ts';
import {
  type Action,
  type Choice,
  isChannel,
  isPlainMessage,
  type Recheck,
  type RequestAction,
} from '../../definitions/alert/action.ts';
import { type Alert, unsetIn } from '../../definitions/alert/alert.ts';
import { columnsAtStake, lookingSource, recheckOf, uncomparable } from '../../definitions/alert/recheck.ts';
import { bindsName, type Statement, textsOf } from '../../definitions/alert/statement.ts';
import { unsetMessage } from '../../definitions/yaml/environment.ts';
import { bindsOf, queryBindsOf } from '../../rules/facts.ts';
import type { DefinedPayload, Facts } from '../../rules/payload.ts';
import { changesIn, comparable, type Outdated } from '../../rules/row-changes.ts';
import { type Bound, bind } from '../../sources/binds.ts';
import type { Session } from '../../sources/driver.ts';
import { explainError, isMismatch } from '../../sources/errors.ts';
import { type ActionRecord, responseActions, spendLook } from '../../store/actions.ts';
import { getAlert } from '../../store/alerts.ts';
import { getCheck } from '../../store/checks.ts';
import { findRequest, type RequestRecord } from '../../store/requests.ts';
import type { Context } from '../context.ts';
import { inQuerySession } from '../query.ts';

/** How to find a request's row, and what must be as it was. */
interface Search {
  bound: Bound;
  /** Where it runs, if not where the alert's query does. */
  source?: string;
  facts: Facts;
  /** A row with other values in these is another row. */
  identity: string[];
  compared: string[];
  /** Whether a row that differs is taken for this one only if it is the only result. */
  alone: boolean;
  isOwnQuery?: true;
}

const rowOf = ({ columns, row }: Facts): Record<string, Typed> => typedRow(columns, row ?? []);

/** `atStake` are the columns that the answer rests on. */
async function searchFor(
  context: Context,
  alert: Alert,
  facts: Facts,
  recheck: Recheck,
  atStake: string[],
): Promise<Search> {
  const query = recheck.query ?? (alert.query as Statement);
  const unset = unsetIn(alert, [query.text, textsOf(alert), alert.inputs]);
  if (unset) throw new UsageError(unsetMessage(unset));
  const all = comparable(facts.columns, recheck);
  if (recheck.query)
    return {
      bound: bind(query, bindsOf(alert, facts, [])),
      source: recheck.source,
      facts,
      identity: [],
      compared: all,
      alone: false,
      isOwnQuery: true,
    };

  // Format 1 did not keep it. The earliest that it can have been finds the same rows and more.
  let { lastChecked } = facts.check;
  if (bindsName(alert, 'last_checked'))
    lastChecked ??= (
      await getAlert(context.store, (await getCheck(context.store, facts.check.id)).alert_id)
    ).applied_at.getTime();
  const bound = bind(query, {
    ...queryBindsOf(alert, { ...facts.check, lastChecked }),
    ...(alert.event && changeOf(facts)),
  });
  if (alert.event) return { bound, facts, identity: [], compared: all, alone: true };
  const key = alert.keys[facts.check.actionSet] ?? [];
  // A series with newer data has not lapsed any more.
  const identity = alert.lapse ? [...key, 'last_seen'] : key.length > 0 ? key : all;
  const then = rowOf(facts);
  return {
    bound: { ...bound, narrowTo: Object.fromEntries(identity.map((name) => [name, then[name] as Typed])) },
    facts,
    identity,
    compared: all.filter((name) => atStake.includes(name)),
    alone: false,
  };
}

const changeOf = ({ extras = {} }: Facts): Record<string, Typed> =>
  Object.fromEntries(Object.entries(extras).filter(([name]) => /^(new\.|old\.|operation$|changed_by$)/.test(name)));

/** Nothing, where the row is as it was. Of several rows with its key, the one most like it is taken for it. */
async function look(
  session: Session,
  { bound, facts, identity, compared, alone, isOwnQuery }: Search,
): Promise<Outdated | undefined> {
  const then = rowOf(facts);
  let best: Required<Outdated> | undefined;
  let count = 0;
  for await (const { columns, rows } of session.stream(bound)) {
    const problem = uncomparable(columns, facts.columns);
    if (problem && isOwnQuery) throw new UsageError(problem);
    for (const now of rows.map((row) => typedRow(columns, row))) {
      if (changesIn(identity, then, now).length > 0) continue;
      count++;
      const changes = changesIn(compared, then, now);
      if (!best || changes.length < best.changes.length)
        best = { changes, row: facts.columns.map(({ name }) => (now[name] ?? then[name])?.value ?? null) };
    }
  }
  if (best?.changes.length === 0) return undefined;
  return best && (count === 1 || !alone) ? best : { changes: [] };
}

function lookAsReader(
  context: Context,
  alert: Alert,
  search: Search,
  { signal, debug }: Pick<ActionDeps, 'signal' | 'debug'>,
  within?: Record<string, Session>,
): Promise<Outdated | undefined> {
  const use = { timezone: alert.timezone, timeout: alert.timeout, signal, debug };
  const work = (session: Session): Promise<Outdated | undefined> => look(session, search);
  if (search.source) return context.source(search.source).read(use, work);
  return inQuerySession(context, alert, { ...use, within, binds: queryBindsOf(alert, search.facts.check) }, work);
}

/** Whether the alert's query, with the binds that it had, still finds the key of this request. */
export async function isStillFound(
  context: Context,
  { revision, facts }: DefinedPayload,
  signal: AbortSignal,
): Promise<boolean> {
  const alert = await context.revision(revision);
  const search = await searchFor(context, alert, facts, { ignore: [], path: [] }, []);
  return (await lookAsReader(context, alert, search, { signal })) === undefined;
}

/** A worker on an action's own queue may not reach the source. A SQL action's must. */
const isElsewhere = (alert: Alert, { type, queue }: Action): boolean =>
  type !== 'sql' && (queue ?? alert.queue) !== alert.queue;

/** Whether the look must be a step of its own, on the alert's queue. */
export function needsOwnLook(alert: Alert, request: RequestAction, actions: Action[]): boolean {
  return (
    recheckOf(alert, request) !== undefined &&
    !actions.every(isPlainMessage) &&
    actions.some((action) => isElsewhere(alert, action))
  );
}

export interface SecondLook {
  /** Each gives an outcome where the action must not be performed. */
  before(): Promise<Outcome | undefined>;
  within?(session: Session): Promise<Outcome | undefined>;
}

/**
 * Nothing, where this action needs none. Each try at a response's actions has one, until something but mail has taken
 * effect, since that may itself move the row. The first SQL action has one even then, since it writes.
 */
export async function secondLookFor(
  context: Context,
  record: ActionRecord,
  { alert, action }: Job,
  deps: ActionDeps,
): Promise<SecondLook | undefined> {
  const id = record.batch_kind === 'response' && record.request_id;
  const { started, delivered, warned } = deps.previousResult;
  if (!id || started || delivered?.length) return undefined;
  const { payload, response } = (await findRequest(context.store, id)) as RequestRecord;
  const request = alert.actions.get(payload.action) as RequestAction;
  const { actions } = request.responses.choices.find(({ keyword }) => keyword === response) as Choice;
  const recheck = recheckOf(alert, request);
  if (!recheck || actions.slice(actions.indexOf(action)).every(isPlainMessage)) return undefined;
  const batch = await responseActions(context.store, id);
  const done = batch.flatMap(({ type, status }) =>
    status === 'done' && !isChannel(type) && type !== 'look' ? type : [],
  );
  if (record.type === 'sql' ? done.includes('sql') : done.length > 0) return undefined;
  if (record.type !== 'look' && isElsewhere(alert, action)) {
    const before = async (): Promise<Outcome | undefined> =>
      (await spendLook(context.store, id)) ? undefined : { status: 'pending', delay: 0 };
    return { before };
  }
  const doubtful = batch.some(
    ({ type, status, result }) => status === 'pending' && type !== 'look' && !isChannel(type) && result?.doubtful,
  );

  const atStake = columnsAtStake(
    alert,
    request,
    actions,
    payload.facts.columns.map(({ name }) => name),
  );
  const search = await searchFor(context, alert, payload.facts, recheck, atStake);
  const asReader = (): Promise<Outdated | undefined> => lookAsReader(context, alert, search, deps);
  const objection = (outdated?: Outdated): Outcome | undefined =>
    outdated && { status: 'outdated', result: { outdated } };
  return {
    async before() {
      try {
        const outcome = objection(await asReader());
        if (!outcome || !doubtful || warned) return outcome;
        const error =
          'an earlier try may have taken effect, and the row has changed since, so it was not tried again. Check what became of it. A retry then treats it as not done';
        return { status: 'failed', error, result: { warned: true } };
      } catch (error) {
        return {
          status: mayWorkLater(error) ? 'pending' : 'failed',
          error: `the second look at the row failed: ${explainError(error)}`,
        };
      }
    },
    async within(session) {
      if (action.type !== 'sql' || lookingSource(alert, recheck) !== action.source) {
        // Where its snapshot protects no row, the writer locks those of its source's parts by reading them itself.
        const locks = !(await session.standBy()) && action.type === 'sql';
        return objection(await lookAsReader(context, alert, search, deps, locks ? { [action.source]: session } : {}));
      }
      try {
        return objection(await session.readOnly(() => look(session, search)));
      } catch (error) {
        // The writer may not read the query. Its snapshot must then be what stops a later change.
        if (!isMismatch(error) || !(await session.standBy())) throw error;
        return objection(await asReader());
      }
    },
  };
}
