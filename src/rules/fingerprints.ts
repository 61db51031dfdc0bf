import type { Digest } from './keys.ts';

const SIZE = 33;
const FLAGS = 32;
const SETTLED = 1;
const SEEN = 2;

/**
 * The open exceptions of a scope, packed: a key's hash, a row's hash and a flag each.
 * A million fit in 45 MB, where a Set of strings would take several times that and keep the collector busy.
 */
export class Fingerprints {
  readonly size: number;
  readonly #pages: Buffer[];
  readonly #perPage: number;
  readonly #slots: Int32Array;

  /** All pages but the last are of one size. */
  constructor(pages: Buffer[]) {
    this.#pages = pages;
    this.#perPage = (pages[0]?.length ?? 0) / SIZE;
    this.size = pages.reduce((sum, page) => sum + page.length / SIZE, 0);
    this.#slots = new Int32Array(2 ** Math.ceil(Math.log2(this.size * 2 + 2)));
    const mask = this.#slots.length - 1;
    let number = 0;
    for (const page of pages) {
      for (let at = 0; at < page.length; at += SIZE) {
        let slot = page.readInt32LE(at + 4) & mask;
        while (this.#slots[slot] !== 0) slot = (slot + 1) & mask;
        this.#slots[slot] = ++number;
      }
    }
  }

  /** Marks a key as found. True where that is all there is to do: it is settled, and its row is as stored. */
  see(key: Digest, row?: Digest): boolean {
    const index = this.#find(key);
    if (index < 0) return false;
    const page = this.#pages[Math.floor(index / this.#perPage)] as Buffer;
    const at = (index % this.#perPage) * SIZE;
    const flags = page[at + FLAGS] as number;
    page[at + FLAGS] = flags | SEEN;
    return (flags & SETTLED) !== 0 && (row === undefined || matches(page, at + 16, row));
  }

  has(key: Digest): boolean {
    return this.#find(key) >= 0;
  }

  #find(key: Digest): number {
    const mask = this.#slots.length - 1;
    let slot =
      (key.charCodeAt(4) | (key.charCodeAt(5) << 8) | (key.charCodeAt(6) << 16) | (key.charCodeAt(7) << 24)) & mask;
    for (; this.#slots[slot] !== 0; slot = (slot + 1) & mask) {
      const index = (this.#slots[slot] as number) - 1;
      const page = this.#pages[Math.floor(index / this.#perPage)] as Buffer;
      if (matches(page, (index % this.#perPage) * SIZE, key)) return index;
    }
    return -1;
  }

  /** The keys that were not found, in hex, a page at a time. */
  *missing(size: number): Generator<string[]> {
    let keys: string[] = [];
    for (const page of this.#pages) {
      for (let at = 0; at < page.length; at += SIZE) {
        if (((page[at + FLAGS] as number) & SEEN) === 0) keys.push(page.toString('hex', at, at + 16));
        if (keys.length < size) continue;
        yield keys;
        keys = [];
      }
    }
    if (keys.length > 0) yield keys;
  }
}

function matches(page: Buffer, at: number, bytes: Digest): boolean {
  for (let index = 0; index < 16; index++) if (page[at + index] !== bytes.charCodeAt(index)) return false;
  return true;
}
