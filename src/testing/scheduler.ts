import { setImmediate as nextTurn } from 'node:timers/promises';

/** False where it has to be tried again once something else has happened. */
export type Task = () => Promise<boolean>;

interface Timer {
  at: number;
  fire(): void;
}

/** Runs the steps of all workflows one at a time, in the order asked for, so that a test goes the same way each time. */
export class Scheduler {
  readonly #ready: Task[] = [];
  readonly #blocked: Task[] = [];
  readonly #timers = new Set<Timer>();

  constructor(public now: number) {}

  add(task: Task): void {
    this.#ready.push(task);
  }

  /** Returns the way to call it off. */
  after(delay: number, fire: () => void): () => void {
    const timer = { at: this.now + Math.ceil(delay), fire };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  get nextTimer(): number {
    return [...this.#timers].reduce((first, { at }) => Math.min(first, at), Number.POSITIVE_INFINITY);
  }

  /** Until every workflow waits for a signal, a later time or another workflow. True where a step was done. */
  async run(): Promise<boolean> {
    let worked = false;
    this.#ready.push(...this.#blocked.splice(0));
    for (;;) {
      // A workflow does no I/O, so by the next turn it has asked for its next step.
      await nextTurn();
      const task = this.#ready.shift();
      if (!task) {
        const due = [...this.#timers].filter(({ at }) => at <= this.now).sort((a, b) => a.at - b.at);
        if (due.length === 0) return worked;
        for (const timer of due) if (this.#timers.delete(timer)) timer.fire();
      } else if (await task()) {
        worked = true;
        this.#ready.push(...this.#blocked.splice(0));
      } else this.#blocked.push(task);
    }
  }
}
