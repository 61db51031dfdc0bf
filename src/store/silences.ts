import { insert, type Sql } from './database.ts';

export interface Silence {
  key: string | null;
  until: Date;
  actor: string | null;
}

/** Replaces any silence of the same key, so that a shorter one can end it. */
export async function setSilence(sql: Sql, alertId: number, silence: Silence): Promise<void> {
  await sql.run(
    'delete from rowbell.silences where until <= now() or (alert_id = $1 and key is not distinct from $2)',
    [alertId, silence.key],
  );
  await insert(sql, 'silences', { alert_id: alertId, ...silence });
}

export function silencesOf(sql: Sql, alertId: number): Promise<Silence[]> {
  return sql.rows('select key, until, actor from rowbell.silences where alert_id = $1 and until > clock_timestamp()', [
    alertId,
  ]);
}
