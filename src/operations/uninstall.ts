import { NotFound, suggest, UsageError } from '../base/problem.ts';
import { outboxLag } from '../engine/changes/capture-monitor.ts';
import type { Context } from '../engine/context.ts';
import { OWN_WORK } from '../sources/driver.ts';
import { runSteps } from '../sources/run-steps.ts';
import { ownerMark, stepsToNothing } from '../sources/set-up.ts';
import { installationId } from '../store/migrate.ts';
import { lockRelay, updateRelay } from '../store/relays.ts';

/** Removes all that Rowbell put in a source. Returns the statements. */
export async function uninstall(
  context: Context,
  source: string,
  options: { force?: boolean; printSql?: boolean; migrated: boolean },
): Promise<string[]> {
  const names = Object.keys(context.settings.sources);
  if (!names.includes(source)) throw new NotFound(`There is no source "${source}". ${suggest(source, names)}`);
  const present = await context.source(source).write(OWN_WORK, (session) => session.own.presence());
  const steps = stepsToNothing(context.source(source).ddl, present);
  if (options.printSql || !context.mayWrite(source)) return steps.flat();
  const own = options.migrated ? ownerMark(await installationId(context.store), source) : present.owner;
  if (!options.force && present.tables.includes('outbox') && present.owner !== own)
    throw new UsageError(
      `The triggers in ${source} belong to another Rowbell store, or to another source of this one. If that is gone, pass --force.`,
    );
  const waiting = options.force ? 0 : ((await outboxLag(context, source))?.changes ?? 0);
  if (waiting > 0)
    throw new UsageError(
      `${waiting} changes in the outbox of ${source} have not been relayed. Run \`rowbell serve\` first, or pass --force to lose them.`,
    );
  await runSteps(context.source(source), steps, `uninstall ${source}`);
  if (options.migrated)
    await context.store.transaction((tx) =>
      lockRelay(tx, source).then(() => updateRelay(tx, source, { seen: {}, marks: [] })),
    );
  return steps.flat();
}
