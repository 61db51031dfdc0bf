import { type ActionSet, type Alert, unsetIn } from '../../definitions/alert/alert.ts';
import { bindsName } from '../../definitions/alert/statement.ts';
import { unsetMessage } from '../../definitions/yaml/environment.ts';
import { queryBindsOf } from '../../rules/facts.ts';
import { CheckFailure } from '../../rules/failures.ts';
import type { Facts } from '../../rules/payload.ts';
import type { Found } from '../../rules/planner.ts';
import { bind } from '../../sources/binds.ts';
import type { AlertRecord } from '../../store/alerts.ts';
import type { CheckRecord } from '../../store/checks.ts';
import type { Sql } from '../../store/database.ts';
import type { Scope } from '../../store/exceptions.ts';
import type { Column, Row, Value } from '../../templates/values.ts';
import type { Context } from '../context.ts';
import { readChanges } from './event-rows.ts';
import { readLapses } from './lapse-rows.ts';

/** One action set of one check. */
export interface Subject {
  record: AlertRecord;
  alert: Alert;
  check: CheckRecord;
  set: ActionSet;
  position: number;
  scope: Scope;
}

export type FromChange = Pick<Found, 'extras' | 'changed'>;

export interface Reading {
  sql: Sql;
  signal?: AbortSignal;
  debug?: (message: string) => void;
  /** Whether it shares the source with other checks, and so gives way when it is slow. */
  shares?: boolean;
  /** Nothing is kept, so it may take a due time that has not come yet for the present. */
  ahead?: boolean;
  /** Called at least once. */
  onPage(columns: Column[], rows: Row[], change?: FromChange): Promise<void>;
  /** A series that has not lapsed. */
  onAlive?(row: Row, lastSeen: Value): void;
  onFailedChange?(id: string, error: string): void;
}

export function checkFacts(check: CheckRecord, actionSet: string): Facts['check'] {
  return {
    id: check.id,
    scheduledFor: check.scheduled_for.getTime(),
    actor: check.actor,
    actionSet,
    inputs: check.inputs,
    depth: check.depth || undefined,
  };
}

/** With all that its query is bound with, so that a second look can run it again. */
export function queryFacts({ record, alert, check, set, scope }: Subject): Facts['check'] {
  const lastChecked = Math.max((scope.last_checked?.getTime() ?? 0) - alert.lookback, record.applied_at.getTime());
  return {
    ...checkFacts(check, set.name),
    lastChecked: bindsName(alert.query, 'last_checked') ? lastChecked : undefined,
  };
}

/** Streams the rows that a check finds. */
export async function readRows(context: Context, subject: Subject, reading: Reading): Promise<void> {
  const { signal, debug, shares } = reading;
  const { alert, set } = subject;
  const { query, source } = alert;
  if (!query || !source) return reading.onPage([], []);
  const unset = unsetIn(alert, [query.text, alert.inputs, set.inputs]);
  if (unset) throw new CheckFailure(unsetMessage(unset));
  const use = {
    timezone: alert.timezone,
    timeout: alert.timeout,
    signal,
    debug,
    label: shares ? `${alert.name} ${set.name}` : undefined,
  };
  const binds = queryBindsOf(alert, queryFacts(subject));
  if (alert.event) return readChanges(context, subject, reading, use, binds);
  const run = (onPage: Reading['onPage']): Promise<void> =>
    context.source(source).read(use, async (session) => {
      for await (const { columns, rows } of session.stream(bind(query, binds))) await onPage(columns, rows);
    });
  return alert.lapse ? readLapses(subject, reading, run) : run(reading.onPage);
}
