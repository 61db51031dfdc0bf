import type { Socket } from 'node:net';
import pg from 'pg';
import type { Column, Row, Value } from '../../base/rows.ts';
import { verbOf } from '../../definitions/alert/statement.ts';
import { type Bound, describeRun, fillIn, requireDialect } from '../binds.ts';
import type { Page, Session } from '../driver.ts';
import { pagesOf, type Sink } from '../pages.ts';
import { postgresCatalog } from './catalog.ts';
import { postgresInstallation } from './installation.ts';

/** The driver's own parsers would move dates, drop microseconds and round numbers. */
export const AS_TEXT = { getTypeParser: () => (value: string) => value };

// The driver remembers a name for the life of a connection, though DISCARD ALL makes the server forget it.
let preparedSoFar = 0;

/** PostgreSQL has no "=" for these, or one that is not equality. */
const WITHOUT_EQUALITY = /^(json|jsonpath|xml|point|line|lseg|box|path|polygon|circle)(\[\])?$/;

/** Each bind gets its type, since PostgreSQL guesses wrong or not at all in `:x is null` and `current_date - :x`. */
export function parameters(bound: Bound): { text: string; values: Value[] } {
  const names = Object.keys(bound.values);
  const values = Object.values(bound.values).map(({ value }) => value);
  const text = fillIn(bound, ({ type }, name) => `($${names.indexOf(name) + 1}::${type})`);
  if (!bound.narrowTo) return { text, values };
  const conditions = Object.entries(bound.narrowTo)
    .filter(([, { type }]) => !WITHOUT_EQUALITY.test(type))
    .map(
      ([name, { type, value }]) =>
        `${pg.escapeIdentifier(name)} ${value === null ? 'is null' : `= $${values.push(value)}::${type}`}`,
    );
  return { text: `select * from (${text}\n) as found where ${['true', ...conditions].join(' and ')}`, values };
}

export class PostgresSession implements Session {
  committing = false;
  performedBefore = false;
  readonly catalog = postgresCatalog(this);
  readonly own = postgresInstallation(this);
  readonly #prepared = new Map<string, string>();

  constructor(
    readonly client: pg.ClientBase,
    private readonly typeNames: Map<number, string>,
    readonly signal: AbortSignal,
    private readonly rewrite: (statement: string) => string,
    private readonly debug?: (message: string) => void,
  ) {}

  async run(bound: Bound): Promise<{ command: string; count: number | null }> {
    const began = performance.now();
    const { command, rowCount } = await this.#send(bound);
    this.debug?.(describeRun(bound, began, rowCount ?? 0));
    return { command, count: rowCount };
  }

  async rows<T>(text: string, values: unknown[] = []): Promise<T[]> {
    this.signal.throwIfAborted();
    return (await this.client.query(text, values)).rows;
  }

  async script(text: string): Promise<void> {
    await this.rows(this.rewrite(text));
  }

  async *stream(bound: Bound, often = false): AsyncGenerator<Page> {
    this.signal.throwIfAborted();
    const began = performance.now();
    const { text, values } = this.#parameters(bound);
    if (often && !this.#prepared.has(text)) this.#prepared.set(text, `rowbell_${++preparedSoFar}`);
    const config = {
      name: this.#prepared.get(text),
      text,
      values,
      types: AS_TEXT,
      rowMode: 'array',
      queryMode: 'extended',
    };
    let [count, columns]: [number, Column[] | undefined] = [0, undefined];
    const start = (sink: Sink): void => {
      const query = new pg.Query<Row>(config as pg.QueryConfig);
      query.on('row', (row, result) => {
        columns ??= this.#columns(result?.fields ?? []);
        sink.row(row);
      });
      query.on('error', sink.end).on('end', ({ fields }) => {
        columns ??= this.#columns(fields);
        sink.end();
      });
      this.client.query(query);
    };
    for await (const rows of pagesOf((this.client as pg.Client).connection.stream as Socket, start)) {
      this.signal.throwIfAborted();
      count += rows.length;
      yield { columns: columns ?? [], rows };
    }
    this.debug?.(describeRun(bound, began, count));
  }

  /** A cursor takes only a query that writes nothing. */
  async describe(bound: Bound): Promise<Column[]> {
    await this.#send(bound, 'declare rowbell_probe cursor for ');
    const { fields } = await this.client.query('fetch 0 from rowbell_probe');
    await this.client.query('close rowbell_probe');
    return this.#columns(fields);
  }

  async examine(bound: Bound): Promise<boolean> {
    if (!['select', 'insert', 'update', 'delete', 'merge'].includes(verbOf(bound.statement))) return false;
    await this.#send(bound, 'explain ');
    return true;
  }

  /** Where row-level security would hide rows from the writer, it fails as for a missing permission. */
  async readOnly<T>(work: () => Promise<T>): Promise<T> {
    await this.rows('savepoint reading; set local transaction_read_only = on; set local row_security = off');
    try {
      return await work();
    } finally {
      if (!this.signal.aborted) await this.rows('rollback to savepoint reading');
    }
  }

  async standBy(): Promise<boolean> {
    await this.rows('set local idle_in_transaction_session_timeout = 0');
    return true;
  }

  async commit(): Promise<void> {
    this.signal.throwIfAborted();
    this.committing = true;
    await this.client.query('commit');
  }

  #columns(fields: pg.FieldDef[]): Column[] {
    return fields.map(({ name, dataTypeID }) => ({ name, type: this.typeNames.get(dataTypeID) ?? 'text' }));
  }

  #parameters(bound: Bound): { text: string; values: Value[] } {
    requireDialect(bound, 'postgres');
    const { text, values } = parameters(bound);
    return { text: this.rewrite(text), values };
  }

  /** The extended protocol takes one statement, so no `; commit` can ride along. */
  async #send(bound: Bound, before = ''): Promise<pg.QueryResult> {
    this.signal.throwIfAborted();
    const { text, values } = this.#parameters(bound);
    const config = { text: before + text, values, types: AS_TEXT, queryMode: 'extended' };
    return new Promise<pg.ResultBuilder>((resolve, reject) => {
      // The driver keeps the rows that nobody listens for, and a statement may return any number.
      const query = new pg.Query(config as pg.QueryConfig).on('row', () => {});
      this.client.query(query.on('error', reject).on('end', resolve));
    }).catch((error) => {
      if (error.position)
        error.statementLine = [...config.text].slice(0, Number(error.position)).filter((each) => each === '\n').length;
      throw error;
    });
  }
}

/** With -1, `bpchar` keeps that name: cast to `character`, a value would be cut to one letter. */
export const TYPE_NAMES = `select t.oid, format_type(t.oid, -1) as name from pg_type t left join pg_type e on e.oid = t.typelem
  where t.typtype not in ('p', 'c') and coalesce(e.typtype not in ('p', 'c'), true)`;
