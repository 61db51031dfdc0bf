import { DateTime } from 'luxon';
import type { Span } from '../base/spans.ts';

const UNITS: Record<string, number> = { year: 365.25 * 86_400_000, mon: 30 * 86_400_000, day: 86_400_000 };

/** Seconds, or an interval as PostgreSQL writes it. */
export function readPeriod(value: string | null): number {
  if (value === null) return 0;
  if (Number.isFinite(Number(value))) return Number(value) * 1000;
  const dates = [...value.matchAll(/(-?\d+) (year|mon|day)/g)].reduce(
    (sum, [, count, unit]) => sum + Number(count) * (UNITS[unit as string] as number),
    0,
  );
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /(-?)(\d+):(\d\d):([\d.]+)$/.exec(value) ?? [];
  return dates + (sign ? -1 : 1) * ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
}

/** Null for a series that never reported. A date counts to its end, since data may have come at any time that day. */
export function readLastSeen(value: string | null, zone: string): number | null {
  if (value === null || value === '-infinity') return null;
  if (value === 'infinity') return Number.POSITIVE_INFINITY;
  const time = DateTime.fromISO(value.replace(' ', 'T'), { zone });
  if (!time.isValid) return null;
  return (value.length === 10 ? time.endOf('day') : time).toMillis();
}

export interface LapseContext {
  now: number;
  since: 'period' | 'last-check';
  minPeriod: number;
  largestPeriod: number;
  /** When the last scheduled check began. Absent for a manual or a first check. */
  lastCheck?: number;
  /** The usual time between two checks. */
  pace: number;
  /** Merged and in order: maintenance and excluded times, which do not count as silence. */
  excused: Span[];
}

function silence(from: number, { now, excused }: LapseContext): number {
  let silent = now - from;
  for (let index = excused.length - 1; index >= 0; index--) {
    const [start, end] = excused[index] as Span;
    if (end <= from) break;
    silent -= Math.max(0, Math.min(end, now) - Math.max(start, from));
  }
  return silent;
}

export function hasLapsed(lastSeen: number | null, period: number, judging: LapseContext): boolean {
  const { since, lastCheck, minPeriod, largestPeriod, now, pace } = judging;
  if (lastSeen === null) return true;
  if (since === 'period' || lastCheck === undefined) {
    return silence(lastSeen, judging) > 2 * Math.max(since === 'period' ? period : largestPeriod, minPeriod);
  }
  // The first check after a weekend may come before any data could have.
  const interrupted = silence(lastCheck, judging) < now - lastCheck;
  return lastSeen <= lastCheck && (!interrupted || silence(lastSeen, judging) >= pace);
}
