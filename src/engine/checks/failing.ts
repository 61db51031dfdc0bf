// When an alert begins to fail and when it recovers, and who hears of that.

import { isDeepStrictEqual } from 'node:util';
import type { Alert } from '../../definitions/alert/alert.ts';
import type { Inputs } from '../../definitions/alert/inputs.ts';
import { differingInputs } from '../../definitions/alert/inputs.ts';
import { type AlertRecord, listAlerts, updateAlert } from '../../store/alerts.ts';
import type { NamedCheck } from '../../store/checks.ts';
import type { Transaction } from '../../store/database.ts';
import { forgetTold } from '../../store/notices.ts';
import { showTime } from '../../templates/formats.ts';
import type { Context } from '../context.ts';
import { admins, tell } from '../notices.ts';
import { audience, concerned, particulars, tellFailure } from './notices.ts';

const otherInputs = (alert: Alert, { inputs }: NamedCheck): Inputs =>
  Object.assign({}, ...alert.sets.map((set) => differingInputs(alert, set, inputs)));

const sourceTrouble = (source?: string): string => `source/${source}/`;

async function alertsOn(
  context: Context,
  tx: Transaction,
  source?: string,
): Promise<{ record: AlertRecord; alert: Alert }[]> {
  const all = [];
  for (const record of await listAlerts(tx))
    all.push({ record, alert: await context.revision(record.revision_id, tx) });
  return all.filter(({ record, alert }) => alert.source === source && !alert.with && alert.enabled && !record.paused);
}

/** `admin` hears of them all, and anyone else of their own. */
function namesFor(context: Context, person: string, alerts: { alert: Alert }[]): string[] {
  const all = admins(context).includes(person);
  return alerts.flatMap(({ alert }) => (all || audience(alert).includes(person) ? alert.name : []));
}

/** A source that is down fails all its alerts, and so has one notice for them all. */
export async function noteFailure(
  context: Context,
  tx: Transaction,
  record: AlertRecord,
  alert: Alert,
  check: NamedCheck,
  errors: string[],
  sourceDown = false,
): Promise<void> {
  const affected =
    sourceDown && !alert.with && alert.on_failure !== 'pause' ? await alertsOn(context, tx, alert.source) : [];
  const shared = affected.length > 1;
  const inputs = otherInputs(alert, check);
  await updateAlert(tx, record.id, {
    failing_since: record.failing_since ?? check.finished_at,
    failing_inputs: !record.failing_since || Object.keys(inputs).length === 0 ? inputs : undefined,
    failing_with_source: shared && (!record.failing_since || record.failing_with_source),
  });
  if (!shared) return tellFailure(context, tx, alert, check, errors);
  for (const person of [...new Set(concerned(context, alert, check))].sort()) {
    await tell(context, tx, {
      to: [person],
      subject: `the source ${alert.source} cannot be reached`,
      blocks: [
        { text: `Check ${check.id} of ${check.alert} failed:` },
        { code: check.error ?? '' },
        { text: 'These alerts use that source, and fail until it is back:' },
        { code: [...new Set([check.alert, ...namesFor(context, person, affected)])].sort().join('\n') },
        { note: 'While this lasts, you hear of it once a day.' },
      ],
      troubles: [sourceTrouble(alert.source) + person],
    });
  }
}

async function tellSourceBack(context: Context, tx: Transaction, { source }: Alert, check: NamedCheck): Promise<void> {
  const told = await forgetTold(tx, sourceTrouble(source));
  const failed =
    told.length > 0 ? (await alertsOn(context, tx, source)).filter(({ record }) => record.failing_since) : [];
  for (const person of told) {
    await tell(context, tx, {
      to: [person],
      subject: `the source ${source} has recovered`,
      blocks: [
        {
          text: `Check ${check.id} of ${check.alert} succeeded. These alerts had failed, and go on with their next check:`,
        },
        { code: namesFor(context, person, failed).sort().join('\n') },
        { note: 'What earlier checks left undone is not done by this: rowbell history --status failed' },
      ],
    });
  }
}

/** A check has succeeded: this may end a failure, or be news that was asked for. */
export async function noteSuccess(
  context: Context,
  tx: Transaction,
  record: AlertRecord,
  alert: Alert,
  check: NamedCheck,
): Promise<void> {
  if (record.failing_since) await tellSourceBack(context, tx, alert, check);
  const inputs = otherInputs(alert, check);
  // Other inputs may pass by what makes the alert fail.
  const since =
    (Object.keys(inputs).length === 0 || isDeepStrictEqual(inputs, record.failing_inputs)) && record.failing_since;
  if (since) {
    await updateAlert(tx, record.id, { failing_since: null });
    await forgetTold(tx, `failure/${record.id}/`);
  }
  if (since && !record.failing_with_source) {
    const text = `Check ${check.id} of ${check.alert} succeeded. The alert had been failing since ${showTime(since, alert.timezone)}.`;
    const note = `What earlier checks left undone is not done by this: rowbell history ${check.alert} --status failed`;
    await tell(context, tx, {
      to: concerned(context, alert, check),
      subject: `${check.alert} has recovered`,
      blocks: [{ text }, particulars(alert, check), { note }],
    });
  } else if (alert.notify.when === 'always') {
    await tell(context, tx, {
      to: audience(alert, check),
      subject: `${check.alert} succeeded`,
      blocks: [particulars(alert, check)],
    });
  }
}
