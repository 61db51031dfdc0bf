import type { Socket } from 'node:net';
import type { Connection, FieldPacket, ResultSetHeader } from 'mysql2';
import type { Column } from '../../base/rows.ts';
import { type Statement, tokensIn, verbOf } from '../../definitions/alert/statement.ts';
import { type Bound, describeRun } from '../binds.ts';
import type { Page, Session } from '../driver.ts';
import { isMismatch, ServerError } from '../errors.ts';
import { pagesOf, type Sink } from '../pages.ts';
import { mysqlCatalog, whyNotOnce } from './catalog.ts';
import { send, sendStreaming } from './connection.ts';
import { isLossy, serverError, translated } from './errors.ts';
import { mysqlInstallation } from './installation.ts';
import { needsNamedZone, textLiteral, withLiterals } from './literals.ts';
import type { Zone } from './values.ts';
import { spelling, typeOfField } from './values.ts';

const UNKNOWN_ZONE = 1298;
const READS = /^\W*(select|with|values|table|show)$/i;
const CHANGES_TABLES =
  /^(create|alter|drop|truncate|rename|lock|unlock|grant|revoke|flush|analyze|optimize|repair|load)$/;

/** MySQL counts a row that an upsert changes twice. */
function countOf({ words }: Statement, { affectedRows, info }: ResultSetHeader): number {
  const isUpsert = words[0] === 'replace' || words.join(' ').includes('on duplicate key update');
  return isUpsert ? Number(/^Records: (\d+)/.exec(info)?.[1] ?? Math.min(1, affectedRows)) : affectedRows;
}

/**
 * An XA transaction, in which the server refuses whatever would commit by itself: TRUNCATE, other DDL, or a procedure's COMMIT.
 * Without `xid` it is an ordinary one.
 */
export class MysqlSession implements Session {
  committing = false;
  performedBefore = false;
  #locking = false;
  readonly catalog = mysqlCatalog(this);
  readonly own = mysqlInstallation(this);

  constructor(
    private readonly connection: Connection,
    private readonly xid: string | undefined,
    readonly zone: Zone,
    readonly isMariaDb: boolean,
    private readonly signal: AbortSignal,
    private readonly debug?: (message: string) => void,
  ) {}

  rows<T = Record<string, string>>(sql: string): Promise<T[]> {
    this.signal.throwIfAborted();
    return send<T[]>(this.connection, sql);
  }

  async script(text: string): Promise<void> {
    const ends = /^\s*create (or replace )?(trigger|procedure|function)/i.test(text)
      ? []
      : [...tokensIn(text, 'mysql')].filter(({ token }) => token === ';');
    for (const [index, end] of [...ends.map(({ start }) => start), text.length].entries()) {
      const statement = text.slice(ends[index - 1]?.end, end);
      if (!tokensIn(statement, 'mysql').next().done) await this.rows(statement);
    }
  }

  async run(bound: Bound): Promise<{ command: string; count: number | null }> {
    const began = performance.now();
    const { statement } = bound;
    const isNamed = needsNamedZone(bound, this.zone) && (await this.#nameZone());
    this.signal.throwIfAborted();
    let [hasRows, rows] = [false, 0];
    const header = await sendStreaming(this.connection, withLiterals(bound, { ...this.zone, isNamed }), {
      fields() {
        hasRows = true;
      },
      row: () => rows++,
    });
    if (hasRows || header?.warningStatus) await this.#refuseLosses();
    if (isNamed) await this.rows('set time_zone = @rowbell_offset');
    const verb = verbOf(statement);
    const count = /^(call|set|do)$/.test(verb) ? null : header ? countOf(statement, header) : rows;
    this.debug?.(describeRun(bound, began, count ?? 0));
    return { command: verb.toUpperCase(), count };
  }

  async *stream(bound: Bound): AsyncGenerator<Page> {
    this.#requireRead(bound);
    const began = performance.now();
    let count = 0;
    for await (const page of this.pages(withLiterals(bound, this.zone, await this.#lockFor(bound)))) {
      count += page.rows.length;
      yield page;
    }
    this.debug?.(describeRun(bound, began, count));
  }

  async *pages(sql: string): AsyncGenerator<Page> {
    this.signal.throwIfAborted();
    const { connection, zone } = this;
    let columns: Column[] = [];
    let spellers: ReturnType<typeof spelling>[] = [];
    const start = (sink: Sink): void =>
      void sendStreaming(connection, sql, {
        fields(fields) {
          columns = columnsOf(fields);
          spellers = columns.map(({ type }) => spelling(type, zone));
        },
        row(row) {
          for (let at = 0; at < row.length; at++)
            if (row[at] !== null) row[at] = (spellers[at] as (value: unknown) => string)(row[at]);
          sink.row(row);
        },
      }).then(() => sink.end(), sink.end);
    for await (const rows of pagesOf((connection as unknown as { stream: Socket }).stream, start)) {
      this.signal.throwIfAborted();
      yield { columns, rows };
    }
    await this.#refuseLosses();
  }

  async describe(bound: Bound): Promise<Column[]> {
    this.#requireRead(bound);
    const columns = await this.#prepare(bound);
    if (columns.length === 0) throw new ServerError('this gives no rows, so it is no query', '25006');
    return columns;
  }

  async examine(bound: Bound): Promise<boolean> {
    const verb = verbOf(bound.statement);
    if (CHANGES_TABLES.test(verb))
      throw new ServerError(
        `MySQL cannot take ${verb.toUpperCase()} back, so it could not run exactly once. Let a "command" do it`,
        '42000',
      );
    await this.#prepare(bound);
    const why = await whyNotOnce(this, bound.statement);
    if (why) throw new ServerError(why, '42000');
    return true;
  }

  /** The locks that it takes stay. */
  async readOnly<T>(work: () => Promise<T>): Promise<T> {
    await this.rows('savepoint reading');
    this.#locking = true;
    const result = await work();
    this.#locking = false;
    await this.rows('rollback to savepoint reading');
    return result;
  }

  /** An UPDATE here takes a row as it is now, whatever the transaction saw before. */
  async standBy(): Promise<boolean> {
    await this.rows('set wait_timeout = 86400');
    return false;
  }

  async commit(): Promise<void> {
    if (this.xid) await this.rows(`xa end '${this.xid}'`);
    this.signal.throwIfAborted();
    this.committing = true;
    await send(this.connection, this.xid ? `xa commit '${this.xid}' one phase` : 'commit');
  }

  #requireRead({ statement }: Bound): void {
    const first = [...tokensIn(statement.text, 'mysql')].find(({ token }) => token !== '(')?.token ?? '';
    if (!READS.test(first)) throw new ServerError('a query may only read', '25006');
  }

  /** A shared lock that the action then raised would deadlock a writer who waits for it, and the server would fail that one. */
  async #lockFor(bound: Bound): Promise<string> {
    if (!this.#locking) return '';
    const exclusive = '\nfor update';
    return this.#prepare(bound, exclusive).then(
      () => exclusive,
      (error) => (isMismatch(error) ? '' : Promise.reject(error)),
    );
  }

  /** False where the server has no time zone tables. */
  #nameZone(): Promise<boolean> {
    return this.rows(`set @rowbell_offset = @@time_zone, time_zone = ${textLiteral(this.zone.name)}`).then(
      () => true,
      (error) => (error.errno === UNKNOWN_ZONE ? false : Promise.reject(error)),
    );
  }

  async #prepare(bound: Bound, ending?: string): Promise<Column[]> {
    this.signal.throwIfAborted();
    const sql = withLiterals(bound, this.zone, ending);
    return new Promise((resolve, reject) =>
      this.connection.prepare(sql, (error, prepared) => {
        if (error) return reject(translated(error));
        resolve(columnsOf((prepared as unknown as { columns: FieldPacket[] }).columns));
        this.connection.unprepare(sql);
      }),
    );
  }

  async #refuseLosses(): Promise<void> {
    const loss = (await this.rows('show warnings')).find(
      ({ Level, Code }) => Level !== 'Note' && isLossy(Number(Code)),
    );
    if (loss) throw serverError(Number(loss.Code), loss.Message as string);
  }
}

const columnsOf = (fields: FieldPacket[] = []): Column[] =>
  fields.map((field) => ({ name: field.name, type: typeOfField(field) }));
