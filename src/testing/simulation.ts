import { randomUUID } from 'node:crypto';
import { UsageError } from '../base/problem.ts';
import { DAY, MINUTE } from '../base/wall-clock.ts';
import type { Configuration } from '../definitions/project/project.ts';
import { monitorCapture } from '../engine/changes/capture-monitor.ts';
import { dispatchChanges } from '../engine/changes/dispatch.ts';
import { openOutbox, relayBatch } from '../engine/changes/relay.ts';
import { tellSlowChecks } from '../engine/checks/notices.ts';
import type { Context, Parts } from '../engine/context.ts';
import { inboundChannels } from '../engine/requests/deadline.ts';
import { nextDueAt } from '../engine/runs/owed-times.ts';
import { sweep } from '../engine/upkeep/sweep.ts';
import { connect } from '../operations/connect.ts';
import { clocksOf } from '../sources/local.ts';
import type { Outbox } from '../sources/outbox.ts';
import { Sources } from '../sources/sources.ts';
import { listAlerts } from '../store/alerts.ts';
import { nextRetryAt } from '../store/checks.ts';
import { noteListening } from '../store/listening.ts';
import { gateIsOpen } from '../store/maintenance.ts';
import { capturedSources } from '../store/relays.ts';
import { LocalWorkflows } from './local-workflows.ts';
import { Scheduler } from './scheduler.ts';

const NEVER = Number.POSITIVE_INFINITY;
const FAR_FUTURE = new Date('9999-01-01');
/** A delivery that waits for a paused alert looks again every few seconds, for as long as that lasts. */
const MOST_MOMENTS = 50_000;

export interface SimulationOptions
  extends Partial<Pick<Parts, 'log' | 'local' | 'mailer' | 'slack' | 'fetch' | 'standIn'>> {
  /** The URLs of all that have a virtual clock, as a superuser: the store and the sources. */
  databases: string[];
  /** The sweep retries and purges, and so may hide what had failed. */
  beforeSweep?(): Promise<void>;
  signal?: AbortSignal;
}

/**
 * What `serve` does, on a virtual clock: the same workflows, steps and relay, with time standing still until it is
 * moved on.
 */
export class Simulation {
  readonly context: Context;
  readonly #scheduler: Scheduler;
  readonly #workflows: LocalWorkflows;
  readonly #clocks: ReturnType<typeof clocksOf>;
  readonly #outboxes = new Map<string, Outbox | undefined>();
  #listening: { id: string; channel: string }[] = [];
  #nextFiring = NEVER;
  #nextSweep: number;

  constructor(
    configuration: Configuration,
    time: number,
    private readonly options: SimulationOptions,
  ) {
    const { settings } = configuration;
    const { databases, beforeSweep: _, signal: __, ...parts } = options;
    this.#scheduler = new Scheduler(time);
    this.#workflows = new LocalWorkflows(this.#scheduler, () => this.context);
    this.#nextSweep = time + MINUTE;
    this.context = connect(configuration, {
      ...parts,
      workflows: this.#workflows,
      sources: new Sources(
        settings,
        async () => undefined,
        () => this.now,
      ),
      sleep: async () => {},
    });
    this.#clocks = clocksOf(databases);
  }

  get now(): number {
    return this.#scheduler.now;
  }

  /** Does all that can be done at this moment. The store must have been applied to. */
  async settle(): Promise<void> {
    if (this.#listening.length === 0) await this.#listen();
    do {
      await this.#scheduler.run();
      if (this.#workflows.faults.length > 0) throw this.#workflows.faults.shift();
    } while ((await this.#relay()) || (await this.#fire()));
  }

  /** As `settle`, after a write to a source, which may have emptied a table or dropped a trigger. */
  async settleAfterWrite(): Promise<void> {
    for (const source of await capturedSources(this.context.store)) await monitorCapture(this.context, source);
    await this.settle();
  }

  /** All that falls due on the way happens, in order. */
  async runUntil(end: number): Promise<void> {
    await this.settle();
    for (let moments = 0; this.now < end; moments++) {
      this.options.signal?.throwIfAborted();
      if (moments === MOST_MOMENTS)
        throw new UsageError(
          `this wait is too busy: it has stopped at ${MOST_MOMENTS} moments. Is an action waiting for an alert that is paused?`,
        );
      const retry = (await nextRetryAt(this.context.store)) ?? NEVER;
      await this.setTime(Math.min(end, this.#scheduler.nextTimer, this.#nextFiring, this.#nextSweep, retry));
      await this.settle();
      if (this.now >= Math.min(this.#nextSweep, retry)) await this.#sweep();
    }
  }

  /** Rowbell is not running until then, and starts again. */
  async stopUntil(end: number): Promise<void> {
    await this.settle();
    for (const { id, channel } of this.#listening.splice(0))
      await noteListening(this.context.store, id, channel, new Date(this.now));
    await this.setTime(end);
    await this.settle();
    await this.#sweep();
  }

  /** Moves the clock, and does nothing. */
  async setTime(time: number): Promise<void> {
    this.#scheduler.now = time;
    await this.#clocks.set(time);
  }

  async close(): Promise<void> {
    await Promise.allSettled([
      this.context.close(),
      this.#clocks.close(),
      ...[...this.#outboxes.values()].map((outbox) => outbox?.close()),
    ]);
  }

  /** Replies can come in from now on, until `stopUntil` ends the span. */
  async #listen(): Promise<void> {
    this.#listening = inboundChannels(this.context).map((channel) => ({ id: randomUUID(), channel }));
    for (const { id, channel } of this.#listening)
      for (const through of [new Date(this.now), FAR_FUTURE])
        await noteListening(this.context.store, id, channel, through);
  }

  /** With nothing lost, it has only its daily chores to do, and so need not run each minute. */
  async #sweep(): Promise<void> {
    await this.options.beforeSweep?.();
    await sweep(this.context);
    await tellSlowChecks(this.context);
    this.#nextSweep = this.now + DAY;
    await this.settle();
  }

  /** True where there were changes. */
  async #relay(): Promise<boolean> {
    const { context } = this;
    const sources = await capturedSources(context.store);
    if (sources.length === 0 || !(await gateIsOpen(context.store))) return false;
    const changed = new Set<number>();
    let relayed = false;
    for (const source of sources) {
      const outbox = this.#outboxes.get(source) ?? (await openOutbox(context, source));
      this.#outboxes.set(source, outbox);
      while (outbox && !(await outbox.isEmpty())) {
        relayed = true;
        for (const id of (await relayBatch(context, source, outbox)).alerts) changed.add(id);
      }
    }
    for (const id of changed) await dispatchChanges(context, id);
    return relayed;
  }

  /** True where a Schedule fired. */
  async #fire(): Promise<boolean> {
    let fired = false;
    this.#nextFiring = NEVER;
    const { schedules } = this.#workflows;
    for (const { name, next_due_at, revision_id, last_run } of await listAlerts(this.context.store)) {
      const last = schedules.lastFiring(name) ?? -NEVER;
      // A due time that is held, as by maintenance, does not keep the Schedule from firing for the next.
      const due =
        next_due_at && next_due_at.getTime() <= last
          ? nextDueAt((await this.context.revision(revision_id)).schedule, last, last_run?.getTime())
          : next_due_at;
      const at = due ? schedules.firingFor(name, due.getTime()) : NEVER;
      if (at > this.now) this.#nextFiring = Math.min(this.#nextFiring, at);
      else if (await this.#workflows.fire(name, at)) fired = true;
    }
    return fired;
  }
}
