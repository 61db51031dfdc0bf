// Times and intervals have several spellings, so they compare by what they measure.

import { parseTime } from '../base/time.ts';

const SECONDS: Record<string, number> = { y: 31_104_000, mon: 2_592_000, w: 604_800, d: 86_400, h: 3600, m: 60, s: 1 };
const PART = /([+-]?)(?:(\d+):(\d\d)(?::([\d.]+))?|([\d.]+)\s*(y|mon|w|d|h|m|s)[a-z]*)/gi;

/** As PostgreSQL orders intervals: a month is 30 days, and a year 12 of those. */
function lengthOf(text: string): number[] | undefined {
  if (text === '' || text.replace(PART, '').trim() !== '') return undefined;
  const parts = [...text.matchAll(PART)].map(([, sign, hours, minutes, seconds = 0, count, unit]) => {
    const length = unit
      ? Number(count) * (SECONDS[unit.toLowerCase()] as number)
      : Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
    return sign === '-' ? -length : length;
  });
  return [parts.reduce((sum, each) => sum + each, 0)];
}

/** The fraction is apart, since an instant has only milliseconds. */
function instantOf(text: string, zone: string): number[] | undefined {
  const [fraction = ''] = /(?<=:\d\d)\.\d+/.exec(text) ?? [];
  try {
    return [parseTime(text.replace(fraction, ''), zone), Number(fraction)];
  } catch {
    return undefined;
  }
}

export const isTemporal = (type: string): boolean => /^(timestamp|interval)/.test(type);

/** Nothing, where the text is no value of this type. */
export function measure(text: string, type: string, zone: string): number[] | undefined {
  if (!isTemporal(type)) return undefined;
  return type.startsWith('interval') ? lengthOf(text) : instantOf(text, zone);
}
