// A list that can be sorted, paged and read whole.

import { PAGE_BYTES, PAGE_ROWS } from '../base/rows.ts';
import type { Sql, Store } from './database.ts';

export interface Listing<Found> {
  /** With no ORDER BY. */
  query: string;
  values: unknown[];
  /** Its order where none is asked for. */
  usual: string;
  /** Breaks the ties of one that is asked for. Default: `usual`. */
  ties?: string;
  /** By name, what it can be sorted by. */
  orders: Record<string, string>;
  found?: Found;
}

export interface Order {
  sort?: string;
  descending?: boolean;
}

export interface Listed<Item> {
  page(order: Order, offset: number, limit: number): Promise<Item[]>;
  all(order: Order): AsyncIterable<Item[]>;
}

function ordered({ query, usual, ties = usual, orders }: Listing<unknown>, { sort = '', descending }: Order): string {
  return `${query} order by ${Object.hasOwn(orders, sort) ? `${orders[sort]} ${descending ? 'desc' : 'asc'} nulls last, ${ties}` : usual}`;
}

export function pageOf<Found>(
  sql: Sql,
  listing: Listing<Found>,
  limit: number,
  order: Order = {},
  offset = 0,
): Promise<Found[]> {
  return sql.rows(`${ordered(listing, order)} limit ${Math.trunc(limit)} offset ${Math.trunc(offset)}`, listing.values);
}

/** From one snapshot. The server cuts off a reader who stalls, as it does any idle transaction. */
async function* allOf<Found>({ pool }: Store, listing: Listing<Found>, order: Order): AsyncGenerator<Found[]> {
  const client = await pool.connect();
  try {
    await client.query('begin read only');
    await client.query(`declare listed cursor for ${ordered(listing, order)}`, listing.values);
    for (let count = 10; ; ) {
      const { rows } = await client.query(`fetch ${count} from listed`);
      yield rows;
      if (rows.length < count) return;
      count = Math.min(PAGE_ROWS, count * 4, Math.ceil((count * PAGE_BYTES) / JSON.stringify(rows).length));
    }
  } finally {
    client.release(true);
  }
}

export function listed<Found, Item>(
  store: Store,
  listing: Listing<Found>,
  itemOf: (found: Found) => Item | Promise<Item>,
): Listed<Item> {
  return {
    page: async (order, offset, limit) => Promise.all((await pageOf(store, listing, limit, order, offset)).map(itemOf)),
    async *all(order) {
      for await (const page of allOf(store, listing, order)) yield Promise.all(page.map(itemOf));
    },
  };
}
