import { NotFound } from '../base/problem.ts';
import type { Context } from '../engine/context.ts';
import { getAlert } from '../store/alerts.ts';
import { deletePlan, listPlans } from '../store/plans.ts';
import { ids } from '../workflows/contract.ts';

export interface PlanLine {
  id: number;
  at: Date;
  what: string;
  actor: string | null;
}

export async function plans({ store }: Context): Promise<PlanLine[]> {
  return Promise.all(
    (await listPlans(store)).map(async ({ id, at, plan, actor }) => {
      const what =
        plan.kind === 'maintenance'
          ? plan.kind
          : `${plan.kind} ${plan.alert ? (await getAlert(store, plan.alert)).name : 'all alerts'}`;
      return { id, at, what, actor };
    }),
  );
}

export async function unplan(context: Context, id: string): Promise<void> {
  if (!/^\d{1,9}$/.test(id) || !(await deletePlan(context.store, Number(id))))
    throw new NotFound(`There is no plan "${id}". \`rowbell plans\` lists them.`);
  await context.workflows.cancel(ids.plan(Number(id)));
}
