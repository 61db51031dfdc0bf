import { setMaxListeners } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import { isChannel } from '../../definitions/alert/action.ts';
import type { ActionRecord } from '../../store/actions.ts';
import {
  batchesInTurn,
  deferStep,
  isBeingCancelled,
  nextWaiting,
  readyActions,
  type Success,
} from '../../store/leases.ts';
import { gateIsOpen } from '../../store/maintenance.ts';
import type { Batch, Progress } from '../../workflows/contract.ts';
import { acquireCheck, GATE_CLOSED } from '../checks/acquire.ts';
import { type Context, RetryLater, type Run } from '../context.ts';
import { wakeBatch } from '../ledger.ts';
import { attempt } from './attempt.ts';
import { concludeDelivery } from './conclude.ts';
import { type Held, HeldLeases } from './held-leases.ts';
import { awaitMailTurn, PACED } from './mail-rate.ts';
import { GIVE_UP_AFTER, isPlain, settlingOf } from './settle.ts';

const PAGE = 500;
/** After this, a quick step begins no further action. */
const QUICK = 2000;
/** What it waits for wakes it. This is in case that signal is lost. */
const UNTIL_WOKEN = 60_000;
/** SQL actions that are leased together: one at first, and twice as many for as long as they are quick. */
const MOST_AHEAD = 128;
/** After this, the leases that are left are released. Only a new lease meets the gate. */
const AHEAD_FOR = 250;

async function throwIfCancelled({ store }: Context, check: string): Promise<void> {
  if (await isBeingCancelled(store, check)) throw new RetryLater('the check is being cancelled');
}

/** Works through the actions of one batch whose turn has come. */
class Performer {
  readonly #leases: HeldLeases;
  readonly #gate = new AbortController();
  readonly #signal: AbortSignal;
  /** The ordering keys that it has had in hand, and those that it has found waiting in this round. */
  readonly keys = new Set<string>();
  readonly #waiting = new Set<string>();
  /** An action waits for the check that it has started. */
  #awaits = false;
  readonly #began = performance.now();
  /** The successes among the actions that were leased together, so far. */
  #unrecorded: Success[] = [];
  #recording?: Promise<unknown>;
  #notice = false;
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
    this.#leases = new HeldLeases(context, this.#running, () => this.#isStopping);
  }

  get #running(): boolean {
    return this.batch.check !== undefined;
  }

  get #isOver(): boolean {
    return this.run.quick === true && performance.now() - this.#began > QUICK;
  }

  get #isStopping(): boolean {
    return this.#signal.aborted || this.context.draining;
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
        if (this.#isOver) return (await nextWaiting(store, this.batch.batch)) ? { queue: this.run.queue } : {};
        const page = await readyActions(store, this.batch.batch, after, PAGE);
        const [first] = page;
        if (first) {
          if (first.queue !== this.run.queue) return { queue: first.queue };
          this.#notice = first.batch_kind === 'notice';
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
    await this.#leases.renew();
    // They must not look undone for as long as a slow one after them takes.
    if (this.#unrecorded.length > 0) {
      const recording = this.#leases
        .handOver(this.#unrecorded.splice(0), [])
        .catch((error) => this.context.warn(error, 'actions that were done could not be recorded'));
      this.#recording = Promise.all([this.#recording, recording]);
    }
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
    const queue = [...actions];
    // A connection goes straight on to its next message, unless another waits for one, or the rate must be asked.
    const goesOn = (): boolean => !rate && !channel?.connections.size;
    const lane = async (): Promise<boolean> => {
      for (;;) {
        const [action] = this.#take(queue, 1);
        if (!action || (rate && !(await this.#awaitRate(action, rate)))) return true;
        const performing = (): Promise<boolean> => this.#performFrom(action, queue, goesOn);
        const leased = await (channel ? channel.connections.add(performing, { priority }) : performing());
        if (ordered && !leased) return false;
      }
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

  /** Takes the next actions off a step's queue. One that has been tried is not leased ahead, so a death is counted against it only where it was in hand. */
  #take(queue: ActionRecord[], most: number): ActionRecord[] {
    const taken: ActionRecord[] = [];
    while (taken.length < most && !this.#isOver) {
      const [action] = queue;
      if (!action || action.step === this.#deferred || (taken.length > 0 && action.attempts > 0)) break;
      queue.shift();
      if (!this.#waiting.has(action.order_key ?? '')) taken.push(action);
    }
    return taken;
  }

  /**
   * Performs one action, and while they succeed, those that follow: they are leased in the commit that records those before.
   * False where it ends at one that could not be leased.
   */
  async #performFrom(first: ActionRecord, queue: ActionRecord[], goesOn: () => boolean): Promise<boolean> {
    this.#throwIfStopping();
    // Only of SQL can a source tell, after a crash, how far it had got.
    const most = first.type === 'sql' && first.batch_kind === 'check' ? MOST_AHEAD : 1;
    for (let [next, done]: [ActionRecord[], Success[]] = [[first], []]; ; ) {
      const held = await this.#leases.handOver(done, next);
      const [wanted, ...ahead] = next;
      if (!wanted) return true;
      if (held.length === 0) {
        queue.unshift(...ahead);
        return this.#refused(wanted);
      }
      queue.unshift(...next.slice(held.length));
      const round = await this.#performHeld(held, queue);
      if (!round) return true;
      done = round.done;
      next = goesOn() ? this.#take(queue, round.quick ? Math.min(most, 2 * held.length) : 1) : [];
    }
  }

  /**
   * Gives the successes that are still to be recorded; or nothing, where it has ended at another outcome, and recorded all.
   * What it does not begin goes back to the queue.
   */
  async #performHeld(held: Held[], queue: ActionRecord[]): Promise<{ done: Success[]; quick: boolean } | undefined> {
    const { context } = this;
    const began = performance.now();
    const done: Success[] = [];
    if (held.length > 1) this.#unrecorded = done;
    this.#worked = true;
    for (const unused = [...held]; ; ) {
      const { action, lease } = unused.shift() as Held;
      for (const key of [action.order_key, action.order_key_too]) if (key) this.keys.add(key);
      const { outcome, onSettled } = await attempt(context, action, lease, this.#signal);
      const settling = settlingOf(context, outcome, this.#signal.aborted);
      const plain = isPlain(settling) && !onSettled;
      const quick = performance.now() - began < AHEAD_FOR;
      if (plain) done.push({ id: action.id, attempts: lease.attempts, ...settling });
      if (plain && quick && unused.length > 0 && !this.#isStopping) continue;
      // Before a failure is settled, since what follows from it passes over leased actions.
      await this.#leases.release(unused);
      queue.unshift(...unused.map((each) => each.action));
      const rest = done.splice(0);
      await this.#recording;
      if (plain) return { done: rest, quick };
      if (rest.length > 0) await this.#leases.handOver(rest, []);
      this.#awaits = 'awaits' in outcome;
      if (settling.outage || this.#awaits) this.#deferred = action.step;
      if (await this.#leases.settle({ action, lease }, settling, onSettled)) this.#failed = true;
      if (action.batch_kind === 'check') await throwIfCancelled(context, action.check_id as string);
      return undefined;
    }
  }

  /** Whether the actions after one whose lease was refused may go on. */
  async #refused({ order_key }: ActionRecord): Promise<boolean> {
    this.#throwIfStopping();
    if (!this.#notice && !(await gateIsOpen(this.context.store, this.#running))) throw new RetryLater(GATE_CLOSED);
    if (order_key) this.#waiting.add(order_key);
    return order_key !== null;
  }

  #throwIfStopping(): void {
    this.#signal.throwIfAborted();
    if (this.context.draining) throw new RetryLater('the worker is stopping');
  }
}

export async function perform(context: Context, run: Run, batch: Batch): Promise<Progress> {
  if (batch.check) {
    if (!(await acquireCheck(context, run, batch.check))) return {};
    await throwIfCancelled(context, batch.check);
  }
  const performer = new Performer(context, run, batch);
  const progress = await performer.work();
  for (const next of performer.keys.size > 0 ? await batchesInTurn(context.store, [...performer.keys]) : [])
    if (next.batch !== batch.batch) await wakeBatch(context, next);
  if (!batch.check && (!progress.queue || performer.failed)) await concludeDelivery(context, batch.batch);
  return progress;
}
