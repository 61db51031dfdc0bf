import type { Extra } from '../rules/reply/index.ts';
import type { Sql } from './database.ts';

export function signatureOf(sql: Sql, person: string): Promise<Extra[]> {
  return sql.rows('select key, text from rowbell.signatures where person = $1 and confirmed_on is null order by text', [
    person,
  ]);
}

/**
 * Notes lines that a person has confirmed. They are signature from now on if the person says so, or has confirmed them
 * about another row too: on a row that was asked about twice, the same remark is still a remark.
 */
export async function noteConfirmed(
  sql: Sql,
  person: string,
  requestId: string,
  lines: Extra[],
  signed: boolean,
): Promise<void> {
  await sql.run(
    `insert into rowbell.signatures as s
     select distinct on (key) $1, key, text, case when not $4 then $2::bigint end from jsonb_to_recordset($3) as line(key text, text text)
     on conflict (person, key) do update set confirmed_on = null
     where $4 or (select count(distinct key_hash) from rowbell.requests where id in ($2, s.confirmed_on)) = 2`,
    [person, requestId, JSON.stringify(lines), signed],
  );
}

export async function forgetSignature(sql: Sql, person: string): Promise<void> {
  await sql.run('delete from rowbell.signatures where person = $1', [person]);
}
