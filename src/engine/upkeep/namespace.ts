import { UsageError } from '../../base/problem.ts';
import { DAY } from '../../base/wall-clock.ts';
import { listAlerts } from '../../store/alerts.ts';
import { installationId } from '../../store/migrate.ts';
import { takeTurnToTell } from '../../store/notices.ts';
import type { Context } from '../context.ts';
import { admins, tellAdmin } from '../notices.ts';
import { syncSchedules } from './schedules.ts';

/** The sweep is itself a Schedule, so only a loop outside Temporal can notice that Temporal has lost its data. */
export async function restoreNamespace(context: Context): Promise<void> {
  const { store, workflows, mailer } = context;
  const wasInUse = (await listAlerts(store)).some(({ schedule_hash }) => schedule_hash);
  const wasEmpty = await workflows.claimNamespace(await installationId(store)).catch(async (error) => {
    // Without a namespace the ledger delivers nothing, so this goes straight out.
    if (error instanceof UsageError && wasInUse && admins(context).length > 0) {
      await store.transaction(async (tx) => {
        const letter = {
          subject: '[Rowbell] Temporal cannot be used, so nothing is checked',
          blocks: [{ text: error.message }],
        };
        if (await takeTurnToTell(tx, 'namespace', DAY)) await mailer.sendOnce(admins(context), letter);
      });
    }
    throw error;
  });
  if (!wasEmpty || !wasInUse) return;
  const text = `The namespace ${workflows.namespace} had none of Rowbell's Schedules. They are made again from the store, with their pauses. Due times that were missed follow their misfire strategy, and open requests and waiting deliveries carry on.`;
  await tellAdmin(context, 'namespace/restored', 'Temporal had lost its data, which is restored', text, 60_000);
  await syncSchedules(context);
}
