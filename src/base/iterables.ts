export function* upTo(times: Iterable<number>, limit: number): Generator<number> {
  for (const time of times) {
    if (time > limit) return;
    yield time;
  }
}

export function take<T>(items: Iterable<T>, count: number): T[] {
  const taken: T[] = [];
  if (count > 0) for (const item of items) if (taken.push(item) >= count) break;
  return taken;
}
