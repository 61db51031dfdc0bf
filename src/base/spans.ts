/** From the first number, up to but without the second: instants, or days. */
export type Span = [number, number];

/** Ascending, with no two that touch and none that is empty. */
export function mergeSpans(spans: readonly Span[]): Span[] {
  const merged: Span[] = [];
  for (const [from, to] of spans.toSorted((a, b) => a[0] - b[0])) {
    if (to <= from) continue;
    const last = merged.at(-1);
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else merged.push([from, to]);
  }
  return merged;
}

/** The index of the first item that passes, or the length. Every item after one that passes must pass too. */
export function firstIndex<T>(items: readonly T[], passes: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(items[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Those of some merged spans that reach into `from` up to `to`. */
export function overlapping(merged: readonly Span[], from: number, to: number): Span[] {
  return merged.slice(
    firstIndex(merged, (span) => span[1] > from),
    firstIndex(merged, (span) => span[0] >= to),
  );
}
