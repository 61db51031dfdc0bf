import { setImmediate as giveWay } from 'node:timers/promises';
import { inPages, PAGE_ROWS, plainRow, type Row } from '../../base/rows.ts';
import {
  type ExceptionState,
  isDueReason,
  isHeldBack,
  type JudgingContext,
  judgeFound,
  judgeMissing,
  type Reason,
  reportNumber,
  type Verdict,
} from '../../rules/judge.ts';
import { digest, orderKey, toHex } from '../../rules/keys.ts';
import type { PlannedAction } from '../../rules/planner.ts';
import { type OpenAsk, waitingAsks } from '../../rules/row-changes.ts';
import { Watcher } from '../../rules/when-changed.ts';
import { insertActions, replaceActions } from '../../store/actions.ts';
import { batches } from '../../store/batches.ts';
import type { Transaction } from '../../store/database.ts';
import { type CheckRow, type Evaluation, insertCheckRows } from '../../store/evaluations.ts';
import {
  type AlikeRows,
  type ExceptionLine,
  findExceptionLines,
  findExceptions,
  insertAlike,
  type StoredException,
  saveExceptions,
} from '../../store/exceptions.ts';
import { openAsks, oweAfterwards, owedAsks, requestsEndingWith, settleOwed } from '../../store/requests.ts';
import { endSnoozes } from '../../store/silences.ts';
import type { Context } from '../context.ts';
import { RESOLVED, withdrawRequest } from '../requests/withdrawal.ts';
import type { Gathered, Spooled } from './gather.ts';
import type { EvaluationTarget } from './target.ts';

function sameState(before: ExceptionState, after: ExceptionState): boolean {
  return (Object.keys(after) as (keyof ExceptionState)[]).every((field) => before[field] === after[field]);
}

/** Judges what a query found, and writes state, rows and actions in the caller's one transaction. */
export class Recorder {
  readonly counts: Evaluation['counts'] = {};
  changed = false;
  reported = false;
  /** How many more are open than before. */
  opened = 0;
  #n = 0;
  #owed?: Map<string, number[]>;
  readonly #watcher: Watcher;

  constructor(
    private readonly context: Context,
    private readonly tx: Transaction,
    private readonly target: EvaluationTarget,
    private readonly gathered: Gathered,
    private readonly judging: JudgingContext,
    private readonly silenced: (key: string) => boolean,
    /** Where no state is kept, the rows whose actions are pending. */
    private readonly waiting: Set<string>,
  ) {
    this.#watcher = new Watcher(target.alert.when_changed, gathered.columns);
  }

  /** A threshold needs to know how many are due before the first of them gets an action. */
  async countDue(): Promise<void> {
    const { planner, spool } = this.gathered;
    const due = new Set<string | number>();
    if (planner.highestThreshold < 0) return;
    for await (const page of spool.pages((page) => page)) {
      const states = await this.#load(page.map(([key]) => key));
      for (const [key, row] of page) {
        if (row && isDueReason(this.#judge(key, row, states.get(key)).reason))
          due.add(this.target.set.remembers ? key : due.size);
      }
      if (due.size > planner.highestThreshold) break;
    }
    planner.dueCount = due.size;
  }

  /** False where a key is stored already or comes twice, so that these rows need judging each. */
  async takeAsKnown(rows: AlikeRows, count: number): Promise<boolean> {
    const { reason, state } = judgeFound(undefined, this.judging, false);
    if (!(await insertAlike(this.tx, this.target.scope.id, this.target.check.id, state, rows))) return false;
    this.#count(reason, count);
    this.opened += count;
    this.changed = true;
    return true;
  }

  async found(page: Spooled[]): Promise<void> {
    if (page.length === 0) return;
    const { alert, check, set, scope } = this.target;
    const states = await this.#load(page.map(([key]) => key));
    const saves = new Map<string, StoredException>();
    const rows: CheckRow[] = [];
    const replaced = new Set<string>();
    const { planner, columns } = this.gathered;
    const asks = planner.requests.length > 0 && set.remembers;
    const open = new Map<string, OpenAsk[]>();
    const keys = page.map(([key]) => key);
    for (const ask of asks ? await openAsks(this.tx, scope.id, keys, new Date(this.judging.now), check.id) : [])
      open.set(ask.key, [...(open.get(ask.key) ?? []), ask]);
    if (asks) this.#owed ??= await owedAsks(this.tx, scope.id);
    const paid: string[] = [];
    const behind: { key: string; ask: number }[] = [];
    let gaveWay = performance.now();
    for (const [key, row, change] of page) {
      // An "if" may be slow, and the rest of the process must go on.
      if (performance.now() - gaveWay > 100) gaveWay = await giveWay().then(() => performance.now());
      if (!row) {
        if (!this.judging.baseline && !this.judging.quiet && !this.silenced(key))
          this.gathered.planner.nothingFound(change ?? {});
        continue;
      }
      const before = saves.get(key) ?? states.get(key);
      // Rows that share a key share its verdict.
      const judged = before?.checkId === check.id && (isDueReason(before.reason) || before.reason === 'unconfirmed');
      const verdict: Verdict = judged ? { reason: before.reason, state: before } : this.#judge(key, row, before);
      let { reason, state } = verdict;
      let report = { ids: [] as string[], groups: [] as string[] };
      if (isDueReason(reason)) {
        const nth = judged ? state.reports : reportNumber(verdict);
        const extras = this.#watcher.extras(state.told, row, reason);
        const found = { n: this.#n, key, row, firstSeen: state.firstSeen, extras, ...change };
        const waiting = waitingAsks(alert, planner.requests, open.get(key) ?? [], { columns, row });
        const owed = this.#owed?.get(key);
        const planned =
          reason === 'again' && owed
            ? planner.askAgain(found, nth, waiting, owed)
            : planner.report(found, nth, waiting);
        if (planned.declined) {
          reason = planned.declined;
          if (!judged) state = { ...state, reason };
        } else {
          if (reason === 'retry' && !judged) for (const id of state.actionIds) replaced.add(id);
          if (owed) paid.push(key);
          // The others hear of the change now. Whoever is still being asked about the old values is asked again afterwards.
          for (const ask of extras ? (open.get(key) ?? []) : [])
            if (
              waiting.includes(ask.ask) &&
              this.#watcher.differs(plainRow(ask.facts.columns, ask.facts.row ?? []), row)
            )
              behind.push({ key, ask: ask.ask });
          // Neither asking again nor news of a change postpones the next report.
          const [earlier, reportedAt] =
            reason === 'again'
              ? [state.actionIds.filter((id) => judged || this.judging.undelivered.get(id) !== false), state.reportedAt]
              : [judged ? state.actionIds : [], reason === 'changed' ? state.reportedAt : this.judging.dueTime];
          const told = this.#watcher.reported(state.told, row, reason);
          state = { ...state, told, reports: nth, reportedAt, actionIds: [...new Set([...earlier, ...planned.ids])] };
          report = planned;
          this.reported ||= planned.ids.length > 0;
        }
      }
      this.#count(reason);
      if (isDueReason(reason) || isHeldBack(reason))
        rows.push({ n: this.#n++, key_hash: key, row, reason, action_ids: report.ids, groups: report.groups });
      if (!set.remembers) continue;
      const rowHash = toHex(digest(row));
      // A row that was erased, and is as it was, is not written back.
      const erased = before?.erased && before.rowHash === rowHash && !isDueReason(reason);
      // A change that no action is for has been dealt with, and the next is from there.
      if (!erased && (state.reportedAt !== null || reason === 'unmet')) {
        const told =
          reason === 'baseline' || reason === 'unmet'
            ? this.#watcher.reported(state.told, row, 'baseline')
            : this.#watcher.kept(state.told, row);
        state = { ...state, told };
      }
      if (before && sameState(before, state) && (before.rowHash === rowHash || this.judging.past)) continue;
      // Only a verdict reached in this check may speak for its later rows.
      const checkId = reason === 'known' && before ? before.checkId : check.id;
      if (before?.resolvedAt !== null && state.resolvedAt === null) this.opened++;
      saves.set(key, { ...state, key, row: erased ? [] : row, rowHash, checkId, erased });
    }
    await replaceActions(this.tx, [...replaced]);
    await settleOwed(this.tx, scope.id, paid);
    for (const { key, ask } of behind)
      await oweAfterwards(this.tx, scope.id, key, ask, new Date(this.gathered.queriedAt));
    await this.#write([...saves.values()], rows, this.gathered.planner.take());
  }

  async missing(keys: string[]): Promise<void> {
    for (const page of inPages([...(await this.#load(keys)).values()]))
      await this.#missing(
        await findExceptions(
          this.tx,
          this.target.scope.id,
          page.map(({ key }) => key),
        ),
      );
  }

  async #missing(exceptions: StoredException[]): Promise<void> {
    const { alert } = this.target;
    const seenAt = this.gathered.columns.findIndex(({ name }) => name === 'last_seen');
    const saves: StoredException[] = [];
    const rows: CheckRow[] = [];
    for (const before of exceptions) {
      const { key, row, firstSeen } = before;
      // A series resolves only by new data. One that has left the result is forgotten.
      const lastSeen = alert.lapse && this.gathered.alive.get(key);
      if (alert.lapse && lastSeen === row[seenAt]) continue;
      const { reason, state } = judgeMissing(
        before,
        alert.lapse && lastSeen === undefined ? { ...this.judging, baseline: true } : this.judging,
      );
      this.#count(reason);
      if (!sameState(before, state)) saves.push({ ...before, ...state, checkId: this.target.check.id });
      if (reason !== 'resolved' || before.erased) continue;
      const report = before.actionIds.filter((id) => this.judging.undelivered.get(id));
      const ids = this.gathered.planner.resolve({ n: this.#n, key, row, firstSeen }, report);
      if (ids.length > 0) rows.push({ n: this.#n++, key_hash: key, row, reason, action_ids: ids, groups: [] });
    }
    await this.#write(saves, rows, this.gathered.planner.take());
    const gone = saves.filter(({ resolvedAt }) => resolvedAt !== null).map(({ key }) => key);
    this.opened -= gone.length;
    await endSnoozes(this.tx, this.target.scope.id, gone);
    for (const id of await requestsEndingWith(this.tx, this.target.scope.id, gone))
      await withdrawRequest(this.context, this.tx, id, RESOLVED);
  }

  async actions(planned: PlannedAction[]): Promise<void> {
    const { alert, check, scope } = this.target;
    for (let at = 0; at < planned.length; at += PAGE_ROWS) {
      await insertActions(
        this.tx,
        planned.slice(at, at + PAGE_ROWS).map(({ id, action, step, after, key, facts, order }) => ({
          id,
          ...batches.check(check.id),
          step,
          after_ids: [...after],
          check_id: check.id,
          scope_id: scope.id,
          key,
          order: order?.map((each) => orderKey(`${scope.id} ${each}`)),
          type: action.type,
          name: action.name,
          queue: action.queue ?? alert.queue,
          on_error: action.onError,
          payload: { revision: check.revision_id, action: action.id, facts },
        })),
      );
    }
  }

  #judge(key: string, row: Row, before: Omit<ExceptionLine, 'size'> | undefined): Verdict {
    // Of an erased row only the hash is left, so any change to it may be one that is watched.
    const changed =
      before?.erased && this.target.alert.when_changed.length > 0
        ? before.rowHash !== toHex(digest(row))
        : this.#watcher.differs(before?.told?.now, row);
    const verdict = judgeFound(before, this.judging, this.silenced(key), this.#owed?.has(key), changed);
    return this.waiting.has(key) ? { ...verdict, reason: 'pending' } : verdict;
  }

  #count(reason: Reason, count = 1): void {
    this.counts[reason] = (this.counts[reason] ?? 0) + count;
  }

  async #load(keys: string[]): Promise<Map<string, ExceptionLine>> {
    const { set, scope } = this.target;
    return new Map(
      (set.remembers ? await findExceptionLines(this.tx, scope.id, [...new Set(keys)]) : []).map((state) => [
        state.key,
        state,
      ]),
    );
  }

  async #write(saves: StoredException[], rows: CheckRow[], planned: PlannedAction[]): Promise<void> {
    this.changed ||= saves.length > 0;
    await saveExceptions(this.tx, this.target.scope.id, saves);
    await insertCheckRows(this.tx, this.target.check.id, this.target.position, rows);
    await this.actions(planned);
  }
}
