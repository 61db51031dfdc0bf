import { plainRow, type Value } from '../base/rows.ts';
import type { Alert } from '../definitions/alert/alert.ts';
import type { Context } from '../engine/context.ts';
import { keyInWords } from '../rules/keys.ts';
import { type ExceptionRef, hitsAmong, hitsHolding, liveScopes, type NamedScope } from '../store/exception-lists.ts';
import { hashIn } from './why.ts';

/** A whole key is looked up by its hash, among any number. A part of a value takes reading, of at most this many open rows. */
const MOST_READ = 20_000;
export const MOST_HITS = 500;

export interface FoundException extends ExceptionRef {
  alert: string;
  label: string;
  status: 'open' | 'resolved' | 'past';
  first_seen: Date | null;
  values: Record<string, Value>;
}

/** Those with this very key come first. `keysOnly` are the alerts with too many exceptions to look into each. */
export async function findExceptionsBy(
  context: Context,
  text: string,
): Promise<{ found: FoundException[]; isCut: boolean; keysOnly: string[] }> {
  const { store } = context;
  const scopes = new Map<number, NamedScope & { definition: Alert }>();
  const refs: ExceptionRef[] = [];
  const [read, keysOnly] = [[] as number[], new Set<string>()];
  let room = MOST_READ;
  for (const scope of (await liveScopes(store)).sort((a, b) => a.open - b.open)) {
    const definition = await context.revision(scope.revision_id);
    scopes.set(scope.id, { ...scope, definition });
    room -= scope.open;
    if (room >= 0) read.push(scope.id);
    else keysOnly.add(scope.alert);
    try {
      const key = hashIn(definition, scope, text);
      if (key) refs.push({ scope: scope.id, key });
    } catch {
      // The text is no key of this type.
    }
  }
  const [exact, holding] = await Promise.all([
    hitsAmong(store, refs),
    hitsHolding(store, read, text, Math.ceil(MOST_READ / Math.max(1, read.length)), MOST_HITS + 1),
  ]);
  const hits = new Map([...exact, ...holding.slice(0, MOST_HITS)].map((hit) => [`${hit.scope}/${hit.key}`, hit]));
  const found = [...hits.values()].map(({ scope, key, row, first_seen, resolved_at }): FoundException => {
    const { alert, definition, action_set, columns } = scopes.get(scope) as NamedScope & { definition: Alert };
    const values = row?.length ? plainRow(columns, row) : {};
    const label = row?.length ? keyInWords(definition.keys[action_set] ?? [], values) : text;
    return { scope, key, alert, label, status: row ? (resolved_at ? 'resolved' : 'open') : 'past', first_seen, values };
  });
  return { found, isCut: holding.length > MOST_HITS, keysOnly: [...keysOnly] };
}
