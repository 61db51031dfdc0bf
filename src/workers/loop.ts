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

/** Several `serve` processes on one machine share a configuration. One gets the port, and the others stand by for it. */
export async function takePort(context: Context, name: string, listen: () => Promise<Stoppable>): Promise<Stoppable> {
  let listener: Stoppable | undefined;
  const attempt = async (): Promise<void> => {
    listener ??= await listen().catch((error) => {
      if (error.code !== 'EADDRINUSE') throw error;
      return undefined;
    });
  };
  await attempt();
  if (listener) return listener;
  context.log.warn(`${name} is in use by another process, so this one stands by to take it over`);
  const standby = loop(context, `taking over ${name}`, 1000, attempt);
  return { stop: () => standby.stop().then(() => listener?.stop()) };
}
