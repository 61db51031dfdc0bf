import pg from 'pg';
import { SafeClient } from '../../base/postgres-client.ts';
import type { Driver, Link } from '../driver.ts';
import { type Access, type SourceSettings, type Use, WRITERS } from '../driver.ts';
import type { Outbox } from '../outbox.ts';
import { onVirtualTime } from './clock.ts';
import { marking, postgresDdl } from './installation.ts';
import { PostgresOutbox } from './outbox.ts';
import { AS_TEXT, PostgresSession, TYPE_NAMES } from './session.ts';

const TYPE_NAMES_LIFE = 60_000;

export class PostgresDriver implements Driver<PostgresSession> {
  readonly ddl = postgresDdl;
  readonly #pools = new Map<Access, pg.Pool>();
  #typeNames = { at: 0, names: new Map<number, string>() };

  constructor(private readonly settings: SourceSettings) {}

  async connect(kind: Access): Promise<Link<PostgresSession>> {
    const client = await this.#pool(kind).connect();
    const rewrite = this.settings.clock ? onVirtualTime : String;
    let pid: string | undefined;
    let session: PostgresSession | undefined;
    return {
      begin: async (use, signal) => {
        const [, settings, mark] = await this.#begin(client, kind, use);
        pid = settings?.rows[0].pid;
        session = new PostgresSession(client, this.#typeNames.names, signal, rewrite, use.debug);
        session.performedBefore = mark?.rowCount === 0;
        return session;
      },
      // Always rolled back, since `set_config` can undo READ ONLY.
      async finish() {
        if (!session?.committing) await client.query('rollback');
        await client.query('discard all');
      },
      cancel: async () => {
        const cancel = 'select pg_cancel_backend(pid) from pg_stat_activity where pid = $1 and application_name = $2';
        if (pid) await this.#once(kind, cancel, [pid, await this.settings.workName()]);
      },
      release: (broken) => client.release(broken),
    };
  }

  async sessionsAtWork(kind: Access, terminate: boolean): Promise<number> {
    return this.#once(
      kind,
      'select case when $2 then pg_terminate_backend(pid) end from pg_stat_activity where application_name = $1 and usename = session_user and datname = current_database()',
      [await this.settings.workName(), terminate],
    );
  }

  async openOutbox(): Promise<Outbox> {
    const client = this.#client('write');
    await client.connect();
    return new PostgresOutbox(client);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#pools.values()].map((pool) => pool.end()));
  }

  #config(kind: Access): pg.ClientConfig {
    // A statement has its alert's timeout. Under this one, the driver would keep a streamed query's rows and hide its error.
    const connectionString = this.settings.url(kind).replace(/(?<=[?&])query_timeout=[^&]*&?/g, '');
    return { connectionString, application_name: 'rowbell', keepAlive: true, types: AS_TEXT };
  }

  #pool(kind: Access): pg.Pool {
    let pool = this.#pools.get(kind);
    if (!pool) {
      const max = kind === 'read' ? this.settings.connections : WRITERS;
      pool = new pg.Pool({ ...this.#config(kind), max, connectionTimeoutMillis: 30_000, Client: SafeClient });
      pool.on('error', () => {});
      this.#pools.set(kind, pool);
    }
    return pool;
  }

  /** A connection outside the pools. The caller connects and ends it. */
  #client(kind: Access): pg.Client {
    return new SafeClient({ ...this.#config(kind), connectionTimeoutMillis: 5000, query_timeout: 30_000 });
  }

  /** Returns how many rows it gave. */
  async #once(kind: Access, text: string, values: unknown[]): Promise<number> {
    const client = this.#client(kind);
    try {
      await client.connect();
      return (await client.query(text, values)).rowCount ?? 0;
    } finally {
      void client.end();
    }
  }

  /** In one round trip. Gives the results of BEGIN, of the settings, and of the mark. */
  async #begin(
    client: pg.PoolClient,
    kind: Access,
    { timezone, timeout, repeatable, mark }: Use,
  ): Promise<pg.QueryResult[]> {
    if ((kind === 'read' || repeatable) && Date.now() - this.#typeNames.at > TYPE_NAMES_LIFE) {
      const { rows } = await client.query(TYPE_NAMES);
      this.#typeNames = { at: Date.now(), names: new Map(rows.map(({ oid, name }) => [Number(oid), name])) };
    }
    // The server's own limits end the work of a process that was killed or frozen.
    const settings = Object.entries({
      timezone,
      datestyle: 'ISO, YMD',
      intervalstyle: 'postgres',
      extra_float_digits: 3,
      bytea_output: 'hex',
      standard_conforming_strings: 'on',
      row_security: kind === 'write' || this.settings.rowSecurity,
      statement_timeout: Math.ceil(timeout) + 2000,
      idle_in_transaction_session_timeout: 30_000,
      application_name: await this.settings.workName(),
      ...(mark && { 'rowbell.origin': mark.origin ?? '', 'rowbell.user': mark.user ?? '' }),
    }).map(([name, value]) => `set_config('${name}', ${pg.escapeLiteral(String(value))}, true)`);
    // For a role named rowbell, "$user" would put our tables ahead of the user's own.
    return (await client.query(
      `begin ${kind === 'read' ? 'read only' : 'read write'} ${repeatable ? 'isolation level repeatable read' : ''};
       select pg_backend_pid() as pid, concat(${settings.join(', ')},
         set_config('search_path', array_to_string(array(select quote_ident(s) from unnest(current_schemas(false)) s where s <> 'rowbell'), ','), true),
         case when current_setting('client_connection_check_interval', true) is not null and strpos(version(), 'linux') > 0
         then set_config('client_connection_check_interval', '1000', true) end);
       ${mark ? marking(mark.id) : ''}`,
    )) as unknown as pg.QueryResult[];
  }
}
