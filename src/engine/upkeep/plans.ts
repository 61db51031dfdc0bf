import { now } from '../../store/clock.ts';
import { closeGate } from '../../store/maintenance.ts';
import { deletePlan, insertPlan, listPlans, type Plan, type PlanRecord } from '../../store/plans.ts';
import type { Context } from '../context.ts';
import { setPauses } from './schedules.ts';

export function makePlan(context: Context, at: number, plan: Plan, actor: string): Promise<PlanRecord> {
  return context.store.transaction(async (tx) => {
    const made = await insertPlan(tx, { at: new Date(at), plan, actor });
    const delay = Math.max(0, at - (await now(tx)));
    tx.afterCommit(() => context.workflows.startPlan(made.id, delay, `${plan.kind}, for ${actor}`));
    return made;
  });
}

export async function carryOutPlan(context: Context, id: number): Promise<void> {
  const found = (await listPlans(context.store)).find((each) => each.id === id);
  if (!found) return;
  const { plan, actor } = found;
  // In one commit, or an attempt that had stood still could begin it again after its end.
  if (plan.kind === 'maintenance')
    return context.store.transaction(async (tx) => {
      if (await deletePlan(tx, id)) await closeGate(tx, plan, actor);
    });
  await setPauses(context, plan.alert, plan.kind === 'pause', [actor, plan.reason].filter(Boolean).join(': '));
  await deletePlan(context.store, id);
}
