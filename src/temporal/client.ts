import type { Client } from '@temporalio/client';
import type { Configuration } from '../definitions/project/project.ts';
import type { WorkflowClient } from '../workflows/client.ts';
import { temporalTarget } from './target.ts';

type Calls = typeof import('./calls.ts');

/** Loads its library, reads its settings and connects when first used, so that commands which only read the store do without Temporal. */
export function temporalWorkflows(configuration: Configuration): WorkflowClient {
  let client: Client | undefined;
  const underWay = new Set<Promise<unknown>>();
  const bound =
    <Args extends unknown[], Result>(pick: (calls: Calls) => (client: Client, ...args: Args) => Promise<Result>) =>
    async (...args: Args): Promise<Result> => {
      const calls = await import('./calls.ts');
      client ??= calls.temporalClient(temporalTarget(configuration));
      const call = pick(calls)(client, ...args);
      underWay.add(call);
      return call.finally(() => underWay.delete(call));
    };
  return {
    get namespace() {
      return client?.options.namespace ?? temporalTarget(configuration).namespace;
    },
    schedules: {
      describe: bound((calls) => calls.describeSchedule),
      put: bound((calls) => calls.putSchedule),
      delete: bound((calls) => calls.deleteSchedule),
      setPaused: bound((calls) => calls.setPaused),
      list: bound((calls) => calls.listSchedules),
    },
    checkNamespace: bound((calls) => calls.checkNamespace),
    claimNamespace: bound((calls) => calls.claimNamespace),
    ping: bound((calls) => calls.ping),
    startCheck: bound((calls) => calls.startCheck),
    startPlan: bound((calls) => calls.startPlan),
    startUsers: bound((calls) => calls.startUsers),
    wakeDelivery: bound((calls) => calls.wakeDelivery),
    wakeResponse: bound((calls) => calls.wakeResponse),
    wake: bound((calls) => calls.wake),
    cancel: bound((calls) => calls.cancelWorkflow),
    terminate: bound((calls) => calls.terminateWorkflow),
    cancelForWindow: bound((calls) => calls.cancelForWindow),
    cancellingWindow: bound((calls) => calls.cancellingWindow),
    resumeCancelled: bound((calls) => calls.resumeCancelled),
    status: bound((calls) => calls.workflowStatus),
    replySignals: bound((calls) => calls.replySignals),
    terminatedResponses: bound((calls) => calls.terminatedResponses),
    runCanary: bound((calls) => calls.runCanary),
    hasWorker: bound((calls) => calls.hasWorker),
    // The SDK retries a call from a timer, which would throw past every handler once the connection is closed.
    close: async () => void Promise.allSettled(underWay).then(() => client?.connection.close()),
  };
}
