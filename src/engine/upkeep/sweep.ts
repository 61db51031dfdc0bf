import { listAlerts, queuesInUse } from '../../store/alerts.ts';
import { checksWithStatus, dueForRetry, lockCheck, type NamedCheck } from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import { evaluationsOf } from '../../store/evaluations.ts';
import { idleBatches, nextWaiting } from '../../store/leases.ts';
import { addLog } from '../../store/logs.ts';
import { gateIsOpen } from '../../store/maintenance.ts';
import { listPlans } from '../../store/plans.ts';
import { neglectedRequests, unconcludedRequests } from '../../store/requests.ts';
import type { RunStatus } from '../../workflows/client.ts';
import { checkBatch, ids } from '../../workflows/contract.ts';
import { tellGroups } from '../checks/notices.ts';
import { retryCheck } from '../checks/retry.ts';
import { restart, startWorkflowOf } from '../checks/start-check.ts';
import type { Context } from '../context.ts';
import { concludeDelivery } from '../delivery/conclude.ts';
import { wakeBatch } from '../ledger.ts';
import { tellAdmin } from '../notices.ts';
import { keepDirectReplies } from '../requests/advance.ts';
import { concludeResponse } from '../requests/outcome.ts';
import { followUpUnasked } from '../requests/withdrawal.ts';
import { finishCheck } from '../runs/finish.ts';
import { each } from './each.ts';
import { resumeChecks } from './maintenance.ts';
import { restoreNamespace } from './namespace.ts';
import { queuesWithWork, tellDeafGateway, tellEndingCalendars, tellIdleQueue } from './notices.ts';
import { carryOutPlan } from './plans.ts';
import { purge } from './purge.ts';
import { syncSchedules, wakeAlert } from './schedules.ts';

/** Work younger than this is probably on its way. */
const SETTLING = 10_000;

/** One whose history no longer replays, as may happen after an upgrade, makes way for a new one. */
async function endIfStuck(
  { workflows }: Context,
  id: string,
  salvage?: (runId?: string) => Promise<void>,
): Promise<RunStatus> {
  const found = await workflows.status(id);
  // Before, in case this worker dies next; and after, for what came meanwhile.
  if (found.stuck) {
    await salvage?.(found.runId);
    await workflows.terminate(id, 'Its workflow tasks keep failing');
  }
  if (found.stuck || found.status === 'TERMINATED') await salvage?.(found.runId);
  return found;
}

export async function wakeOverdue(context: Context, settling = SETTLING): Promise<void> {
  const busy = new Set((await checksWithStatus(context.store, 'running')).map(({ alert_id }) => alert_id));
  const settled = (await now(context.store)) - settling;
  const overdue = (await listAlerts(context.store)).filter(
    ({ id, paused, next_due_at }) => !paused && !busy.has(id) && next_due_at && next_due_at.getTime() <= settled,
  );
  await each(context, overdue, async (record) => {
    // One that is stuck before its claim has no check to be found by, and holds up every firing after it.
    const { running = [] } = (await context.workflows.schedules.describe(record.name).catch(() => undefined)) ?? {};
    for (const id of [...running, ids.wakeUp(record.name)])
      if ((await endIfStuck(context, id)).stuck)
        await tellAdmin(
          context,
          `stuck/${record.id}`,
          `the workflow ${id} could not go on`,
          "Its tasks kept failing, so it was ended. The alert's due times are checked all the same. If it was a trigger or a backfill, ask for that again.",
        );
    await wakeAlert(context, record);
  });
}

async function wakeDeliveries(context: Context): Promise<void> {
  await each(context, await idleBatches(context.store, SETTLING), async (batch) => {
    await endIfStuck(context, ids.delivery(batch.batch));
    await wakeBatch(context, batch);
  });
}

async function wakeRequests(context: Context): Promise<void> {
  await each(context, await unconcludedRequests(context.store), (id) => concludeResponse(context, id));
  const terminated = (await context.workflows.terminatedResponses().catch(() => [])).filter((id) => /^\d+$/.test(id));
  await each(context, await neglectedRequests(context.store, SETTLING, terminated), async (request) => {
    await endIfStuck(context, ids.response(request.id), (runId) => keepDirectReplies(context, request.id, runId));
    await context.workflows.wakeResponse(request);
  });
}

/** The ledger makes a fresh start repeat nothing. */
function startAnew(context: Context, check: NamedCheck): Promise<void> {
  return context.store.transaction(async (tx) => {
    const { record, check: current } = await lockCheck(tx, check.id);
    if (current.status !== 'running' || current.attempt !== check.attempt) return;
    // It is being cancelled, and must stay so.
    if (current.cancel_reason || current.maintenance_id) return;
    await addLog(tx, check.id, 'Its workflow could not go on, so it starts anew and skips what is done.');
    await restart(context, tx, record, current);
  });
}

async function repairChecks(context: Context): Promise<void> {
  const { store, workflows } = context;
  const time = await now(store);
  await each(context, await checksWithStatus(store, 'pending', 'running', 'delivering'), async (check) => {
    const alert = await context.revision(check.revision_id);
    if (check.status === 'delivering')
      return (await nextWaiting(store, checkBatch(check.id))) ?? concludeDelivery(context, checkBatch(check.id));
    if (check.status === 'pending')
      return (check.run_at ?? check.created_at).getTime() > time + 60_000 || startWorkflowOf(context, check, alert);
    if (check.maintenance_id) return;
    const id = check.workflow_id as string;
    const { status, stuck, runId = '' } = await endIfStuck(context, id);
    const metWindow = status === 'CANCELLED' && (await workflows.cancellingWindow(id, runId)) !== undefined;
    // A frozen worker can finish its claim after another has taken the workflow to its end.
    if (stuck || ((status === 'COMPLETED' || metWindow) && !check.cancel_reason)) return startAnew(context, check);
    // The cancellation is asked for after the commit, and may have been lost.
    if (status === 'RUNNING') return check.cancel_reason && workflows.cancel(id, check.run_id ?? undefined);
    // What it had recorded is still delivered. Only a query that never ran makes it fail.
    const position = (await evaluationsOf(store, check.id)).length;
    const reason = `its workflow ${status ? `ended as ${status.toLowerCase()}` : 'is gone'}`;
    const uncancelled = position === alert.sets.length ? {} : { failed: reason, position };
    const conclusion = check.cancel_reason ? { aborted: check.cancel_reason } : uncancelled;
    return finishCheck(
      context,
      check.id,
      conclusion,
      (current) =>
        current.status === 'running' &&
        current.attempt === check.attempt &&
        current.run_id === check.run_id &&
        !current.maintenance_id,
    );
  });
}

/** Whatever is committed first and then started or signalled may be missed. This repeats it. */
export async function sweep(context: Context): Promise<void> {
  const { store } = context;
  const settled = (await now(store)) - SETTLING;
  const always = [
    () => restoreNamespace(context),
    () => syncSchedules(context),
    async () =>
      each(
        context,
        (await listPlans(store)).filter(({ at }) => at.getTime() < settled),
        ({ id }) => carryOutPlan(context, id),
      ),
    () => repairChecks(context),
    () => followUpUnasked(context),
    () => wakeRequests(context),
    () => wakeDeliveries(context),
  ];
  const outsideMaintenance = [
    () => resumeChecks(context),
    () => wakeOverdue(context),
    async () =>
      each(context, await dueForRetry(store), ({ id }) => retryCheck(context, id, 'the daily retry', { daily: true })),
    () => tellGroups(context),
    async () => {
      const waiting = await queuesWithWork(context, SETTLING);
      await each(context, await queuesInUse(store), (queue) => tellIdleQueue(context, queue, waiting.has(queue)));
    },
    () => tellDeafGateway(context),
    () => tellEndingCalendars(context),
    () => purge(context, 5000),
  ];
  await each<() => Promise<unknown>>(
    context,
    [...always, ...((await gateIsOpen(store)) ? outsideMaintenance : [])],
    (step) => step(),
  );
}
