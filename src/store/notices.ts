import type { Sql } from './database.ts';

/** True where this trouble has not been told within `quiet` milliseconds; it then counts as told. */
export async function takeTurnToTell(sql: Sql, key: string, quiet: number): Promise<boolean> {
  const told = await sql.run(
    `insert into rowbell.notices values ($1, now())
     on conflict (key) do update set told_at = now() where notices.told_at <= now() - $2 * interval '1 millisecond'`,
    [key, quiet],
  );
  return told > 0;
}

/** Ends the troubles whose keys begin so. Returns the rest of each key that had been told. */
export async function forgetTold(sql: Sql, prefix: string): Promise<string[]> {
  const rows = await sql.rows<{ key: string }>('delete from rowbell.notices where starts_with(key, $1) returning key', [
    prefix,
  ]);
  return rows.map(({ key }) => key.slice(prefix.length));
}
