// Times and intervals have several spellings, so they compare by what they measure.

import { parseTime, unitLength, wallTime } from '../base/time.ts';
import { DAY } from '../base/wall-clock.ts';

/** In milliseconds. */
export interface Measure {
  amount: number;
  /** Of a time that names no zone. Two of those compare as written, since a clock change would reorder some. */
  wall?: number;
  /** Of a time's second. It is apart, since an instant has only milliseconds. */
  fraction: number;
}

const PART = /([+-]?)(?:(\d+):(\d\d)(?::([\d.]+))?|([\d.]+)\s*([a-z]+))/gi;

/** As PostgreSQL orders intervals: a month is 30 days, and a year 12 of those. */
function lengthOfUnit(unit: string): number {
  if (/^(mos?|mons?|months?)$/i.test(unit)) return 30 * DAY;
  return /^(y|yrs?|years?)$/i.test(unit) ? 360 * DAY : (unitLength(unit) ?? Number.NaN);
}

function lengthOf(text: string): Measure | undefined {
  const parts = [...text.matchAll(PART)].map(([, sign, hours, minutes, seconds = 0, count, unit]) => {
    const length = unit
      ? Number(count) * lengthOfUnit(unit)
      : (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * 1000;
    return sign === '-' ? -length : length;
  });
  const amount = Math.round(parts.reduce((sum, each) => sum + each, 0) * 1000) / 1000;
  const isWhole = parts.length > 0 && /^(\s|,|and)*$/i.test(text.replace(PART, ''));
  return isWhole && !Number.isNaN(amount) ? { amount, fraction: 0 } : undefined;
}

function instantOf(text: string, zone: string): Measure | undefined {
  const [fraction = ''] = /(?<=:\d\d)\.\d+/.exec(text) ?? [];
  const whole = text.replace(fraction, '');
  try {
    return { amount: parseTime(whole, zone), wall: wallTime(whole), fraction: Number(fraction) };
  } catch {
    return undefined;
  }
}

export const isTemporal = (type: string): boolean => /^(timestamp|interval)/.test(type);

/** Nothing, where the text is no value of this type. */
export function measure(text: string, type: string, zone: string): Measure | undefined {
  if (!isTemporal(type)) return undefined;
  return type.startsWith('interval') ? lengthOf(text) : instantOf(text, zone);
}

export function compareMeasures(left: Measure, right: Measure): number {
  const apart =
    left.wall === undefined || right.wall === undefined ? left.amount - right.amount : left.wall - right.wall;
  return Math.sign(apart || left.fraction - right.fraction);
}
