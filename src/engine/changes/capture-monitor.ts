import { functionName, TRIGGER_KINDS } from '../../sources/capture.ts';
import { OWN_WORK, type Session } from '../../sources/driver.ts';
import { type Installed, ownerMark } from '../../sources/set-up.ts';
import { gateIsOpen } from '../../store/maintenance.ts';
import { installationId } from '../../store/migrate.ts';
import { forgetTold } from '../../store/notices.ts';
import { lockRelay, type RelayRecord, updateRelay } from '../../store/relays.ts';
import { listWatches } from '../../store/watches.ts';
import type { Context } from '../context.ts';
import { admins, tell, tellAdmin } from '../notices.ts';
import { capturesFor, lockCapture, type Need, reconcile, storedNeeds } from './capture.ts';

const LONGEST_LAG_SECONDS = 300;

export interface Gap {
  table: string;
  text: string;
  /** Whether it goes on until someone fixes it. */
  ongoing: boolean;
}

/** TRUNCATE fires no row trigger, and gives the table a new data file. A TRUNCATE trigger would miss a truncated partition. */
function fileGap(before: Installed['files'], after: Installed['files']): string | undefined {
  const changed = Object.entries(before ?? {}).filter(([oid, [file]]) => after?.[oid]?.[0] !== file);
  if (changed.length === 0 || !after) return undefined;
  if (changed.some(([oid]) => !after?.[oid])) return 'has lost a partition, whose rows were not seen to go';
  return changed.some(([oid]) => after?.[oid]?.[1])
    ? 'was emptied by TRUNCATE, so its rows were not seen to go'
    : 'was rewritten. After VACUUM FULL, CLUSTER, OPTIMIZE or ALTER TABLE that is harmless; after TRUNCATE, its rows were not seen to go';
}

export function gapsIn(needs: Need[], functions: Installed[], seen: RelayRecord['seen']): Gap[] {
  const gaps = new Map<string, Gap>();
  for (const { table, operations } of needs.filter(({ active }) => active)) {
    for (const name of operations.map((operation) => functionName(table, operation))) {
      const there = functions.find((each) => each.name === name);
      const add = (text: string | undefined, ongoing: boolean): unknown =>
        text && gaps.set(table + text, { table, text, ongoing });
      if (!there?.enabled)
        add(
          `has a trigger that is ${there?.table ? 'disabled' : 'gone'}, so changes are not being seen. To fix it: rowbell apply`,
          true,
        );
      else if (there.failing)
        add(`has a trigger that cannot record its changes, so they are not being seen: ${there.failing}`, true);
      else if (there.outgrown)
        add(
          'has other columns than when its trigger was made, so some changes are not being seen. To fix it: rowbell apply',
          true,
        );
      else if (seen[name]?.version && seen[name].version !== there.version)
        add('had a trigger disabled or made anew, so changes in that time were not seen', false);
      else add(fileGap(seen[name]?.files ?? null, there.files), false);
    }
  }
  return [...gaps.values()];
}

/** A table's engine or foreign keys may have changed since `apply` looked. */
async function blindSpots(session: Session, needs: Need[]): Promise<Gap[]> {
  const gaps = new Map<string, Gap>();
  for (const need of needs.filter(({ active }) => active)) {
    const table = await session.catalog.findTable(need.table);
    const why = table && (await session.catalog.whyUncapturable(table, need));
    if (why)
      gaps.set(why, {
        table: need.table,
        text: `has changes that are not being seen: ${why.replace(/\.$/, '')}`,
        ongoing: true,
      });
  }
  return [...gaps.values()];
}

/** How far behind the relay is. Nothing, where the source has no outbox. */
export function outboxLag(context: Context, source: string): Promise<{ seconds: number; changes: number } | undefined> {
  return context.source(source).write({ ...OWN_WORK, timeout: 10_000 }, (session) => session.own.lag());
}

/** Tells `admin` of whatever may make changes go unseen, and removes the triggers that no subscriber needs any more. */
export async function monitorCapture(context: Context, source: string): Promise<void> {
  const { store } = context;
  if (!context.mayWrite(source) || !(await gateIsOpen(store))) return;
  const lag = await outboxLag(context, source);
  if (lag && lag.seconds > LONGEST_LAG_SECONDS) {
    const text = `${lag.changes} changes are waiting in ${context.source(source).ddl.nameOf('outbox')}, the oldest for ${Math.round(lag.seconds / 60)} minutes. None is lost. To find the cause: rowbell doctor`;
    await tellAdmin(context, `outbox/${source}`, `the outbox of ${source} is growing`, text);
  }
  await store.transaction(async (tx) => {
    await lockCapture(tx, source);
    const needs = (await storedNeeds(context, tx)).filter((need) => need.source === source);
    const [present, blind] = await context
      .source(source)
      .write(OWN_WORK, async (session) => [await session.own.presence(), await blindSpots(session, needs)] as const);
    const functions = present.owner === ownerMark(await installationId(tx), source) ? present.functions : [];
    const gaps = [...gapsIn(needs, functions, (await lockRelay(tx, source)).seen), ...blind];
    for (const { table, text, ongoing } of gaps) {
      const troubles = ongoing ? [`trigger/${source}/${table}`] : undefined;
      await tell(context, tx, {
        to: admins(context),
        subject: `changes to ${table} may have been missed`,
        blocks: [{ text: `In the source ${source}, the table ${table} ${text}.` }],
        troubles,
      });
    }
    if (!gaps.some(({ ongoing }) => ongoing)) await forgetTold(tx, `trigger/${source}/`);
    await updateRelay(tx, source, {
      seen: Object.fromEntries(functions.map(({ name, version, files }) => [name, { version, files }])),
    });
  });
  await releaseWatches(context, source);
}

/** A watched table has its triggers from its first subscription to its last. */
export async function releaseWatches(context: Context, source: string): Promise<void> {
  const idle = (await listWatches(context.store)).filter((watch) => watch.source === source && !watch.subscribed);
  if (idle.length === 0 || !context.mayWrite(source) || !(await gateIsOpen(context.store))) return;
  await context.store.transaction(async (tx) => {
    await lockCapture(tx, source);
    const needs = (await storedNeeds(context, tx)).filter((need) => need.source === source);
    const kept = await context.source(source).write(OWN_WORK, (session) => capturesFor(session, needs));
    const needed = kept.map(({ table, operation }) => functionName(table.name, operation));
    const theirs = idle.flatMap(({ relation }) => TRIGGER_KINDS.map((kind) => functionName(relation, kind)));
    await reconcile(context, tx, source, {
      needs: [],
      drops: (name) => theirs.includes(name) && !needed.includes(name),
    });
  });
}
