import type { Span } from '../rules/deadlines.ts';
import type { Sql } from './database.ts';

/** Says that every reply which arrived up to `through` is stored. */
export async function noteListening(sql: Sql, id: string, channel: string, through: Date): Promise<void> {
  await sql.run('insert into rowbell.listening values ($1, $2, $3, $3) on conflict (id) do update set through = $3', [
    id,
    channel,
    through,
  ]);
}

export async function listeningSince(sql: Sql, time: Date): Promise<Span[]> {
  const rows = await sql.rows<{ channel: string; since: Date; through: Date }>(
    'select channel, since, through from rowbell.listening where through >= $1',
    [time],
  );
  return rows.map(({ channel, since, through }) => ({ channel, since: since.getTime(), through: through.getTime() }));
}
