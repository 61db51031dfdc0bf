import { type FiringSpec, firesAt } from '../rules/calendar/index.ts';
import type { AlertSchedule, ScheduleStatus, Schedules } from '../workflows/client.ts';
import type { Scheduler } from './scheduler.ts';

/** Where a rule is polled, that is the first poll after it. */
function firingFor(spec: FiringSpec, due: number): number {
  if (firesAt(spec, due)) return due;
  return Math.min(...spec.intervals.map(({ every, offset }) => Math.ceil((due - offset) / every) * every + offset));
}

/** Schedules in this process. They leave out the firings that would find nothing due. */
export class LocalSchedules implements Schedules {
  readonly #all = new Map<string, ScheduleStatus & { schedule: AlertSchedule }>();

  constructor(private readonly scheduler: Scheduler) {}

  async describe(alert: string): Promise<ScheduleStatus | undefined> {
    return this.#all.get(alert);
  }

  async put(schedule: AlertSchedule, paused: boolean): Promise<boolean> {
    const { alert } = schedule.input;
    const kept = this.#all.get(alert) ?? {
      paused,
      createdAt: this.scheduler.now,
      firings: [],
      queued: false,
      running: [],
    };
    this.#all.set(alert, { ...kept, schedule });
    return kept.paused;
  }

  async delete(alert: string): Promise<void> {
    this.#all.delete(alert);
  }

  async setPaused(alert: string, paused: boolean): Promise<void> {
    const found = this.#all.get(alert);
    if (!found) throw new Error(`${alert} has no Schedule`);
    found.paused = paused;
  }

  async list(): Promise<Map<string, boolean>> {
    return new Map([...this.#all].map(([alert, { paused }]) => [alert, paused]));
  }

  /** When an alert's Schedule fires for this due time. Never, where it is paused. */
  firingFor(alert: string, due: number): number {
    const { schedule, paused } = this.#all.get(alert) ?? {};
    return schedule?.spec && !paused ? firingFor(schedule.spec, due) : Number.POSITIVE_INFINITY;
  }

  lastFiring(alert: string): number | undefined {
    return this.#all.get(alert)?.firings.at(-1)?.scheduledAt;
  }

  noteFiring(alert: string, scheduledAt: number): AlertSchedule {
    const found = this.#all.get(alert) as ScheduleStatus & { schedule: AlertSchedule };
    found.firings = [...found.firings.slice(-9), { scheduledAt, takenAt: this.scheduler.now }];
    return found.schedule;
  }
}
