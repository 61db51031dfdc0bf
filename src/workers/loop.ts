import { setTimeout as pause } from 'node:timers/promises';
import type { Context } from '../engine/context.ts';

export interface Stoppable {
  stop(): Promise<void>;
}

/** Repeats a step until stopped. A step that returns true has more to do, and is called again at once. */
export function loop(
  context: Context,
  name: string,
  interval: number,
  step: (signal: AbortSignal) => Promise<unknown>,
): Stoppable {
  const stopping = new AbortController();
  const { signal } = stopping;
  const done = (async (): Promise<void> => {
    for (let failures = 0; !signal.aborted; ) {
      let more: unknown;
      try {
        more = await step(signal);
        failures = 0;
      } catch (error) {
        // An outage would otherwise fill the log.
        if (failures++ % 30 === 0 && !signal.aborted) context.warn(error, `${name} failed, and goes on trying`);
      }
      if (more !== true)
        await pause(Math.max(interval, Math.min(failures * 500, 5000)), undefined, { signal }).catch(() => {});
    }
  })();
  return {
    stop() {
      stopping.abort();
      return done;
    },
  };
}
