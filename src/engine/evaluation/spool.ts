import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { PAGE_BYTES, PAGE_ROWS } from '../../base/rows.ts';
import { CheckFailure } from '../../rules/failures.ts';

/**
 * Holds the rows that need judging between the query and the commit, so that neither memory nor a connection to the
 * store is taken up meanwhile. The file has no name, so even a crash leaves no row on the disk.
 */
export class Spool<T> {
  #file?: FileHandle;
  readonly #sizes: number[] = [];
  #last: T[] = [];
  #bytes = 0;

  async add(items: T[], bytes: number): Promise<void> {
    this.#bytes += bytes;
    if (this.#last.push(...items) < PAGE_ROWS && this.#bytes < PAGE_BYTES) return;
    await this.#flush().catch(({ message }: Error) => {
      throw new CheckFailure(
        `the worker cannot keep the rows in its temporary folder ${tmpdir()} (${message}). Make room there, or set TMPDIR.`,
      );
    });
  }

  async #flush(): Promise<void> {
    if (!this.#file) {
      const path = join(tmpdir(), `rowbell-${randomUUID()}`);
      this.#file = await open(path, 'ax+', 0o600);
      await unlink(path);
    }
    // Not JSON, which Node 20 parses twenty times as slowly where the rows have ascending ids.
    const bytes = serialize(this.#last);
    this.#last = [];
    this.#bytes = 0;
    await this.#file.appendFile(bytes);
    this.#sizes.push(bytes.length);
  }

  /** The next is read and prepared while the caller waits for the store with one. */
  async *pages<Prepared>(prepare: (page: T[]) => Prepared): AsyncGenerator<Prepared> {
    let position = 0;
    const read = async (size: number | undefined): Promise<Prepared | undefined> => {
      if (size === undefined) return undefined;
      const buffer = Buffer.allocUnsafe(size);
      await this.#file?.read(buffer, 0, size, position);
      position += size;
      return prepare(deserialize(buffer));
    };
    let next = read(this.#sizes[0]);
    for (let index = 1; index <= this.#sizes.length; index++) {
      const page = (await next) as Prepared;
      next = read(this.#sizes[index]);
      // The caller may leave before it is awaited.
      next.catch(() => {});
      yield page;
    }
    if (this.#last.length > 0) yield prepare(this.#last);
  }

  async close(): Promise<void> {
    await this.#file?.close();
  }
}
