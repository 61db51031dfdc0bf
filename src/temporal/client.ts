import type { Client } from '@temporalio/client';
import type { Configuration } from '../definitions/project/project.ts';
import type { WorkflowClient } from '../workflows/client.ts';
import { ping, temporalClient, temporalTarget } from './connection.ts';
import { cancelForWindow, cancellingWindow, resumeCancelled } from './reset.ts';
import {
  checkNamespace,
  claimNamespace,
  deleteSchedule,
  describeSchedule,
  listSchedules,
  putSchedule,
  setPaused,
} from './schedules.ts';
import {
  cancelWorkflow,
  hasWorker,
  replySignals,
  runCanary,
  startCheck,
  startPlan,
  startUsers,
  terminatedResponses,
  terminateWorkflow,
  wake,
  wakeDelivery,
  wakeResponse,
  workflowStatus,
} from './workflows.ts';

/** Reads its settings and connects when first used, so that commands which only read the store do without Temporal. */
export function temporalWorkflows(configuration: Configuration): WorkflowClient {
  let client: Client | undefined;
  const connected = (): Client => (client ??= temporalClient(temporalTarget(configuration)));
  const bound =
    <Args extends unknown[], Result>(call: (client: Client, ...args: Args) => Promise<Result>) =>
    async (...args: Args): Promise<Result> =>
      call(connected(), ...args);
  return {
    get namespace() {
      return connected().options.namespace;
    },
    schedules: {
      describe: bound(describeSchedule),
      put: bound(putSchedule),
      delete: bound(deleteSchedule),
      setPaused: bound(setPaused),
      list: bound(listSchedules),
    },
    checkNamespace: bound(checkNamespace),
    claimNamespace: bound(claimNamespace),
    ping: bound(ping),
    startCheck: bound(startCheck),
    startPlan: bound(startPlan),
    startUsers: bound(startUsers),
    wakeDelivery: bound(wakeDelivery),
    wakeResponse: bound(wakeResponse),
    wake: bound(wake),
    cancel: bound(cancelWorkflow),
    terminate: bound(terminateWorkflow),
    cancelForWindow: bound(cancelForWindow),
    cancellingWindow: bound(cancellingWindow),
    resumeCancelled: bound(resumeCancelled),
    status: bound(workflowStatus),
    replySignals: bound(replySignals),
    terminatedResponses: bound(terminatedResponses),
    runCanary: bound(runCanary),
    hasWorker: bound(hasWorker),
    close: async () => client?.connection.close(),
  };
}
