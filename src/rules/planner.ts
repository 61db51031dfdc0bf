import type { Column, Row } from '../base/rows.ts';
import {
  type Action,
  actionsOf,
  isChannel,
  isMessage,
  isRequest,
  type RequestAction,
} from '../definitions/alert/action.ts';
import { MAX_LISTED_ROWS, needsOf } from '../definitions/alert/action-templates.ts';
import type { ActionSet, Alert } from '../definitions/alert/alert.ts';
import { holds } from '../templates/render.ts';
import { localsOf } from './facts.ts';
import { CheckFailure, indexesOf, OverLimit } from './failures.ts';
import type { Reason } from './judge.ts';
import type { Facts, Summary } from './payload.ts';

export interface PlannedAction {
  id: string;
  action: Action;
  /** Its place in the file's order. */
  step: number;
  after: Set<string>;
  key: string | null;
  facts: Facts;
  /** For an event alert: what it must come in order with. */
  order?: string[];
}

export interface Found {
  /** Its number among the check's recorded rows. */
  n: number;
  key: string;
  row: Row;
  firstSeen: number;
  /** For an event alert, the change that it came from. */
  extras?: Facts['extras'];
  /** And the table's row that changed, as it was and is called. */
  changed?: string[];
}

export interface Report {
  ids: string[];
  groups: string[];
  /** Why it has no action, where its alert has some. */
  declined?: Reason;
}

export interface PlannerOptions {
  alert: Alert;
  set: ActionSet;
  position: number;
  columns: Column[];
  check: Facts['check'];
  /** How many more actions the check may record. */
  allowance: number;
  newId(): string;
}

/** Past this many groups, a summary does not say how many known rows it leaves out. */
const MAX_COUNTED_GROUPS = 100_000;

/** An "ask" is a place in this list. */
export const requestsOf = (set: ActionSet): RequestAction[] => actionsOf(set.entries).filter(isRequest);

export const announcesResolved = (set: ActionSet): boolean =>
  actionsOf(set.entries).some(({ level }) => level === 'resolved');

/** Turns due exceptions into actions, a row at a time. It touches nothing outside itself. */
export class Planner {
  /** As far as any threshold cares: set it before the first `report`. */
  dueCount = 0;
  count = 0;
  resolutions = 0;
  readonly requests: RequestAction[];
  readonly #actions: Action[];
  readonly #groupings: { action: Action; indexes: number[]; sizes: Map<string, number> }[];
  readonly #summaries = new Map<string, PlannedAction & { facts: { summary: Summary }; group: string }>();
  #ready: PlannedAction[] = [];
  #rows = 0;

  constructor(private readonly options: PlannerOptions) {
    const names = options.columns.map(({ name }) => name);
    this.#actions = actionsOf(options.set.entries);
    this.requests = requestsOf(options.set);
    this.#groupings = this.#actions
      .filter((action) => action.groupBy.length > 0)
      .map((action) => ({ action, indexes: indexesOf(action.groupBy, names), sizes: new Map() }));
  }

  /** Counting due exceptions can stop here, since no threshold is higher. */
  get highestThreshold(): number {
    return Math.max(-1, ...this.options.set.entries.map((entry) => (entry.type === 'threshold' ? entry.above : -1)));
  }

  /** Every row of the query passes here, due or not. */
  see(row: Row): void {
    this.#rows++;
    for (const { indexes, sizes } of this.#groupings) {
      const group = JSON.stringify(indexes.map((index) => row[index]));
      const size = sizes.get(group);
      if (size !== undefined || sizes.size < MAX_COUNTED_GROUPS) sizes.set(group, (size ?? 0) + 1);
    }
  }

  /** The nth report of an exception. `open` says which of its requests are still waiting. */
  report(found: Found, nth: number, open: readonly number[] = [], only?: readonly number[]): Report {
    const report: Report = { ids: [], groups: [] };
    let declined: Reason | undefined;
    // A mailed summary is news of its own, which one greylisted or bad address must not hold up.
    const notMail: string[] = [];
    for (const entry of this.options.set.entries) {
      let chosen: Action[];
      if (entry.type === 'escalate') chosen = entry.steps[Math.min(nth, entry.steps.length) - 1] ?? [];
      else if (entry.type === 'threshold') chosen = this.dueCount > entry.above ? entry.summary : entry.detail;
      else chosen = [entry];
      if (entry.type === 'escalate' && chosen.length === 0) declined ??= 'stopped';

      for (const action of chosen) {
        const ask = this.requests.indexOf(action as RequestAction);
        if (only && !only.includes(ask)) continue;
        let id: string | undefined;
        if (action.level === 'summary') {
          id = this.#join(action, found, isMessage(action) ? notMail : report.ids);
          if (action.groupBy.length > 0) report.groups.push(id);
        } else if (action.level === 'detail') {
          id = open.includes(ask) ? undefined : this.#single(action, found, report.ids, ask);
          if (!id) declined ??= open.includes(ask) ? 'asked' : 'unmet';
        }
        if (id) report.ids.push(id);
        if (id && !isMessage(action)) notMail.push(id);
      }
    }
    return report.ids.length === 0 && declined ? { ...report, declined } : report;
  }

  /** Only the requests that are owed, and none of the report's other actions. Where those no longer apply, any that does. */
  askAgain(found: Found, nth: number, open: readonly number[], owed: readonly number[]): Report {
    const first = this.report(found, nth, open, owed);
    if (first.ids.length > 0 || first.declined === 'asked') return first;
    const any = this.report(found, nth, open, [...this.requests.keys()]);
    return any.ids.length > 0 ? any : { declined: 'unmet', ...any };
  }

  /** `after` are the actions of its report that are still pending. */
  resolve(found: Found, after: string[]): string[] {
    return this.#chain('resolved', found, after);
  }

  /** For an event alert, each change that the query has no row for. */
  nothingFound(change: Pick<Found, 'extras' | 'changed'>): void {
    this.#chain('no-exception', change, []);
  }

  get announcesNothingFound(): boolean {
    return this.#actions.some((action) => action.level === 'no-exception');
  }

  /** The actions that are complete so far. Summaries come with `finish`. */
  take(): PlannedAction[] {
    const ready = this.#ready;
    this.#ready = [];
    return ready;
  }

  finish(muted: boolean): PlannedAction[] {
    if (this.#rows === 0 && !muted && !this.options.alert.event) this.#chain('no-exception', undefined, []);
    const names = this.options.columns.map(({ name }) => name);
    for (const { action, facts, group } of this.#summaries.values()) {
      const { summary } = facts;
      const all = summary.grouped
        ? this.#groupings.find((each) => each.action === action)?.sizes.get(group)
        : this.#rows;
      summary.leftOut = (all ?? summary.count) - summary.count;
      if (summary.count > MAX_LISTED_ROWS && needsOf(action, names).listsRows) {
        throw new OverLimit(
          `the summary "${action.name}" lists its rows, and ${summary.count} are due where ${MAX_LISTED_ROWS} can be listed. Nothing was sent. Use "attach: csv", "count" and "sum", which have no limit.`,
        );
      }
    }
    return [...this.take(), ...this.#summaries.values()];
  }

  #chain(level: Action['level'], found: Partial<Found> | undefined, after: string[]): string[] {
    const ids: string[] = [];
    for (const action of this.#actions.filter((each) => each.level === level)) {
      const id = this.#single(action, found, [...after, ...ids], -1);
      if (id) ids.push(id);
    }
    return ids;
  }

  #single(action: Action, found: Partial<Found> | undefined, after: string[], ask: number): string | undefined {
    const { alert, check, columns } = this.options;
    const facts: Facts = {
      check,
      columns,
      row: found?.row,
      firstSeen: found?.firstSeen,
      extras: found?.extras,
      ask: ask < 0 ? undefined : ask,
    };
    try {
      if (action.condition !== undefined && !holds(action.condition, localsOf(alert, facts), alert)) return undefined;
    } catch (error) {
      throw new CheckFailure(`the "if" of "${action.name}" cannot be judged: ${(error as Error).message}`);
    }
    const planned = this.#plan(action, after, found?.key ?? null, facts);
    // What follows a summary waits for all rows, so an earlier action of the next change cannot wait for it.
    const stage = this.#actions
      .slice(0, this.#actions.indexOf(action))
      .filter(({ level }) => level === 'summary').length;
    planned.order = this.#thresholdOrder(action) ?? found?.changed?.map((row) => `${stage} ${action.type} ${row}`);
    this.#ready.push(planned);
    return planned.id;
  }

  #join(action: Action, { n, row, firstSeen }: Found, after: string[]): string {
    const { check, columns, position } = this.options;
    const grouping = this.#groupings.find((each) => each.action === action);
    const group = grouping ? JSON.stringify(grouping.indexes.map((index) => row[index])) : '';
    let planned = this.#summaries.get(action.id + group);
    if (!planned) {
      const summary: Summary = { position, grouped: grouping !== undefined, span: [n, n], count: 0, leftOut: 0 };
      const shared = row.map((value, index) => (grouping?.indexes.includes(index) ? value : null));
      const facts = { check, columns, row: shared, firstSeen, summary };
      planned = {
        ...this.#plan(action, after, null, facts),
        facts,
        group,
        order: this.#thresholdOrder(action) ?? (this.options.alert.event && [action.id + group]),
      };
      this.#summaries.set(action.id + group, planned);
    }
    for (const id of after) planned.after.add(id);
    planned.facts.firstSeen = Math.min(planned.facts.firstSeen ?? firstSeen, firstSeen);
    planned.facts.summary.count++;
    planned.facts.summary.span[1] = n;
    return planned.id;
  }

  /** A row's changes may take either branch of a threshold, so there all rows share an order, unless it is only mail. */
  #thresholdOrder(action: Action): string[] | undefined {
    const { alert, set } = this.options;
    for (const [index, entry] of set.entries.entries()) {
      const branches: Action[][] =
        alert.event && entry.type === 'threshold' && !isMessage(action) ? [entry.detail, entry.summary] : [];
      const place = branches
        .find((branch) => branch.includes(action))
        ?.filter(({ type }) => !isChannel(type))
        .indexOf(action);
      if (place !== undefined) return [`threshold ${index} ${place}`];
    }
    return undefined;
  }

  /** In an event alert, actions of one type in a row share a step, so that all of one change's come before the next's. */
  #stepOf(action: Action): number {
    const isAlike = (other?: Action): boolean =>
      other?.type === action.type && other.queue === action.queue && other.level !== 'summary';
    let step = this.#actions.indexOf(action);
    while (this.options.alert.event && action.level !== 'summary' && isAlike(this.#actions[step - 1])) step--;
    return step;
  }

  #plan(action: Action, after: string[], key: string | null, facts: Facts): PlannedAction {
    const { alert, allowance, newId, position } = this.options;
    // Each resolution follows a report that was within the limit, and they must not stand in the way of a new one.
    if (action.level === 'resolved') this.resolutions++;
    if (++this.count - this.resolutions > allowance) {
      throw new OverLimit(
        `it would perform more than ${alert.limits.actions} actions, so nothing was sent. Raise "limits: {actions: …}", use a summary, or take these rows as known with \`rowbell check ${alert.name} --baseline\`.`,
      );
    }
    return {
      id: newId(),
      action,
      step: position * 100_000 + this.#stepOf(action),
      after: new Set(after),
      key,
      facts,
    };
  }
}
