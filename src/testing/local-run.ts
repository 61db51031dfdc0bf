import { randomUUID } from 'node:crypto';
import { createActivities } from '../activities/index.ts';
import { type Context, RetryLater, type Run } from '../engine/context.ts';
import type { Activities } from '../workflows/contract.ts';
import type { Host, StepOptions } from '../workflows/host.ts';
import type { Scheduler } from './scheduler.ts';

export class Cancelled extends Error {}

export class ContinuedAsNew extends Error {
  constructor(readonly args: unknown[]) {
    super('continued as new');
  }
}

export interface Start {
  workflowId: string;
  queue: string;
  firedAt?: number;
}

/** One run of a workflow in this process: the host that Temporal otherwise is. */
export class LocalRun implements Host {
  readonly runId = randomUUID();
  readonly signals: { name: string; at: Date; value: unknown }[] = [];
  /** The maintenance window that cancelled it, if one did. */
  window?: number;
  readonly #handlers = new Map<string, (value: unknown) => void>();
  readonly #cancellation = new AbortController();
  #shielded = false;
  #look = (): void => {};

  constructor(
    private readonly context: Context,
    private readonly scheduler: Scheduler,
    private readonly start: Start,
  ) {}

  now = (): number => this.scheduler.now;
  queue = (): string => this.start.queue;
  firedAt = (): number | undefined => this.start.firedAt;
  // There is no history to grow long, and nobody to look at it.
  isLong = (): boolean => false;
  describe(): void {}
  tag(): void {}

  get cancelled(): boolean {
    return this.#cancellation.signal.aborted;
  }

  wasReset(): boolean {
    return false;
  }

  steps({ taskQueue = this.start.queue }: StepOptions = {}): Activities {
    const signal = this.#shielded ? new AbortController().signal : this.#cancellation.signal;
    const run: Run = { workflowId: this.start.workflowId, runId: this.runId, queue: taskQueue, signal, deaths: 0 };
    return createActivities(
      this.context,
      (step) =>
        new Promise((resolve, reject) =>
          this.scheduler.add(async () => {
            try {
              signal.throwIfAborted();
              resolve(await step(run));
            } catch (error) {
              if (error instanceof RetryLater && !signal.aborted) return false;
              reject(error);
            }
            return true;
          }),
        ),
    );
  }

  onSignal(name: string, handler: (value: unknown) => void): void {
    this.#handlers.set(name, handler);
  }

  signal(name: string, value?: unknown): void {
    this.signals.push({ name, at: new Date(this.now()), value });
    this.#handlers.get(name)?.(value);
    this.#look();
  }

  cancel(): void {
    this.#cancellation.abort(new Cancelled());
    this.#look();
  }

  async until(condition: () => boolean, timer?: { delay: number }): Promise<void> {
    let callOff: (() => void) | undefined;
    await new Promise<void>((resolve) => {
      callOff = timer && this.scheduler.after(timer.delay, resolve);
      this.#look = () => (condition() || this.cancelled) && resolve();
      this.#look();
    });
    callOff?.();
    this.#cancellation.signal.throwIfAborted();
  }

  continueAsNew(...args: unknown[]): Promise<never> {
    return Promise.reject(new ContinuedAsNew(args));
  }

  async shielded(step: () => Promise<void>): Promise<void> {
    this.#shielded = true;
    await step().finally(() => {
      this.#shielded = false;
    });
  }

  async ifCancelled(lastStep: () => Promise<void>): Promise<void> {
    if (!this.cancelled) return;
    await this.shielded(lastStep);
    throw new Cancelled();
  }
}
