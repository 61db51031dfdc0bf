import { hash as digest } from 'node:crypto';
import { Readable } from 'node:stream';
import type { Alert } from '../../definitions/alert/alert.ts';
import { specAfter } from '../../rules/calendar/firing-spec.ts';
import { scheduleInWords } from '../../rules/calendar/index.ts';
import {
  type AlertRecord,
  findAlert,
  getAlert,
  listAlerts,
  listDroppedWithSchedule,
  updateAlert,
} from '../../store/alerts.ts';
import { now } from '../../store/clock.ts';
import { lock, type Sql } from '../../store/database.ts';
import type { AlertSchedule } from '../../workflows/client.ts';
import { ids, QUICK_STEPS } from '../../workflows/contract.ts';
import { dispatchChanges } from '../changes/dispatch.ts';
import { changePause, markSeenWithin } from '../checks/pauses.ts';
import type { Context } from '../context.ts';

/** Every alert has a Schedule, with no times where it has none, since that is where its paused flag lives. */
function scheduleFor(record: AlertRecord, { schedule, event, enabled, queue, priority }: Alert): AlertSchedule {
  const timed = enabled ? schedule : undefined;
  return {
    input: { alert: record.name, alertId: record.id, revision: record.revision_id },
    spec: timed && specAfter(timed, record.accounted_through.getTime(), record.last_run?.getTime()),
    summary:
      `${record.name}: ${timed ? scheduleInWords(timed) : enabled ? (event ? `on changes to ${event.table}` : 'on demand') : 'not enabled'}`.slice(
        0,
        90,
      ),
    queue,
    priority,
  };
}

async function wantedFor(
  context: Context,
  record: AlertRecord,
  sql?: Sql,
): Promise<{ wanted: AlertSchedule; hash: string }> {
  const wanted = scheduleFor(record, await context.revision(record.revision_id, sql));
  return { wanted, hash: `${record.name}/${digest('sha256', JSON.stringify([wanted, QUICK_STEPS]))}` };
}

/** Says whether it wrote. Under a lock, so that the hash which is noted last is that of the Schedule which was written last. */
function syncSchedule(context: Context, id: number, progress?: (name: string) => void): Promise<boolean> {
  const { workflows } = context;
  return context.store.transaction(async (tx) => {
    await lock(tx, `schedule/${id}`);
    const record = await getAlert(tx, id);
    if (record.dropped_at) return false;
    const { wanted, hash } = await wantedFor(context, record, tx);
    const [formerName = record.name] = record.schedule_hash?.split('/') ?? [];
    const described = record.schedule_hash ? await workflows.schedules.describe(formerName) : undefined;
    const paused = described?.paused ?? record.paused;
    if (described && hash === record.schedule_hash) {
      // No firing will show when the pause of a rule from the last run ended.
      if (record.paused && !paused && (await context.revision(record.revision_id, tx)).schedule?.countedFromLastRun)
        await markSeenWithin(tx, id, true, { paused });
      else if (paused !== record.paused) await updateAlert(tx, id, { paused });
      return false;
    }
    progress?.(record.name);
    const kept = await workflows.schedules.put(wanted, paused);
    if (formerName !== record.name && !(await findAlert(tx, formerName))) await workflows.schedules.delete(formerName);
    await markSeenWithin(tx, id, kept, { schedule_hash: hash, paused: kept });
    return true;
  });
}

/** Makes Temporal's Schedules match the store, and returns how many it wrote. */
export async function syncSchedules(context: Context, progress?: (name: string) => void): Promise<number> {
  const { store, workflows } = context;
  let written = 0;
  for (const { id, name } of await listDroppedWithSchedule(store)) {
    if (!(await findAlert(store, name))) await workflows.schedules.delete(name);
    await updateAlert(store, id, { schedule_hash: null });
    written++;
  }
  const listed = await workflows.schedules.list();
  for (const record of await listAlerts(store)) {
    if (listed.get(record.name) === record.paused && (await wantedFor(context, record)).hash === record.schedule_hash)
      continue;
    if (await syncSchedule(context, record.id, progress)) written++;
  }
  return written;
}

/** By name, whether each alert's Schedule is paused. Temporal's list may lag, so it is believed only where the store agrees. */
export async function pausesInTemporal({ workflows }: Context, records: AlertRecord[]): Promise<Map<string, boolean>> {
  const listed = await workflows.schedules.list();
  for (const { name } of records.filter(({ name, paused }) => listed.get(name) !== paused)) {
    const described = await workflows.schedules.describe(name);
    if (described) listed.set(name, described.paused);
    else listed.delete(name);
  }
  return listed;
}

/** After a claim, which may have moved its last run. */
export async function followLastRun(context: Context, alertId: number): Promise<void> {
  const record = await getAlert(context.store, alertId);
  if (!record || !(await context.revision(record.revision_id)).schedule?.countedFromLastRun) return;
  if ((await wantedFor(context, record)).hash !== record.schedule_hash) await syncSchedule(context, alertId);
}

/** For due times that no firing will come for. */
export async function wakeAlert(context: Context, record: AlertRecord): Promise<void> {
  const alert = await context.revision(record.revision_id);
  await context.workflows.startCheck(
    ids.wakeUp(record.name),
    { alert: record.name, alertId: record.id },
    alert,
    `${record.name}: overdue`,
  );
}

/** One alert, or all. Resuming all leaves those that were paused singly. Returns the names of those it changed. */
export async function setPauses(
  context: Context,
  alertId: number | undefined,
  paused: boolean,
  by: string,
): Promise<string[]> {
  const { store, workflows } = context;
  const all = alertId === undefined;
  async function change(record: AlertRecord): Promise<string[]> {
    let described = await workflows.schedules.describe(record.name);
    if (!described) {
      await syncSchedules(context);
      described = await workflows.schedules.describe(record.name);
    }
    if (!(await changePause(context, record, described?.paused, { paused, by, all }))) return [];
    if (!paused && record.next_due_at && record.next_due_at.getTime() <= (await now(store)))
      await wakeAlert(context, record);
    if (!paused && record.capture) await dispatchChanges(context, record.id);
    return [record.name];
  }
  const records = (await listAlerts(store)).filter(({ id }) => all || id === alertId);
  return (await Readable.from(records).map(change, { concurrency: 4 }).toArray()).flat();
}
