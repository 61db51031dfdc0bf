import { DateTime } from 'luxon';
import { type Typed, typedRow } from '../base/rows.ts';
import type { Alert } from '../definitions/alert/alert.ts';
import { inputsFor } from '../definitions/alert/inputs.ts';
import type { Locals } from '../templates/render.ts';
import { Named, toLiquid, toLiquidRecord } from '../templates/values.ts';
import type { Facts } from './payload.ts';

/** As PostgreSQL would write it in that zone, so that it looks and formats like a column. */
export function timestamp(instant: number, zone: string): Typed {
  const text = DateTime.fromMillis(instant, { zone }).toISO({ suppressMilliseconds: true }) as string;
  return { type: 'timestamptz', value: text.replace('T', ' ').replace(/:00$/, '').replace('Z', '+00') };
}

function inputsOf(alert: Alert, check: Facts['check']): Record<string, Typed> {
  return inputsFor(
    alert,
    alert.sets.find((set) => set.name === check.actionSet),
    check.inputs,
  );
}

/** What the alert's query is bound with. */
export function queryBindsOf(alert: Alert, check: Facts['check']): Record<string, Typed> {
  return {
    ...inputsOf(alert, check),
    scheduled_for: timestamp(check.scheduledFor, alert.timezone),
    last_checked: timestamp(check.lastChecked ?? 0, alert.timezone),
  };
}

/** The columns that have one value: all of a row's, or those that a summary is grouped by. */
function valuesOf({ columns, row, summary }: Facts, groupBy: string[]): Record<string, Typed> {
  const all = row ? typedRow(columns, row) : {};
  return summary ? Object.fromEntries(Object.entries(all).filter(([name]) => groupBy.includes(name))) : all;
}

/** The values that it has beside the row under a name such as `old` or `previous`. */
export function sideOf({ extras = {} }: Facts, prefix: string): Record<string, Typed> {
  return Object.fromEntries(
    Object.entries(extras).flatMap(([name, typed]) =>
      name.startsWith(`${prefix}.`) ? [[name.slice(prefix.length + 1), typed]] : [],
    ),
  );
}

/** What templates see. A summary's `rows` and `sum` are added by whoever has loaded them. */
export function localsOf(alert: Alert, facts: Facts, groupBy: string[] = []): Locals {
  const { check, firstSeen = check.scheduledFor } = facts;
  const values = valuesOf(facts, groupBy);
  const row = toLiquidRecord(values, alert);
  const side = (prefix: string): unknown => {
    const own = sideOf(facts, prefix);
    return toLiquidRecord(own, alert, { ...values, ...own });
  };
  const moment = (instant: number, name: string): unknown =>
    toLiquid(name, timestamp(Math.floor(instant / 1000) * 1000, alert.timezone), alert);
  return {
    alert: new Named(alert.name, {
      name: alert.name,
      description: alert.description ?? null,
      owner: alert.owner.join(', '),
    }),
    // Most templates use neither of these times, and writing one costs more than all the rest.
    get check() {
      return new Named(check.id, {
        id: check.id,
        scheduled_for: moment(check.scheduledFor, 'scheduled_for'),
        actor: check.actor,
        action_set: check.actionSet,
      });
    },
    get first_seen() {
      return moment(firstSeen, 'first_seen');
    },
    inputs: toLiquidRecord(inputsOf(alert, facts.check), alert, values),
    count: facts.summary?.count ?? (facts.row ? 1 : 0),
    rows: facts.row && !facts.summary ? [row] : [],
    sum: facts.row ? row : Object.fromEntries(facts.columns.map(({ name }) => [name, 0])),
    row,
    ...(alert.event && { old: side('old'), new: side('new') }),
    ...(alert.when_changed.length > 0 && {
      previous: Object.keys(sideOf(facts, 'previous')).length > 0 ? side('previous') : null,
    }),
    ...toLiquidRecord(facts.extras ?? {}, alert, values),
    ...row,
  };
}

/** What a SQL action can bind. A summary's other columns are added, as arrays, by whoever has loaded them. */
export function bindsOf(alert: Alert, facts: Facts, groupBy: string[]): Record<string, Typed> {
  return {
    scheduled_for: timestamp(facts.check.scheduledFor, alert.timezone),
    check_id: { type: 'bigint', value: facts.check.id },
    count: { type: 'bigint', value: String(facts.summary?.count ?? (facts.row ? 1 : 0)) },
    ...inputsOf(alert, facts.check),
    ...facts.extras,
    ...valuesOf(facts, groupBy),
  };
}
