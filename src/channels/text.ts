import { onFirstUse } from '../base/on-first-use.ts';
import type { Block, Letter } from '../rules/letter.ts';

const htmlToText = onFirstUse<typeof import('html-to-text')>('html-to-text');

const oneLine = (text: string): string => text.replace(/\s*[\r\n]+\s*/g, ' ');

export const htmlText = (html: string): string =>
  htmlToText().convert(html, { wordwrap: false, selectors: [{ selector: 'table', format: 'dataTable' }] });

/** A layout's tables only place things, and its pictures say nothing in a text. */
export const layoutText = (html: string): string =>
  htmlToText().convert(html, {
    wordwrap: false,
    selectors: [
      { selector: 'td', format: 'block' },
      { selector: 'img', format: 'skip' },
    ],
  });

export function blockText(block: Block): string {
  if ('choices' in block) return block.choices.keywords.map((keyword) => `[ ${keyword} ]`).join(' ');
  if ('html' in block) return block.plain ?? htmlText(block.html);
  if ('text' in block) return block.text;
  if ('note' in block) return block.note;
  if ('code' in block) return block.code.replace(/^/gm, '    ');
  if ('fields' in block) {
    const width = Math.max(...block.fields.map(([name]) => name.length)) + 1;
    return block.fields.map(([name, value]) => `${`${name}:`.padEnd(width)} ${value}`.trimEnd()).join('\n');
  }
  if ('table' in block) {
    const { columns } = block.table;
    const rows = [columns.map(({ name }) => name), ...block.table.rows.map((row) => row.map(oneLine))];
    // One long value must not pad every other row to its length.
    const widths = columns.map((_, index) => Math.min(40, Math.max(...rows.map((row) => row[index]?.length ?? 0))));
    const line = (row: string[]): string =>
      row
        .map((value, index) =>
          columns[index]?.numeric ? value.padStart(widths[index] ?? 0) : value.padEnd(widths[index] ?? 0),
        )
        .join('  ')
        .trimEnd();
    return rows
      .toSpliced(
        1,
        0,
        widths.map((width) => '-'.repeat(width)),
      )
      .map(line)
      .join('\n');
  }
  return 'link' in block ? `${block.link.label}: ${block.link.href}` : '';
}

export function letterText({ blocks, footer, frame }: Letter): string {
  const parts = [
    frame?.plain[0],
    ...blocks.map((block) => blockText(block).trimEnd()),
    footer && `-- \n${footer}`,
    frame?.plain[1],
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}

export function letterSubject({ subject }: Letter): string {
  return oneLine(subject).trim().slice(0, 500);
}
