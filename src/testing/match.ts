// Compares what a step expected with what happened.

import { cut } from '../base/text.ts';
import { parseTime, parseTimeEnd } from '../base/time.ts';
import { MINUTE } from '../base/wall-clock.ts';
import { peopleIn } from '../definitions/alert/alert.ts';
import type { Settings } from '../definitions/project/settings.ts';
import { showTime } from '../templates/formats.ts';
import type { Happening, Kind } from './outside.ts';

export type Entry = { at?: string; count: number } & Record<string, unknown>;
type Place = Pick<Settings, 'timezone' | 'lists'>;

const PEOPLE = ['to', 'cc', 'bcc', 'reply_to'];
const VALUES = ['json', 'args'];
/** Too long to show, unless an expectation is about them. */
const LONG = ['body', 'html', 'from', 'attachment', 'json'];
const MOST_SHOWN = 10;
const LONGEST_SHOWN = 1000;

/** Formats put no-break spaces into numbers, and a body's lines break where they will. */
const plain = (text: unknown): string =>
  String(text ?? '')
    .normalize()
    .replace(/\s+/g, ' ')
    .trim();

export const hasPart = (text: unknown, part: unknown): boolean => plain(text).includes(plain(part));

/** A map matches one with further keys, and a number matches its digits as text. */
function hasValue(actual: unknown, wanted: unknown): boolean {
  if (wanted === null || actual === null) return wanted === actual;
  if (typeof wanted !== 'object') return typeof actual !== 'object' && String(actual) === String(wanted);
  if (typeof actual !== 'object' || Array.isArray(wanted) !== Array.isArray(actual)) return false;
  if (Array.isArray(wanted) && wanted.length !== (actual as unknown[]).length) return false;
  return Object.entries(wanted).every(([key, value]) => key in actual && hasValue(Reflect.get(actual, key), value));
}

function matcher({ at, count: _, ...fields }: Entry, { timezone, lists }: Place): (happening: Happening) => boolean {
  const [from, to] = at ? [parseTime(at, timezone), parseTimeEnd(at, timezone)] : [-Infinity, Infinity];
  // "09:00" stands for its minute, since a rule that is counted from the last run is checked a little late.
  const through = from === to && from % MINUTE === 0 ? from + MINUTE - 1 : to;
  const tests = Object.entries(fields).map(([name, wanted]) => (actual: Happening['fields']) => {
    const value = actual[name];
    if (wanted === undefined) return true;
    if (name === 'to' && typeof wanted === 'string') return wanted.toLowerCase() === value;
    if (PEOPLE.includes(name))
      return (
        peopleIn(wanted as string[], lists)
          .sort()
          .join() === (value as string[]).toSorted().join()
      );
    if (VALUES.includes(name) || !Array.isArray(wanted)) return hasValue(value, wanted);
    return value !== undefined && wanted.every((part) => hasPart(value, part));
  });
  return (happening) =>
    happening.at >= from && happening.at <= through && tests.every((test) => test(happening.fields));
}

/**
 * Gives each item a place in one of the groups that it fits, and returns what is left over. An item may make way for a
 * later one, so a loose expectation never takes what a strict one needs.
 */
export function pairUp<Item>(
  items: Item[],
  groups: { count: number; fits(item: Item): boolean }[],
): { unexpected: Item[]; lacking: number[] } {
  const placed = groups.map((): Item[] => []);
  const place = (item: Item, tried: Set<number>): boolean => {
    const fitting = [...groups.keys()].filter((index) => !tried.has(index) && groups[index]?.fits(item));
    const free = fitting.find((index) => (placed[index] as Item[]).length < (groups[index]?.count ?? 0));
    if (free !== undefined) return (placed[free] as Item[]).push(item) > 0;
    for (const index of fitting) tried.add(index);
    return fitting.some((index) => {
      const held = placed[index] as Item[];
      const moved = held.findIndex((other) => place(other, tried));
      if (moved >= 0) held[moved] = item;
      return moved >= 0;
    });
  };
  const unexpected = items.filter((item) => !place(item, new Set()));
  return { unexpected, lacking: groups.map(({ count }, index) => count - (placed[index] as Item[]).length) };
}

function shown(fields: Record<string, unknown>): string {
  return Object.entries(fields)
    .filter(([, value]) => value !== undefined && String(value) !== '')
    .map(([name, value]) => {
      const text = VALUES.includes(name) ? JSON.stringify(value) : [value].flat().map(plain).join(', ');
      return `${name}: ${cut(text, LONGEST_SHOWN)}`;
    })
    .join('\n  ');
}

export function listed(title: string, lines: string[]): string[] {
  const rest = lines.length > MOST_SHOWN ? [`… and ${lines.length - MOST_SHOWN} more`] : [];
  return lines.length > 0 ? [title, ...lines.slice(0, MOST_SHOWN).map((line) => `- ${line}`), ...rest] : [];
}

/** Lines that say how the two differ. None, where they agree. */
export function differences(kind: Kind, entries: Entry[], all: Happening[], place: Place): string[] {
  const happened = all.filter((each) => each.kind === kind);
  const { unexpected, lacking } = pairUp(
    happened,
    entries.map((entry) => ({ count: entry.count, fits: matcher(entry, place) })),
  );
  const missing = entries.flatMap(({ count, ...fields }, index) =>
    lacking[index]
      ? shown({ ...fields, count: count > 1 ? `${count}, and there were ${count - lacking[index]}` : undefined }) ||
        'any'
      : [],
  );
  const isAsked = (name: string): boolean => !LONG.includes(name) || entries.some((entry) => entry[name] !== undefined);
  const extra = unexpected.map(({ at, fields }) =>
    shown({
      at: showTime(at, place.timezone),
      ...Object.fromEntries(Object.entries(fields).filter(([name]) => isAsked(name))),
    }),
  );
  const none =
    missing.length > 0 && happened.length === 0
      ? [`There were no ${{ mail: 'mails', slack: 'Slack messages' }[kind as string] ?? kind}.`]
      : [];
  return [
    ...listed(`Expected under "${kind}", and missing:`, missing),
    ...listed(`Not expected under "${kind}":`, extra),
    ...none,
  ];
}
