import { firstIndex } from '../../base/spans.ts';
import { clockChanges, DAY, HOUR, instantAt, MINUTE, modulo, offsetAt, SECOND, wallAt } from '../../base/wall-clock.ts';
import { sortedSet } from '../../definitions/schedule/fields.ts';
import { withinWindow } from '../../definitions/schedule/rule.ts';
import type { Rule } from '../../definitions/schedule/schedule.ts';
import { isCronDay } from './days.ts';

/** Gives the first time at or after `from`, or Infinity. Seeking skips an excluded day of seconds in one step. */
export type Seek = (from: number) => number;

export const nothing: Seek = () => Infinity;

function progression(first: number, step: number, last: number): Seek {
  return (from) => {
    const time = from <= first ? first : first + Math.ceil((from - first) / step) * step;
    return time <= last ? time : Infinity;
  };
}

function among(times: number[], shift: number): Seek {
  return (from) => (times[firstIndex(times, (time) => time + shift >= from)] ?? Infinity) + shift;
}

/** What elapsed time counts from: `starts`, on a whole second since Temporal fires on those. */
export function origin(rule: Rule): number {
  return Math.ceil((rule.starts ?? instantAt(rule.timezone, 0)) / SECOND) * SECOND;
}

/** Fixed times, as milliseconds after the opening day's midnight. */
export function clocksOf(rule: Rule, lastRun?: number): number[] {
  const { cron, between } = rule;
  const lastClock = lastRun === undefined || between ? undefined : modulo(wallAt(rule.timezone, lastRun), DAY);
  const clocks = cron
    ? cron.hours.flatMap((hour) =>
        cron.minutes.flatMap((minute) => cron.seconds.map((second) => hour * HOUR + minute * MINUTE + second * SECOND)),
      )
    : (rule.at ?? [lastClock ?? between?.from ?? 0]);
  return between ? sortedSet(clocks.flatMap((clock) => withinWindow(clock, between) ?? [])) : clocks;
}

function elapsedTimes(rule: Rule, step: number, lastRun: number | undefined): (day: number) => Seek {
  const { timezone, between } = rule;
  const first = lastRun === undefined ? undefined : lastRun + step;
  if (between) {
    return (day) => {
      const opens = instantAt(timezone, day * DAY + between.from);
      // A gap can move the opening past the close, and the opening is still owed.
      const closes = Math.max(opens, instantAt(timezone, day * DAY + between.to));
      return progression(Math.max(opens, first ?? opens), step, closes);
    };
  }
  const all = progression(first ?? origin(rule), step, Infinity);
  return (day) => progression(all(instantAt(timezone, day * DAY)), step, instantAt(timezone, (day + 1) * DAY) - 1);
}

function fixedTimes(rule: Rule, lastRun: number | undefined): (day: number) => Seek {
  const { timezone, cron } = rule;
  const all = clocksOf(rule, lastRun);
  const [today, tomorrow] = [all.filter((clock) => clock < DAY), all.filter((clock) => clock >= DAY)];
  // Like cron itself, a line for every hour goes on through a repeated one.
  const hourly = cron?.hours.length === 24;

  return (day) => {
    // Cron's own day fields mean the date on the clock, even in a window that opened the day before.
    const first = !cron || isCronDay(cron, day);
    const second = tomorrow.length > 0 && (!cron || isCronDay(cron, day + 1));
    if (!first && !second) return nothing;
    const clocks = first && second ? all : first ? today : tomorrow;

    const midnight = day * DAY;
    const [change] = clockChanges(timezone, midnight - DAY, midnight + 3 * DAY);
    if (!change) return among(clocks, midnight - offsetAt(timezone, midnight));
    const times = clocks.map((clock) => instantAt(timezone, midnight + clock));
    const again = hourly
      ? clocks.map((clock) => midnight + clock - change.after).filter((time) => time >= change.at)
      : [];
    return among(sortedSet([...times, ...again]), 0);
  };
}

/** The times that a rule gives a day, if that day meets its other conditions. Some may fall on the day after. */
export function timesOfDay(rule: Rule, lastRun?: number): (day: number) => Seek {
  return rule.every?.unit === 'ms' ? elapsedTimes(rule, rule.every.count, lastRun) : fixedTimes(rule, lastRun);
}
