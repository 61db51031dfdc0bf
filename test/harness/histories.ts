import { hash } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { historyToJSON } from '@temporalio/common/proto-utils';

export const HISTORIES = join(import.meta.dirname, '../fixtures/histories');

/** The name of the step that an event begins or, for a local activity, records. */
export function stepOf(event) {
  const marker = event.markerRecordedEventAttributes?.details.data?.payloads[0].data;
  return marker
    ? `quick ${JSON.parse(Buffer.from(marker)).activity_type}`
    : event.activityTaskScheduledEventAttributes?.activityType.name;
}

/** Adds one history of each shape that is not recorded yet. Those that are stay, since open workflows have them. */
export async function recordHistories(client) {
  mkdirSync(HISTORIES, { recursive: true });
  for await (const { workflowId, runId, type } of client.workflow.list()) {
    const history = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    const steps = history.events.flatMap(
      (event) =>
        stepOf(event) ?? (/^(timerFired|workflowExecution(Canceled|ContinuedAsNew))/.exec(event.attributes)?.[0] || []),
    );
    const file = join(HISTORIES, `${type}-${hash('sha256', [...new Set(steps)].join()).slice(0, 8)}.json`);
    if (steps.length === 0 || history.events.length > 80 || existsSync(file)) continue;
    // Workers name themselves after their machine, and failures carry its paths.
    const scrub = (key, value) =>
      /^(identity|lastWorkerIdentity|stackTrace)$/.test(key)
        ? undefined
        : typeof value === 'string'
          ? value.replace(/^\d+@.*/, 'worker')
          : value;
    writeFileSync(file, `${JSON.stringify(JSON.parse(historyToJSON(history)), scrub)}\n`);
  }
}

/** With its payloads decoded, so that what they hold can be searched for. */
export async function historyText({ temporal }, workflowId) {
  const { events } = await temporal.workflow.getHandle(workflowId).fetchHistory();
  return JSON.stringify(events, (key, value) =>
    key === 'data' && !value.payloads ? Buffer.from(value, 'base64').toString() : value,
  );
}
