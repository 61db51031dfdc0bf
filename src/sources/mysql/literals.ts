// Binds are written into the statement. As a parameter, MariaDB would compare a decimal as a double, and match the wrong row.
// Only digits, in a form that is checked here, ever stand in it: text goes as hex.

import { DateTime } from 'luxon';
import { parse as parseArray } from 'postgres-array';
import type { Typed } from '../../base/rows.ts';
import { parseElapsed } from '../../base/time.ts';
import { offsetAt } from '../../base/wall-clock.ts';
import { readPeriod } from '../../rules/lapses.ts';
import { isMoment, isNumeric, numberIn } from '../../templates/formats.ts';
import { toDecimal } from '../../templates/values.ts';
import { type Bound, fillIn, requireDialect } from '../binds.ts';
import { ServerError } from '../errors.ts';
import type { Zone } from './values.ts';

export const quoted = (name: string): string => `\`${name.replaceAll('`', '``')}\``;

export const textLiteral = (text: string): string => `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`;

/** Where nothing has a value, as when a query is only described, the type still decides that of a column. */
const CASTS: [RegExp, string][] = [
  [/^(smallint|integer|bigint|boolean|interval)$/, 'signed'],
  [/^(numeric|money)$/, 'decimal(65, 30)'],
  [/^(real|double precision)$/, 'double'],
  [/^date$/, 'date'],
  [/^timestamp/, 'datetime(6)'],
];

/** An interval as PostgreSQL writes it, or as an input is typed. Months have no length. */
function secondsIn(text: string): string | undefined {
  if (/year|mon/i.test(text)) return undefined;
  return String((text.includes(':') || text.startsWith('-') ? readPeriod(text) : parseElapsed(text)) / 1000);
}

/** `earliest`: a DATETIME is a wall clock, so after a clock change the time is the earlier of the two that it could be. */
function wallClock(text: string, { name, offset, isNamed }: Zone, earliest: boolean): string | undefined {
  const [, clock, fraction = '', given] =
    /^(\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?)(\.\d{1,9})?(Z|[+-]\d\d(?::?\d\d)?)?$/.exec(text) ?? [];
  if (!clock || !given) return clock && clock.replace('T', ' ') + fraction;
  const instant = DateTime.fromISO(clock.replace(' ', 'T') + given).toMillis();
  const then = offsetAt(name, instant);
  const local = instant + (earliest ? Math.min(offset, then) : isNamed ? then : offset);
  return new Date(local).toISOString().slice(0, 19).replace('T', ' ') + fraction;
}

function scalar(type: string, value: string, zone: Zone, earliest: boolean): string | undefined {
  const signed = (digits: string | undefined): string | undefined => (digits?.startsWith('-') ? `(${digits})` : digits);
  if (type === 'boolean') return value === 't' || value === 'true' ? '1' : '0';
  if (type === 'interval') return signed(secondsIn(value));
  if (isNumeric(type)) {
    const number = toDecimal(numberIn(value, type));
    if (type === 'real' || type === 'double precision')
      return number && `cast(${number.toExponential()} as ${type === 'real' ? 'float' : 'double'})`;
    // With more digits, the server would take it for a double.
    const digits = number?.toFixed(Math.max(number.decimalPlaces(), /\.(\d+)$/.exec(value)?.[1]?.length ?? 0));
    return digits && digits.replace(/\D/g, '').length <= 65 ? signed(digits) : undefined;
  }
  if (isMoment(type)) {
    const clock = wallClock(value, zone, earliest);
    if (!clock || /-00/.test(clock)) return clock && `'${clock}'`;
    return type === 'date' ? `date'${clock}'` : `timestamp'${clock.length === 10 ? `${clock} 00:00:00` : clock}'`;
  }
  if (type === 'bytea') return /^\\x([\da-f]{2})*$/.test(value) ? `X'${value.slice(2)}'` : undefined;
  return textLiteral(value);
}

/** A list becomes its items, for `in (:ids)`. */
export function literal({ type, value }: Typed, zone: Zone, name = ''): string {
  if (type.endsWith('[]')) {
    const items = (parseArray(value ?? '{NULL}') as unknown[]).flat(Number.POSITIVE_INFINITY) as (string | null)[];
    const each = items.map((item) => literal({ type: type.slice(0, -2), value: item }, zone));
    return each.join(', ') || 'select null from dual where false';
  }
  if (value === null)
    return `${CASTS.find(([pattern]) => pattern.test(type))?.[1].replace(/.+/, 'cast(null as $&)') ?? 'null'}`;
  const written = scalar(type, value, zone, name === 'last_checked');
  if (written === undefined) throw new ServerError(`MySQL has no ${type} such as "${value.slice(0, 100)}"`, '22000');
  return written;
}

/** These are printed with fewer digits than they have, or have no "=". */
const WITHOUT_EQUALITY = /^(real|double precision|json)$/;

/** `ending` follows the statement's own text. */
export function withLiterals(bound: Bound, zone: Zone, ending = ''): string {
  requireDialect(bound, 'mysql');
  const text = fillIn(bound, (typed, name) => ` ${literal(typed, zone, name)} `) + ending;
  if (!bound.narrowTo) return text;
  const conditions = Object.entries(bound.narrowTo)
    .filter(
      ([, { type, value }]) =>
        !WITHOUT_EQUALITY.test(type) && !(isMoment(type) && value?.includes('-00')) && !value?.includes('␀'),
    )
    .map(([name, typed]) => `${quoted(name)} ${typed.value === null ? 'is null' : `= ${literal(typed, zone)}`}`);
  return `select * from (${text}\n) as found where ${['true', ...conditions].join(' and ')}`;
}

/** Whether an instant has another offset than the session's, so that only the zone's name gives it its wall clock. */
export function needsNamedZone({ values }: Bound, { name, offset }: Zone): boolean {
  const instants = Object.values(values).flatMap(({ type, value }) =>
    value && /^timestamp(tz| with time zone)$/.test(type) ? DateTime.fromSQL(value, { zone: name }) : [],
  );
  // In the hour that a clock repeats, the name would lose the instant.
  return (
    instants.some((each) => each.isValid && offsetAt(name, each.toMillis()) !== offset) &&
    instants.every((each) => each.getPossibleOffsets().length === 1)
  );
}
