import {
  type ClockChange,
  clockChanges,
  DAY,
  dayOf,
  firstDayOf,
  HOUR,
  MINUTE,
  modulo,
  offsetAt,
  SECOND,
  wallAt,
} from '../../base/wall-clock.ts';
import { sortedSet } from '../../definitions/schedule/fields.ts';
import type { Rule, Schedule } from '../../definitions/schedule/schedule.ts';
import { isBusinessDay } from './business-days.ts';
import { dateTests, firstDay, isCronDay, paceTest } from './days.ts';
import { bounds, dueTimes } from './due-times.ts';
import { cellOf, matches, matchesHour, type Pattern, toPatterns } from './patterns.ts';
import { clocksOf, origin, type Seek, timesOfDay } from './times-of-day.ts';

/** When Temporal fires: at any pattern or interval, from `startAt` through `endAt`. Plain JSON. */
export interface FiringSpec {
  /** The zone whose clocks the patterns are read on. */
  timezone: string;
  patterns: Pattern[];
  intervals: Interval[];
  startAt?: number;
  endAt?: number;
}

/** Fires at `offset` past each multiple of `every` since the epoch. */
interface Interval {
  every: number;
  offset: number;
}

// Patterns are drawn from every day of these years, after which Temporal's calendars end. The years are fixed so that
// an unchanged schedule always has the same spec.
const FIRST_DAY = firstDayOf(2025);
const LAST_DAY = firstDayOf(2100);
// Temporal copes with some hundreds of entries, and hangs on a thousand.
const MOST_ENTRIES = 200;

export const LONGEST_POLL = 5 * MINUTE;

const changesIn = (zone: string): ClockChange[] => clockChanges(zone, FIRST_DAY * DAY, LAST_DAY * DAY);

/** Intervals for the rules that patterns cannot follow, or that need none. */
function intervalsOf(rule: Rule, threshold: number, most: number): Interval[] | undefined {
  if (!rule.every) return undefined;
  const { unit, count } = rule.every;
  const every = unit === 'ms' ? count : count * DAY;
  if (rule.fromLastRun) {
    // The wait for the next poll must never look like a misfire.
    const poll = Math.min(every / 20, threshold / 2, LONGEST_POLL);
    return [{ every: Math.max(1, Math.floor(poll / SECOND)) * SECOND, offset: 0 }];
  }
  if (unit === 'ms') {
    const byPattern = rule.between || (DAY % every === 0 && dateTests({ ...rule, years: undefined }).length > 0);
    return byPattern ? undefined : [{ every, offset: modulo(origin(rule), every) }];
  }
  if (unit === 'business days' || count === 1 || count === 7) return undefined;

  // Every few days is one interval for each time of day and each offset that the zone takes.
  const { timezone } = rule;
  const zoneOffsets = sortedSet([
    offsetAt(timezone, FIRST_DAY * DAY),
    ...changesIn(timezone).map(({ after }) => after),
  ]);
  const walls = clocksOf(rule).map((clock) => firstDay(rule) * DAY + clock);
  const offsets = sortedSet(walls.flatMap((wall) => zoneOffsets.map((offset) => modulo(wall - offset, every))));
  return offsets.length <= most ? offsets.map((offset) => ({ every, offset })) : undefined;
}

/** The days that patterns must cover. What does not repeat with the calendar is left for `claim` to judge. */
function patternDays(rule: Rule): (day: number) => boolean {
  const tests = dateTests({ ...rule, years: undefined });
  if (rule.every?.unit === 'business days') tests.push((day) => isBusinessDay(day, rule));
  if (rule.every?.unit === 'days' && rule.every.count === 7) tests.push(paceTest(rule, undefined));
  return (day) => tests.every((test) => test(day));
}

/** A day's times on the clocks of `zone`, by how many days later they fall there. */
function clocksByDay(seek: Seek, day: number, zone: string): Map<number, number[]> {
  const byDay = new Map<number, number[]>();
  for (let time = seek(-Infinity); time !== Infinity; time = seek(time + 1)) {
    const wall = wallAt(zone, time);
    const clocks = byDay.get(dayOf(wall) - day) ?? [];
    clocks.push(modulo(wall, DAY));
    byDay.set(dayOf(wall) - day, clocks);
  }
  return byDay;
}

/**
 * Notes the times that the rule gives each combination of month, day and weekday. So last Fridays, business days and
 * the Sunday of a clock change all come out as patterns, with no case for any of them.
 */
function patternsOf(rule: Rule, zone: string, most: number): Pattern[] {
  const takes = patternDays(rule);
  // A phase that divides the day is the same whenever it starts.
  const timesOf = timesOfDay({ ...rule, starts: modulo(origin(rule), DAY) });
  const { cron, timezone } = rule;
  const lists: number[][] = [];
  const listsByKind = new Map<string, [daysLater: number, list: number][]>();
  const listsByCell = new Map<number, Set<number>>();

  for (let day = FIRST_DAY; day < LAST_DAY; day++) {
    if (!takes(day)) continue;
    // Days with the same offsets and cron matches have the same times, which may be 86,400.
    const from = (day - 1) * DAY;
    const changes = clockChanges(timezone, from, from + 4 * DAY).map(({ at, after }) => [at - from, after]);
    const kind = `${offsetAt(timezone, from)} ${changes} ${cron && [isCronDay(cron, day), isCronDay(cron, day + 1)]}`;
    const known =
      listsByKind.get(kind) ??
      [...clocksByDay(timesOf(day), day, zone)].map(([later, clocks]): [number, number] => [
        later,
        lists.push(clocks) - 1,
      ]);
    listsByKind.set(kind, known);
    for (const [later, list] of known) {
      const cell = cellOf(day + later);
      listsByCell.set(cell, (listsByCell.get(cell) ?? new Set<number>()).add(list));
    }
  }
  return toPatterns(groupCells(listsByCell, lists), most);
}

/** Gathers the cells whose lists add up to the same times of day. */
function groupCells(listsByCell: Map<number, Set<number>>, lists: number[][]): Parameters<typeof toPatterns>[0] {
  const byLists = new Map<string, Set<number>>();
  const byClocks = new Map<string, { clocks: number[]; cells: Set<number> }>();
  for (const [cell, indexes] of listsByCell) {
    const key = String(sortedSet(indexes));
    if (!byLists.has(key)) {
      const clocks = sortedSet([...indexes].flatMap((index) => lists[index] ?? []));
      const text = String(clocks);
      const group = byClocks.get(text) ?? { clocks, cells: new Set<number>() };
      byClocks.set(text, group);
      byLists.set(key, group.cells);
    }
    byLists.get(key)?.add(cell);
  }
  return [...byClocks.values()];
}

/**
 * Whether Temporal may stray from these patterns at a clock change. East of Greenwich it misses the first pass of a
 * repeated hour and fires the hour before it twice, and where a gap takes midnight it mistakes the weekday.
 */
function straysAt({ at, before, after }: ClockChange, patterns: Pattern[]): boolean {
  const [from, to] = [at + Math.min(before, after), at + Math.max(before, after)];
  if (after > before && modulo(-from, DAY) < to - from && patterns.some(({ weekdays }) => weekdays.length < 7)) {
    return true;
  }
  const first = Math.floor(from / HOUR) * HOUR - (after < before ? HOUR : 0);
  for (let wall = first; wall < to; wall += HOUR) {
    if (patterns.some((pattern) => matchesHour(pattern, wall))) return true;
  }
  return false;
}

/** In the rules' own zone where they share one that Temporal follows, since that is easier to read, and else in UTC. */
function zonedPatterns(rules: Rule[], most: number): Pick<FiringSpec, 'timezone' | 'patterns'> {
  const patternsIn = (zone: string) => rules.flatMap((rule) => patternsOf(rule, zone, most));
  const [timezone, ...others] = new Set(rules.map((rule) => rule.timezone));
  if (timezone !== undefined && others.length === 0) {
    const patterns = patternsIn(timezone);
    if (!changesIn(timezone).some((change) => straysAt(change, patterns))) return { timezone, patterns };
  }
  return { timezone: 'UTC', patterns: patternsIn('UTC') };
}

/** Fires at every due time, and for common rules at no other. */
export function firingSpec(schedule: Schedule): FiringSpec {
  const spec = specs.get(schedule) ?? makeSpec(schedule);
  specs.set(schedule, spec);
  return spec;
}

// Every firing asks for its spec, which takes tens of milliseconds to make.
const specs = new WeakMap<Schedule, FiringSpec>();

const mostFor = ({ rules }: Schedule): number => Math.max(1, Math.floor(MOST_ENTRIES / rules.length));

function makeSpec(schedule: Schedule): FiringSpec {
  const { rules, misfire } = schedule;
  const most = mostFor(schedule);
  const intervals = rules.map((rule) => intervalsOf(rule, misfire.threshold, most));
  const patterned = rules.filter((_, index) => intervals[index] === undefined);
  const startAt = Math.min(...rules.map((rule) => bounds(rule)[0]));
  // The poll that finds the last due time may come after the end.
  const lastPoll = (rule: Rule, index: number) => (rule.fromLastRun ? (intervals[index]?.[0]?.every ?? 0) : 0);
  const endAt = Math.max(...rules.map((rule, index) => bounds(rule)[1] + lastPoll(rule, index)));
  return {
    ...zonedPatterns(patterned, most),
    intervals: intervals.flatMap((each) => each ?? []),
    ...(startAt > 0 && { startAt: Math.ceil(startAt / SECOND) * SECOND }),
    ...(endAt < Infinity && { endAt }),
  };
}

/** Whether Temporal, given this spec, fires at this very instant. */
export function firesAt(spec: FiringSpec, instant: number): boolean {
  if (instant < (spec.startAt ?? -Infinity) || instant > (spec.endAt ?? Infinity)) return false;
  if (spec.intervals.some(({ every, offset }) => modulo(instant, every) === offset)) return true;
  const wall = wallAt(spec.timezone, instant);
  return spec.patterns.some((pattern) => matches(pattern, wall));
}

/**
 * A rule that is counted from the last run may fall due at any poll of `firingSpec`. This keeps only the poll of its next due time,
 * and those that follow at its pace, so that it needs no change while nothing moves the last run.
 */
export function specAfter(schedule: Schedule, after: number, lastRun: number | undefined): FiringSpec {
  const spec = firingSpec(schedule);
  if (!schedule.countedFromLastRun) return spec;
  const intervals = schedule.rules.flatMap((rule) => {
    const own = intervalsOf(rule, schedule.misfire.threshold, mostFor(schedule)) ?? [];
    if (!rule.fromLastRun) return own;
    const [next, second] = dueTimes({ ...schedule, rules: [rule] }, after, lastRun);
    if (next === undefined) return [];
    const poll = (own[0] as Interval).every;
    const every = Math.ceil(((second ?? next + DAY) - next) / poll) * poll;
    return { every, offset: modulo(Math.ceil(next / poll) * poll, every) };
  });
  return { ...spec, intervals };
}
