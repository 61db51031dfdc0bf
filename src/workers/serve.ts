import { setFlagsFromString } from 'node:v8';
import { UsageError } from '../base/problem.ts';
import { required } from '../definitions/yaml/environment.ts';
import { tellSlowChecks } from '../engine/checks/notices.ts';
import type { Context } from '../engine/context.ts';
import { enforceWindow } from '../engine/upkeep/maintenance.ts';
import { restoreNamespace } from '../engine/upkeep/namespace.ts';
import { sweep } from '../engine/upkeep/sweep.ts';
import { queuesInUse } from '../store/alerts.ts';
import { claimEnvironment, requireEnvironment } from '../store/environment.ts';
import { installationId, migrate } from '../store/migrate.ts';
import type { DevConsole } from '../web/visit.ts';
import { SYSTEM_QUEUE } from '../workflows/contract.ts';
import { startConsole } from './console.ts';
import { startGateway } from './gateway.ts';
import { startHeartbeat } from './heartbeat.ts';
import { loop, type Stoppable } from './loop.ts';
import { startRelays } from './relay.ts';
import { Workers } from './temporal-workers.ts';

export interface Serving extends Stoppable {
  queues: string[];
}

export interface ServeOptions {
  /** Without any, every queue that is in use, now or later. */
  queues?: string[];
  dev?: DevConsole;
  onFatal(error: unknown): void;
}

export async function serve(context: Context, { queues = [], dev, onFatal }: ServeOptions): Promise<Serving> {
  // On a large machine, V8 lets a busy worker's garbage grow to several times what is in use.
  setFlagsFromString('--heap-growing-percent=100');
  const { store, settings } = context;
  required(settings.mail.url, 'mail.url');
  required(settings.mail.from, 'mail.from');
  if (settings.mail.redirect_to !== undefined) required(settings.mail.redirect_to, 'mail.redirect_to');
  for (const key of settings.mail.dkim ?? []) required(Object.values(key).join(), 'mail.dkim');
  const { environmentName } = context.configuration;
  // Before it is migrated, which would shut out the older Rowbell that it belongs to.
  if (!context.local?.preview && (await installationId(store).catch(() => undefined)))
    await requireEnvironment(store, environmentName);
  await migrate(store);
  await claimEnvironment(store, environmentName, context.local?.preview);
  await restoreNamespace(context);

  const workers = await Workers.connect(context, onFatal);
  const parts: Stoppable[] = [];
  const stop = async (): Promise<void> => {
    context.draining = true;
    await Promise.all(parts.map((part) => part.stop()));
    await workers.stop();
  };
  try {
    // First, or a request whose deadline has passed would find no gateway listening, and sleep on.
    parts.push(...(await startGateway(context)));
    await workers.ensure([SYSTEM_QUEUE, ...(queues.length > 0 ? queues : ['checks', ...(await queuesInUse(store))])]);
    if (queues.length === 0)
      parts.push(loop(context, 'looking for new queues', 2000, async () => workers.ensure(await queuesInUse(store))));
    // The sweep's minute is too coarse for these.
    parts.push(loop(context, 'enforcing maintenance', 1000, () => enforceWindow(context)));
    parts.push(loop(context, 'looking for slow checks', 2000, () => tellSlowChecks(context)));
    parts.push(loop(context, "looking after Temporal's Schedules", 20_000, () => restoreNamespace(context)));
    const stopIfClaimed = (error: unknown): void => (error instanceof UsageError ? onFatal(error) : undefined);
    parts.push(
      loop(context, 'looking at whose the store is', 5000, () =>
        requireEnvironment(store, environmentName).catch(stopIfClaimed),
      ),
    );
    parts.push(startRelays(context));
    if (settings.web) parts.push(await startConsole(context, dev));
    if (settings.heartbeat_url) parts.push(startHeartbeat(context));
    const swept = sweep(context).catch((error) => context.warn(error, 'the first sweep failed'));
    parts.push({ stop: () => swept });
  } catch (error) {
    await stop();
    throw error;
  }
  return { queues: workers.queues, stop };
}
