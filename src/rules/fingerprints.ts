import type { Digest } from './keys.ts';

const FLAGS = 16;
const ROW = 17;
const SETTLED = 1;
const SEEN = 2;

/**
 * The open exceptions of a scope, packed: a key's hash and a flag each, and a row's hash where rows are followed.
 * A million fit in 25 or 41 MB, where a Set of strings would take several times that and keep the collector busy.
 */
export class Fingerprints {
  readonly size: number;
  readonly #packed: Buffer;
  readonly #width: number;
  /** One past the place of each. */
  readonly #slots: Uint32Array;
  /** Rows mostly come in the order that they were stored in, and a look at the next one spares two cache misses. */
  #next = 0;

  constructor(packed: Buffer, withRows: boolean) {
    this.#width = withRows ? ROW + 16 : ROW;
    this.#packed = packed;
    this.size = packed.length / this.#width;
    this.#slots = new Uint32Array(2 ** Math.ceil(Math.log2(this.size * 2 + 2)));
    const mask = this.#slots.length - 1;
    for (let at = 0; at < packed.length; at += this.#width) {
      let slot = packed.readInt32LE(at + 4) & mask;
      while (this.#slots[slot] !== 0) slot = (slot + 1) & mask;
      this.#slots[slot] = at + 1;
    }
  }

  /** Marks a key as found. True where that is all there is to do: it is settled, and its row is as stored. */
  see(key: Digest, row?: Digest): boolean {
    const at = this.#matches(this.#next, key) ? this.#next : this.#find(key);
    if (at < 0) return false;
    this.#next = at + this.#width;
    const flags = this.#packed[at + FLAGS] as number;
    this.#packed[at + FLAGS] = flags | SEEN;
    return (flags & SETTLED) !== 0 && (row === undefined || this.#matches(at + ROW, row));
  }

  has(key: Digest): boolean {
    return this.#find(key) >= 0;
  }

  /** The keys that were not found, in hex, a page at a time. */
  *missing(size: number): Generator<string[]> {
    let keys: string[] = [];
    for (let at = 0; at < this.#packed.length; at += this.#width) {
      if (((this.#packed[at + FLAGS] as number) & SEEN) === 0) keys.push(this.#packed.toString('hex', at, at + 16));
      if (keys.length < size) continue;
      yield keys;
      keys = [];
    }
    if (keys.length > 0) yield keys;
  }

  #find(key: Digest): number {
    const mask = this.#slots.length - 1;
    let slot =
      (key.charCodeAt(4) | (key.charCodeAt(5) << 8) | (key.charCodeAt(6) << 16) | (key.charCodeAt(7) << 24)) & mask;
    for (; this.#slots[slot] !== 0; slot = (slot + 1) & mask) {
      const at = (this.#slots[slot] as number) - 1;
      if (this.#matches(at, key)) return at;
    }
    return -1;
  }

  #matches(at: number, bytes: Digest): boolean {
    for (let index = 0; index < 16; index++) if (this.#packed[at + index] !== bytes.charCodeAt(index)) return false;
    return true;
  }
}
