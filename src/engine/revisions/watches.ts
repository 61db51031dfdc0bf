import { UsageError } from '../../base/problem.ts';
import type { Sql, Transaction } from '../../store/database.ts';
import { deleteWatch, listWatches, putWatch, type WatchRecord } from '../../store/watches.ts';

export interface WatchDifference {
  name: string;
  change: 'new' | 'changed' | 'unchanged' | 'dropped';
  wanted?: WatchRecord;
  /** Whether its subscriptions no longer name a row of it. */
  orphaned: boolean;
}

/** Refuses to end people's subscriptions without `reset`. `sql` is absent where the store has no tables yet. */
export async function watchDifferences(
  sql: Sql | undefined,
  watches: WatchRecord[],
  reset: boolean,
): Promise<WatchDifference[]> {
  const stored = sql ? await listWatches(sql) : [];
  return [...new Set([...watches, ...stored].map(({ name }) => name))].map((name) => {
    const wanted = watches.find((each) => each.name === name);
    const before = stored.find((each) => each.name === name);
    const rows = (watch?: WatchRecord): string => JSON.stringify([watch?.source, watch?.relation, watch?.key_columns]);
    const orphaned = before !== undefined && rows(before) !== rows(wanted);
    if (orphaned && before.subscribed && !reset) {
      throw new UsageError(
        `The watch ${name} ${wanted ? 'now has another table or key' : 'is no longer in rowbell.yaml'}, and people subscribe to it. To end their subscriptions, pass --reset.`,
      );
    }
    const same = !orphaned && JSON.stringify(before?.definition) === JSON.stringify(wanted?.definition);
    return { name, wanted, orphaned, change: wanted ? (before ? (same ? 'unchanged' : 'changed') : 'new') : 'dropped' };
  });
}

/** An unchanged one is written too, since its table's column types may have changed. */
export async function reviseWatches(tx: Transaction, differences: WatchDifference[]): Promise<void> {
  for (const { name, wanted, orphaned } of differences) {
    if (orphaned) await deleteWatch(tx, name);
    if (wanted) await putWatch(tx, wanted);
  }
}
