import type { FiringSpec } from '../rules/calendar/index.ts';
import type { Canary, CheckInput, Finding } from './contract.ts';

export interface Placement {
  queue: string;
  priority: number;
}

export interface AlertSchedule extends Placement {
  input: CheckInput;
  /** Without it, it never fires. */
  spec?: FiringSpec;
  summary: string;
}

export interface ScheduleStatus {
  paused: boolean;
  createdAt: number;
  /** The latest few: the time that each was for, and when it started its workflow. */
  firings: { scheduledAt: number; takenAt: number }[];
  /** Whether a firing waits behind the run that is at work. */
  queued: boolean;
  /** The ids of the workflows that it waits for. */
  running: string[];
}

/** A workflow of the user's own, which an action starts. */
export interface UsersWorkflow {
  id: string;
  type: string;
  queue: string;
  args: unknown[];
}

/** One for each alert, by its name. */
export interface Schedules {
  describe(alert: string): Promise<ScheduleStatus | undefined>;
  /** Creates or updates it. One that exists keeps its own paused flag, which this returns. */
  put(schedule: AlertSchedule, paused: boolean): Promise<boolean>;
  delete(alert: string): Promise<void>;
  setPaused(alert: string, paused: boolean, note: string): Promise<void>;
  /** Whether each is paused. The list lags, so confirm a surprise with `describe`. */
  list(): Promise<Map<string, boolean>>;
}

export interface RunStatus {
  /** Such as RUNNING. None where the workflow is not known. */
  status?: string;
  runId?: string;
  /** One of its tasks keeps failing. */
  stuck: boolean;
}

/**
 * All that the engine asks of whatever runs its workflows: Temporal, or `rowbell test`. Ids are fixed, so starting
 * twice starts once. A call to a workflow that has closed does nothing.
 */
export interface WorkflowClient {
  readonly namespace: string;
  readonly schedules: Schedules;
  /** Refuses a namespace that belongs to another store. False where it belongs to none yet. */
  checkNamespace(storeId: string | undefined): Promise<boolean>;
  /** Marks it as this store's, and starts its sweep. True where this call did. */
  claimNamespace(storeId: string): Promise<boolean>;
  ping(): Promise<void>;

  startCheck(id: string, input: CheckInput, placement: Placement, summary: string): Promise<void>;
  startPlan(plan: number, delay: number, summary: string): Promise<void>;
  /** Says why it could not, and whether another try would fare no better. */
  startUsers(workflow: UsersWorkflow): Promise<{ error: string; permanent: boolean } | undefined>;
  /** Starts it if it is not running. `queue` is that of the batch's next action. */
  wakeDelivery(batch: string, placement: Placement): Promise<void>;
  /** Starts it if it is not running, and tells it of a stored reply or else only to look. */
  wakeResponse(request: { id: string; alert: string; check_id: string }, reply?: string): Promise<void>;
  wake(id: string): Promise<void>;
  cancel(id: string, runId?: string): Promise<void>;
  terminate(id: string, reason: string): Promise<void>;

  /** Names the window as the reason, so that a cancellation which arrives after its end is still known for what it is. */
  cancelForWindow(id: string, window: number): Promise<void>;
  /** The window that cancelled this run, if one did. */
  cancellingWindow(id: string, runId: string): Promise<number | undefined>;
  /** Resets it to just before its cancellation. False where it neither can be reset nor is running as it is. */
  resumeCancelled(id: string): Promise<boolean>;

  /** Of its latest run. */
  status(id: string): Promise<RunStatus>;
  /** A run's reply signals in order, each with the time when it came. */
  replySignals(id: string, runId?: string): Promise<{ at: Date; value: unknown }[]>;
  /** The requests whose workflow someone has terminated lately. */
  terminatedResponses(): Promise<string[]>;
  /** Nothing, where no worker has run it in time. */
  runCanary(queue: string, canary: Canary, patience: number): Promise<Finding[] | undefined>;
  /** `now` is the store's. */
  hasWorker(queue: string, now: number): Promise<boolean>;
  close(): Promise<void>;
}
