import type pg from 'pg';
import { PAGE_BYTES, PAGE_ROWS } from '../../base/rows.ts';
import type { Captured, Outbox } from '../outbox.ts';

const SIZE = 'coalesce(octet_length(old::text), 0) + coalesce(octet_length(new::text), 0) as size';

export class PostgresOutbox implements Outbox {
  constructor(private readonly client: pg.Client) {}

  async isEmpty(): Promise<boolean> {
    return (await this.client.query('select from rowbell.outbox order by seq limit 1')).rowCount === 0;
  }

  async begin(): Promise<boolean> {
    const results = (await this.client.query(
      'begin isolation level read committed; set local idle_in_transaction_session_timeout = 30000; select pg_try_advisory_xact_lock(1919907682, 2) as mine',
    )) as unknown as pg.QueryResult[];
    return results.at(-1)?.rows[0].mine === 't';
  }

  async remove(marks: string[]): Promise<string[]> {
    if (marks.length === 0) return [];
    const { rows } = await this.client.query(
      "delete from rowbell.outbox o using unnest($1::text[]) mark where seq = split_part(mark, ' ', 1)::bigint and id = split_part(mark, ' ', 2)::uuid and seq = any($2) returning mark",
      [marks, marks.map((mark) => mark.split(' ')[0])],
    );
    return rows.map(({ mark }) => mark);
  }

  async take(): Promise<{ captured: Captured[]; full: boolean }> {
    const { rows } = await this.client.query(
      `delete from rowbell.outbox where seq = any(array(
         select seq from (select seq, sum(size) over (order by seq) - size as before from (
           select seq, ${SIZE} from rowbell.outbox order by seq limit ${PAGE_ROWS}) oldest) sized
         where before < ${PAGE_BYTES}))
       returning seq, id, relation, operation, old, new, changed_by, origin, problem, extract(epoch from at) * 1000 as at, ${SIZE}`,
    );
    const captured = rows
      .map(
        ({ size: _, ...row }): Captured => ({
          ...row,
          at: Number(row.at),
          old: JSON.parse(row.old),
          new: JSON.parse(row.new),
        }),
      )
      .sort((a, b) => Number(BigInt(a.seq) - BigInt(b.seq)));
    const bytes = rows.reduce((sum, { size }) => sum + Number(size), 0);
    return { captured, full: rows.length === PAGE_ROWS || bytes >= PAGE_BYTES };
  }

  async end(how: 'commit' | 'rollback'): Promise<void> {
    await this.client.query(how);
  }

  close(): Promise<void> {
    return this.client.end();
  }
}

export const OUTBOX_LAG = `select coalesce((select extract(epoch from clock_timestamp() - at) from rowbell.outbox order by seq limit 1), 0) as seconds,
  (select count(*) from (select from rowbell.outbox limit 1000000) waiting) as changes`;
