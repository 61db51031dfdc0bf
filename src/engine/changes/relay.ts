import { fires, LONGEST_CHAIN, readOrigin } from '../../rules/changes.ts';
import { OWN_WORK } from '../../sources/driver.ts';
import { type Captured, markOf, type Outbox } from '../../sources/outbox.ts';
import { ownerMark } from '../../sources/set-up.ts';
import { eventAlertsOf } from '../../store/alerts.ts';
import { insertChanges, type NewChange } from '../../store/changes.ts';
import type { Transaction } from '../../store/database.ts';
import { gateIsOpen } from '../../store/maintenance.ts';
import { installationId } from '../../store/migrate.ts';
import { lockRelay, updateRelay } from '../../store/relays.ts';
import { concerned } from '../checks/notices.ts';
import type { Context } from '../context.ts';
import { admins, gist, tell } from '../notices.ts';
import { routeToSubscribers } from './subscriptions.ts';

async function tellProblems(context: Context, tx: Transaction, source: string, changes: Captured[]): Promise<void> {
  const troubled = changes.filter(({ problem }) => problem !== null);
  for (const { relation, problem } of new Map(
    troubled.map((change) => [`${change.relation} ${change.problem}`, change]),
  ).values()) {
    await tell(context, tx, {
      to: admins(context),
      subject: `a change to ${relation} could not be captured whole`,
      blocks: [
        {
          text: `In the source ${source}: ${problem}. The write itself was not affected. If the table was altered, bring the files up to date and run: rowbell apply`,
        },
      ],
      troubles: [`capture/${source}/${relation}/${gist(problem ?? '')}`],
      every: 3_600_000,
    });
  }
}

/** Returns the alerts that have new changes. */
async function routeToAlerts(
  context: Context,
  tx: Transaction,
  source: string,
  captured: Captured[],
): Promise<number[]> {
  const changes: NewChange[] = [];
  for (const record of await eventAlertsOf(tx, source)) {
    const alert = await context.revision(record.revision_id, tx);
    let cut = 0;
    for (const change of alert.enabled ? captured : []) {
      if (change.relation !== record.capture?.table || !fires(alert, change)) continue;
      const { depth, alert: maker } = readOrigin(change.origin);
      const { operation, old, changed_by } = change;
      if (maker === alert.name || (maker !== undefined && maker === alert.renamed_from)) continue;
      if (depth >= LONGEST_CHAIN) cut++;
      else changes.push({ alert_id: record.id, operation, old, new: change.new, changed_by, depth });
    }
    if (cut === 0) continue;
    const text = `${LONGEST_CHAIN} alerts have fired one another in a row, so ${record.name} was not fired by what the last of them changed. Their SQL actions probably form a loop.`;
    await tell(context, tx, {
      to: concerned(context, alert),
      subject: `a chain of alerts was stopped at ${record.name}`,
      blocks: [{ text }],
      troubles: [`chain/${record.id}`],
    });
  }
  await insertChanges(tx, changes);
  return [...new Set(changes.map(({ alert_id }) => alert_id))];
}

/**
 * Moves one batch from a source's outbox into the store. The store commits first, with a mark for each change.
 * If the source's commit is then lost, the marks make the next relay delete those changes and not route them again.
 */
export async function relayBatch(
  context: Context,
  source: string,
  outbox: Outbox,
): Promise<{ full: boolean; alerts: number[] }> {
  const nothing = { full: false, alerts: [] };
  if (!(await outbox.begin())) return outbox.end('rollback').then(() => nothing);
  const result = await context.store.transaction(async (tx) => {
    if (!(await gateIsOpen(tx))) return nothing;
    const leftover = await outbox.remove((await lockRelay(tx, source)).marks);
    const { captured, full } = await outbox.take();
    const whole = captured.filter((change) => change.old !== null || change.new !== null);
    await tellProblems(context, tx, source, captured);
    const alerts = await routeToAlerts(context, tx, source, whole);
    await routeToSubscribers(context, tx, source, whole);
    await updateRelay(tx, source, { marks: [...leftover, ...captured.map(markOf)] });
    return { full, alerts };
  });
  await outbox.end('commit');
  return result;
}

/** Nothing, where the outbox is another store's, whose changes are not ours to take. */
export async function openOutbox(context: Context, source: string): Promise<Outbox | undefined> {
  const { owner } = await context.source(source).write(OWN_WORK, (session) => session.own.presence());
  if (owner !== ownerMark(await installationId(context.store), source)) return undefined;
  return context.source(source).openOutbox();
}
