import { firstIndex, type Span } from '../../base/spans.ts';
import type { Duration } from '../../base/time.ts';
import { DAY, dateOf, dayOf, instantAt, wallAt, weekdayOf } from '../../base/wall-clock.ts';
import type { Calendar } from '../../definitions/schedule/calendar.ts';

export interface Place {
  timezone: string;
  calendar?: Calendar;
}

const USUAL_WEEKEND = [6, 7];
const LONGEST_CLOSURE = 36_525;

function covers(merged: Span[], from: number, to: number): boolean {
  const span = merged[firstIndex(merged, (each) => each[1] >= to)];
  return span !== undefined && span[0] <= from;
}

export function isListed(calendar: Calendar, day: number): boolean {
  if (covers(calendar.dates, day, day + 1)) return true;
  if (calendar.yearly.length === 0) return false;
  const { month, dayOfMonth } = dateOf(day);
  return calendar.yearly.includes(month * 100 + dayOfMonth);
}

export function isBusinessDay(day: number, { timezone, calendar }: Place): boolean {
  if ((calendar?.weekend ?? USUAL_WEEKEND).includes(weekdayOf(day))) return false;
  if (!calendar) return true;
  if (isListed(calendar, day)) return false;
  // A timed event closes only the days that it takes whole.
  const { events } = calendar;
  return events.length === 0 || !covers(events, instantAt(timezone, day * DAY), instantAt(timezone, (day + 1) * DAY));
}

function nextBusinessDay(after: number, place: Place): number {
  for (let day = after + 1; day < after + LONGEST_CLOSURE; day++) if (isBusinessDay(day, place)) return day;
  throw new Error(`The calendar "${place.calendar?.name}" leaves no business day. Check its dates.`);
}

/**
 * Days and business days keep the clock time. From a day off, the count runs to the end of its last business day:
 * otherwise one business day from Saturday 02:00 would be over before anyone came to work.
 */
export function addDuration(from: number, duration: Duration, where: Place): number {
  const wall = wallAt(where.timezone, from);
  if ('ms' in duration) return duration.days ? instantAt(where.timezone, wall + duration.ms) : from + duration.ms;
  if (duration.businessDays === 0) return from;

  const first = dayOf(wall);
  let day = first;
  for (let count = 0; count < duration.businessDays; count++) day = nextBusinessDay(day, where);
  const clock = isBusinessDay(first, where) ? wall - first * DAY : DAY;
  return instantAt(where.timezone, day * DAY + clock);
}

/** How many days of the coming year would be business days but for this calendar's dates and events. */
export function daysRemoved(calendar: Calendar, timezone: string, from: number): number {
  const first = dayOf(wallAt(timezone, from));
  return Array.from({ length: 365 }, (_, index) => first + index).filter(
    (day) =>
      !(calendar.weekend ?? USUAL_WEEKEND).includes(weekdayOf(day)) && !isBusinessDay(day, { timezone, calendar }),
  ).length;
}
