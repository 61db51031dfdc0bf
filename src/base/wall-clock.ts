import { DateTime, IANAZone } from 'luxon';

// A "wall" time is what a zone's clocks show, as milliseconds since 1970-01-01 00:00 on those clocks, and a "day" is
// a count of days since that date. Both are plain numbers, so that a calendar can try millions of them.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export interface ClockChange {
  at: number;
  /** Offsets from UTC, in milliseconds. */
  before: number;
  after: number;
}

export function dayOf(wall: number): number {
  return Math.floor(wall / DAY);
}

/** 1 for Monday to 7 for Sunday. */
export function weekdayOf(day: number): number {
  return modulo(day + 3, 7) + 1;
}

export function dateOf(day: number): { year: number; month: number; dayOfMonth: number } {
  const date = new Date(day * DAY);
  return { year: date.getUTCFullYear(), month: date.getUTCMonth() + 1, dayOfMonth: date.getUTCDate() };
}

/** Month 13 is the next year's January. */
export function firstDayOf(year: number, month = 1): number {
  return Date.UTC(year, month - 1) / DAY;
}

export function formatDay(day: number): string {
  return new Date(day * DAY).toISOString().slice(0, 10);
}

export function modulo(value: number, by: number): number {
  return ((value % by) + by) % by;
}

// Asking Intl takes microseconds, so each zone is asked once a week of its history. No zone changes twice in a week.
const WEEK = 7 * DAY;
const weeksByZone = new Map<string, Map<number, ClockChange>>();

/** The week's clock change. A week with none has the same offset before and after. */
function changeInWeek(zone: string, week: number): ClockChange {
  const weeks = weeksByZone.get(zone) ?? new Map<number, ClockChange>();
  const known = weeks.get(week);
  if (known) return known;

  const rules = IANAZone.create(zone);
  if (!rules.isValid) throw new Error(`"${zone}" is not a time zone.`);
  const ask = (instant: number) => (zone === 'UTC' ? 0 : Math.round(rules.offset(instant) * MINUTE));
  let [low, at] = [week * WEEK, (week + 1) * WEEK];
  const before = weeks.get(week - 1)?.after ?? ask(low);
  const after = ask(at);
  while (before !== after && at - low > SECOND) {
    const middle = low + Math.floor((at - low) / SECOND / 2) * SECOND;
    if (ask(middle) === before) low = middle;
    else at = middle;
  }
  const change = { at, before, after };
  weeksByZone.set(zone, weeks.set(week, change));
  return change;
}

export function offsetAt(zone: string, instant: number): number {
  const change = changeInWeek(zone, Math.floor(instant / WEEK));
  return instant < change.at ? change.before : change.after;
}

export function wallAt(zone: string, instant: number): number {
  return instant + offsetAt(zone, instant);
}

export function dayAt(zone: string, instant: number): number {
  return dayOf(wallAt(zone, instant));
}

/** The changes after `from`, up to and with `to`. */
export function clockChanges(zone: string, from: number, to: number): ClockChange[] {
  const changes: ClockChange[] = [];
  for (let week = Math.floor(from / WEEK); week * WEEK < to; week++) {
    const change = changeInWeek(zone, week);
    if (change.before !== change.after && change.at > from && change.at <= to) changes.push(change);
  }
  return changes;
}

/**
 * When clocks show `wall`: later by the gap if a change skips it, and the first time if one repeats it.
 * Luxon's own choice between the two passes depends on the season in which it is asked.
 */
export function instantAt(zone: string, wall: number): number {
  const before = offsetAt(zone, wall - DAY);
  const after = offsetAt(zone, wall + DAY);
  if (before === after || offsetAt(zone, wall - before) === before) return wall - before;
  return offsetAt(zone, wall - after) === after ? wall - after : wall - before;
}

/** Looking an offset up costs more than the rest of a row, and it changes only on a quarter of an hour. */
export function offsetsIn(zone: string): (time: number) => { offset: number; label: string } {
  const known = new Map<number, { offset: number; label: string }>();
  return (time) => {
    const quarter = Math.floor(time / (15 * MINUTE));
    if (!known.has(quarter)) {
      const local = DateTime.fromMillis(time, { zone });
      known.set(quarter, { offset: local.offset * MINUTE, label: local.toFormat('ZZ', { locale: 'en' }) });
    }
    return known.get(quarter) as { offset: number; label: string };
  };
}
