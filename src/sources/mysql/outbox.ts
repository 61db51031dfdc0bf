import type { Connection } from 'mysql2';
import type { Value } from '../../base/rows.ts';
import { inPages, PAGE_ROWS } from '../../base/rows.ts';
import type { Captured, Outbox } from '../outbox.ts';
import { connectAlone, PATIENCE_ALONE, send } from './connection.ts';
import { spelling } from './values.ts';

/** A lock's name is the whole server's, and has 64 characters. */
const TURN = "concat('rowbell relay ', left(sha2(database(), 256), 40))";

const spellers = new Map<string, ReturnType<typeof spelling>>();

function valuesIn(json: string | null | undefined): Record<string, Value> | null {
  if (!json) return null;
  return Object.fromEntries(
    Object.entries(JSON.parse(json)).map(([key, value]) => {
      const type = key.slice(0, key.indexOf(':'));
      if (!spellers.has(type)) spellers.set(type, spelling(type, { name: 'UTC', offset: 0 }));
      return [key.slice(type.length + 1), value === null ? null : (spellers.get(type)?.(value) ?? null)];
    }),
  );
}

export class MysqlOutbox implements Outbox {
  private constructor(private readonly connection: Connection) {}

  static async open(url: string): Promise<MysqlOutbox> {
    const outbox = new MysqlOutbox(connectAlone(url));
    try {
      // At REPEATABLE READ its deletes would lock the gap that the triggers insert into.
      await outbox.#rows('set session transaction isolation level read committed');
      await outbox.#rows('set names utf8mb4, autocommit = 1, sql_select_limit = 18446744073709551615');
    } catch (error) {
      await outbox.close();
      throw error;
    }
    return outbox;
  }

  async isEmpty(): Promise<boolean> {
    return (await this.#rows('select 1 from rowbell_outbox order by seq limit 1')).length === 0;
  }

  async begin(): Promise<boolean> {
    await this.#rows('set wait_timeout = 30');
    await this.#rows('start transaction');
    return Number((await this.#rows(`select get_lock(${TURN}, 0) as mine`))[0]?.mine) === 1;
  }

  async remove(marks: string[]): Promise<string[]> {
    if (marks.length === 0) return [];
    const rows = await this.#rows(
      `select seq, at from rowbell_outbox where seq in (${marks.map((mark) => BigInt(mark.split(' ')[0] as string)).join()})`,
    );
    const known = new Set(marks);
    const left = rows.filter(({ seq, at }) => known.has(`${seq} ${at}`));
    await this.#delete(left);
    return left.map(({ seq, at }) => `${seq} ${at}`);
  }

  async take(): Promise<{ captured: Captured[]; full: boolean }> {
    const oldest = await this.#rows(
      `select seq, coalesce(length(\`old\`), 0) + coalesce(length(\`new\`), 0) as size from rowbell_outbox order by seq limit ${PAGE_ROWS}`,
    );
    const [page = []] = inPages(oldest.map(({ seq, size }) => ({ seq, size: Number(size) })));
    if (page.length === 0) return { captured: [], full: false };
    const rows = await this.#rows(
      `select * from rowbell_outbox where seq in (${page.map(({ seq }) => seq).join()}) order by seq`,
    );
    await this.#delete(rows);
    const captured = rows.map(
      (row) =>
        ({
          ...row,
          id: row.at,
          at: Date.parse(`${row.at?.replace(' ', 'T')}Z`) + Number(row.at?.slice(23) || 0) / 1000,
          old: valuesIn(row.old),
          new: valuesIn(row.new),
        }) as Captured,
    );
    return { captured, full: page.length === PAGE_ROWS || page.length < oldest.length };
  }

  async end(how: 'commit' | 'rollback'): Promise<void> {
    await this.#rows(how);
    await this.#rows(`do release_lock(${TURN})`);
    await this.#rows('set wait_timeout = default');
  }

  async close(): Promise<void> {
    this.connection.destroy();
  }

  /** By its key alone. A scan would wait for the rows of a transaction that is still open. */
  async #delete(rows: Record<string, string>[]): Promise<void> {
    if (rows.length === 0) return;
    const wanted = `json_table('[${rows.map(({ seq }) => seq).join()}]', '$[*]' columns (seq bigint path '$')) as wanted`;
    await this.#rows(
      `delete o from ${wanted} straight_join rowbell_outbox o force index (primary) on o.seq = wanted.seq`,
    );
  }

  #rows(sql: string): Promise<Record<string, string>[]> {
    return send(this.connection, sql, PATIENCE_ALONE);
  }
}
