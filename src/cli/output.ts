import widthOf from 'fast-string-width';
import { DateTime } from 'luxon';
import { cut } from '../base/text.ts';

type Cell = string | number | null | undefined;

/** A row's value must not be able to move the cursor or recolour the terminal. */
export function harmless(text: string): string {
  return text.replace(/\r\n/g, '\n').replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, '\ufffd');
}

/** `head` may be empty. */
export function table(head: string[], rows: Cell[][]): string {
  const lines = (head.length > 0 ? [head, ...rows] : rows).map((row) =>
    row.map((cell) => cut(harmless(String(cell ?? '')).replace(/\s+/g, ' '), 160)),
  );
  const widths: number[] = [];
  for (const line of lines)
    for (const [at, cell] of line.entries()) widths[at] = Math.max(widths[at] ?? 0, widthOf(cell));
  const padded = (cell: string, at: number): string => cell + ' '.repeat((widths[at] ?? 0) - widthOf(cell) + 2);
  return lines.map((line) => line.map(padded).join('').trimEnd()).join('\n');
}

export function fields(entries: Record<string, Cell>): string {
  const shown = Object.entries(entries).filter(([, value]) => value !== null && value !== undefined && value !== '');
  const width = Math.max(...shown.map(([name]) => name.length)) + 2;
  return shown.map(([name, value]) => `${name}:`.padEnd(width) + value).join('\n');
}

export function paragraphs(...parts: (string | false | undefined | null)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

export function indent(text: string): string {
  return text.trimEnd().replace(/^(?=.)/gm, '  ');
}

export function pairs(values: Record<string, unknown>): string {
  return Object.entries(values)
    .map(([name, value]) => `${name}=${value}`)
    .join(', ');
}

export function clock(zone: string): (time: Date | null | undefined) => string {
  return (time) => (time ? DateTime.fromJSDate(time, { zone }).toFormat('yyyy-MM-dd HH:mm:ss', { locale: 'en' }) : '');
}

/** One line that is written over, on a terminal only. A kept message goes to any standard error. */
export function progress(message: string, kept = false): void {
  const { stderr } = process;
  if (stderr.isTTY)
    stderr.write(`\r\x1b[K${kept ? `${harmless(message)}\n` : harmless(message).slice(0, (stderr.columns || 80) - 1)}`);
  else if (kept) stderr.write(`${harmless(message)}\n`);
}
