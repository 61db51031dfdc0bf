import { type Activities, WAKE_SIGNAL } from './contract.ts';

export interface StepOptions {
  scheduleToCloseTimeout?: number;
  /** Shown beside its name in Temporal's UI. */
  summary?: string;
  taskQueue?: string;
  /** It is first tried within the workflow's own task, which costs Temporal one event instead of six. */
  quick?: boolean;
  /** Called where it becomes an ordinary activity. */
  beforeSlow?(): void;
}

/** What a workflow needs of whatever runs it: Temporal, or `rowbell test`. */
export interface Host {
  now(): number;
  queue(): string;
  /** The nominal time, where a Schedule started it. */
  firedAt(): number | undefined;
  wasReset(): boolean;
  steps(options?: StepOptions): Activities;
  onSignal(name: string, handler: (value: unknown) => void): void;
  /** Waits until the condition holds or the timer fires. */
  until(condition: () => boolean, timer?: { delay: number; summary?: string }): Promise<void>;
  /** Says what it is doing, to whoever looks at it. */
  describe(details: string): void;
  /** Lets it be found by its check. */
  tag(check: string): void;
  /** Whether its history has grown long. */
  isLong(): boolean;
  continueAsNew(...args: unknown[]): Promise<never>;
  /** Runs a step that no cancellation may stop. */
  shielded(step: () => Promise<void>): Promise<void>;
  /** If the workflow was cancelled, runs its last step and ends it so. */
  ifCancelled(lastStep: () => Promise<void>): Promise<void>;
}

/** Remembers the signal from one look at the store to the wait after it, so that none is missed in between. */
export class WakeSignal {
  woken = false;

  constructor(private readonly host: Host) {
    host.onSignal(WAKE_SIGNAL, () => {
      this.woken = true;
    });
  }

  reset(): void {
    this.woken = false;
  }

  wait(delay?: number, summary?: string): Promise<void> {
    return this.host.until(() => this.woken, delay === undefined ? undefined : { delay, summary });
  }
}
