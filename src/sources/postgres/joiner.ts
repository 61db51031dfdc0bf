// `with`: results become temporary tables in the store, so that values stay exact and PostgreSQL does the work.

import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { UsageError } from '../../base/problem.ts';
import type { Column, Value } from '../../base/rows.ts';
import type { Dialect } from '../../definitions/alert/statement.ts';
import { isMoment, isNumeric, numberIn } from '../../templates/formats.ts';
import type { Page, Session, SourceSettings, Use } from '../driver.ts';
import { WRITERS } from '../driver.ts';
import { SourceBusy } from '../errors.ts';
import { Source } from '../source.ts';
import { PostgresDriver } from './driver.ts';
import type { PostgresSession } from './session.ts';

/** Fills a table from these pages, of which there is at least one. */
export type Load = (name: string, dialect: Dialect, pages: AsyncIterable<Page> | Page[]) => Promise<void>;

const ESCAPES: Record<string, string> = { '\\': '\\\\', '\n': '\\n', '\r': '\\r', '\t': '\\t' };
const SPECIAL = /[\\\n\r\t]/;

function writerOf({ type }: Column): (value: string) => string {
  if (type === 'money') return (value) => numberIn(value, type);
  // PostgreSQL has no day for MySQL's zero, and this one is before all others too.
  if (isMoment(type)) return (value) => (value.startsWith('0000-00-00') ? '-infinity' : value);
  if (isNumeric(type)) return (value) => value;
  return (value) => (SPECIAL.test(value) ? value.replace(/[\\\n\r\t]/g, (each) => ESCAPES[each] as string) : value);
}

/** A source's own type, such as an enum, is text here. */
async function createTable(session: PostgresSession, table: string, columns: Column[]): Promise<void> {
  const twice = columns.find(({ name }, at) => columns.findIndex((each) => each.name === name) < at);
  if (twice) throw new UsageError(`it has two columns named "${twice.name}". Rename one with AS`);
  const rows = await session.rows<{ name: string }>(
    "select format_type(oid, -1) as name from pg_type where typnamespace = 'pg_catalog'::regnamespace and typtype in ('b', 'r', 'm') and typname !~ '^_?(reg|money)'",
  );
  const known = new Set(rows.map(({ name }) => name));
  const typeOf = (type: string): string =>
    type === 'money' ? 'numeric' : known.has(type) ? type : type.endsWith('[]') ? 'text[]' : 'text';
  await session.rows(
    `create temporary table ${table} (${columns.map(({ name, type }) => `${pg.escapeIdentifier(name)} ${typeOf(type)}`).join(', ')})`,
  );
}

async function load(
  session: PostgresSession,
  name: string,
  dialect: Dialect,
  given: AsyncIterable<Page> | Page[],
): Promise<void> {
  const table = `pg_temp.${pg.escapeIdentifier(name)}`;
  const pages = (async function* () {
    yield* given;
  })();
  try {
    const first = (await pages.next()).value as Page;
    // MySQL's TIME is also a length of time, beyond a day and below zero.
    const isLength = ({ type }: Column): boolean => dialect === 'mysql' && type === 'time without time zone';
    await createTable(
      session,
      table,
      first.columns.map((each) => (isLength(each) ? { ...each, type: 'interval' } : each)),
    );
    const writers = first.columns.map(writerOf);
    const cell = (value: Value, at: number): string =>
      value === null ? '\\N' : (writers[at] as (value: string) => string)(value);
    const lines = ({ rows }: Page): string => rows.reduce((all, row) => `${all}${row.map(cell).join('\t')}\n`, '');
    async function* chunks(): AsyncGenerator<string> {
      yield lines(first);
      for await (const page of pages) yield lines(page);
    }
    await pipeline(chunks(), session.client.query(copyFrom(`copy ${table} from stdin`)), { signal: session.signal });
    await session.rows(`analyze ${table}`);
  } finally {
    await pages.return();
  }
}

export class Joiner {
  readonly #store: Source<PostgresSession>;
  #running = 0;

  constructor(settings: SourceSettings) {
    this.#store = new Source(settings, new PostgresDriver(settings));
  }

  /** `fill` makes the tables, and `work` can then only read. `signal` ends `fill` with the whole. */
  async join<T>(
    use: Use,
    fill: (load: Load, signal: AbortSignal) => Promise<void>,
    work: (session: Session) => Promise<T>,
  ): Promise<T> {
    if (this.#running >= WRITERS) throw new SourceBusy('waiting for other comparisons to end');
    this.#running++;
    return this.#store
      .write({ ...use, repeatable: true, onlyReads: true }, async (session) => {
        await session.rows(
          "set local idle_in_transaction_session_timeout = 0; set local work_mem = '128MB'; set local jit = off; set local search_path = pg_temp",
        );
        await fill((...part) => load(session, ...part), session.signal);
        await session.rows('set transaction read only');
        return work(session);
      })
      .finally(() => this.#running--);
  }

  close(): Promise<void> {
    return this.#store.close();
  }
}
