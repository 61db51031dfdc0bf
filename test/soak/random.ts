import { hash } from 'node:crypto';

/** The same choices for the same seed. Each user takes a name of its own, so that timing cannot reorder them. */
export class Random {
  #drawn = 0;

  constructor(seed, name) {
    this.prefix = `${seed}/${name}`;
  }

  between(low, high) {
    return low + (hash('sha256', `${this.prefix}/${this.#drawn++}`, 'buffer').readUInt32BE() % (high - low + 1));
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  shuffled(items) {
    const left = [...items];
    return items.map(() => left.splice(this.between(0, left.length - 1), 1)[0]);
  }
}
