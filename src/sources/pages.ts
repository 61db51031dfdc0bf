import type { Socket } from 'node:net';
import pg from 'pg';
import { PAGE_BYTES, PAGE_ROWS, type Row, sizeOfRow } from '../base/rows.ts';
import { RowTooLarge } from './errors.ts';

const LARGEST_ROW = 8_000_000;
/** The driver holds a row whole before it shows it. A character takes at most three bytes for each that it counts as. */
const MOST_UNREAD = 4 * LARGEST_ROW;

interface Page {
  fields: pg.FieldDef[];
  rows: Row[];
}

/** A query's rows as they arrive. A cursor is asked for a number of rows, and so cannot bound a page by its bytes. */
export async function* pagesOf(client: pg.ClientBase, config: pg.QueryConfig): AsyncGenerator<Page> {
  const socket = (client as pg.Client).connection.stream as Socket;
  const query = new pg.Query<Row>({ ...config, rowMode: 'array', queryMode: 'extended' } as pg.QueryConfig);
  const ready: Page[] = [];
  let rows: Row[] = [];
  let [bytes, unread] = [0, 0];
  let ending: { error?: Error } | undefined;
  let wake = (): void => {};
  const end = (error?: Error): void => {
    ending ??= { error };
    wake();
  };
  const refuse = (): void =>
    end(new RowTooLarge('a row holds more than 8 MB. Leave the large column out, or cut it, as with left(note, 1000)'));
  const onData = ({ length }: Buffer): void => {
    unread += length;
    if (unread < MOST_UNREAD) return;
    refuse();
    socket.destroy();
  };
  query.on('row', (row, result) => {
    unread = 0;
    if (ending) return;
    const size = sizeOfRow(row);
    if (size > LARGEST_ROW) return refuse();
    bytes += size;
    if (rows.push(row) < PAGE_ROWS && bytes < PAGE_BYTES) return;
    // The server works on the next page while one is used, and then waits.
    if (ready.push({ fields: result?.fields ?? [], rows }) > 1) socket.pause();
    [rows, bytes] = [[], 0];
    wake();
  });
  query.on('error', end).on('end', ({ fields }) => {
    ready.push({ fields, rows });
    end();
  });
  socket.on('data', onData);
  client.query(query);
  try {
    for (;;) {
      if (ending?.error) throw ending.error;
      const page = ready.shift();
      if (ready.length <= 1) socket.resume();
      if (page) yield page;
      else if (ending) return;
      else
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
    }
  } finally {
    // Where the reader has stopped early, the rest is thrown away.
    end();
    socket.off('data', onData).resume();
  }
}
