import { fileURLToPath } from 'node:url';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { guarded } from '../activities/guard.ts';
import { createActivities } from '../activities/index.ts';
import type { Context } from '../engine/context.ts';
import { temporalTarget } from '../temporal/target.ts';

/** How long work in hand may take to end when `serve` stops. After that it is cancelled, and another worker repeats it. */
const DRAIN = '20s';

/**
 * The SDK cuts workflow code off after five seconds by the wall clock. A machine that stood still meets that limit, and
 * Node 20 and 22 then abort the process. The option is not in the SDK's public type.
 */
const NO_CUT_OFF: object = { isolateExecutionTimeout: '24h' };

let installed = false;

function installRuntime(context: Context): void {
  if (installed) return;
  installed = true;
  Runtime.install({
    // `serve` handles signals itself, since there is more than these workers to stop.
    shutdownSignals: [],
    logger: new DefaultLogger('WARN', ({ level, message }) =>
      context.log[level === 'ERROR' ? 'error' : 'debug'](`Temporal: ${message}`),
    ),
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  });
}

/** A Temporal worker for each queue. */
export class Workers {
  readonly #running = new Map<string, { worker: Worker; done: Promise<void> }>();

  private constructor(
    private readonly context: Context,
    private readonly connection: NativeConnection,
    private readonly onFatal: (error: unknown) => void,
  ) {}

  static async connect(context: Context, onFatal: (error: unknown) => void): Promise<Workers> {
    installRuntime(context);
    const { address, tls, apiKey, metadata } = temporalTarget(context.configuration).options;
    return new Workers(
      context,
      await NativeConnection.connect({ address, tls, apiKey, metadata: metadata as Record<string, string> }),
      onFatal,
    );
  }

  get queues(): string[] {
    return [...this.#running.keys()];
  }

  async ensure(queues: string[]): Promise<void> {
    for (const taskQueue of new Set(queues)) {
      if (this.#running.has(taskQueue) || this.context.draining) continue;
      const worker = await Worker.create({
        connection: this.connection,
        namespace: this.context.workflows.namespace,
        taskQueue,
        workflowBundle: { codePath: fileURLToPath(new URL('../workflows/bundle.js', import.meta.url)) },
        activities: createActivities(
          this.context,
          (step) => guarded(this.context, step),
          (queue) => this.#running.has(queue),
        ),
        // Far more than a source has connections, so that slow queries never take every slot.
        maxConcurrentActivityTaskExecutions: 200,
        maxConcurrentLocalActivityExecutions: 200,
        maxConcurrentWorkflowTaskExecutions: 200,
        maxCachedWorkflows: 200,
        maxConcurrentWorkflowTaskPolls: 4,
        maxConcurrentActivityTaskPolls: 2,
        nonStickyToStickyPollRatio: 1,
        maxHeartbeatThrottleInterval: '1s',
        stickyQueueScheduleToStartTimeout: '3s',
        shutdownGraceTime: DRAIN,
        ...NO_CUT_OFF,
      });
      this.#running.set(taskQueue, { worker, done: worker.run().catch(this.onFatal) });
    }
  }

  async stop(): Promise<void> {
    for (const { worker } of this.#running.values()) if (worker.getState() === 'RUNNING') worker.shutdown();
    await Promise.all([...this.#running.values()].map(({ done }) => done));
    await this.connection.close();
  }
}
