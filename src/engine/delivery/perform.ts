import { setMaxListeners } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import DataLoader from 'dataloader';
import { isChannel } from '../../definitions/alert/action.ts';
import type { ActionRecord } from '../../store/actions.ts';
import { retryOnOutage } from '../../store/database.ts';
import {
  batchesInTurn,
  deferStep,
  nextWaiting,
  readyActions,
  renewLeases,
  type Success,
  settleAndLease,
} from '../../store/leases.ts';
import { gateIsOpen } from '../../store/maintenance.ts';
import type { Batch, Progress } from '../../workflows/contract.ts';
import { acquireCheck, GATE_CLOSED } from '../checks/acquire.ts';
import { type Context, RetryLater, type Run } from '../context.ts';
import { wakeBatch } from '../ledger.ts';
import { attempt, type TimedLease } from './attempt.ts';
import { concludeDelivery } from './conclude.ts';
import { awaitMailTurn, PACED } from './mail-rate.ts';
import { GIVE_UP_AFTER, settle, settlingOf } from './settle.ts';

const PAGE = 500;
/** After this, a quick step begins no further action. */
const QUICK = 2000;
/** What it waits for wakes it. This is in case that signal is lost. */
const UNTIL_WOKEN = 60_000;

/** What a connection asks of the store between two actions. */
interface Handover {
  done?: Success;
  next?: ActionRecord;
}

/** Works through the actions of one batch whose turn has come. */
class Performer {
  readonly #leases = new Map<string, number>();
  readonly #gate = new AbortController();
  readonly #signal: AbortSignal;
  /** What the connections ask in one turn of the event loop goes in one statement. */
  readonly #handovers = new DataLoader((handovers: readonly Handover[]) => this.#handOver(handovers), {
    cache: false,
    batchScheduleFn: (send) => setImmediate(send),
  });
  /** The ordering keys that it has had in hand, and those that it has found waiting in this round. */
  readonly keys = new Set<string>();
  readonly #waiting = new Set<string>();
  /** An action waits for the check that it has started. */
  #awaits = false;
  readonly #began = performance.now();
  #notice = false;
  #marked = false;
  #worked = false;
  #failed = false;
  /** The step that was deferred as a whole. */
  #deferred?: number;

  constructor(
    private readonly context: Context,
    private readonly run: Run,
    private readonly batch: Batch,
  ) {
    this.#signal = AbortSignal.any([run.signal, this.#gate.signal]);
    setMaxListeners(0, this.#signal);
  }

  get #running(): boolean {
    return this.batch.check !== undefined;
  }

  get #isOver(): boolean {
    return this.run.quick === true && performance.now() - this.#began > QUICK;
  }

  get failed(): boolean {
    return this.#failed;
  }

  async work(): Promise<Progress> {
    const { store } = this.context;
    const watch = setInterval(
      () => void this.#watch().catch((error) => this.context.warn(error, 'leases could not be renewed')),
      1000,
    );
    try {
      for (let after: ActionRecord | undefined; ; ) {
        if (this.#isOver) return { queue: this.run.queue };
        const page = await readyActions(store, this.batch.batch, after, PAGE);
        const [first] = page;
        if (first) {
          if (first.queue !== this.run.queue) return { queue: first.queue };
          this.#notice = first.batch_kind === 'notice';
          this.#marked = first.type === 'sql';
          const step = page.filter((action) => action.step === first.step);
          after = step.at(-1);
          const whole = await this.#performAll(step);
          if (this.#awaits) return { queue: first.queue, wait: UNTIL_WOKEN, awaits: true };
          if (whole) continue;
        } else {
          const waiting = await nextWaiting(store, this.batch.batch);
          if (waiting?.delay !== 0)
            return waiting
              ? { queue: waiting.queue, wait: waiting.delay ?? (waiting.ordered ? UNTIL_WOKEN : 5000) }
              : {};
        }
        // What comes next is leased: by an attempt that is still at work, or by one that died.
        if (!this.#worked) await pause(500, undefined, { signal: this.#signal });
        this.#worked = false;
        this.#waiting.clear();
        this.#deferred = after = undefined;
      }
    } finally {
      clearInterval(watch);
    }
  }

  async #watch(): Promise<void> {
    const { store } = this.context;
    if (this.#leases.size > 0) await renewLeases(store, this.#leases);
    // What is in hand may use the grace, whoever it belongs to.
    if (!this.#notice && !(await gateIsOpen(store, true))) this.#gate.abort(new RetryLater(GATE_CLOSED));
  }

  /**
   * Messages go out on every connection of their channel at once, and webhooks by their `concurrency`. Anything else goes one at a time, in the order of the rows, and so stops
   * at an action that cannot be leased, unless an ordering key says which others must wait: then the result is false.
   */
  async #performAll(actions: ActionRecord[]): Promise<boolean> {
    const { type, payload } = actions[0] as ActionRecord;
    const channel = isChannel(type) ? this.context.channels[type] : undefined;
    const defined =
      'facts' in payload ? (await this.context.revision(payload.revision)).actions.get(payload.action) : undefined;
    const { connections = defined?.type === 'webhook' ? defined.concurrency : 1, rate } = channel?.limits ?? {};
    const priority = this.#notice ? 1 : 0;
    // Messages about changes must arrive in their order.
    const aboutChanges = 'change' in payload || ('facts' in payload && payload.facts.extras?.operation !== undefined);
    const ordered = connections === 1 || (aboutChanges && channel !== undefined);
    const all = actions.values();
    const queue: IterableIterator<ActionRecord> = {
      [Symbol.iterator]: () => queue,
      next: () => {
        if (this.#isOver) return { done: true, value: undefined };
        let next = all.next();
        while (this.#waiting.has(next.value?.order_key ?? '')) next = all.next();
        return next;
      },
    };
    // A connection goes straight on to its next message, unless another waits for one, or the rate must be asked.
    const following = (action: ActionRecord): ActionRecord | undefined =>
      action.step === this.#deferred || rate || channel?.connections.size ? undefined : queue.next().value;
    const lane = async (): Promise<boolean> => {
      for (const action of queue) {
        if (action.step === this.#deferred || (rate && !(await this.#awaitRate(action, rate)))) break;
        const performing = (): Promise<boolean> => this.#performFrom(action, following);
        const leased = await (channel ? channel.connections.add(performing, { priority }) : performing());
        if (ordered && !leased) return false;
      }
      return true;
    };
    const lanes = await Promise.allSettled(Array.from({ length: ordered || rate ? 1 : connections }, lane));
    for (const ended of lanes) if (ended.status === 'rejected') throw this.#signal.reason ?? ended.reason;
    return lanes.every((ended) => ended.status === 'fulfilled' && ended.value);
  }

  /** A long wait for `mail.rate` passes to the delivery workflow, so that it holds up no check. */
  async #awaitRate(action: ActionRecord, rate: number): Promise<boolean> {
    const { store } = this.context;
    const later = await awaitMailTurn(store, rate, this.#signal, this.#notice ? GIVE_UP_AFTER : undefined);
    if (later) await deferStep(store, action, later.askAgainIn, PACED);
    return !later;
  }

  /**
   * Performs one action, and while they succeed, those that follow: each is leased in the commit of the one before.
   * False where it ends at one that could not be leased.
   */
  async #performFrom(
    first: ActionRecord,
    following: (action: ActionRecord) => ActionRecord | undefined,
  ): Promise<boolean> {
    const { context } = this;
    this.#throwIfStopping();
    let action = first;
    for (let held = await this.#handovers.load({ next: first }); held; ) {
      const lease = held;
      const { id } = action;
      this.#worked = true;
      this.#leases.set(id, lease.attempts);
      for (const key of [action.order_key, action.order_key_too]) if (key) this.keys.add(key);
      try {
        const { outcome, onSettled } = await attempt(context, action, lease, this.#signal);
        const settling = settlingOf(context, outcome, this.#signal.aborted);
        if (settling.status === 'pending' || settling.status === 'outdated' || settling.error || onSettled) {
          this.#awaits = 'awaits' in outcome;
          if (settling.outage || this.#awaits) this.#deferred = action.step;
          if (await retryOnOutage(() => settle(context, action, lease, settling, onSettled))) this.#failed = true;
          return true;
        }
        const next = following(action);
        held = await retryOnOutage(() =>
          this.#handovers.load({ done: { id, attempts: lease.attempts, ...settling }, next }),
        );
        if (!next) return true;
        action = next;
      } finally {
        this.#leases.delete(id);
      }
    }
    this.#throwIfStopping();
    if (!this.#notice && !(await gateIsOpen(context.store, this.#running))) throw new RetryLater(GATE_CLOSED);
    if (action.order_key) this.#waiting.add(action.order_key);
    return action.order_key !== null;
  }

  async #handOver(handovers: readonly Handover[]): Promise<(TimedLease | undefined)[]> {
    const stopping = this.#signal.aborted || this.context.draining;
    const askedAt = performance.now();
    const leases = await settleAndLease(
      this.context.store,
      handovers.flatMap(({ done }) => done ?? []),
      stopping ? [] : handovers.flatMap(({ next }) => next?.id ?? []),
      { running: this.#running, notice: this.#notice, marked: this.#marked },
    );
    const timed = leases.map((lease) => ({ ...lease, askedAt }));
    return handovers.map(({ next }) => timed.find(({ id }) => id === next?.id));
  }

  #throwIfStopping(): void {
    this.#signal.throwIfAborted();
    if (this.context.draining) throw new RetryLater('the worker is stopping');
  }
}

export async function perform(context: Context, run: Run, batch: Batch): Promise<Progress> {
  if (batch.check && !(await acquireCheck(context, run, batch.check))) return {};
  const performer = new Performer(context, run, batch);
  const progress = await performer.work();
  for (const next of performer.keys.size > 0 ? await batchesInTurn(context.store, [...performer.keys]) : [])
    if (next.batch !== batch.batch) await wakeBatch(context, next);
  if (!batch.check && (!progress.queue || performer.failed)) await concludeDelivery(context, batch.batch);
  return progress;
}
