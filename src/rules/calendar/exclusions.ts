import { mergeSpans, overlapping, type Span } from '../../base/spans.ts';
import { clockChanges, DAY, dayOf, offsetAt, weekdayOf } from '../../base/wall-clock.ts';
import type { Calendar } from '../../definitions/schedule/calendar.ts';
import type { Rule, Schedule } from '../../definitions/schedule/schedule.ts';
import { isListed } from './business-days.ts';

/** In wall time. It begins a day early, for a window that wraps. */
function wallSpans(calendar: Calendar, from: number, to: number): Span[] {
  const spans: Span[] = [];
  for (let day = dayOf(from) - 1; day * DAY < to; day++) {
    if (isListed(calendar, day)) spans.push([day * DAY, (day + 1) * DAY]);
    for (const window of calendar.times) {
      if (window.weekdays.includes(weekdayOf(day))) spans.push([day * DAY + window.from, day * DAY + window.to]);
    }
  }
  return spans;
}

function clip(spans: Span[], from: number, to: number): Span[] {
  return spans.map(([start, end]) => [Math.max(start, from), Math.min(end, to)]);
}

/** An instant is excluded by what the clock shows then, so a window covers both passes of a repeated hour. */
export function ruleExclusions({ exclude, timezone }: Rule, from: number, to: number): Span[] {
  if (exclude.length === 0) return [];
  const cuts = [from, ...clockChanges(timezone, from, to).map((change) => change.at)];
  const byClock = cuts.flatMap((start, index) => {
    const offset = offsetAt(timezone, start);
    const [first, last] = [start + offset, (cuts[index + 1] ?? to) + offset];
    const spans = exclude.flatMap((calendar) => wallSpans(calendar, first, last));
    return clip(spans, first, last).map(([opens, closes]): Span => [opens - offset, closes - offset]);
  });
  const events = exclude.flatMap((calendar) => overlapping(calendar.events, from, to));
  return mergeSpans([...byClock, ...clip(events, from, to)]);
}

/** What the `exclude` calendars of any of the rules cover between two instants: merged, each without its end. */
export function excludedSpans(schedule: Schedule, from: number, to: number): [number, number][] {
  return mergeSpans(schedule.rules.flatMap((rule) => ruleExclusions(rule, from, to)));
}
