import { insert, type Sql } from './database.ts';

/** False where this very form has been sent before. */
export async function claimSubmission(sql: Sql, hash: Buffer): Promise<boolean> {
  return (await insert(sql, 'submissions', { hash })) !== undefined;
}

export async function outcomeOfSubmission(sql: Sql, hash: Buffer): Promise<string | undefined> {
  return (
    (await sql.one<{ location: string | null }>('select location from rowbell.submissions where hash = $1', [hash]))
      ?.location ?? undefined
  );
}

/** With no location it did nothing, and may be sent again. */
export async function endSubmission(sql: Sql, hash: Buffer, location: string | undefined): Promise<void> {
  if (location === undefined) await sql.run('delete from rowbell.submissions where hash = $1', [hash]);
  else await sql.run('update rowbell.submissions set location = $2 where hash = $1', [hash, location]);
}
