import { sourcesWritten } from '../../definitions/alert/alert.ts';
import { OWN_WORK } from '../../sources/driver.ts';
import { isErasing } from '../../store/erasures.ts';
import { gateIsOpen } from '../../store/maintenance.ts';
import {
  deleteCheckRows,
  expiredChecks,
  markedChecks,
  markForPurge,
  purgeChecks,
  purgeLeftovers,
  purgeRequests,
  type Spent,
} from '../../store/purge.ts';
import type { Context } from '../context.ts';

const PAGE = 500;

async function forgetMarks(context: Context, spent: Spent[]): Promise<void> {
  for (const revision of new Set(spent.map((each) => each.revision))) {
    const ids = spent.filter((each) => each.revision === revision).map(({ id }) => id);
    for (const source of sourcesWritten(await context.revision(revision)).filter((each) => context.mayWrite(each))) {
      try {
        await context.source(source).write(OWN_WORK, async (session) => {
          await session.own.forgetPerformed(ids);
          await session.commit();
        });
      } catch (error) {
        context.warn(error, `the marks of old SQL actions stay in ${source}, where they do no harm`);
      }
    }
  }
}

/** Returns how many it purged. The sweep gives it a limit for each, and comes back for the rest. */
export async function purge(
  context: Context,
  limit = Number.POSITIVE_INFINITY,
): Promise<{ checks: number; requests: number }> {
  const { store, settings } = context;
  // An erasure starts over where one of its rows goes.
  const mayGoOn = async (): Promise<boolean> => (await gateIsOpen(store)) && !(await isErasing(store));
  const purged = { checks: 0, requests: 0 };
  for (let after = '0'; purged.checks < limit && (await mayGoOn()); ) {
    const found = await expiredChecks(store, after, PAGE);
    if (found.length > 0) await store.transaction((tx) => markForPurge(tx, found));
    const ids = await markedChecks(store);
    if (found.length + ids.length === 0) break;
    while ((await deleteCheckRows(store, ids)) > 0);
    await forgetMarks(context, await store.transaction((tx) => purgeChecks(tx, ids)));
    purged.checks += ids.length;
    after = found.at(-1)?.id ?? after;
  }
  for (const keep = settings.keep_requests; keep !== undefined && purged.requests < limit && (await mayGoOn()); ) {
    const { count, spent } = await store.transaction((tx) => purgeRequests(tx, keep));
    if (count === 0) break;
    await forgetMarks(context, spent);
    purged.requests += count;
  }
  if (!(await isErasing(store))) await purgeLeftovers(store);
  return purged;
}
