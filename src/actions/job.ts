import type { Fetch } from '../base/http.ts';
import { type Row, sizeOfRow, typedRow } from '../base/rows.ts';
import type { Channel } from '../channels/channel.ts';
import type { Action, ChannelName } from '../definitions/alert/action.ts';
import { isMessage } from '../definitions/alert/action.ts';
import { needsOf } from '../definitions/alert/action-templates.ts';
import type { Alert } from '../definitions/alert/alert.ts';
import { localsOf } from '../rules/facts.ts';
import type { Facts } from '../rules/payload.ts';
import type { Source } from '../sources/source.ts';
import type { ActionResult } from '../store/actions.ts';
import type { Sql } from '../store/database.ts';
import { summaryRows } from '../store/evaluations.ts';
import { Total, totalsOf } from '../templates/filters.ts';
import { numberIn, readLocale } from '../templates/formats.ts';
import type { Locals } from '../templates/render.ts';
import { render } from '../templates/render.ts';
import { Cell, formatOf, toLiquidRecord } from '../templates/values.ts';
import type { WorkflowClient } from '../workflows/client.ts';

const MAX_LISTED_BYTES = 50_000_000;

/** A recorded action, ready to be shown or performed. */
export interface Job<A extends Action = Action> {
  id: string;
  /** With the locale of its message. */
  alert: Alert;
  action: A;
  facts: Facts;
  locals: Locals;
  /** All of its rows, where a template or a bind needs them. */
  listed: Row[];
  pages(): AsyncIterable<Row[]>;
}

/** What performing needs from the process around it. */
export interface ActionDeps {
  dir: string;
  channels: Record<ChannelName, Omit<Channel, 'connections'>>;
  workflows: Pick<WorkflowClient, 'startUsers'>;
  fetch: Fetch;
  source(name: string): Source;
  signal: AbortSignal;
  /** What earlier attempts achieved. */
  previousResult: ActionResult;
  /** False where this attempt has lost its lease, or the action has been called off. */
  isStillWanted(within?: Sql): Promise<boolean>;
  /** Waits for a turn under `mail.rate`, or says when to ask again. */
  awaitMailTurn(): Promise<{ askAgainIn: number } | undefined>;
  debug?: (message: string) => void;
}

export type Outcome =
  | { status: 'done' | 'previewed' | 'unmet' | 'skipped' | 'aborted' | 'outdated'; result?: ActionResult }
  | { status: 'failed' | 'partial'; error: string; result?: ActionResult }
  /** To be tried again: after `delay`, or else ever less often. */
  | {
      status: 'pending';
      error?: string;
      result?: ActionResult;
      delay?: number;
      /** Defers the rest of its step too. */
      outage?: boolean;
      /** Defers the others of its step that are mailed in Slack's place. */
      paced?: true;
      /** Stops its batch until a check ends. */
      awaits?: true;
    };

/** The alert, in the locale of this message. A row that has none gets the alert's. */
export function localised(alert: Alert, action: Action, facts: Facts): Alert {
  const written = isMessage(action) ? action.message.locale : undefined;
  const tag = written && render(written, localsOf(alert, facts, action.groupBy), 'exact', alert).trim();
  return tag ? { ...alert, locale: readLocale(tag) } : alert;
}

export async function loadJob(sql: Sql, id: string, revision: Alert, action: Action, facts: Facts): Promise<Job> {
  const alert = localised(revision, action, facts);
  const { columns, summary, row } = facts;
  const locals = localsOf(alert, facts, action.groupBy);
  const job: Job = {
    id,
    alert,
    action,
    facts,
    locals,
    listed: row && !summary ? [row] : [],
    async *pages() {
      if (summary) yield* summaryRows(sql, facts.check.id, id, summary);
      else yield job.listed;
    },
  };
  if (!summary) return job;
  const names = columns.map(({ name }) => name);
  const needs = needsOf(action, names);
  const totals = needs.totals.map((name) => ({ name, index: names.indexOf(name), total: new Total() }));
  let size = 0;
  if (needs.listsRows || totals.length > 0) {
    for await (const page of job.pages()) {
      if (needs.listsRows) {
        job.listed.push(...page);
        size += page.reduce((sum, each) => sum + sizeOfRow(each), 0);
        if (size > MAX_LISTED_BYTES)
          throw new Error(
            'its rows hold more than 50 MB, which is too much to list. Use "attach: csv", "count" and "sum", which have no limit',
          );
      }
      for (const { name, index, total } of totals)
        for (const each of page)
          total.add(
            each[index] && numberIn(each[index], columns[index]?.type ?? ''),
            alert.formats[name]?.currencyFrom ? formatOf(name, alert, typedRow(columns, each)) : undefined,
          );
    }
  }
  const rows = job.listed.map((each) => toLiquidRecord(typedRow(columns, each), alert));
  const group = typedRow(columns, row ?? []);
  const sums = Object.fromEntries(
    totals.map(({ name, total }) => [
      name,
      new Cell(total.toString(), 'numeric', alert, total.format ?? formatOf(name, alert, group)),
    ]),
  );
  totalsOf.set(rows, sums);
  for (const [name, value] of Object.entries({ rows, sum: sums }))
    if (!action.groupBy.includes(name)) locals[name] = value;
  return job;
}
