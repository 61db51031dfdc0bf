import { setTimeout as pause } from 'node:timers/promises';
import pg from 'pg';
import { SafeClient } from '../base/postgres-client.ts';
import { formatDuration } from '../base/time.ts';
import { isCancelled, isServerError, NoAnswer, SourceBusy, SourceTimeout } from './errors.ts';
import { AS_TEXT, Session, TYPE_NAMES } from './session.ts';

/** A query that runs longer than this counts as slow, and needs one of the connections that slow ones may take. */
const QUICK = 1000;
const WRITERS = 4;
const TYPE_NAMES_LIFE = 60_000;
/** How long a connection that works may take to report that its statement was cancelled. */
const CANCEL_ANSWER = 2000;

export interface SourceSettings {
  name: string;
  url: () => string;
  writeUrl: () => string;
  connections: number;
  /** The reader is meant to see only what policies let it. Otherwise a query that they would filter fails. */
  rowSecurity: boolean;
  /** What pg_stat_activity calls a session while it does this installation's work. */
  workName: () => Promise<string>;
  /** Applied to each of the user's statements as it is sent. */
  rewrite: (statement: string) => string;
}

export interface Use {
  timezone: string;
  timeout: number;
  signal?: AbortSignal;
  debug?: (message: string) => void;
  /** For a write: it sees the source as at its start, and fails on a row that has changed since. */
  repeatable?: boolean;
  /** Tells this query from others, to remember whether it is slow. */
  label?: string;
}

/**
 * A timeout is the statement's fault, and final, only if the time was not lost on the way: to a connection that went
 * quiet, or a process that stood still. What becomes of the work once it is cancelled tells them apart.
 */
async function wasTooSlow(kind: 'read' | 'write', work: Promise<unknown>): Promise<boolean> {
  const ended = work.then(
    () => false,
    // A read also spends time of its own between statements, on its rows.
    (error) => isCancelled(error) || (kind === 'read' && error instanceof SourceTimeout),
  );
  return Promise.race([ended, pause(CANCEL_ANSWER, false, { ref: false })]);
}

/** A user's database. */
export class Source {
  readonly #pools = new Map<'read' | 'write', pg.Pool>();
  readonly #slow = new Set<string>();
  #slowRunning = 0;
  #typeNames = { at: 0, names: new Map<number, string>() };

  constructor(readonly settings: SourceSettings) {}

  /** Read-only, and always rolled back: `set_config` can undo READ ONLY. */
  async read<T>(use: Use, work: (session: Session) => Promise<T>): Promise<T> {
    const { label } = use;
    if (label === undefined) return this.#session('read', use, work);
    // A fifth of the connections, and at least one, stay free for quick queries.
    const room = (): boolean =>
      this.#slowRunning < this.settings.connections - Math.ceil(this.settings.connections / 5);
    const busy = new AbortController();
    let counted = false;
    const countAsSlow = (): void => {
      this.#slow.add(label);
      if (counted) return;
      counted = room();
      if (counted) this.#slowRunning++;
      else busy.abort(new SourceBusy(`waiting for a connection to ${this.settings.name}`));
    };
    if (this.#slow.has(label)) countAsSlow();
    let timer: NodeJS.Timeout | undefined;
    try {
      const signal = AbortSignal.any([busy.signal, ...(use.signal ? [use.signal] : [])]);
      return await this.#session('read', { ...use, signal }, (session) => {
        this.#slow.delete(label);
        timer = setTimeout(countAsSlow, QUICK);
        return work(session);
      });
    } finally {
      clearTimeout(timer);
      if (counted) this.#slowRunning--;
    }
  }

  /** Rolled back unless `work` commits. */
  write<T>(use: Use, work: (session: Session) => Promise<T>): Promise<T> {
    return this.#session('write', use, work);
  }

  /** How many sessions, of any process, are in a transaction of ours. With `terminate`, they are ended too. */
  async sessionsAtWork(terminate: boolean): Promise<number> {
    let count = 0;
    // A role may end only its own sessions.
    for (const kind of this.settings.url() === this.settings.writeUrl()
      ? (['read'] as const)
      : (['read', 'write'] as const)) {
      const client = this.client(kind);
      try {
        await client.connect();
        const { rowCount } = await client.query(
          'select case when $2 then pg_terminate_backend(pid) end from pg_stat_activity where application_name = $1 and usename = session_user and datname = current_database()',
          [await this.settings.workName(), terminate],
        );
        count += rowCount ?? 0;
      } finally {
        void client.end();
      }
    }
    return count;
  }

  /** A connection outside the pools. The caller connects and ends it. */
  client(kind: 'read' | 'write'): pg.Client {
    return new SafeClient({ ...this.#config(kind), connectionTimeoutMillis: 5000, query_timeout: 30_000 }).on(
      'error',
      () => {},
    );
  }

  async close(): Promise<void> {
    await Promise.all([...this.#pools.values()].map((pool) => pool.end()));
  }

  #config(kind: 'read' | 'write'): pg.ClientConfig {
    const connectionString = kind === 'read' ? this.settings.url() : this.settings.writeUrl();
    return { connectionString, application_name: 'rowbell', keepAlive: true, types: AS_TEXT };
  }

  #pool(kind: 'read' | 'write'): pg.Pool {
    let pool = this.#pools.get(kind);
    if (!pool) {
      const max = kind === 'read' ? this.settings.connections : WRITERS;
      pool = new pg.Pool({ ...this.#config(kind), max, connectionTimeoutMillis: 30_000, Client: SafeClient });
      pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
      this.#pools.set(kind, pool);
    }
    return pool;
  }

  async #session<T>(kind: 'read' | 'write', use: Use, work: (session: Session) => Promise<T>): Promise<T> {
    use.signal?.throwIfAborted();
    const client = await this.#pool(kind).connect();
    const stop = new AbortController();
    const onAbort = (): void => stop.abort(use.signal?.reason);
    use.signal?.addEventListener('abort', onAbort);
    if (use.signal?.aborted) onAbort();
    const timer = setTimeout(
      () =>
        stop.abort(
          new SourceTimeout(`it ran longer than its timeout of ${formatDuration(use.timeout)}, and was cancelled.`),
        ),
      use.timeout,
    );
    let pid: string | undefined;
    // The driver ignores signals, and a connection that has gone quiet would never answer.
    const stopped = new Promise<never>((_, reject) => {
      if (stop.signal.aborted) reject(stop.signal.reason);
      stop.signal.addEventListener('abort', () => reject(stop.signal.reason));
    });
    const run = async (): Promise<T> => {
      pid = await this.#begin(client, kind, use);
      const session = new Session(client, this.#typeNames.names, stop.signal, this.settings.rewrite, use.debug);
      const result = await work(session);
      if (!session.committing) await client.query('rollback');
      await client.query('discard all');
      return result;
    };
    const running = run();
    try {
      const result = await Promise.race([running, stopped]);
      client.release();
      return result;
    } catch (error) {
      // Closing the socket alone would leave the query running.
      if (pid && !isServerError(error)) await this.#cancel(kind, pid);
      const lost = error instanceof SourceTimeout && !(await wasTooSlow(kind, running));
      client.release(true);
      throw lost ? new NoAnswer(`no answer came within its timeout of ${formatDuration(use.timeout)}`) : error;
    } finally {
      clearTimeout(timer);
      use.signal?.removeEventListener('abort', onAbort);
    }
  }

  async #begin(client: pg.PoolClient, kind: 'read' | 'write', { timezone, timeout, repeatable }: Use): Promise<string> {
    if ((kind === 'read' || repeatable) && Date.now() - this.#typeNames.at > TYPE_NAMES_LIFE) {
      const { rows } = await client.query(TYPE_NAMES);
      this.#typeNames = { at: Date.now(), names: new Map(rows.map(({ oid, name }) => [Number(oid), name])) };
    }
    // For a role named rowbell, "$user" would put our tables ahead of the user's own.
    // The server's own limits end the work of a process that was killed or frozen.
    const results = (await client.query(
      `begin ${kind === 'read' ? 'read only' : 'read write'} ${repeatable ? 'isolation level repeatable read' : ''};
       set local timezone = ${pg.escapeLiteral(timezone)}; set local datestyle = 'ISO, YMD'; set local intervalstyle = postgres;
       set local extra_float_digits = 3; set local bytea_output = hex; set local standard_conforming_strings = on;
       set local row_security = ${kind === 'write' || this.settings.rowSecurity};
       set local statement_timeout = ${Math.ceil(timeout) + 2000}; set local idle_in_transaction_session_timeout = 30000;
       set local application_name = ${pg.escapeLiteral(await this.settings.workName())};
       select pg_backend_pid() as pid,
         set_config('search_path', array_to_string(array(select quote_ident(s) from unnest(current_schemas(false)) s where s <> 'rowbell'), ','), true),
         case when current_setting('client_connection_check_interval', true) is not null and version() ~ 'linux'
         then set_config('client_connection_check_interval', '1000', true) end`,
    )) as unknown as pg.QueryResult[];
    return results.at(-1)?.rows[0].pid;
  }

  async #cancel(kind: 'read' | 'write', pid: string): Promise<void> {
    const client = this.client(kind);
    try {
      await client.connect();
      await client.query(
        'select pg_cancel_backend(pid) from pg_stat_activity where pid = $1 and application_name = $2',
        [pid, await this.settings.workName()],
      );
    } catch {
      // A server that cannot be reached ends the statement at its own timeout.
    } finally {
      void client.end();
    }
  }
}
