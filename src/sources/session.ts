import type pg from 'pg';
import Cursor from 'pg-cursor';
import type { Column, Row } from '../templates/values.ts';
import type { Bound } from './binds.ts';

/** The driver's own parsers would move dates, drop microseconds and round numbers. */
export const AS_TEXT = { getTypeParser: () => (value: string) => value };

const PAGE = 2000;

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
    private readonly debug?: (message: string) => void,
  ) {}

  /** The extended protocol takes one statement, so no `; commit` can ride along. */
  async run({ text, values }: Bound): Promise<pg.QueryResult> {
    this.signal.throwIfAborted();
    const began = performance.now();
    const result = await this.client.query({ text, values, queryMode: 'extended' } as pg.QueryConfig);
    this.#note(text, began, result.rowCount ?? 0);
    return result;
  }

  /** For Rowbell's own statements. */
  async rows<T>(text: string, values: unknown[] = []): Promise<T[]> {
    this.signal.throwIfAborted();
    return (await this.client.query(text, values)).rows;
  }

  /** Gives at least one page, so that the columns of an empty result are known too. */
  async *stream({ text, values }: Bound): AsyncGenerator<{ columns: Column[]; rows: Row[] }> {
    const began = performance.now();
    let count = 0;
    const cursor = this.client.query(new Cursor<Row>(text, values, { rowMode: 'array', types: AS_TEXT }));
    const read = (): Promise<{ rows: Row[]; fields: pg.FieldDef[] }> => {
      this.signal.throwIfAborted();
      const page = new Promise<{ rows: Row[]; fields: pg.FieldDef[] }>((resolve, reject) =>
        cursor.read(PAGE, (error, rows, result) =>
          error ? reject(error) : resolve({ rows, fields: result?.fields ?? [] }),
        ),
      );
      // Its reader may have stopped before it arrives.
      page.catch(() => {});
      return page;
    };
    let page = await read();
    const columns = this.#columns(page.fields);
    for (;;) {
      // The server works on the next page while this one is used.
      const next = page.rows.length === PAGE ? read() : undefined;
      count += page.rows.length;
      yield { columns, rows: page.rows };
      if (!next) break;
      page = await next;
    }
    this.#note(text, began, count);
  }

  /** As `stream`, for a query that runs many times and mostly gives a few rows: planned once, and one round trip each. */
  async *streamAgain(bound: Bound): AsyncGenerator<{ columns: Column[]; rows: Row[] }> {
    this.signal.throwIfAborted();
    const began = performance.now();
    const name = this.#prepared.get(bound.text) ?? `rowbell_${++preparedSoFar}`;
    this.#prepared.set(bound.text, name);
    const text = `select * from (${bound.text}\n) as found limit ${PAGE}`;
    const { rows, fields } = await this.client.query<Row>({ name, text, values: bound.values, rowMode: 'array' });
    if (rows.length === PAGE) return yield* this.stream(bound);
    this.#note(bound.text, began, rows.length);
    yield { columns: this.#columns(fields), rows };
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
