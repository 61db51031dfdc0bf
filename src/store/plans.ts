import { insert, type Sql } from './database.ts';

/** Without `alert`, every alert. */
export type Plan =
  | { kind: 'pause' | 'resume'; alert?: number; reason?: string }
  | { kind: 'maintenance'; grace: number; reason?: string; lasts?: number };

export interface PlanRecord {
  id: number;
  at: Date;
  plan: Plan;
  actor: string | null;
}

export async function insertPlan(sql: Sql, plan: Omit<PlanRecord, 'id'>): Promise<PlanRecord> {
  return (await insert(sql, 'plans', plan)) as PlanRecord;
}

export function listPlans(sql: Sql): Promise<PlanRecord[]> {
  return sql.rows('select * from rowbell.plans order by at, id');
}

export async function deletePlan(sql: Sql, id: number): Promise<boolean> {
  return (await sql.run('delete from rowbell.plans where id = $1', [id])) > 0;
}
