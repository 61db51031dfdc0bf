import { forgetPerformed } from '../sources/performed.ts';
import { OWN_WORK } from '../sources/set-up.ts';
import { gateIsOpen } from '../store/maintenance.ts';
import { deleteCheckRows, expiredChecks, purgeChecks, purgeLeftovers } from '../store/purge.ts';
import type { Context } from './context.ts';

const PAGE = 500;

/** Returns how many checks it purged. The sweep gives it a limit, and comes back for the rest. */
export async function purge(context: Context, limit = Number.POSITIVE_INFINITY): Promise<number> {
  const { store } = context;
  let purged = 0;
  for (let after = '0'; purged < limit && (await gateIsOpen(store)); ) {
    const checks = await expiredChecks(store, after, PAGE);
    if (checks.length === 0) break;
    const ids = checks.map(({ id }) => id);
    while ((await deleteCheckRows(store, ids)) > 0);
    const performed = await store.transaction((tx) => purgeChecks(tx, ids));
    for (const revision of new Set(checks.map(({ revision_id }) => revision_id))) {
      const own = new Set(checks.filter(({ revision_id }) => revision_id === revision).map(({ id }) => id));
      const marks = performed.filter(({ check_id }) => own.has(check_id)).map(({ id }) => id);
      const { source } = await context.revision(revision);
      if (marks.length === 0 || !source || !context.mayWrite(source)) continue;
      try {
        await context.source(source).write(OWN_WORK, async (session) => {
          await forgetPerformed(session, marks);
          await session.commit();
        });
      } catch (error) {
        context.warn(error, `old marks stay in rowbell.performed of ${source}, where they do no harm`);
      }
    }
    purged += ids.length;
    after = ids.at(-1) as string;
  }
  await purgeLeftovers(store);
  return purged;
}
