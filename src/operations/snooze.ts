// What the holder of a mail's snooze link may do.

import { localised } from '../actions/job.ts';
import { NotFound, UsageError } from '../base/problem.ts';
import { plainRow } from '../base/rows.ts';
import { DAY, HOUR } from '../base/wall-clock.ts';
import type { MessageAction } from '../definitions/alert/action.ts';
import type { Context } from '../engine/context.ts';
import { zoneOf } from '../engine/requests/locked.ts';
import { hashSecret } from '../rules/secrets.ts';
import { findAction } from '../store/actions.ts';
import { getCheck } from '../store/checks.ts';
import { now } from '../store/clock.ts';
import { findExceptionLines } from '../store/exceptions.ts';
import { findSnoozeLink, setSnooze, silencesOf, useSnoozeLink } from '../store/silences.ts';

const USUAL = [HOUR, 4 * HOUR, DAY, 3 * DAY, 7 * DAY, 14 * DAY, 30 * DAY];

export interface Snoozable {
  /** The mail's. */
  subject: string;
  locale: string;
  zone: string;
  /** In milliseconds. None, where the exception has resolved or the link is used up. */
  choices: number[];
  resolved: boolean;
  /** Where this person has snoozed it. */
  until?: Date;
  /** For one of the choices, or for 0 to end it. */
  snooze(duration: number): Promise<void>;
}

/** It changes nothing until `snooze` is called. */
export async function snoozable(context: Context, secret: string): Promise<Snoozable> {
  const { store } = context;
  const hash = hashSecret(secret);
  const link = await findSnoozeLink(store, hash);
  const record = link && (await findAction(store, link.action_id));
  if (!link || !record?.key || record.payload.erased || 'to' in record.payload)
    throw new NotFound('This link is not known. It may have been cut short, or its mail may be too old.');

  const { key: key_hash, scope_id, payload } = record;
  const { facts } = payload;
  const alert = await context.revision(payload.revision);
  const action = alert.actions.get(payload.action) as MessageAction;
  const { alert_id } = await getCheck(store, facts.check.id);
  const [state] = await findExceptionLines(store, record.scope_id as number, [key_hash]);
  const resolved = !state || state.resolvedAt !== null || state.firstSeen > (facts.firstSeen ?? 0) + 1;

  const time = await now(store);
  const most = action.message.snooze as number;
  const last = (link.used_at?.getTime() ?? time) + most;
  const choices = resolved || last <= time ? [] : [...USUAL.filter((each) => each < last - time && each < most), most];
  const values = plainRow(facts.columns, facts.row ?? []);
  const key = (alert.keys[facts.check.actionSet] ?? []).map((name) => `${name}=${values[name] ?? ''}`).join(',');
  return {
    subject: record.result?.summary ?? alert.name,
    locale: localised(alert, action, facts).locale,
    zone: await zoneOf(store, link.address, alert),
    choices,
    resolved,
    until: (await silencesOf(store, alert_id)).find(
      (each) => each.key_hash === key_hash && each.scope_id === scope_id && each.actor === link.address,
    )?.until,
    async snooze(duration) {
      if (duration !== 0 && !choices.includes(duration))
        throw new UsageError('It cannot be snoozed for so long. Open the link again.');
      if (duration > 0) await useSnoozeLink(store, hash);
      await setSnooze(store, alert_id, {
        key,
        scope_id,
        key_hash,
        until: new Date(Math.min(time + duration, last)),
        actor: link.address,
      });
    },
  };
}
