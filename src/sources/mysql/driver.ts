import { randomUUID } from 'node:crypto';
import { FixedOffsetZone } from 'luxon';
import type { Connection, Pool, PoolConnection } from 'mysql2';
import { HOUR, MINUTE, offsetAt } from '../../base/wall-clock.ts';
import type { Driver, Link } from '../driver.ts';
import { type Access, type SourceSettings, type Use, WRITERS } from '../driver.ts';
import type { Outbox } from '../outbox.ts';
import { connectAlone, mysql, optionsOf, PATIENCE_ALONE, send } from './connection.ts';
import { translated } from './errors.ts';
import { markPerformed, mysqlDdl } from './installation.ts';
import { textLiteral } from './literals.ts';
import { MysqlOutbox } from './outbox.ts';
import { MysqlSession } from './session.ts';
import type { Zone } from './values.ts';

/** MariaDB takes no offset beyond this. */
const WIDEST_OFFSET = 13 * HOUR;

/** A session holds a lock of this name while it works, which is how others of its role know it. */
const workLock = (name: string, id: string): string => `concat(${textLiteral(name)}, ' ', ${id})`;

export class MysqlDriver implements Driver {
  readonly ddl = mysqlDdl;
  readonly #pools = new Map<Access, Pool>();
  readonly #isMariaDb = new WeakMap<Connection, boolean>();

  constructor(private readonly settings: SourceSettings) {}

  async connect(access: Access): Promise<Link> {
    const connection = await new Promise<PoolConnection>((resolve, reject) =>
      this.#pool(access).getConnection((error, got) => (error ? reject(translated(error)) : resolve(got))),
    );
    return {
      begin: (use, signal) => this.#begin(connection, access, use, signal),
      // This also takes the transaction back.
      finish: () =>
        new Promise((resolve, reject) => connection.reset((error) => (error ? reject(translated(error)) : resolve()))),
      cancel: async () => void (await this.#kill(access, 'query', connection.threadId)),
      release(broken) {
        if (!broken) return connection.release();
        connection.destroy();
        // The driver only half closes it, and would go on reading a long result.
        (connection as unknown as { stream: { destroy(): void } }).stream.destroy();
      },
    };
  }

  sessionsAtWork(access: Access, terminate: boolean): Promise<number> {
    return this.#kill(access, terminate ? 'connection' : undefined);
  }

  openOutbox(): Promise<Outbox> {
    return MysqlOutbox.open(this.settings.url('write'));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#pools.values()].map((pool) => pool.promise().end()));
  }

  #pool(access: Access): Pool {
    let pool = this.#pools.get(access);
    if (!pool) {
      const connectionLimit = access === 'read' ? this.settings.connections : WRITERS;
      pool = mysql().createPool({ ...optionsOf(this.settings.url(access)), connectionLimit });
      pool.on('connection', (connection) => connection.on('error', () => {}));
      this.#pools.set(access, pool);
    }
    return pool;
  }

  async #begin(connection: Connection, access: Access, use: Use, signal: AbortSignal): Promise<MysqlSession> {
    const { clock, workName } = this.settings;
    const { mark } = use;
    if (!this.#isMariaDb.has(connection))
      this.#isMariaDb.set(
        connection,
        /mariadb/i.test((await send(connection, 'select version() as version'))[0]?.version ?? ''),
      );
    const isMariaDb = this.#isMariaDb.get(connection) as boolean;
    const zone: Zone = {
      name: use.timezone,
      offset: Math.min(WIDEST_OFFSET, offsetAt(use.timezone, clock?.() ?? Date.now())),
    };
    const seconds = Math.ceil(use.timeout / 1000) + 2;
    // The server's own limits end the work of a process that was killed or frozen.
    const settings = [
      'names utf8mb4',
      `time_zone = '${FixedOffsetZone.instance(zone.offset / MINUTE).formatOffset(0, 'short')}'`,
      "sql_mode = concat_ws(',', nullif(trim(both ',' from replace(replace(@@sql_mode, 'NO_BACKSLASH_ESCAPES', ''), ',,', ',')), ''), 'STRICT_ALL_TABLES')",
      `sql_select_limit = 18446744073709551615, group_concat_max_len = 16000000, wait_timeout = 30, net_write_timeout = ${seconds}`,
      // MySQL keeps 1,024 warnings by itself, and lets only an administrator change that.
      isMariaDb ? `max_statement_time = ${seconds}, max_error_count = 1024` : `max_execution_time = ${seconds * 1000}`,
      ...(clock ? [`timestamp = ${clock() / 1000}`] : []),
      ...(mark
        ? [`@rowbell_origin = ${textLiteral(mark.origin ?? '')}, @rowbell_user = ${textLiteral(mark.user ?? '')}`]
        : []),
    ];
    await send(connection, `set ${settings.join(', ')}`);
    await send(connection, `do get_lock(${workLock(await workName(), 'connection_id()')}, 0)`);
    // At SERIALIZABLE a read locks its rows, which is the only way to keep them from changing before they are written.
    const level = use.repeatable ? 'serializable' : 'repeatable read';
    await send(
      connection,
      `set session transaction isolation level ${level}, ${access === 'read' ? 'read only' : 'read write'}`,
    );
    const xid = use.ddl ? undefined : `rowbell-${randomUUID()}`;
    await send(connection, xid ? `xa start '${xid}'` : 'start transaction');
    const session = new MysqlSession(connection, xid, zone, isMariaDb, signal, use.debug);
    if (mark) session.performedBefore = !(await markPerformed(session, mark.id));
    return session;
  }

  /** Counts this role's sessions that are at work, or the one with this id, and kills what it is told to. */
  async #kill(access: Access, what?: 'query' | 'connection', only?: number): Promise<number> {
    const connection = connectAlone(this.settings.url(access));
    try {
      const found = await send(
        connection,
        `select id from information_schema.processlist where db = database() and user = substring_index(user(), '@', 1)
         and is_used_lock(${workLock(await this.settings.workName(), 'id')}) = id ${only ? `and id = ${only}` : ''}`,
        PATIENCE_ALONE,
      );
      // It may have ended meanwhile.
      for (const row of what ? found : [])
        await send(connection, `kill ${what} ${Number(Object.values(row)[0])}`, PATIENCE_ALONE).catch(() => {});
      return found.length;
    } finally {
      connection.end(() => {});
    }
  }
}
