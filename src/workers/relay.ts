import { monitorCapture } from '../engine/changes/capture-monitor.ts';
import { dispatchChanges } from '../engine/changes/dispatch.ts';
import { openOutbox, relayBatch } from '../engine/changes/relay.ts';
import type { Context } from '../engine/context.ts';
import { tellAdmin } from '../engine/notices.ts';
import { isMissingTable } from '../sources/errors.ts';
import type { Outbox } from '../sources/outbox.ts';
import { eventAlertsOf } from '../store/alerts.ts';
import { gateIsOpen } from '../store/maintenance.ts';
import { capturedSources } from '../store/relays.ts';
import { loop, type Stoppable } from './loop.ts';

/** NOTIFY in a trigger would slow every writer down, so the outbox is polled. */
const POLL = 100;
/** While a large transaction is being relayed, its changes wait up to this long for each other. */
const GATHER = 5000;
const TELL_AFTER = 300_000;

function relayOf(context: Context, source: string): Stoppable {
  let outbox: Outbox | undefined;
  let gathering: { since: number; alerts: Set<number> } | undefined;
  let workedAt = Date.now();
  const disconnect = (): void => {
    void outbox?.close();
    outbox = undefined;
  };

  async function step(): Promise<boolean> {
    if (!(await gateIsOpen(context.store))) disconnect();
    else outbox ??= await openOutbox(context, source);
    const { full, alerts } =
      outbox && !(await outbox.isEmpty()) ? await relayBatch(context, source, outbox) : { full: false, alerts: [] };
    if (alerts.length > 0)
      gathering = { since: gathering?.since ?? Date.now(), alerts: new Set([...(gathering?.alerts ?? []), ...alerts]) };

    if (gathering && (!full || Date.now() - gathering.since > GATHER)) {
      const due = gathering.alerts;
      gathering = undefined;
      for (const id of due) await dispatchChanges(context, id);
    }
    workedAt = Date.now();
    return full;
  }

  const loops = [
    loop(context, `the relay of ${source}`, POLL, () =>
      step().catch(async (error) => {
        disconnect();
        if (isMissingTable(error)) return false;
        const text = `${context.explain(error)}\n\nThey wait in its outbox, and none is lost.`;
        if (Date.now() - workedAt > TELL_AFTER)
          await tellAdmin(context, `relay/${source}`, `the changes of ${source} cannot be read`, text);
        throw error;
      }),
    ),
    loop(context, `watching the triggers of ${source}`, 5000, async () => {
      // For changes whose check was never asked for: after a crash, or while their alert was paused.
      if (!gathering)
        for (const { id } of await eventAlertsOf(context.store, source)) await dispatchChanges(context, id);
      await monitorCapture(context, source);
    }),
  ];
  return { stop: () => Promise.all(loops.map((each) => each.stop())).then(disconnect) };
}

/** A relay for each source that has triggers, now or later. */
export function startRelays(context: Context): Stoppable {
  const relays = new Map<string, Stoppable>();
  const finding = loop(context, 'looking for sources to relay', 1000, async () => {
    const sources = (await capturedSources(context.store)).filter((source) => context.mayWrite(source));
    for (const source of sources) if (!relays.has(source)) relays.set(source, relayOf(context, source));
    for (const [source, relay] of relays)
      if (!sources.includes(source)) await relay.stop().then(() => relays.delete(source));
  });
  return {
    async stop() {
      await finding.stop();
      await Promise.all([...relays.values()].map((relay) => relay.stop()));
    },
  };
}
