import cronstrue from 'cronstrue';
import { formatDuration } from '../../base/time.ts';
import { DAY, dayOf, formatDay, HOUR, MINUTE, modulo, SECOND, wallAt, weekdayOf } from '../../base/wall-clock.ts';
import type { Cron } from '../../definitions/schedule/cron.ts';
import { LAST, MONTH_NAMES, WEEKDAY_NAMES } from '../../definitions/schedule/fields.ts';
import type { Rule, Schedule } from '../../definitions/schedule/schedule.ts';
import { firstDay } from './days.ts';
import { clocksOf } from './times-of-day.ts';

const and = new Intl.ListFormat('en-GB');
const ordinals = new Intl.PluralRules('en', { type: 'ordinal' });
const SUFFIXES: Record<string, string> = { one: 'st', two: 'nd', few: 'rd' };

const ordinal = (place: number) => `${place}${SUFFIXES[ordinals.select(place)] ?? 'th'}`;
const weekdayName = (weekday: number) => WEEKDAY_NAMES[weekday - 1] as string;
const monthName = (month: number) => MONTH_NAMES[month - 1] as string;
const counted = (count: number, unit: string) => (count === 1 ? unit : `${count} ${unit}s`);

/** "Monday to Wednesday and Friday". */
function listed(values: number[], name: (value: number) => string): string {
  const runs: number[][] = [];
  for (const value of values.filter((each) => each !== LAST)) {
    const run = runs.at(-1);
    if (run?.at(-1) === value - 1) run.push(value);
    else runs.push([value]);
  }
  const words = runs
    .map((run) => run.map(name))
    .flatMap((names) => (names.length > 2 ? `${names[0]} to ${names.at(-1)}` : names));
  return and.format(values.includes(LAST) ? [...words, 'last'] : words);
}

function clockText(clock: number): string {
  return new Date(clock).toISOString().slice(11, clock % MINUTE === 0 ? 16 : 19);
}

/** A date alone where the instant is that day's `edge`. */
function instantText(instant: number, zone: string, edge: number): string {
  const wall = wallAt(zone, instant);
  return modulo(wall, DAY) === edge ? formatDay(dayOf(wall)) : `${formatDay(dayOf(wall))} ${clockText(wall)}`;
}

function elapsedText(ms: number): string {
  if (ms % HOUR === 0) return counted(ms / HOUR, 'hour');
  if (ms % MINUTE === 0 && ms < 2 * HOUR) return counted(ms / MINUTE, 'minute');
  return ms < 2 * MINUTE ? counted(ms / SECOND, 'second') : formatDuration(ms);
}

function cronText(cron: Cron): string {
  const text = cronstrue.toString(cron.text, {
    use24HourTimeFormat: true,
    logicalAndDayFields: !cron.eitherDay,
    throwExceptionOnParseError: false,
  });
  return text.charAt(0).toLowerCase() + text.slice(1);
}

function timesText(rule: Rule, everyDay: boolean): string {
  const { every, cron, between } = rule;
  const closes = between && (between.to === DAY ? '24:00' : clockText(between.to));
  const window = between
    ? ` from ${clockText(between.from)} to ${closes}${between.to > DAY ? ' the next day' : ''}`
    : '';
  if (cron) return `${cronText(cron)}${window && `,${window}`}`;
  const since = rule.fromLastRun ? ' after the last check' : '';
  if (every?.unit === 'ms') return `every ${elapsedText(every.count)}${since}${window}`;

  const at = `at ${and.format(clocksOf(rule).map(clockText))}`;
  if (!every) return everyDay ? `every day ${at}` : at;
  const pace = `every ${counted(every.count, every.unit.slice(0, -1))}${since}`;
  if (rule.fromLastRun) return rule.at || between ? `${pace} ${at}` : pace;
  const weekly = every.unit === 'days' && every.count % 7 === 0 && !rule.weekdays;
  return `${pace}${weekly ? ` on ${weekdayName(weekdayOf(firstDay(rule)))}` : ''} ${at}`;
}

function dayPhrases({ weekdays, nth, days, businessDays, weeks, months, years }: Rule): string[] {
  const which = nth && `the ${listed(nth, ordinal)} `;
  const everyBusinessDay = businessDays?.filter((place) => place !== LAST).length === 31;
  const conditions = [
    weekdays && `on ${which ?? ''}${listed(weekdays, weekdayName)}${nth ? ' of the month' : ''}`,
    days && `on the ${listed(days, ordinal)} day of the month`,
    businessDays &&
      (everyBusinessDay ? 'on business days' : `on the ${listed(businessDays, ordinal)} business day of the month`),
  ].filter((phrase) => phrase !== undefined);
  return [
    conditions.join(', if also '),
    weeks && `in ISO week${weeks.length > 1 ? 's' : ''} ${listed(weeks, String)}`,
    months && `in ${listed(months, monthName)}`,
    years && `in ${listed(years, String)}`,
  ].flatMap((phrase) => phrase || []);
}

export function describeRule(rule: Rule): string {
  const { timezone, starts, ends, calendar, exclude } = rule;
  const everyDay = !rule.weekdays && !rule.days && !rule.businessDays;
  const usesCalendar = calendar && (rule.businessDays || rule.every?.unit === 'business days');
  const phrases = [
    [timesText(rule, everyDay), ...dayPhrases(rule)].join(rule.cron ? ', ' : ' '),
    usesCalendar && `by the calendar ${calendar.name}`,
    starts !== undefined && `from ${instantText(starts, timezone, 0)}`,
    ends !== undefined && `through ${instantText(ends, timezone, DAY - 1)}`,
    exclude.length > 0 && `except the dates and times of ${and.format(exclude.map((each) => each.name))}`,
  ];
  return `${phrases.filter(Boolean).join(', ')} (${timezone})`;
}

/** In plain words, with no capital or full stop: "every 15 minutes from 08:00 to 18:00 on Monday to Friday (UTC)". */
export function scheduleInWords(schedule: Schedule): string {
  return schedule.rules.map(describeRule).join('; and ');
}
