import {
  type Client,
  type Connection,
  ScheduleAlreadyRunning,
  type ScheduleDescription,
  ScheduleNotFoundError,
  type ScheduleOptions,
} from '@temporalio/client';
import { UsageError } from '../base/problem.ts';
import type { AlertSchedule, ScheduleStatus } from '../workflows/client.ts';
import { ALERT_ATTRIBUTE, CHECK_ATTRIBUTE, ids, QUICK_STEPS, SYSTEM_QUEUE } from '../workflows/contract.ts';
import { promptly } from './connection.ts';
import { toScheduleSpec } from './spec.ts';

async function describe(client: Client, id: string): Promise<ScheduleDescription | undefined> {
  try {
    return await promptly(client, () => client.schedule.getHandle(id).describe());
  } catch (error) {
    if (error instanceof ScheduleNotFoundError) return undefined;
    throw error;
  }
}

export async function describeSchedule(client: Client, alert: string): Promise<ScheduleStatus | undefined> {
  const described = await describe(client, ids.schedule(alert));
  if (!described) return undefined;
  const { state, info, raw } = described;
  return {
    paused: state.paused,
    createdAt: info.createdAt.getTime(),
    firings: info.recentActions.map(({ scheduledAt, takenAt }) => ({
      scheduledAt: scheduledAt.getTime(),
      takenAt: takenAt.getTime(),
    })),
    queued: Number(raw.info?.bufferSize) > 0,
    running: info.runningActions.map(({ workflow }) => workflow.workflowId),
  };
}

/** False where it was there already. */
async function create(client: Client, options: ScheduleOptions): Promise<boolean> {
  try {
    await promptly(client, () => client.schedule.create(options));
    return true;
  } catch (error) {
    if (error instanceof ScheduleAlreadyRunning) return false;
    throw error;
  }
}

export async function putSchedule(
  client: Client,
  { input, spec, summary, queue, priority }: AlertSchedule,
  paused: boolean,
): Promise<boolean> {
  const scheduleId = ids.schedule(input.alert);
  const wanted = {
    spec: spec ? toScheduleSpec(spec) : {},
    action: {
      type: 'startWorkflow' as const,
      workflowType: 'check',
      workflowId: ids.firing(input.alert),
      taskQueue: queue,
      args: [input, QUICK_STEPS],
      priority: { priorityKey: priority },
      staticSummary: summary,
      typedSearchAttributes: [{ key: ALERT_ATTRIBUTE, value: input.alert }],
    },
    // A firing only wakes `claim`, which finds every missed time itself. So one waiting firing is enough,
    // and it must come however long the server was down.
    policies: { overlap: 'BUFFER_ONE' as const, catchupWindow: '3650 days' as const },
  };
  if (await create(client, { scheduleId, ...wanted, state: { paused } })) return paused;
  let kept = paused;
  await promptly(client, () =>
    client.schedule.getHandle(scheduleId).update(({ state }) => {
      kept = state.paused;
      return { ...wanted, state };
    }),
  );
  return kept;
}

export async function deleteSchedule(client: Client, alert: string): Promise<void> {
  await promptly(client, () => client.schedule.getHandle(ids.schedule(alert)).delete()).catch((error) => {
    if (!(error instanceof ScheduleNotFoundError)) throw error;
  });
}

export async function setPaused(client: Client, alert: string, paused: boolean, note: string): Promise<void> {
  const handle = client.schedule.getHandle(ids.schedule(alert));
  await promptly(client, () => (paused ? handle.pause(note) : handle.unpause(note)));
}

export function listSchedules(client: Client): Promise<Map<string, boolean>> {
  return promptly(client, async () => {
    const found = new Map<string, boolean>();
    const prefix = ids.schedule('');
    for await (const { scheduleId, state } of client.schedule.list())
      if (scheduleId.startsWith(prefix)) found.set(scheduleId.slice(prefix.length), state.paused);
    return found;
  });
}

const KEYWORD = 2;
const [NOT_FOUND, PERMISSION_DENIED, UNIMPLEMENTED] = [5, 7, 12];

async function addSearchAttributes(client: Client): Promise<void> {
  const { namespace } = client.options;
  const { operatorService } = client.connection as Connection;
  const names = [ALERT_ATTRIBUTE.name, CHECK_ATTRIBUTE.name];
  try {
    const { customAttributes } = await promptly(client, () => operatorService.listSearchAttributes({ namespace }));
    const missing = names.filter((name) => !(name in customAttributes));
    if (missing.length === 0) return;
    await promptly(client, () =>
      operatorService.addSearchAttributes({
        namespace,
        searchAttributes: Object.fromEntries(missing.map((name) => [name, KEYWORD])),
      }),
    );
  } catch (error) {
    // Temporal Cloud has no such calls. There an administrator adds the attributes, or the first start says they lack.
    if (![PERMISSION_DENIED, UNIMPLEMENTED].includes((error as { code: number }).code)) throw error;
  }
}

export async function checkNamespace(client: Client, storeId: string | undefined): Promise<boolean> {
  const { namespace } = client.options;
  await promptly(client, () => client.workflowService.describeNamespace({ namespace })).catch((error) => {
    if (error.code !== NOT_FOUND) throw error;
    throw new UsageError(
      `Temporal has no namespace "${namespace}". To make it: temporal operator namespace create -n ${namespace}`,
    );
  });
  const sweep = await describe(client, ids.sweep);
  if (!sweep || sweep.memo?.store === storeId) return sweep !== undefined;
  throw new UsageError(
    `The Temporal namespace "${client.options.namespace}" belongs to another Rowbell store. Use a namespace of its own; or, if that store is gone, delete its Schedules, "${ids.sweep}" among them.`,
  );
}

/** The sweep's Schedule is the mark. */
export async function claimNamespace(client: Client, storeId: string): Promise<boolean> {
  if (await checkNamespace(client, storeId)) return false;
  await addSearchAttributes(client);
  const created = await create(client, {
    scheduleId: ids.sweep,
    memo: { store: storeId },
    spec: { intervals: [{ every: '1m' }] },
    action: {
      type: 'startWorkflow',
      workflowType: 'sweep',
      workflowId: 'sweep',
      taskQueue: SYSTEM_QUEUE,
      staticSummary: 'Repeats what was missed',
    },
    policies: { overlap: 'SKIP', catchupWindow: '1m' },
  });
  if (!created) await checkNamespace(client, storeId);
  return created;
}
