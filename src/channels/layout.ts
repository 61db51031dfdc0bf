import { convert } from 'html-to-text';
import type { Block, Letter } from '../rules/letter.ts';
import { escapeHtml } from '../templates/render.ts';

// Mail clients drop style sheets, so every style is inline.
const FONT = "font:15px/1.5 -apple-system,'Segoe UI',Roboto,Arial,sans-serif;color:#1c2430";
const MUTED = 'color:#5b6675';
const RULE = 'border-bottom:1px solid #e3e7ec';
const CELL = `padding:6px 10px;${RULE};vertical-align:top`;
const TABLE = 'border-collapse:collapse;margin:0 0 16px;font-size:14px';
const BUTTON =
  'display:inline-block;margin:0 8px 8px 0;padding:10px 20px;border-radius:6px;font-weight:600;text-decoration:none';

const lines = (text: string): string => escapeHtml(text).replace(/\r?\n/g, '<br>');
const oneLine = (text: string): string => text.replace(/\s*[\r\n]+\s*/g, ' ');

function blockHtml(block: Block): string {
  if ('html' in block) return block.html;
  if ('choices' in block) return `<p>${escapeHtml(blockText(block))}</p>`;
  if ('text' in block) {
    return block.text
      .trim()
      .split(/\r?\n\s*\n/)
      .map((paragraph) => `<p style="margin:0 0 16px;white-space:pre-wrap">${lines(paragraph)}</p>`)
      .join('');
  }
  if ('note' in block) return `<p style="margin:0 0 16px;font-size:13px;${MUTED}">${lines(block.note)}</p>`;
  if ('code' in block) {
    return `<pre style="margin:0 0 16px;padding:12px;background:#f3f5f8;border-radius:6px;font-size:13px;white-space:pre-wrap">${escapeHtml(block.code)}</pre>`;
  }
  if ('fields' in block) {
    const rows = block.fields.map(
      ([name, value]) =>
        `<tr><td style="${CELL};padding-left:0;${MUTED}">${escapeHtml(name)}</td><td style="${CELL};overflow-wrap:anywhere">${lines(value)}</td></tr>`,
    );
    return `<table style="${TABLE}">${rows.join('\n')}</table>`;
  }
  if ('table' in block) {
    const { columns, rows } = block.table;
    // Attributes, and a style for each row, take a tenth of the bytes of a style for each cell.
    const align = (index: number): string => (columns[index]?.numeric ? ' align="right" nowrap' : '');
    const head = columns
      .map(({ name }, index) => `<th${align(index) || ' align="left"'}>${escapeHtml(name)}</th>`)
      .join('');
    const body = rows.map(
      (row) =>
        `<tr valign="top" style="${RULE}">${row.map((value, index) => `<td${align(index)}>${lines(value)}</td>`).join('')}</tr>`,
    );
    return `<div style="overflow-x:auto"><table cellpadding="7" style="${TABLE}"><tr style="${RULE};background:#f3f5f8">${head}</tr>\n${body.join('\n')}</table></div>`;
  }
  const buttons = ('link' in block ? [block.link] : block.buttons).map(({ label, href }) => {
    const colours = 'link' in block ? 'border:1px solid #1f4fd8;color:#1f4fd8' : 'background:#1f4fd8;color:#ffffff';
    return `<a href="${escapeHtml(href)}" style="${BUTTON};${colours}">${escapeHtml(label)}</a>`;
  });
  return `<p style="margin:0 0 8px">${buttons.join(' ')}</p>`;
}

export function blockText(block: Block): string {
  if ('choices' in block) return block.choices.keywords.map((keyword) => `[ ${keyword} ]`).join(' ');
  if ('html' in block)
    return (
      block.plain ?? convert(block.html, { wordwrap: false, selectors: [{ selector: 'table', format: 'dataTable' }] })
    );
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

export function letterText({ blocks, footer }: Letter): string {
  const parts = blocks.map((block) => blockText(block).trimEnd()).filter(Boolean);
  return `${[...parts, ...(footer ? [`-- \n${footer}`] : [])].join('\n\n')}\n`;
}

export function letterHtml({ blocks, footer }: Letter): string {
  const end = footer
    ? `<p style="margin:24px 0 0;padding-top:12px;border-top:1px solid #e3e7ec;font-size:12px;${MUTED}">${lines(footer)}</p>`
    : '';
  const [first, ...rest] = blocks;
  if (first && 'html' in first && rest.length === 0 && !footer) return first.html;
  // Someone who wrote a whole page keeps it; what Rowbell adds goes at the end of its body.
  if (first && 'html' in first && /<\/body\s*>/i.test(first.html)) {
    return first.html.replace(
      /<\/body\s*>/i,
      (tag) => `<div style="${FONT}">${rest.map(blockHtml).join('\n')}${end}</div>${tag}`,
    );
  }
  return `<!doctype html><html><head><meta name="viewport" content="width=device-width"></head><body style="margin:0;background:#ffffff">
<div style="max-width:760px;padding:20px;${FONT}">\n${blocks.map(blockHtml).join('\n')}\n${end}</div></body></html>\n`;
}

export function letterSubject({ subject }: Letter): string {
  return oneLine(subject).trim().slice(0, 500);
}
