import type { Context } from '../context.ts';

/** One failure must not keep the rest from being fixed. */
export async function each<T>(context: Context, items: Iterable<T>, fix: (item: T) => Promise<unknown>): Promise<void> {
  for (const item of items) await fix(item).catch((error) => context.warn(error, 'the sweep will come back to this'));
}
