import type { Typed, Value } from '../base/rows.ts';
import type { Watch } from '../definitions/project/watch.ts';
import type { Place } from '../templates/formats.ts';
import { render } from '../templates/render.ts';
import { inLanguage, languageOf, speechFor } from '../templates/speech.ts';
import { showReadably, toLiquidRecord } from '../templates/values.ts';
import { type Change, changedAmong } from './changes.ts';
import type { Letter } from './letter.ts';

const LONGEST_SHOWN = 199;
const MOST_COLUMNS = 20;

/** All that is needed to tell a subscriber of a change, in whatever language they read it later. */
export interface RowMessage extends Pick<Watch, 'title' | 'link' | 'labels' | 'formats'> {
  watch: string;
  key: Value[];
  operation: 'update' | 'delete';
  /** The values that the title and the link read. */
  values: Record<string, Typed>;
  /** A long value is left out. With too many columns, all are. */
  changes: { column: string; type: string; old: Value; new: Value; long?: true }[];
}

/** Nothing, where none of these columns changed. */
export function describeChanges(
  change: Change,
  columns: string[],
  types: Record<string, string>,
): RowMessage['changes'] | undefined {
  if (change.operation === 'delete') return [];
  const changed = changedAmong(change, columns);
  if (changed.length === 0) return undefined;
  return (changed.length > MOST_COLUMNS ? [] : changed).map((column) => {
    const [before, after] = [change.old?.[column] ?? null, change.new?.[column] ?? null];
    const long = [before, after].some(
      (value) => value !== null && value.length > LONGEST_SHOWN && [...value.slice(0, 400)].length > LONGEST_SHOWN,
    );
    return {
      column,
      type: types[column] ?? 'text',
      ...(long ? { old: null, new: null, long: true as const } : { old: before, new: after }),
    };
  });
}

export interface Reader extends Place {
  /** The project's, for a person whose own language Rowbell does not speak. */
  fallback: string;
}

export interface ShownChange {
  title: string;
  link: string | null;
  operation: RowMessage['operation'];
  changes: { column: string; label: string; old: Value; new: Value; long?: true }[];
  headline: string;
  lines: string[];
  text: string;
}

export function showChange(message: RowMessage, reader: Reader): ShownChange {
  const { operation, labels, formats } = message;
  const speech = speechFor(reader.locale, reader.fallback);
  const { say } = speech;
  const locals = toLiquidRecord(message.values, { ...reader, formats });
  const title = message.title
    ? render(message.title, locals, 'text', reader)
    : `${message.watch} ${message.key.join(', ')}`;
  const spoken = speech.language === languageOf(reader.locale);
  const shown = (column: string, type: string, value: Value): string =>
    value ? showReadably(column, { type, value }, { ...reader, formats }, {}, speech) : say`(empty)`;
  const labelOf = (column: string): string =>
    inLanguage(labels, spoken ? [reader.locale] : [reader.locale, reader.fallback])
      .map((each) => each[column])
      .find(Boolean) ?? column;
  const lines = message.changes.map(({ column, type, old, new: after, long }) =>
    long
      ? say`${labelOf(column)} has changed.`
      : say`${labelOf(column)} changed from ${shown(column, type, old)} to ${shown(column, type, after)}.`,
  );
  if (operation === 'delete') lines.push(say`Your subscription has ended.`);
  const headline = operation === 'delete' ? say`${title} was deleted` : say`${title} has changed`;
  const link = message.link && /^https?:/i.test(message.link) ? render(message.link, locals, 'url', reader) : null;
  const changes = message.changes.map(({ type: _, ...change }) => ({ ...change, label: labelOf(change.column) }));
  return { title, link, operation, changes, headline, lines, text: [`${headline}.`, ...lines].join(' ') };
}

export function changeLetter(message: RowMessage, reader: Reader): Letter {
  const { headline, lines, link, operation } = showChange(message, reader);
  const { say } = speechFor(reader.locale, reader.fallback);
  const open = link && operation === 'update' ? [{ link: { label: say`Open`, href: link } }] : [];
  return {
    subject: headline,
    blocks: [{ text: `${headline}.` }, ...(lines.length > 0 ? [{ text: lines.join('\n') }] : []), ...open],
    locale: reader.locale,
    footer: say`You get this because you subscribed to it.`,
  };
}
