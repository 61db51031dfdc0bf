import type { Context } from '../engine/context.ts';
import { probe } from '../engine/upkeep/canary.ts';
import { checkWorkflow } from '../workflows/check.ts';
import { planWorkflow } from '../workflows/chores.ts';
import type { Placement, RunStatus, WorkflowClient } from '../workflows/client.ts';
import {
  type Canary,
  type CheckInput,
  type Finding,
  ids,
  REPLY_SIGNAL,
  SYSTEM_QUEUE,
  WAKE_SIGNAL,
} from '../workflows/contract.ts';
import { deliveryWorkflow } from '../workflows/delivery.ts';
import type { Host } from '../workflows/host.ts';
import { responseWorkflow } from '../workflows/response.ts';
import { ContinuedAsNew, LocalRun, type Start } from './local-run.ts';
import { LocalSchedules } from './local-schedules.ts';
import type { Scheduler } from './scheduler.ts';

type Workflow<Args extends unknown[]> = (host: Host, ...args: Args) => Promise<void>;

/** Runs the workflows of `serve` in this process, on virtual time. Nothing is lost here, so nothing is kept. */
export class LocalWorkflows implements WorkflowClient {
  readonly namespace = 'test';
  readonly schedules: LocalSchedules;
  /** Errors that Temporal would have retried and logged. Here they can only be Rowbell's own. */
  readonly faults: unknown[] = [];
  readonly #running = new Map<string, LocalRun>();
  #claimed = false;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly context: () => Context,
  ) {
    this.schedules = new LocalSchedules(scheduler);
  }

  #start<Args extends unknown[]>(start: Start, workflow: Workflow<Args>, ...args: Args): LocalRun {
    const { workflowId } = start;
    const running = this.#running.get(workflowId);
    if (running) return running;
    const run = new LocalRun(this.context(), this.scheduler, start);
    this.#running.set(workflowId, run);
    workflow(run, ...args).then(
      () => this.#running.delete(workflowId),
      (error) => {
        this.#running.delete(workflowId);
        if (error instanceof ContinuedAsNew) this.#start(start, workflow, ...(error.args as Args));
        else if (!run.cancelled) this.faults.push(error);
      },
    );
    return run;
  }

  /** As under BUFFER_ONE, a firing waits for the one before it. False where it has to. */
  async fire(alert: string, firedAt: number): Promise<boolean> {
    const last = this.schedules.lastFiring(alert);
    if (last !== undefined && this.#running.has(ids.fired(alert, last))) return false;
    const { input, queue } = this.schedules.noteFiring(alert, firedAt);
    this.#start({ workflowId: ids.fired(alert, firedAt), queue, firedAt }, checkWorkflow, input);
    return true;
  }

  async startCheck(workflowId: string, input: CheckInput, { queue }: Placement): Promise<void> {
    this.#start({ workflowId, queue }, checkWorkflow, input);
  }

  async startPlan(plan: number, delay: number): Promise<void> {
    this.#start({ workflowId: ids.plan(plan), queue: SYSTEM_QUEUE }, async (host) => {
      await host.until(() => false, { delay });
      await planWorkflow(host, plan);
    });
  }

  async startUsers(): Promise<{ error: string; permanent: boolean }> {
    return { error: 'there is no Temporal to start it on', permanent: true };
  }

  async wakeDelivery(batch: string, { queue }: Placement): Promise<void> {
    this.#start({ workflowId: ids.delivery(batch), queue: SYSTEM_QUEUE }, deliveryWorkflow, batch, queue).signal(
      WAKE_SIGNAL,
    );
  }

  async wakeResponse({ id }: { id: string }, stored?: string): Promise<void> {
    const run = this.#start({ workflowId: ids.response(id), queue: SYSTEM_QUEUE }, responseWorkflow, id);
    run.signal(stored ? REPLY_SIGNAL : WAKE_SIGNAL, { stored });
  }

  async wake(id: string): Promise<void> {
    this.#running.get(id)?.signal(WAKE_SIGNAL);
  }

  async cancel(id: string, runId?: string): Promise<void> {
    const run = this.#running.get(id);
    if (!runId || run?.runId === runId) run?.cancel();
  }

  terminate(id: string): Promise<void> {
    return this.cancel(id);
  }

  async cancelForWindow(id: string, window: number): Promise<void> {
    const run = this.#running.get(id);
    if (run) Object.assign(run, { window }).cancel();
  }

  async cancellingWindow(id: string): Promise<number | undefined> {
    return this.#running.get(id)?.window;
  }

  /** With no history there is no reset, so one that was cancelled starts anew. */
  async resumeCancelled(id: string): Promise<boolean> {
    return this.#running.get(id)?.cancelled === false;
  }

  async status(id: string): Promise<RunStatus> {
    const run = this.#running.get(id);
    return { status: run && 'RUNNING', runId: run?.runId, stuck: false };
  }

  async replySignals(id: string): Promise<{ at: Date; value: unknown }[]> {
    return this.#running.get(id)?.signals.filter(({ name }) => name === REPLY_SIGNAL) ?? [];
  }

  async terminatedResponses(): Promise<string[]> {
    return [];
  }

  runCanary(_queue: string, canary: Canary): Promise<Finding[]> {
    return probe(this.context(), canary);
  }

  async hasWorker(): Promise<boolean> {
    return true;
  }

  async checkNamespace(): Promise<boolean> {
    return this.#claimed;
  }

  async claimNamespace(): Promise<boolean> {
    const first = !this.#claimed;
    this.#claimed = true;
    return first;
  }

  async ping(): Promise<void> {}
  async close(): Promise<void> {}
}
