// Every list is paged, sortable and can be downloaded. Its place and order are in the page's address, under its id.

import { HTTPException } from 'hono/http-exception';
import type { Child } from 'hono/jsx';
import { DateTime } from 'luxon';
import { csv } from '../base/csv.ts';
import type { Row } from '../base/rows.ts';
import { CSV_TYPE } from '../mail/attachment.ts';
import type { Listed, Order } from '../store/listing.ts';
import { brief, PAGE_SIZE, type Sorting, Table, Time } from './parts.tsx';
import { download } from './security.ts';
import type { Visit } from './visit.ts';

type Plain = string | number | Date | null | undefined;

export interface ListColumn<Item> {
  name: string;
  /** What is downloaded, and shown where there is no `cell`. Without it, the column is only shown. */
  value?(item: Item): Plain;
  /** With null, the column is only downloaded. */
  cell?: ((item: Item) => Child) | null;
  /** The store's name for this order. An array is sorted by any `value`. */
  sort?: string;
}

export interface ListOptions<Item> {
  id: string;
  items: Listed<Item> | Item[];
  columns: ListColumn<Item>[];
  empty?: string;
  total?: number;
  size?: number;
  /** Draws a page in place of the table. */
  draw?(shown: Item[]): Child;
}

const byValue = new Intl.Collator('en', { numeric: true }).compare;

function compare(a: Plain, b: Plain): number {
  const [x, y] = [Number(a ?? Number.NaN), Number(b ?? Number.NaN)];
  return Number.isNaN(x - y) ? byValue(String(a ?? ''), String(b ?? '')) : x - y;
}

function fromArray<Item>(items: Item[], columns: ListColumn<Item>[]): Listed<Item> {
  const sorted = ({ sort, descending }: Order): Item[] => {
    const value = columns.find(({ name }) => name === sort)?.value;
    return value ? items.toSorted((a, b) => compare(value(a), value(b)) * (descending ? -1 : 1)) : items;
  };
  return {
    page: async (order, offset, limit) => sorted(order).slice(offset, offset + limit),
    async *all(order) {
      yield sorted(order);
    },
  };
}

/** Each holds a connection to the store for as long as its reader takes. */
const MOST_DOWNLOADS = 5;
let downloads = 0;

function asFile<Item>(c: Visit, id: string, pages: AsyncIterable<Item[]>, columns: ListColumn<Item>[]): HTTPException {
  if (downloads >= MOST_DOWNLOADS)
    return new HTTPException(429, { message: 'Too many downloads are under way. Please try again shortly.' });
  const text = (value: Plain): string | null =>
    value instanceof Date
      ? DateTime.fromJSDate(value, { zone: c.var.zone }).toFormat('yyyy-MM-dd HH:mm:ssZZ')
      : (value?.toString() ?? null);
  async function* rows(): AsyncGenerator<Row[]> {
    downloads++;
    try {
      for await (const page of pages) yield page.map((item) => columns.map(({ value }) => text(value?.(item))));
    } finally {
      downloads--;
    }
  }
  const content = csv(
    columns.map(({ name }) => name),
    rows(),
  );
  return new HTTPException(200, { res: download(c, `${id}.csv`, content, CSV_TYPE) });
}

/** This page's address with other parameters, at the list of this id. */
export function linkWith(c: Visit, changes: Record<string, string | undefined>, id?: string): string {
  const { pathname, searchParams } = new URL(c.req.url);
  for (const [name, value] of Object.entries(changes))
    value === undefined ? searchParams.delete(name) : searchParams.set(name, value);
  return `${pathname}${searchParams.size > 0 ? `?${searchParams}` : ''}${id ? `#${id}` : ''}`;
}

export const pageNumber = (c: Visit, id: string): number =>
  Number(/^[1-9]\d{0,6}$/.exec(c.req.query(`${id}.page`) ?? '')?.[0] ?? 1);

/** One page of it, with the items on that. Where the list is asked for as a file, it throws that answer. */
export async function listOf<Item>(
  c: Visit,
  options: ListOptions<Item>,
): Promise<{ view: Child; shown: Item[]; any: boolean }> {
  const { id, items, columns, empty, draw, size = PAGE_SIZE } = options;
  const isArray = Array.isArray(items);
  const source = isArray ? fromArray(items, columns) : items;
  const order = { sort: c.req.query(`${id}.sort`), descending: c.req.query(`${id}.order`) === 'desc' };
  if (c.req.query('download') === id)
    throw asFile(
      c,
      id,
      source.all(order),
      columns.filter(({ value }) => value),
    );

  const number = pageNumber(c, id);
  const offset = (number - 1) * size;
  const found = await source.page(order, offset, size + 1);
  const [shown, more] = [found.slice(0, size), found.length > size];
  const total = isArray ? items.length : more || shown.length === 0 ? options.total : offset + shown.length;
  const visible = columns.filter(({ cell }) => cell !== null);
  const sorting = visible.map(({ name, value, sort: stored }): Sorting | undefined => {
    const sort = isArray ? value && name : stored;
    const now = order.sort === sort ? (order.descending ? 'descending' : 'ascending') : undefined;
    const changes = {
      [`${id}.sort`]: sort,
      [`${id}.order`]: now === 'ascending' ? 'desc' : undefined,
      [`${id}.page`]: undefined,
    };
    return sort ? { href: linkWith(c, changes, id), now } : undefined;
  });
  const plain = (value: Plain): Child =>
    value instanceof Date ? <Time at={value} /> : typeof value === 'string' ? brief(value) : value;
  const toPage = (wanted: number): string =>
    linkWith(c, { [`${id}.page`]: wanted > 1 ? String(wanted) : undefined }, id);
  const view = (
    <div class="list" id={id}>
      {draw && shown.length > 0 && (
        <div class="pager">
          <span class="muted">Sort by</span>
          {sorting.map(
            (each, index) =>
              each && (
                <a href={each.href} aria-current={each.now && 'true'}>
                  {visible[index]?.name} {each.now && (each.now === 'ascending' ? '↑' : '↓')}
                </a>
              ),
          )}
        </div>
      )}
      {draw?.(shown) ?? (
        <Table
          head={visible.map(({ name }) => name)}
          sorting={sorting}
          empty={number > 1 ? 'There are no more.' : empty}
          rows={shown.map((item) => visible.map(({ cell, value }) => (cell ? cell(item) : plain(value?.(item)))))}
        />
      )}
      {(shown.length > 0 || number > 1) && (
        <div class="pager">
          {(more || number > 1) && shown.length > 0 && (
            <span class="muted">
              {offset + 1}–{offset + shown.length}
              {total !== undefined && ` of ${total.toLocaleString('en')}`}
            </span>
          )}
          {number > 1 && (
            <a href={toPage(number - 1)} rel="prev">
              ← Previous
            </a>
          )}
          {more && (
            <a href={toPage(number + 1)} rel="next">
              Next →
            </a>
          )}
          <a class="file" href={linkWith(c, { download: id, [`${id}.page`]: undefined })}>
            Download CSV
          </a>
        </div>
      )}
    </div>
  );
  return { view, shown, any: shown.length > 0 || number > 1 };
}
