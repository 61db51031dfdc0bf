import { randomUUID } from 'node:crypto';
import type { Context } from '../engine/context.ts';
import { now } from '../store/clock.ts';
import { noteListening } from '../store/listening.ts';
import type { Stoppable } from './loop.ts';
import { loop } from './loop.ts';
/** Keeps the record of when replies could come in. A failure, or a process that stood still, begins a new span. */
export class Listening {
  #id = randomUUID();
  #last = Date.now();

  constructor(
    private readonly context: Context,
    private readonly channel: string,
    /** The longest time between two beats that is no break. */
    private readonly patience: number,
  ) {}

  broken(): void {
    this.#id = randomUUID();
  }

  async beat(takeIn?: () => Promise<void>): Promise<void> {
    const { store } = this.context;
    try {
      const began = Date.now();
      const through = new Date(await now(store));
      if (Date.now() - this.#last > this.patience) this.broken();
      await takeIn?.();
      await noteListening(store, this.#id, this.channel, through);
      // Taking mail in is listening, however long it lasts. Waiting for the store is not.
      this.#last = takeIn ? Date.now() : began;
    } catch (error) {
      this.broken();
      throw error;
    }
  }
}

/** A reply that is pushed to us is dated when it is stored, so even a short standstill can make it late. */
export const PUSHED_PATIENCE = 3000;

export async function keepBeating(context: Context, listening: Listening): Promise<Stoppable> {
  await listening.beat().catch(() => {});
  return loop(context, 'noting that replies can come in', 1000, () => listening.beat());
}
