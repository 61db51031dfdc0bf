import type { Typed, Value } from '../base/rows.ts';
import type { Watch } from '../definitions/project/watch.ts';
import { type Format, formatValue, isMoment, type Place } from '../templates/formats.ts';
import { languageOf, type Phrases, phrasesFor } from '../templates/phrases.ts';
import { render } from '../templates/render.ts';
import { toLiquidRecord } from '../templates/values.ts';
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

/** An integer is more often an id than a quantity, so it is left as it is. */
function usualFormat(type: string): Format | undefined {
  if (type === 'date') return { date: 'medium' };
  if (isMoment(type)) return { date: 'medium', time: 'medium' };
  return /^(numeric|real|double precision)$/.test(type) ? {} : undefined;
}

function shown(value: Value, type: string, format: Format | undefined, reader: Reader, phrases: Phrases): string {
  if (value === null || value === '') return phrases.empty;
  if (type === 'boolean') return value === 't' ? phrases.yes : phrases.no;
  return formatValue(value, type, format ?? usualFormat(type), reader);
}

export function showChange(message: RowMessage, reader: Reader): ShownChange {
  const { operation, labels, formats } = message;
  const phrases = phrasesFor(reader.locale, reader.fallback);
  const locals = toLiquidRecord(message.values, { ...reader, formats });
  const title = message.title
    ? render(message.title, locals, 'text', reader)
    : `${message.watch} ${message.key.join(', ')}`;
  const tags = [reader.locale, languageOf(reader.locale), reader.fallback, languageOf(reader.fallback)];
  const spoken =
    phrasesFor(reader.locale) === phrases && (languageOf(reader.locale) === 'en' || phrases !== phrasesFor('en'));
  const labelOf = (column: string): string =>
    tags
      .slice(0, spoken ? 2 : 4)
      .map((tag) => labels[tag]?.[column])
      .find(Boolean) ?? column;
  const lines = message.changes.map(({ column, type, old, new: after, long }) =>
    long
      ? phrases.columnChanged(labelOf(column))
      : phrases.fromTo(
          labelOf(column),
          shown(old, type, formats[column], reader, phrases),
          shown(after, type, formats[column], reader, phrases),
        ),
  );
  if (operation === 'delete') lines.push(phrases.ended);
  const headline = operation === 'delete' ? phrases.deleted(title) : phrases.changed(title);
  const link = message.link && /^https?:/i.test(message.link) ? render(message.link, locals, 'url', reader) : null;
  const changes = message.changes.map(({ type: _, ...change }) => ({ ...change, label: labelOf(change.column) }));
  return { title, link, operation, changes, headline, lines, text: [`${headline}.`, ...lines].join(' ') };
}

export function changeLetter(message: RowMessage, reader: Reader): Letter {
  const { headline, lines, link, operation } = showChange(message, reader);
  const phrases = phrasesFor(reader.locale, reader.fallback);
  const open = link && operation === 'update' ? [{ link: { label: phrases.open, href: link } }] : [];
  return {
    subject: headline,
    blocks: [{ text: `${headline}.` }, ...(lines.length > 0 ? [{ text: lines.join('\n') }] : []), ...open],
    footer: phrases.because,
  };
}
