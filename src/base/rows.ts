/** A value is PostgreSQL's text for it, so that nothing is rounded or moved between zones on the way. */
export type Value = string | null;

export type Row = Value[];

export interface Column {
  name: string;
  /** As PostgreSQL writes it in a cast. */
  type: string;
}

export interface Typed {
  type: string;
  value: Value;
}

/** In characters, which is near enough to bytes for a limit. */
export function sizeOfRow(row: Row): number {
  let size = 0;
  for (const value of row) size += value?.length ?? 0;
  return size;
}

/** Rows are handled a page at a time, which holds at most so many, and about so much. */
export const PAGE_ROWS = 2000;

export const PAGE_BYTES = 8_000_000;

export function* inPages<T extends { size: number }>(items: T[]): Generator<T[]> {
  let [first, bytes] = [0, 0];
  for (const [at, { size }] of items.entries()) {
    bytes += size;
    if (bytes < PAGE_BYTES && at < items.length - 1) continue;
    yield items.slice(first, at + 1);
    [first, bytes] = [at + 1, 0];
  }
}

export function typedRow(columns: Column[], row: Row): Record<string, Typed> {
  return Object.fromEntries(columns.map(({ name, type }, index) => [name, { type, value: row[index] ?? null }]));
}

export function plainRow(columns: Column[], row: Row): Record<string, Value> {
  return Object.fromEntries(columns.map(({ name }, index) => [name, row[index] ?? null]));
}
