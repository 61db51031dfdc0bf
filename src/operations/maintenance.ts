import { setTimeout as pause } from 'node:timers/promises';
import { UsageError } from '../base/problem.ts';
import { parseElapsed } from '../base/time.ts';
import type { Context } from '../engine/context.ts';
import { sendCanaries } from '../engine/upkeep/canary.ts';
import { beginWindow, endWindow, enforceWindow, resumeChecks } from '../engine/upkeep/maintenance.ts';
import { makePlan } from '../engine/upkeep/plans.ts';
import { wakeOverdue } from '../engine/upkeep/sweep.ts';
import { tallyOf } from '../store/actions.ts';
import { checksWithStatus, heldByMaintenance } from '../store/checks.ts';
import { now } from '../store/clock.ts';
import { evaluationsOf } from '../store/evaluations.ts';
import { leasedTypes } from '../store/leases.ts';
import { endGrace, lastVerified, noteBusy, noteVerified, openWindow, type Window } from '../store/maintenance.ts';
import type { Finding } from '../workflows/contract.ts';
import { asUsage, readFutureTime } from './find.ts';
import { type PlanLine, plans, unplan } from './plans.ts';

/** A statement that has outlasted its cancellation by this much has its session ended. */
const TERMINATE_AFTER = 3000;
/** Longer than a dead worker's lease. */
const GIVE_UP_AFTER = 25_000;

export interface AbortedCheck {
  id: string;
  alert: string;
  actor: string | null;
  scheduled_for: Date;
  /** Counts of actions. */
  done: number;
  left: number;
  /** The action sets whose query is still to run. A plain alert has one, with an empty name. */
  unevaluated: string[];
}

export interface MaintenanceStatus extends Partial<Omit<Window, 'id'>> {
  active: boolean;
  /** Checks that still run. */
  running: number;
  aborted: AbortedCheck[];
  planned: PlanLine[];
}

export async function maintenanceStatus(context: Context): Promise<MaintenanceStatus> {
  const { store } = context;
  const { id, ...window } = (await openWindow(store)) ?? {};
  const aborted: AbortedCheck[] = [];
  for (const check of (await heldByMaintenance(store)).filter(({ status }) => status === 'aborted')) {
    const tally = await tallyOf(store, check.id);
    const count = (...statuses: string[]): number =>
      tally.filter(({ status }) => statuses.includes(status)).reduce((sum, each) => sum + each.count, 0);
    const evaluated = (await evaluationsOf(store, check.id)).length;
    const unevaluated = (await context.revision(check.revision_id)).sets.slice(evaluated).map(({ name }) => name);
    aborted.push({
      id: check.id,
      alert: check.alert,
      actor: check.actor,
      scheduled_for: check.scheduled_for,
      done: count('done', 'partial', 'previewed'),
      left: count('aborted', 'pending'),
      unevaluated,
    });
  }
  const planned = (await plans(context)).filter(({ what }) => what === 'maintenance');
  return {
    active: id !== undefined,
    ...window,
    running: (await checksWithStatus(store, 'running')).length,
    aborted,
    planned,
  };
}

/** All that keeps us from saying that nothing of ours runs. */
async function stillAtWork(context: Context, terminate: boolean): Promise<string[]> {
  const running = (await checksWithStatus(context.store, 'running')).map(({ id }) => `check ${id} is running`);
  const leased = (await leasedTypes(context.store))
    .filter((type) => type === 'sql' || type === 'command')
    .map((type) => `a ${type} action is in hand`);
  const sources = await Promise.all(
    Object.keys(context.settings.sources).map(async (name) => {
      try {
        const count = await context.source(name).sessionsAtWork(terminate);
        return count > 0 ? [`${count} of our statements run in ${name}`] : [];
      } catch (error) {
        return [`${name} cannot be asked: ${context.explain(error)}`];
      }
    }),
  );
  return [...running, ...leased, ...sources.flat()];
}

export interface StartOptions {
  grace?: string;
  reason?: string;
  at?: string;
  for?: string;
}

/** Only holds new work. Each `serve` aborts what still runs after the grace. */
async function holdWork(context: Context, options: StartOptions, by: string): Promise<Window | undefined> {
  const window = {
    grace: asUsage('--grace', () => parseElapsed(options.grace ?? '60s')),
    lasts: options.for === undefined ? undefined : asUsage('--for', () => parseElapsed(options.for as string)),
    reason: options.reason,
  };
  const at = await readFutureTime(context, options.at);
  if (!at) return beginWindow(context, window, by);
  const twins = (await plans(context)).filter(
    (plan) => plan.what === 'maintenance' && plan.at.getTime() === at.getTime(),
  );
  await makePlan(context, at.getTime(), { kind: 'maintenance', ...window }, by);
  for (const { id } of twins) await unplan(context, String(id));
  return undefined;
}

type Stopped = MaintenanceStatus & { quiet: boolean; busy: string[] };

export async function startMaintenance(
  context: Context,
  options: StartOptions,
  by: string,
  progress?: (message: string) => void,
): Promise<Stopped> {
  return awaitQuiet(context, await holdWork(context, options, by), progress);
}

/** Waits out the grace, aborts, and then looks for itself whether anything of ours still runs. */
export async function awaitQuiet(
  context: Context,
  begun: Window | undefined,
  progress?: (message: string) => void,
): Promise<Stopped> {
  const { store } = context;
  let busy: string[] = [];
  let window = begun;
  for (; window; window = await openWindow(store)) {
    const overdue = (await now(store)) - window.grace_until.getTime();
    if (overdue < 0) {
      const running = (await checksWithStatus(store, 'running')).length;
      progress?.(`Checks that are running: ${running}. ${Math.ceil(-overdue / 1000)}s of grace are left`);
      if (running === 0 && (await leasedTypes(store)).length === 0) await endGrace(store, window.id);
    } else {
      await enforceWindow(context);
      busy = await stillAtWork(context, overdue > TERMINATE_AFTER);
      if (busy.length === 0 || overdue > GIVE_UP_AFTER) break;
      progress?.(`Waiting, since ${busy[0]}`);
    }
    await pause(200);
  }
  if (window) await noteBusy(store, window.id, busy);
  return { ...(await maintenanceStatus(context)), quiet: window !== undefined && busy.length === 0, busy };
}

export async function verify(context: Context): Promise<{ ok: boolean; findings: Finding[] }> {
  const findings = await sendCanaries(context, true);
  await noteVerified(context.store, findings);
  return { ok: findings.every(({ ok }) => ok), findings };
}

export async function endMaintenance(
  context: Context,
  drop: string[],
  by: string,
): Promise<{ active: false; was_active: boolean; resumed: string[]; dropped: string[] }> {
  const { active, aborted } = await maintenanceStatus(context);
  const unknown = drop.find((id) => !aborted.some((check) => check.id === id));
  if (active && unknown !== undefined)
    throw new UsageError(
      `Check ${unknown} is not among those that maintenance aborted. \`rowbell maintenance status\` lists them.`,
    );
  const resumed = await endWindow(context, drop, by);
  await resumeChecks(context);
  // Deliveries that met the closed gate try again by themselves.
  if (active) await wakeOverdue(context, 0);
  return { active: false, was_active: active, resumed: resumed.map(({ id }) => id), dropped: active ? drop : [] };
}

export function maintenanceWindow({ store }: Context): Promise<Window | undefined> {
  return openWindow(store);
}

export const lastVerification = ({ store }: Context): ReturnType<typeof lastVerified> => lastVerified(store);
