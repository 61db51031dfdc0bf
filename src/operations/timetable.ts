import { take } from '../base/iterables.ts';
import { parseTime } from '../base/time.ts';
import type { Alert } from '../definitions/alert/alert.ts';
import type { Configuration } from '../definitions/project/project.ts';
import { dueTimes, scheduleInWords } from '../rules/calendar/index.ts';
import { asUsage } from './find.ts';
import { alertInFiles } from './validate.ts';

export function whenInWords(alert: Alert): string {
  if (alert.event)
    return `on ${alert.event.on.join(' or ')} of ${alert.event.table}${alert.event.columns ? ` (${alert.event.columns.join(', ')})` : ''}`;
  return alert.schedule ? scheduleInWords(alert.schedule) : 'on demand';
}

export function nextTimes({ schedule }: Alert, after: number, count: number, lastRun?: number): Date[] {
  return schedule ? take(dueTimes(schedule, after, lastRun), count).map((time) => new Date(time)) : [];
}

/** From the files alone, with no server. */
export function next(
  configuration: Configuration,
  name: string,
  from: string | undefined,
  count: number,
): { words: string; timezone: string; times: Date[] } {
  const { alert } = alertInFiles(configuration, name);
  const after = from === undefined ? Date.now() : asUsage('--from', () => parseTime(from, alert.timezone));
  return {
    words: whenInWords(alert),
    timezone: alert.schedule?.timezone ?? alert.timezone,
    times: nextTimes(alert, after, count),
  };
}
