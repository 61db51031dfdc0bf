import type { Column } from '../base/rows.ts';
import { hashTypedKey } from './keys.ts';

/** In hex, the exception that a silence of one key is about. Nothing, where it is the key of another action set or revision. */
export function silencedKey(
  { key: typed, key_hash, scope_id }: { key: string | null; key_hash?: string | null; scope_id?: number | null },
  scope: number,
  key: string[],
  columns: Column[],
  zone: string,
): string | undefined {
  if (key_hash) return scope_id === scope ? key_hash : undefined;
  try {
    return typed === null || key.length === 0 ? undefined : hashTypedKey(typed, key, columns, zone);
  } catch {
    return undefined;
  }
}
