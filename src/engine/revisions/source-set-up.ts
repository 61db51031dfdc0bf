import { UsageError } from '../../base/problem.ts';
import { sourcesWritten } from '../../definitions/alert/alert.ts';
import type { Project } from '../../definitions/project/project.ts';
import type { Sql, Transaction } from '../../store/database.ts';
import { capturedSources } from '../../store/relays.ts';
import { listWatches, type WatchRecord } from '../../store/watches.ts';
import {
  alertNeed,
  lockCapture,
  type Need,
  planSource,
  reconcile,
  storedNeeds,
  watchNeed,
} from '../changes/capture.ts';
import type { Context } from '../context.ts';
import type { Inspection } from './inspect.ts';

export type Statements = Record<string, string[]>;

/** What the files ask of the sources. */
export interface Demands {
  needs: Need[];
  /** The sources that SQL actions write to. */
  writing: Set<string>;
  sources: string[];
}

/** `sql` is absent where the store has no tables yet. A DBA cannot be there at each first subscription, so `forDba` counts every watch. */
export async function demandsOf(
  context: Context,
  sql: Sql | undefined,
  { alerts }: Project,
  inspections: Map<string, Inspection>,
  watches: WatchRecord[],
  forDba = false,
): Promise<Demands> {
  const subscribed = (sql ? await listWatches(sql) : []).filter((watch) => watch.subscribed);
  const needs = [
    ...watches.map((watch) =>
      watchNeed(
        context,
        watch,
        forDba || subscribed.some(({ name, relation }) => name === watch.name && relation === watch.relation),
      ),
    ),
    ...alerts.flatMap(({ alert }) => {
      const table = inspections.get(alert.name)?.table;
      return table ? alertNeed(alert, table.name) : [];
    }),
  ];
  const writing = new Set(alerts.flatMap(({ alert }) => sourcesWritten(alert)));
  const sources = new Set([
    ...writing,
    ...needs.map(({ source }) => source),
    ...(sql ? await capturedSources(sql) : []),
  ]);
  return { needs, writing, sources: [...sources].filter((source) => source in context.settings.sources).sort() };
}

/** What would be run in each source. */
export async function planSources(
  context: Context,
  { needs, writing, sources }: Demands,
  storeId: string,
  forDba: boolean,
): Promise<Statements> {
  const statements: Statements = {};
  const capturing = new Map<string, string>();
  for (const source of sources) {
    const { steps, present } = await planSource(context, source, {
      needs,
      storeId,
      performed: writing.has(source),
      drops: () => true,
      forDba,
    }).catch((error) => {
      throw error instanceof UsageError
        ? new UsageError(`The source "${source}" cannot be set up: ${error.message}`)
        : error;
    });
    if (needs.some((need) => need.source === source)) {
      const twin = capturing.get(present.database);
      if (twin)
        throw new UsageError(
          `The sources "${twin}" and "${source}" are one database, which has one outbox. Put its event alerts and watches on one of the two.`,
        );
      capturing.set(present.database, source);
    }
    if (steps.length > 0) statements[source] = steps.flat();
  }
  return statements;
}

/** Before the revisions commit: captures what the old ones need and what the new ones will, so that neither misses a change. */
export async function widenSources(
  context: Context,
  tx: Transaction,
  { needs, writing, sources }: Demands,
): Promise<void> {
  const own = sources.filter((source) => context.mayWrite(source));
  for (const source of own) await lockCapture(tx, source);
  const wanted = new Set(needs.filter(({ active }) => active).map(({ source, table }) => `${source} ${table}`));
  const kept = (await storedNeeds(context, tx)).filter(({ source, table }) => wanted.has(`${source} ${table}`));
  for (const source of own) {
    await reconcile(context, tx, source, { needs: [...needs, ...kept], performed: writing.has(source) });
  }
}

/** After they have: removes what only the old ones needed. */
export async function narrowSources(context: Context, { sources }: Demands): Promise<void> {
  for (const source of sources.filter((each) => context.mayWrite(each))) {
    await context.store.transaction(async (tx) => {
      await lockCapture(tx, source);
      await reconcile(context, tx, source, { needs: await storedNeeds(context, tx), drops: () => true });
    });
  }
}
