import type pg from 'pg';
import type { Column, Row } from '../base/rows.ts';
import type { Bound } from './binds.ts';
import { pagesOf } from './pages.ts';

/** The driver's own parsers would move dates, drop microseconds and round numbers. */
export const AS_TEXT = { getTypeParser: () => (value: string) => value };

// The driver remembers a name for the life of a connection, though DISCARD ALL makes the server forget it.
let preparedSoFar = 0;

/** One transaction in a source. */
export class Session {
  /** From here on, a lost connection leaves the outcome unknown. */
  committing = false;
  readonly #prepared = new Map<string, string>();

  constructor(
    private readonly client: pg.ClientBase,
    private readonly typeNames: Map<number, string>,
    private readonly signal: AbortSignal,
    private readonly rewrite: (statement: string) => string,
    private readonly debug?: (message: string) => void,
  ) {}

  /** The extended protocol takes one statement, so no `; commit` can ride along. */
  async run({ text, values }: Bound): Promise<pg.QueryResult> {
    this.signal.throwIfAborted();
    const began = performance.now();
    const result = await this.client.query({
      text: this.rewrite(text),
      values,
      queryMode: 'extended',
    } as pg.QueryConfig);
    this.#note(text, began, result.rowCount ?? 0);
    return result;
  }

  /** For Rowbell's own statements. */
  async rows<T>(text: string, values: unknown[] = []): Promise<T[]> {
    this.signal.throwIfAborted();
    return (await this.client.query(text, values)).rows;
  }

  /** Gives at least one page, so that the columns of an empty result are known too. */
  async *stream({ text, values }: Bound, name?: string): AsyncGenerator<{ columns: Column[]; rows: Row[] }> {
    this.signal.throwIfAborted();
    const began = performance.now();
    let count = 0;
    let columns: Column[] | undefined;
    for await (const { fields, rows } of pagesOf(this.client, {
      name,
      text: this.rewrite(text),
      values,
      types: AS_TEXT,
    })) {
      this.signal.throwIfAborted();
      columns ??= this.#columns(fields);
      count += rows.length;
      yield { columns, rows };
    }
    this.#note(text, began, count);
  }

  /** As `stream`, for a query that runs many times: it is planned once. */
  streamAgain(bound: Bound): AsyncGenerator<{ columns: Column[]; rows: Row[] }> {
    const name = this.#prepared.get(bound.text) ?? `rowbell_${++preparedSoFar}`;
    this.#prepared.set(bound.text, name);
    return this.stream(bound, name);
  }

  /** The columns of a query, without running it. A cursor takes only a query that writes nothing. */
  async describe({ text, values }: Bound): Promise<Column[]> {
    await this.run({ text: `declare rowbell_probe cursor for ${text}`, values });
    const { fields } = await this.client.query('fetch 0 from rowbell_probe');
    await this.client.query('close rowbell_probe');
    return this.#columns(fields);
  }

  /**
   * Reads within a write, and leaves nothing behind. Where row-level security would hide rows from the writer, it fails
   * as for a missing permission.
   */
  async readOnly<T>(work: () => Promise<T>): Promise<T> {
    await this.rows('savepoint reading; set local transaction_read_only = on; set local row_security = off');
    try {
      return await work();
    } finally {
      if (!this.signal.aborted) await this.rows('rollback to savepoint reading');
    }
  }

  async commit(): Promise<void> {
    this.signal.throwIfAborted();
    this.committing = true;
    await this.client.query('commit');
  }

  #columns(fields: pg.FieldDef[]): Column[] {
    return fields.map(({ name, dataTypeID }) => ({ name, type: this.typeNames.get(dataTypeID) ?? 'text' }));
  }

  #note(text: string, began: number, rows: number): void {
    this.debug?.(`${text.trim()}\n→ ${rows} rows in ${Math.round(performance.now() - began)} ms`);
  }
}

/** With -1, `bpchar` keeps that name: cast to `character`, a value would be cut to one letter. */
export const TYPE_NAMES = `select t.oid, format_type(t.oid, -1) as name from pg_type t left join pg_type e on e.oid = t.typelem
  where t.typtype not in ('p', 'c') and coalesce(e.typtype not in ('p', 'c'), true)`;
