import { firstIndex, type Span } from '../../base/spans.ts';
import { DAY, dayAt, dayOf, firstDayOf, instantAt } from '../../base/wall-clock.ts';
import type { Rule, Schedule } from '../../definitions/schedule/schedule.ts';
import { dateTests, paceTest } from './days.ts';
import { ruleExclusions } from './exclusions.ts';
import { nothing, type Seek, timesOfDay } from './times-of-day.ts';

// A rule that stays silent for a century has run out. The rarest that one would write, 29 February on a given weekday,
// waits 40 years.
const LONGEST_SILENCE = 36_525 * DAY;

/** No due time lies outside these two instants, which may be infinite. */
export function bounds({ starts = -Infinity, ends = Infinity, years, timezone, between }: Rule): [number, number] {
  if (!years) return [starts, ends];
  const newYear = (year: number, clock: number) => instantAt(timezone, firstDayOf(year) * DAY + clock);
  const overhang = Math.max(-1, (between?.to ?? 0) - DAY);
  return [Math.max(starts, newYear(Math.min(...years), 0)), Math.min(ends, newYear(Math.max(...years) + 1, overhang))];
}

/** The first time from `from` that the rule's days and times give, looking no further than `limit`. */
function candidates(rule: Rule, lastRun: number | undefined): (from: number, limit: number) => number {
  const tests = [...dateTests(rule), paceTest(rule, lastRun)];
  const timesOf = timesOfDay(rule, lastRun);
  const open = (day: number) => (tests.every((test) => test(day)) ? timesOf(day) : nothing);
  let [day, today, tomorrow] = [-Infinity, nothing, nothing];

  return (from, limit) => {
    if (day < dayOf(from) - 3) {
      day = dayAt(rule.timezone, from) - 2;
      [today, tomorrow] = [open(day), open(day + 1)];
    }
    while ((day - 1) * DAY <= limit) {
      const time = today(from);
      // A gap just before midnight moves a time in among the next day's.
      if (time !== Infinity) return Math.min(time, tomorrow(from));
      day++;
      today = tomorrow;
      tomorrow = open(day + 1);
    }
    return Infinity;
  };
}

/** Gives the end of the exclusion that an instant is in, or else the instant. */
function exclusionEnds(rule: Rule): (time: number) => number {
  if (rule.exclude.length === 0) return (time) => time;
  let spans: Span[] = [];
  let knownUntil = -Infinity;
  return (time) => {
    if (time >= knownUntil) {
      knownUntil = time + 7 * DAY;
      spans = ruleExclusions(rule, time, knownUntil);
    }
    const span = spans[firstIndex(spans, (each) => each[1] > time)];
    return span && span[0] <= time ? span[1] : time;
  };
}

/** Seeks a rule's due times up to `until`. It keeps its place, so `from` must never go back. */
export function seekDue(rule: Rule, lastRun?: number, until = Infinity): Seek {
  const [starts, ends] = bounds(rule);
  const counted = rule.fromLastRun && lastRun !== undefined && lastRun >= starts ? lastRun : undefined;
  const candidate = candidates(rule, counted);
  const exclusionEnd = exclusionEnds(rule);
  return (from) => {
    let time = Math.max(from, starts);
    const limit = Math.min(ends, until, time + LONGEST_SILENCE);
    while (time <= limit) {
      const due = candidate(time, limit);
      if (due > limit) break;
      time = exclusionEnd(due);
      if (time === due) return due;
    }
    return Infinity;
  };
}

/** Ascending, strictly after `after`, until the rules run out. `lastRun` matters to `counted_from: last-run` only. */
export function* dueTimes(schedule: Schedule, after: number, lastRun?: number): Generator<number> {
  const cursors = schedule.rules.map((rule) => ({ seek: seekDue(rule, lastRun), next: -Infinity }));
  for (let last = Math.floor(after); ; ) {
    let due = Infinity;
    for (const cursor of cursors) {
      if (cursor.next <= last) cursor.next = cursor.seek(last + 1);
      due = Math.min(due, cursor.next);
    }
    if (due === Infinity) return;
    yield due;
    last = due;
  }
}

export function isDue(schedule: Schedule, instant: number, lastRun?: number): boolean {
  return schedule.rules.some((rule) => seekDue(rule, lastRun, instant)(instant) === instant);
}
