import { randomUUID } from 'node:crypto';
import pRetry from 'p-retry';
import pg from 'pg';
import { SafeClient } from '../base/postgres-client.ts';
import { PAGE_BYTES } from '../base/rows.ts';

/** A statement that takes longer than this is taken for a connection that has gone quiet. */
const PATIENCE = 60_000;

/**
 * A frozen process must not keep its locks for ever. The driver reads only ISO dates, and compiling a statement costs more
 * than running ours. They are statements, since PgBouncer refuses them as start-up parameters.
 */
const SESSION = 'set idle_in_transaction_session_timeout = 30000; set datestyle = ISO; set jit = off';

/** Ids are text wherever they travel, and counts are cast to integer, so no bigint is ever rounded. */
export interface Sql {
  /** With a name, the statement is prepared once for each connection. */
  rows<T>(text: string, values?: unknown[], name?: string): Promise<T[]>;
  one<T>(text: string, values?: unknown[]): Promise<T | undefined>;
  /** Returns how many rows the statement touched. */
  run(text: string, values?: unknown[]): Promise<number>;
}

export interface Transaction extends Sql {
  /** For starting or signalling a workflow. If it fails, the sweep repeats it. */
  afterCommit(step: () => Promise<unknown>): void;
}

class Statements implements Sql {
  constructor(
    private readonly target: pg.Pool | pg.PoolClient,
    private readonly patience = PATIENCE,
  ) {}

  #query(text: string, values?: unknown[], name?: string): Promise<pg.QueryResult> {
    return this.target.query({ text, values, name, query_timeout: this.patience } as pg.QueryConfig);
  }

  async rows<T>(text: string, values?: unknown[], name?: string): Promise<T[]> {
    return (await this.#query(text, values, name)).rows;
  }

  async one<T>(text: string, values?: unknown[]): Promise<T | undefined> {
    return (await this.rows<T>(text, values))[0];
  }

  async run(text: string, values?: unknown[]): Promise<number> {
    return (await this.#query(text, values)).rowCount ?? 0;
  }
}

export class Store extends Statements {
  readonly pool: pg.Pool;

  constructor(
    url: string,
    private readonly warn: (error: unknown, message: string) => void,
  ) {
    const pool = new pg.Pool({
      connectionString: url,
      max: 20,
      application_name: 'rowbell store',
      connectionTimeoutMillis: 20_000,
      query_timeout: PATIENCE,
      keepAlive: true,
      Client: SafeClient,
      onConnect: (client) => client.query(SESSION),
    });
    super(pool);
    this.pool = pool;
    // The pool replaces an idle connection that is lost.
    pool.on('error', () => {});
  }

  async transaction<T>(
    work: (tx: Transaction) => Promise<T>,
    end: 'commit' | 'rollback' = 'commit',
    patience = PATIENCE,
  ): Promise<T> {
    const steps: (() => Promise<unknown>)[] = [];
    const client = await this.pool.connect();
    let result: T;
    try {
      await client.query('begin isolation level read committed');
      result = await work(Object.assign(new Statements(client, patience), { afterCommit: steps.push.bind(steps) }));
      await client.query(end);
      client.release();
    } catch (error) {
      const lost =
        isOutage(error) ||
        (await client.query('rollback').then(
          () => false,
          () => true,
        ));
      client.release(lost);
      throw error;
    }
    for (const step of end === 'commit' ? steps : [])
      await step().catch((error) => this.warn(error, 'left for the sweep to repeat'));
    return result;
  }

  close(): Promise<void> {
    return this.pool.end();
  }
}

/** Whether trying again later may help: the server or the way to it failed, not the statement. */
export function isOutage(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return /^(08|53|57P|40|25P03|55P03|55000|25006)/.test(error.code ?? '');
  if (!(error instanceof Error)) return false;
  const code = (error as NodeJS.ErrnoException).code;
  if (typeof code === 'string' && /^E(CONN|TIMEDOUT|PIPE|HOST|NET|NOTFOUND|AI_)/.test(code)) return true;
  return /connection terminated|timeout exceeded when trying to connect|query read timeout|not queryable|timeout expired/i.test(
    error.message,
  );
}

/** For an outcome that would be repeated if it went unrecorded, and so is worth waiting for the store. */
export function retryOnOutage<T>(record: () => Promise<T>): Promise<T> {
  // The first try is by itself, since it is made for every action.
  return record().catch((first) =>
    isOutage(first)
      ? pRetry(record, { retries: 60, factor: 1, minTimeout: 1000, shouldRetry: ({ error }) => isOutage(error) })
      : Promise.reject(first),
  );
}

/** Serialises transactions that work on the same thing. */
export async function lock(tx: Transaction, name: string): Promise<void> {
  await tx.run('select pg_advisory_xact_lock(hashtextextended($1, 1919907682))', [name]);
}

/** A full disk still lets rows be read and even updated, so this needs a new file with a page in it. */
export async function proveWrite(sql: Sql): Promise<void> {
  const table = `rowbell.probe_${randomUUID().slice(0, 8)}`;
  await sql.run(`create table ${table} as select 1 as one; drop table ${table}`);
}

/** Sets the given columns of one row. Their names come from our code, never from input. */
export async function update(sql: Sql, table: string, id: string | number, fields: object): Promise<void> {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  const assignments = entries.map(([name], index) => `${name} = $${index + 2}`).join(', ');
  await sql.run(`update rowbell.${table} set ${assignments} where id = $1`, [id, ...entries.map(([, value]) => value)]);
}

/** Inserts one row, unless a unique key has it already. */
export function insert<T>(sql: Sql, table: string, fields: object): Promise<T | undefined> {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return sql.one<T>(
    `insert into rowbell.${table} (${entries.map(([name]) => name).join(', ')})
     values (${entries.map((_, index) => `$${index + 1}`).join(', ')}) on conflict do nothing returning *`,
    entries.map(([, value]) => value),
  );
}

/** The first rows of a query, in this order, as far as their `size` fits a page; and at least one. */
export function firstPage(query: string, order: string): string {
  return `select * from (select *, sum(size) over (order by ${order}) - size as size_before from (${query}) counted) sized
    where size_before < ${PAGE_BYTES} order by ${order}`;
}
