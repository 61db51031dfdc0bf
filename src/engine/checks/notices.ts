import { bareAddresses } from '../../base/addresses.ts';
import { formatDuration } from '../../base/time.ts';
import { type Alert, peopleIn } from '../../definitions/alert/alert.ts';
import type { Block } from '../../rules/letter.ts';
import type { Account } from '../../rules/misfires.ts';
import { type AlertRecord, lockAlert } from '../../store/alerts.ts';
import {
  annotateCheck,
  checksWithStatus,
  getCheck,
  groupOf,
  isUnfinished,
  lockCheck,
  type NamedCheck,
  openGroups,
} from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import type { Transaction } from '../../store/database.ts';
import { showTime } from '../../templates/formats.ts';
import type { Context } from '../context.ts';
import { admins, gist, tell } from '../notices.ts';

/** The owner, `notify.to`, and whoever asked for the check. */
export function audience(alert: Alert, check?: NamedCheck): string[] {
  if (alert.notify.when === 'never') return [];
  const asked = bareAddresses([check?.actor ?? '', check?.submitted_by ?? '']);
  return [...peopleIn([...alert.owner, ...alert.notify.to], alert.lists), ...asked];
}

/** Who hears that something is wrong with an alert. */
export const concerned = (context: Context, alert: Alert, check?: NamedCheck): string[] => [
  ...audience(alert, check),
  ...admins(context),
];

export function particulars(alert: Alert, check: NamedCheck): Block {
  const time = (at: Date | null): string | null => at && showTime(at, alert.timezone);
  const fields = {
    Alert: check.alert,
    Check: check.id,
    Actor: check.actor ?? check.cause,
    'Submitted by': check.submitted_by === check.actor ? null : check.submitted_by,
    Queue: alert.queue,
    Due: time(check.scheduled_for),
    Started: time(check.started_at),
    Finished: time(check.finished_at),
    Exceptions: String(check.exceptions),
    Actions: String(check.actions),
  };
  return { fields: Object.entries(fields).filter((field): field is [string, string] => field[1] !== null) };
}

export async function tellFailure(
  context: Context,
  tx: Transaction,
  alert: Alert,
  check: NamedCheck,
  errors: string[],
): Promise<void> {
  const root = check.root_id ? await getCheck(tx, check.root_id) : undefined;
  const rootAlert = root && (await context.revision(root.revision_id, tx));
  const group = rootAlert?.notify.when === 'group' ? audience(rootAlert, root) : [];
  const to = [...concerned(context, alert, check), ...group];
  const others = errors.filter((error) => !check.error?.includes(error));
  const blocks: Block[] = [
    { text: `Check ${check.id} of ${check.alert} failed:` },
    { code: [check.error, ...others].join('\n') },
    particulars(alert, check),
    ...(alert.on_failure === 'pause'
      ? [{ text: `The alert is paused. When it is fixed: rowbell resume ${check.alert}` }]
      : []),
    {
      note: `For details: rowbell show ${check.id}\nTo do what is left: rowbell retry ${check.id}\nWhile this failure lasts, you hear of it once a day.`,
    },
  ];
  // Someone who has not heard yet, such as the person who has just asked, is no repeat.
  const troubles = errors.flatMap((error) =>
    (to.length > 0 ? to : ['']).map((person) => `failure/${check.alert_id}/${gist(error)}/${person}`),
  );
  await tell(context, tx, { to, subject: `${check.alert} failed`, blocks, troubles });
}

export async function tellAborted(context: Context, tx: Transaction, alert: Alert, check: NamedCheck): Promise<void> {
  if (!check.maintenance_id && (alert.notify.when !== 'always' || !check.started_at)) return;
  const text = `Check ${check.id} of ${check.alert} was aborted: ${check.error}.${check.maintenance_id ? ' It resumes when maintenance ends, and repeats nothing that was done.' : ''}`;
  const to = audience(alert, check);
  // An abort is no failure, so with no owner it needs no reader, and no warning that `admin` is missing.
  if (to.length === 0) return;
  await tell(context, tx, {
    to,
    subject: `${check.alert} was aborted`,
    blocks: [{ text }, particulars(alert, check)],
  });
}

export async function tellMisfire(
  context: Context,
  tx: Transaction,
  record: AlertRecord,
  alert: Alert,
  { missed, run }: Account,
): Promise<void> {
  const policy = alert.schedule?.misfire;
  const count = missed.filter(({ reason }) => reason !== 'paused').reduce((sum, each) => sum + each.count, 0);
  const outcome = {
    skip: `${count} due times were dropped.`,
    once: `One check covers ${count + 1} due times.`,
    all: 'Each due time was checked late, in order.',
  }[policy?.strategy ?? 'once'];
  const text = `${record.name} was not checked within ${formatDuration(policy?.threshold ?? 0)} of its due time, ${showTime(missed[0]?.from ?? run ?? 0, alert.timezone)}. ${outcome}`;
  const blocks = [
    { text },
    ...(policy?.pause ? [{ text: `The alert is paused. To go on: rowbell resume ${record.name}` }] : []),
  ];
  await tell(context, tx, {
    to: concerned(context, alert),
    subject: `${record.name} misfired`,
    blocks,
    troubles: policy?.pause ? undefined : [`misfire/${record.id}`],
  });
}

/** One notice for each check under `notify: {when: group}` whose whole group is now done. */
export async function tellGroups(context: Context): Promise<void> {
  for (const { id, alert_id } of await openGroups(context.store)) {
    await context.store.transaction(async (tx) => {
      await lockAlert(tx, alert_id);
      const group = await groupOf(tx, id);
      const [root] = group;
      if (!root?.group_open || group.some((check) => isUnfinished(check) || check.maintenance_id)) return;
      await annotateCheck(tx, id, { group_open: false });
      // A lone check that failed has had its notice.
      if (group.length === 1 && root.status === 'failed') return;
      const alert = await context.revision(root.revision_id, tx);
      const columns = ['check', 'alert', 'status', 'exceptions'].map((name) => ({
        name,
        numeric: name === 'exceptions',
      }));
      const rows = group.slice(0, 100).map((check) => [check.id, check.alert, check.status, String(check.exceptions)]);
      const failed = group.filter(({ status }) => status === 'failed' || status === 'aborted').length;
      const subject = `${root.alert} is done: ${failed > 0 ? `${failed} of ${group.length} checks did not succeed` : `${group.length} checks succeeded`}`;
      await tell(context, tx, {
        to: audience(alert, root),
        subject,
        blocks: [particulars(alert, root), { table: { columns, rows } }],
      });
    });
  }
}

/** Tells at each multiple of `slower_than`, for as long as a check or anything that it started is unfinished. */
export async function tellSlowChecks(context: Context): Promise<void> {
  const ids = new Set<string>();
  for (const check of await checksWithStatus(context.store, 'pending', 'running', 'delivering')) {
    for (
      let each: NamedCheck | undefined = check;
      each;
      each = each.parent_id ? await getCheck(context.store, each.parent_id) : undefined
    ) {
      if (each.started_at && each.status !== 'pending' && (await context.revision(each.revision_id)).notify.slower_than)
        ids.add(each.id);
    }
  }
  for (const id of ids) {
    await context.store.transaction(async (tx) => {
      const { check } = await lockCheck(tx, id);
      const alert = await context.revision(check.revision_id, tx);
      const limit = alert.notify.slower_than as number;
      const multiple = Math.floor(((await now(tx)) - (check.started_at as Date).getTime()) / limit);
      if (multiple <= check.slow_notices) return;
      await annotateCheck(tx, id, { slow_notices: multiple });
      const subject = `${check.alert} has been running for over ${formatDuration(multiple * limit)}`;
      const to = audience({ ...alert, notify: { ...alert.notify, when: 'always' } }, check);
      await tell(context, tx, {
        to: to.length > 0 ? to : admins(context),
        subject,
        blocks: [particulars(alert, check), { note: `To stop it: rowbell cancel ${id}` }],
      });
    });
  }
}
