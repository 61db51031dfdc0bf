import ICAL from 'ical.js';
import { IANAZone } from 'luxon';
import { onFirstUse } from '../../base/on-first-use.ts';
import { mergeSpans, type Span } from '../../base/spans.ts';
import { DAY, dayOf, instantAt, modulo, SECOND } from '../../base/wall-clock.ts';

const rrule = onFirstUse<typeof import('rrule')>('rrule');

type Component = InstanceType<typeof ICAL.Component>;
type Property = InstanceType<typeof ICAL.Property>;
type Time = InstanceType<typeof ICAL.Time>;
type Recur = InstanceType<typeof ICAL.Recur>;

export interface IcsContent {
  /** Spans of days. */
  dates: Span[];
  /** Spans of instants. */
  events: Span[];
  runsOut?: number;
}

/** A time as the file writes it, and how that zone's clocks give an instant. */
interface Moment {
  wall: number;
  isDate: boolean;
  toInstant: (wall: number) => number;
}

interface Occurrence {
  start: Moment;
  end: Moment;
}

// Temporal's own calendars end in 2100.
const HORIZON = Date.UTC(2100, 0);
const MOST_OCCURRENCES = 100_000;

const instantOf = (moment: Moment): number => moment.toInstant(moment.wall);
const wallOf = (time: Time): number =>
  Date.UTC(time.year, time.month - 1, time.day, time.hour, time.minute, time.second);

function floating(wall: number, isDate: boolean): Time {
  const iso = new Date(wall).toISOString();
  return isDate ? ICAL.Time.fromDateString(iso.slice(0, 10)) : ICAL.Time.fromDateTimeString(iso.slice(0, 19));
}

function momentOf(time: Time, property: Property, zone: string): Moment {
  const moment = { wall: wallOf(time), isDate: time.isDate };
  if (time.zone === ICAL.Timezone.utcTimezone) return { ...moment, toInstant: (wall) => wall };
  const id = String((!time.isDate && property.getParameter('tzid')) || zone);
  if (IANAZone.isValidZone(id)) return { ...moment, toInstant: (wall) => instantAt(id, wall) };

  // Outlook names zones as Windows does, and defines each one in the file.
  const defined = time.zone;
  if (defined === ICAL.Timezone.localTimezone) {
    throw new Error(`the file does not define its zone "${id}". Export it again, or write a name like Europe/Berlin.`);
  }
  // ical.js works out a zone's changes anew, from 1601, whenever it is asked about a later year.
  defined.utcOffset(floating(HORIZON, false));
  return { ...moment, toInstant: (wall) => wall - defined.utcOffset(floating(wall, false)) * SECOND };
}

function moments(event: Component, name: string, zone: string): Moment[] {
  return event
    .getAllProperties(name)
    .flatMap((property) => property.getValues().map((time: Time) => momentOf(time, property, zone)));
}

function firstOccurrence(event: Component, zone: string): Occurrence {
  const [start] = moments(event, 'dtstart', zone);
  if (!start) throw new Error('it has no DTSTART.');
  const length = event.getFirstPropertyValue('duration') as InstanceType<typeof ICAL.Duration> | null;
  const end = moments(event, 'dtend', zone)[0] ?? { ...start, wall: start.wall + (length?.toSeconds() ?? 0) * SECOND };
  if (instantOf(end) < instantOf(start)) throw new Error('it ends before it starts.');
  // People and programs write 23:59 for the end of the day.
  const left = DAY - modulo(end.wall, DAY);
  return { start, end: left <= 60 * SECOND && end.wall > start.wall ? { ...end, wall: end.wall + left } : end };
}

/** Some programs write an all-day event from midnight to midnight in a zone of their own, and it means those dates in ours too. */
function isAllDay({ start, end }: Occurrence, event: Component): boolean {
  const flagged = String(event.getFirstPropertyValue('x-microsoft-cdo-alldayevent')).toUpperCase() === 'TRUE';
  const untilLastMinute = /T23:59/.test(String(event.getFirstPropertyValue('dtend')));
  return start.isDate || ((flagged || untilLastMinute) && modulo(start.wall, DAY) === 0 && modulo(end.wall, DAY) === 0);
}

/** The rule runs on bare clock times, and its end is judged here. ical.js's own iterator gives wrong days for several kinds of rule. */
function repeats(rule: Recur, start: Moment): number[] {
  const { until, count } = rule;
  const last = until ? wallOf(until) + (until.isDate ? DAY - 1 : 0) : HORIZON;
  const inUtc = until?.zone === ICAL.Timezone.utcTimezone;
  const isOver = (wall: number): boolean =>
    inUtc ? start.toInstant(wall) > last && (!start.isDate || wall > last) : wall > last;
  const open = Object.assign(rule.clone(), { until: null, count: null });
  // These only filter such a rule, and the library would look for a 30 February for thousands of years.
  const months = /YEARLY|MONTHLY/.test(rule.freq) ? undefined : rule.parts.BYMONTH;
  if (months) delete open.parts.BYMONTH;
  const walls: number[] = [];
  const { RRule } = rrule();
  new RRule({ ...RRule.parseString(open.toString()), dtstart: new Date(start.wall) }, true).all((time) => {
    const wall = time.getTime();
    if (wall > HORIZON || (until && isOver(wall)) || walls.length === count) return false;
    if (!months || months.includes(time.getUTCMonth() + 1)) walls.push(wall);
    if (walls.length > MOST_OCCURRENCES)
      throw new Error('it repeats too often. Give it an end, or list it under "times".');
    return true;
  });
  return walls;
}

/** `replaced` are the starts of occurrences that another entry moves or cancels. */
function occurrences(event: Component, first: Occurrence, replaced: Moment[], zone: string): Occurrence[] {
  const { start, end } = first;
  const allDay = isAllDay(first, event);
  const length = allDay ? end.wall - start.wall : instantOf(end) - instantOf(start);
  const from = (moment: Moment): Occurrence => ({
    start: moment,
    end: { ...moment, toInstant: (wall) => moment.toInstant(wall - length) + length, wall: moment.wall + length },
  });

  const all = [first];
  for (const property of event.getAllProperties('rrule')) {
    for (const wall of repeats(property.getFirstValue() as Recur, start)) all.push(from({ ...start, wall }));
  }
  for (const property of event.getAllProperties('rdate')) {
    for (const value of property.getValues()) {
      if (!(value instanceof ICAL.Period)) all.push(from(momentOf(value, property, zone)));
      else all.push({ start: momentOf(value.start, property, zone), end: momentOf(value.getEnd(), property, zone) });
    }
  }

  const dropped = [...moments(event, 'exdate', zone), ...replaced];
  const days = new Set(dropped.filter((each) => allDay || each.isDate).map((each) => dayOf(each.wall)));
  const instants = new Set(dropped.filter((each) => !allDay && !each.isDate).map(instantOf));
  return all.filter(
    (each) => !days.has(dayOf(each.start.wall)) && (instants.size === 0 || !instants.has(instantOf(each.start))),
  );
}

const isCancelled = (event: Component) => String(event.getFirstPropertyValue('status')).toUpperCase() === 'CANCELLED';

/** `series` is every entry with this one's UID. */
function readEvent(event: Component, series: Component[], zone: string): IcsContent {
  const override = event.getFirstProperty('recurrence-id');
  if (override?.getParameter('range'))
    throw new Error('RANGE=THISANDFUTURE is not supported. Split the series in two.');
  const main = override && series.find((each) => !each.hasProperty('recurrence-id'));
  if (isCancelled(event) || (main && isCancelled(main))) return { dates: [], events: [] };

  const first = firstOccurrence(event, zone);
  const replaced = override ? [] : series.flatMap((each) => moments(each, 'recurrence-id', zone));
  const all = occurrences(event, first, replaced, zone);
  const endless = [event, ...(main ? [main] : [])]
    .flatMap((each) => each.getAllProperties('rrule'))
    .some((rule) => !(rule.getFirstValue() as Recur).isFinite());

  if (isAllDay(first, event)) {
    const days = ({ start, end }: Occurrence): Span => [dayOf(start.wall), dayOf(Math.max(end.wall, start.wall + DAY))];
    const dates = mergeSpans(all.map(days));
    const last = dates.at(-1)?.[1];
    return { dates, events: [], runsOut: endless || last === undefined ? undefined : instantAt(zone, last * DAY) };
  }
  const events = mergeSpans(all.map(({ start, end }) => [instantOf(start), instantOf(end)]));
  return { dates: [], events, runsOut: endless ? undefined : events.at(-1)?.[1] };
}

const INDENTED =
  /^\s+(?:(?:BEGIN|END):V|(?:DTSTART|DTEND|RRULE|RDATE|EXDATE|RECURRENCE-ID)[:;]|DURATION:P|STATUS:CANCELLED)/;

/** A date that is not marked as one. */
const BARE_DATE = /^(DTSTART|DTEND|RDATE|EXDATE|RECURRENCE-ID)(?:;TZID=[^:;]+)?:(\d{8}(?:,\d{8})*)$/i;

/** ical.js would pass over an event that is indented, or that has a space after its BEGIN:VEVENT. */
function unfolded(text: string): string {
  // trimStart takes a byte order mark too.
  const lines = text.trimStart().split(/\r\n?|\n/);
  const indented = lines.find((line) => INDENTED.test(line));
  if (indented)
    throw new Error(
      `"${indented.trim().slice(0, 60)}" is indented, which joins it to the line before. Remove the indent.`,
    );
  const stray = lines.findIndex((line) => !/^([ \t]|[\w-]+[:;]|$)/.test(line));
  if (stray > 0 && /^BEGIN:VCALENDAR/i.test(text.trimStart()))
    throw new Error(`line ${stray + 1} is no property. If it goes on from the line before, begin it with a space.`);
  // A fold may follow a space that counts, so the ends are trimmed last.
  const joined = lines.join('\n').replace(/\n[ \t]/g, '');
  return joined
    .split('\n')
    .map((line) => line.trimEnd().replace(BARE_DATE, '$1;VALUE=DATE:$2'))
    .join('\n');
}

function parseEvents(text: string): Component[] {
  const content = unfolded(text);
  if (!/^BEGIN:VCALENDAR/i.test(content)) throw new Error('this is not iCalendar, which begins with BEGIN:VCALENDAR.');
  try {
    const tree = ICAL.parse(content);
    const calendars: unknown[][] = typeof tree[0] === 'string' ? [tree] : tree;
    const events = calendars.flatMap((calendar) => new ICAL.Component(calendar).getAllSubcomponents('vevent'));
    const begun = content.match(/^\s*BEGIN\s*:\s*VEVENT/gim)?.length ?? 0;
    if (events.length < begun)
      throw new Error(
        `only ${events.length} of its ${begun} events can be read: look for a stray space around BEGIN:VEVENT`,
      );
    return events;
  } catch (error) {
    throw new Error(`the file is damaged (${(error as Error).message}). Export it again.`);
  }
}

/** The days and times that a file's events take, to the end of 2099. `zone` is for times that name none. */
export function readIcs(text: string, zone: string): IcsContent {
  const byUid = new Map<unknown, Component[]>();
  for (const event of parseEvents(text)) {
    const uid = event.getFirstPropertyValue('uid') ?? event;
    byUid.set(uid, [...(byUid.get(uid) ?? []), event]);
  }
  const parts = [...byUid.values()].flatMap((series) =>
    series.map((event) => {
      try {
        return readEvent(event, series, zone);
      } catch (error) {
        const title = event.getFirstPropertyValue('summary') ?? event.getFirstPropertyValue('uid') ?? 'untitled';
        throw new Error(`the event "${title}" cannot be read: ${(error as Error).message}`);
      }
    }),
  );
  const ends = parts.flatMap((part) => part.runsOut ?? []);
  return {
    dates: mergeSpans(parts.flatMap((part) => part.dates)),
    events: mergeSpans(parts.flatMap((part) => part.events)),
    runsOut: ends.length > 0 ? ends.reduce((a, b) => Math.max(a, b)) : undefined,
  };
}
