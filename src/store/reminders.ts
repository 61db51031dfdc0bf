import type { Sql } from './database.ts';
import { type RequestRecord, SEATS } from './requests.ts';

export type Reminding = Pick<RequestRecord, 'id' | 'seats' | 'quorum' | 'remind_at'>;

const OPEN = `select r.id, r.quorum, r.remind_at, ${SEATS} from rowbell.requests r where r.status = 'open'`;

/** This person's open requests with a reminder that is due by then, and that they have not had. */
export function remindersDue(sql: Sql, person: string, by: Date): Promise<Reminding[]> {
  return sql.rows(
    `${OPEN} and r.remind_at <= $2 and exists (
       select from rowbell.seats s left join rowbell.reminded d on d.seat_id = s.id
       where s.request_id = r.id and s.person = $1 and not s.lost and coalesce(d.through < r.remind_at, true))
     order by r.id`,
    [person, by],
  );
}

/** By their deadlines. */
export function stillOpen(sql: Sql, ids: string[]): Promise<Reminding[]> {
  return sql.rows(`${OPEN} and r.id = any($1) order by r.deadline, r.id`, [ids]);
}

export async function wasReminded(sql: Sql, seatId: string, dueAt: Date): Promise<boolean> {
  return (
    (await sql.one('select from rowbell.reminded where seat_id = $1 and through >= $2', [seatId, dueAt])) !== undefined
  );
}

export async function noteReminded(sql: Sql, seats: { id: string; through: Date }[]): Promise<void> {
  await sql.run(
    `insert into rowbell.reminded select * from jsonb_to_recordset($1) as s(id bigint, through timestamptz)
     on conflict (seat_id) do update set through = excluded.through`,
    [JSON.stringify(seats)],
  );
}
