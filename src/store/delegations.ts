import type { Delegation } from '../rules/deputies.ts';
import { insert, type Sql } from './database.ts';

export async function insertDelegation(sql: Sql, delegation: Omit<Delegation, 'id'>): Promise<Delegation> {
  return (await insert<Delegation>(sql, 'delegations', delegation)) as Delegation;
}

/** Those that had not ended by then, of these people or of all. */
export function delegationsSince(sql: Sql, time: Date, people?: string[]): Promise<Delegation[]> {
  return sql.rows(
    'select * from rowbell.delegations where until > $1 and until > starts and ($2::text[] is null or person = any($2)) order by person, starts',
    [time, people],
  );
}

/** Ends the one that is in force or to come, and returns it. */
export function endDelegation(sql: Sql, person: string, time: Date): Promise<Delegation | undefined> {
  return sql.one(
    'update rowbell.delegations set until = $2 where person = $1 and until > $2 and until > starts returning *',
    [person, time],
  );
}

/** Makes this person's open requests due for a look, so that the sweep repeats a signal that is lost. Returns their ids. */
export async function markDueFor(sql: Sql, person: string): Promise<string[]> {
  const rows = await sql.rows<{ id: string }>(
    `update rowbell.requests set wake_at = least(wake_at, now()) where id in (
       select id from rowbell.requests where status = 'open' and wake_at is not null
         and id in (select request_id from rowbell.seats where person = $1 and not lost) order by id for no key update)
     returning id`,
    [person],
  );
  return rows.map(({ id }) => id);
}
