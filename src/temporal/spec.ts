import { type CalendarSpec, DAYS_OF_WEEK, MONTHS, type Range, type ScheduleSpec } from '@temporalio/client';
import type { FiringSpec, Pattern } from '../rules/calendar/index.ts';

/** Ascending values as ranges with a step, which is how Temporal's UI shows them best. */
function ranges<Unit>(values: number[], unit: (value: number) => Unit): Range<Unit>[] {
  const runs: { start: number; end: number; step: number }[] = [];
  for (const value of values) {
    const run = runs.at(-1);
    if (run && run.start === run.end) run.step = value - run.start;
    if (run && value === run.end + run.step) run.end = value;
    else runs.push({ start: value, end: value, step: 1 });
  }
  return runs.map(({ start, end, step }) => ({ start: unit(start), end: unit(end), step }) as Range<Unit>);
}

function toCalendar(pattern: Pattern): CalendarSpec {
  const fromSunday = pattern.weekdays.map((weekday) => weekday % 7).sort((a, b) => a - b);
  return {
    second: ranges(pattern.seconds, Number),
    minute: ranges(pattern.minutes, Number),
    hour: ranges(pattern.hours, Number),
    dayOfMonth: ranges(pattern.days, Number),
    month: ranges(pattern.months, (month) => MONTHS[month - 1] as (typeof MONTHS)[number]),
    dayOfWeek: ranges(fromSunday, (weekday) => DAYS_OF_WEEK[weekday] as (typeof DAYS_OF_WEEK)[number]),
  };
}

export function toScheduleSpec(spec: FiringSpec): ScheduleSpec {
  return {
    timezone: spec.timezone,
    calendars: spec.patterns.map(toCalendar),
    intervals: spec.intervals,
    startAt: spec.startAt === undefined ? undefined : new Date(spec.startAt),
    endAt: spec.endAt === undefined ? undefined : new Date(spec.endAt),
  };
}
