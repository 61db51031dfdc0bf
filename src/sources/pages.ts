import type { Socket } from 'node:net';
import { PAGE_BYTES, PAGE_ROWS, type Row, sizeOfRow } from '../base/rows.ts';
import { RowTooLarge } from './errors.ts';

const LARGEST_ROW = 8_000_000;
/** The driver holds a row whole before it shows it. A character takes at most three bytes for each that it counts as. */
const MOST_UNREAD = 4 * LARGEST_ROW;

/** Where a driver puts what arrives. */
export interface Sink {
  row(row: Row): void;
  end(error?: Error): void;
}

/** A query's rows as they arrive. A cursor is asked for a number of rows, and so cannot bound a page by its bytes. */
export async function* pagesOf(socket: Socket, start: (sink: Sink) => void): AsyncGenerator<Row[]> {
  const ready: Row[][] = [];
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
  const onRow = (row: Row): void => {
    unread = 0;
    const size = sizeOfRow(row);
    if (size > LARGEST_ROW) refuse();
    if (ending) return;
    bytes += size;
    if (rows.push(row) < PAGE_ROWS && bytes < PAGE_BYTES) return;
    // The server works on the next page while one is used, and then waits.
    if (ready.push(rows) > 1) socket.pause();
    [rows, bytes] = [[], 0];
    wake();
  };
  socket.on('data', onData);
  start({
    row: onRow,
    end(error) {
      if (!error && !ending) ready.push(rows);
      end(error);
    },
  });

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
