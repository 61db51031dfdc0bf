import type { Rule, Schedule } from '../../definitions/schedule/schedule.ts';
import { describeRule } from './describe.ts';
import { bounds, seekDue } from './due-times.ts';

/** A rule that has an end may have had all its times already. */
function fires(rule: Rule, now: number): boolean {
  const [starts, ends] = bounds(rule);
  const from = ends === Infinity ? now : starts === -Infinity ? 0 : starts;
  return seekDue(rule)(from) !== Infinity;
}

function cause(rule: Rule, now: number): string {
  if (rule.exclude.length > 0 && fires({ ...rule, exclude: [] }, now)) {
    return 'all its times are excluded. Narrow the calendars under "exclude", or move the times';
  }
  if (rule.ends !== undefined && fires({ ...rule, ends: undefined }, rule.starts ?? 0)) {
    return 'it ends before its first time. Move "starts" or "ends"';
  }
  if (rule.cron && !fires({ timezone: rule.timezone, cron: rule.cron, fromLastRun: false, exclude: [] }, now)) {
    return 'its cron expression names a date that does not exist. Check the day and the month';
  }
  return 'no time meets all its conditions. Remove one, or make separate rules under "any"';
}

/** A sentence for each rule that never fires. One that has fired and ended is no problem. */
export function scheduleProblems(schedule: Schedule, now: number): string[] {
  return schedule.rules.flatMap((rule, index) => {
    if (fires(rule, now)) return [];
    const subject = schedule.rules.length === 1 ? 'The schedule' : `Rule ${index + 1} under "any"`;
    return [`${subject} never fires: ${cause(rule, now)}. It reads: ${describeRule(rule)}.`];
  });
}
