// What `when_changed` compares, and remembers.

import { type Column, plainRow, type Row, type Typed } from '../base/rows.ts';
import type { ExceptionState, Reason, Watched } from './judge.ts';
import { isSameValue } from './keys.ts';

type Told = ExceptionState['told'];

export class Watcher {
  readonly #watched: Column[];

  constructor(
    names: string[],
    private readonly columns: Column[],
  ) {
    this.#watched = columns.filter(({ name }) => names.includes(name));
  }

  #values(row: Row): Watched {
    const all = plainRow(this.columns, row);
    return Object.fromEntries(this.#watched.map(({ name }) => [name, all[name] ?? null]));
  }

  /** A column that has only now come to be watched has not changed. */
  differs(then: Watched | undefined, row: Row): boolean {
    if (!then || this.#watched.length === 0) return false;
    const now = this.#values(row);
    return this.#watched.some(
      ({ name, type }) => Object.hasOwn(then, name) && !isSameValue(type, then[name] ?? null, now[name] ?? null),
    );
  }

  /** What its readers last heard, where the row is no longer so. A report that is retried has reached nobody. */
  #previous(told: Told, row: Row, reason: Reason): Watched | undefined {
    const heard = reason === 'retry' ? told?.before : told?.now;
    return this.differs(heard, row) ? heard : undefined;
  }

  /** For a report's templates. */
  extras(told: Told, row: Row, reason: Reason): Record<string, Typed> | undefined {
    const previous = this.#previous(told, row, reason);
    if (!previous) return undefined;
    const values = { ...this.#values(row), ...previous };
    return Object.fromEntries(
      this.#watched.map(({ name, type }) => [`previous.${name}`, { type, value: values[name] ?? null }]),
    );
  }

  /** After a verdict that reported it, or took it as known. */
  reported(told: Told, row: Row, reason: Reason): Told {
    if (this.#watched.length === 0) return null;
    return { now: this.#values(row), before: reason === 'baseline' ? undefined : this.#previous(told, row, reason) };
  }

  /** After any other. */
  kept(told: Told, row: Row): Told {
    if (this.#watched.length === 0) return null;
    const isWhole = told && this.#watched.every(({ name }) => Object.hasOwn(told.now, name));
    return isWhole ? told : { ...told, now: { ...this.#values(row), ...told?.now } };
  }
}
