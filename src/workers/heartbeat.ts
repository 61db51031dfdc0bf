import { required } from '../definitions/yaml/environment.ts';
import type { Context } from '../engine/context.ts';
import { sendCanaries } from '../engine/upkeep/canary.ts';
import { loop, type Stoppable } from './loop.ts';

/** In a total outage nothing can send a notice, so an outside monitor notices that these pings have stopped. */
export function startHeartbeat(context: Context): Stoppable {
  const url = required(context.settings.heartbeat_url, 'heartbeat_url');
  const beats = loop(context, 'the heartbeat', 60_000, async (signal) => {
    const broken = (await sendCanaries(context, false)).find(({ ok }) => !ok);
    if (broken) throw new Error(`it is withheld, since the ${broken.name} does not work: ${broken.detail}`);
    const response = await context.fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(10_000)]) });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`heartbeat_url answered HTTP ${response.status}`);
  });
  // A canary that waits for a queue with no worker is no reason to delay a stop.
  return { stop: async () => void beats.stop() };
}
