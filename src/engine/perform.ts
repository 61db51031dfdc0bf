import { setTimeout as pause } from 'node:timers/promises';
import DataLoader from 'dataloader';
import type { Outcome } from '../actions/job.ts';
import { type ActionRecord, abortBatch, skipDependents } from '../store/actions.ts';
import { updateCheck } from '../store/checks.ts';
import { isOutage } from '../store/database.ts';
import {
  deferStep,
  type Lease,
  leaseActions,
  nextWaiting,
  readyActions,
  renewLeases,
  type Success,
  settleAction,
  settleActions,
  takeMailTurn,
} from '../store/leases.ts';
import { gateIsOpen } from '../store/maintenance.ts';
import { type Batch, checkBatch, type Progress } from '../temporal/contract.ts';
import { tellActionFailure, tellActionStuck } from './action-notices.ts';
import { attempt, type Sequel } from './attempt.ts';
import { enter, GATE_CLOSED } from './claim.ts';
import { type Context, Held, type Run } from './context.ts';
import { concludeDelivery } from './finish.ts';

const PAGE = 500;
const TELL_AFTER = 900_000;
const GIVE_UP_AFTER = 3 * 86_400_000;

/** What the connections ask of the store in one turn of the event loop goes in one statement. */
const TOGETHER = { cache: false, batchScheduleFn: (send: () => void): unknown => setImmediate(send) };

/** A quarter of the time that it has waited so far: quick after a blip, and gentle through a long outage. */
function backOff(age: number): number {
  return Math.min(Math.max(age / 4, 2000), 600_000);
}

/** Works through the actions of one batch whose turn has come. */
class Performer {
  readonly #leases = new Map<string, number>();
  readonly #gate = new AbortController();
  readonly #signal: AbortSignal;
  readonly #leasing: DataLoader<string, Lease | undefined>;
  readonly #settling: DataLoader<Success, Success>;
  #worked = false;
  #failed = false;
  /** The step that was put off as a whole. */
  #deferred?: number;

  constructor(
    private readonly context: Context,
    private readonly run: Run,
    private readonly batch: Batch,
  ) {
    this.#signal = AbortSignal.any([run.signal, this.#gate.signal]);
    this.#leasing = new DataLoader((ids) => leaseActions(context.store, ids, this.#running, this.#notice), TOGETHER);
    this.#settling = new DataLoader((successes) => settleActions(context.store, successes), TOGETHER);
  }

  get #running(): boolean {
    return this.batch.check !== undefined;
  }

  get #notice(): boolean {
    return this.batch.batch.startsWith('notice/');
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
        const page = await readyActions(store, this.batch.batch, after, PAGE);
        const [first] = page;
        if (first) {
          if (first.queue !== this.run.queue) return { queue: first.queue };
          const step = page.filter((action) => action.step === first.step);
          await this.#performAll(step);
          after = step.at(-1);
          continue;
        }
        const waiting = await nextWaiting(store, this.batch.batch);
        if (waiting?.delay !== 0) return waiting ? { queue: waiting.queue, wait: waiting.delay ?? 5000 } : {};
        // What is left is leased: by an attempt that is still at work, or by one that died.
        if (!this.#worked) await pause(500, undefined, { signal: this.#signal });
        this.#worked = false;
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
    if (!this.#notice && !(await gateIsOpen(store, true))) this.#gate.abort(new Held(GATE_CLOSED));
  }

  /** Mail goes out on every connection at once. Anything else goes one at a time, in the order of the rows. */
  async #performAll(actions: ActionRecord[]): Promise<void> {
    const { mailer, settings } = this.context;
    const mail = actions[0]?.type === 'email';
    const priority = this.#notice ? 1 : 0;
    // Mail about changes must arrive in their order.
    const { payload } = actions[0] as ActionRecord;
    const ordered = 'change' in payload || ('facts' in payload && payload.facts.extras?.operation !== undefined);
    const queue = actions.values();
    const lane = async (): Promise<void> => {
      for (const action of queue) {
        if (action.step === this.#deferred || (mail && !(await this.#awaitRate(action)))) return;
        await (mail ? mailer.connections.add(() => this.#perform(action), { priority }) : this.#perform(action));
      }
    };
    const lanes = await Promise.allSettled(
      Array.from({ length: mail && !settings.mail.rate && !ordered ? settings.mail.connections : 1 }, lane),
    );
    for (const ended of lanes) if (ended.status === 'rejected') throw this.#signal.reason ?? ended.reason;
  }

  /** A long wait for `mail.rate` passes to the delivery workflow, so that it holds up no check. */
  async #awaitRate(action: ActionRecord): Promise<boolean> {
    const { store, settings } = this.context;
    if (!settings.mail.rate) return true;
    const { taken, wait } = await takeMailTurn(store, settings.mail.rate, this.#notice ? GIVE_UP_AFTER : 1500);
    if (taken) await pause(wait, undefined, { signal: this.#signal });
    else await deferStep(store, action, wait - 1000, 'waiting for mail.rate');
    return taken;
  }

  async #perform(action: ActionRecord): Promise<void> {
    const { context } = this;

    this.#signal.throwIfAborted();
    if (context.draining) throw new Held('the worker is stopping');
    const lease = await this.#leasing.load(action.id);
    if (!lease) {
      if (!this.#notice && !(await gateIsOpen(context.store, this.#running))) throw new Held(GATE_CLOSED);
      return;
    }
    this.#worked = true;
    this.#leases.set(action.id, lease.attempts);
    try {
      const { outcome, sequel } = await attempt(context, action, lease, this.#signal);
      // An outcome that goes unrecorded means a repeat, so it is worth waiting for the store.
      for (let tries = 1; ; tries++) {
        try {
          await this.#settle(action, lease, outcome, sequel);
          break;
        } catch (error) {
          if (!isOutage(error) || tries === 60) throw error;
          await pause(1000);
        }
      }
    } finally {
      this.#leases.delete(action.id);
    }
  }

  async #settle(action: ActionRecord, lease: Lease, given: Outcome, sequel?: Sequel): Promise<void> {
    const { context } = this;
    const age = Date.now() - lease.first_tried_at.getTime();
    const mayHaveCommitted = action.type === 'sql' && (lease.result?.doubtful || given.result?.doubtful);
    const expired =
      given.status === 'pending' && given.error && age > GIVE_UP_AFTER && !mayHaveCommitted && !this.#signal.aborted;
    const outcome: Outcome = expired
      ? {
          status: given.result?.delivered?.length ? 'partial' : 'failed',
          error: `given up after 3 days: ${given.error}`,
          result: given.result,
        }
      : given;
    const error = 'error' in outcome && outcome.error ? context.explain(new Error(outcome.error)) : undefined;
    const result = outcome.result && {
      ...outcome.result,
      summary: outcome.result.summary && context.redact(outcome.result.summary),
    };

    if (outcome.status === 'pending') {
      const delay = this.#signal.aborted ? 0 : (outcome.delay ?? backOff(age));
      // The action that met the outage goes last, in case it was itself the cause.
      await settleAction(context.store, action.id, lease.attempts, {
        status: 'pending',
        error,
        result,
        delay: outcome.outage ? delay + 500 : delay,
      });
      if (error && age > TELL_AFTER)
        await context.store.transaction((tx) => tellActionStuck(context, tx, action, error));
      if (!outcome.outage || this.#signal.aborted) return;
      this.#deferred = action.step;
      return deferStep(context.store, action, delay, error ?? '');
    }
    if (outcome.status === 'skipped') {
      return context.store.transaction(async (tx) => {
        if (await settleAction(tx, action.id, lease.attempts, { status: 'skipped', error: 'an earlier action failed' }))
          await skipDependents(tx, action);
      });
    }
    const settlement = { status: outcome.status, error, result };
    if (!error && !sequel)
      return void (await this.#settling.load({ id: action.id, attempts: lease.attempts, ...settlement }));
    await context.store.transaction(async (tx) => {
      if (!(await settleAction(tx, action.id, lease.attempts, settlement))) return;
      await sequel?.(tx, settlement);
      if (!error) return;
      this.#failed = true;
      const own = action.check_id && action.batch === checkBatch(action.check_id);
      if (outcome.status === 'failed' && action.on_error !== 'continue') await skipDependents(tx, action);
      if (outcome.status === 'failed' && action.on_error === 'abort') {
        if (own) await updateCheck(tx, action.check_id as string, { stop: true });
        await abortBatch(tx, action.batch, `"${action.name}" failed, and has on_error: abort`);
      }
      if (!own) await tellActionFailure(context, tx, action, error);
    });
  }
}

export async function perform(context: Context, run: Run, batch: Batch): Promise<Progress> {
  if (batch.check && !(await enter(context, run, batch.check))) return {};
  const performer = new Performer(context, run, batch);
  const progress = await performer.work();
  if (!batch.check && (!progress.queue || performer.failed)) await concludeDelivery(context, batch.batch);
  return progress;
}
