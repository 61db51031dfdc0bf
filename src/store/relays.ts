import type { Sql, Transaction } from './database.ts';

export interface RelayRecord {
  /** Changes that are stored, and whose removal from the outbox is not known to have committed. */
  marks: string[];
  /** What the triggers looked like when last seen, by function. */
  seen: Record<string, { version: string | null; files: Record<string, [string, boolean]> | null }>;
}

/** The relay holds this while it routes a batch, so whatever else takes it sees no batch half done. */
export async function lockRelay(tx: Transaction, source: string): Promise<RelayRecord> {
  return (await tx.one(
    'insert into rowbell.relays (id) values ($1) on conflict (id) do update set id = $1 returning marks, seen',
    [source],
  )) as RelayRecord;
}

export async function updateRelay(
  tx: Transaction,
  source: string,
  { marks, seen }: Partial<RelayRecord>,
): Promise<void> {
  await tx.run('update rowbell.relays set marks = coalesce($2, marks), seen = coalesce($3, seen) where id = $1', [
    source,
    marks,
    seen,
  ]);
}

export async function capturedSources(sql: Sql): Promise<string[]> {
  const rows = await sql.rows<{ source: string }>(
    `select capture ->> 'source' as source from rowbell.alerts where capture is not null and dropped_at is null
     union select source from rowbell.watches w where exists (select from rowbell.subscriptions where watch = w.name)
     union select id from rowbell.relays where seen <> '{}'`,
  );
  return rows.map(({ source }) => source);
}
