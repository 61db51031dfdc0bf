// Mail programs drop style sheets, so styles are inline. They set no colour for text or paper, and so follow dark mode and
// a user's layout.

import type { Block, Letter } from '../rules/letter.ts';
import { escapeHtml } from '../templates/render.ts';
import { blockText } from './text.ts';

const FONT = "font-family:-apple-system,'Segoe UI',Roboto,Arial,sans-serif;font-size:15px;line-height:1.5";
const MUTED = 'opacity:.75';
const LINE = '1px solid #b4bac4';
const SHADE = 'background:rgba(128,136,150,.14)';
const CELL = `padding:6px 12px 6px 0;border-bottom:${LINE}`;
const TABLE = 'border-collapse:collapse;margin:0 0 16px;font-size:14px';
/** Outlook gives a link no padding, but draws its border. */
const button = (colour: string): string =>
  `display:inline-block;margin:0 8px 8px 0;background:${colour};border:solid ${colour};border-width:11px 20px;border-radius:6px;color:#ffffff;font-weight:600;text-decoration:none`;

/** Outlook knows no max-width, and sets a table in Times. */
const HEAD = `<meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1"><meta name="color-scheme" content="light dark">
<!--[if mso]><style>td,th,p{font-family:'Segoe UI',Arial,sans-serif}</style><![endif]-->`;
const OUTLOOK = [
  '<!--[if mso]><table role="presentation" width="760" cellpadding="20"><tr><td><![endif]-->',
  '<!--[if mso]></td></tr></table><![endif]-->',
];

const lines = (text: string): string => escapeHtml(text).replace(/\r?\n/g, '<br>');

function blockHtml(block: Block): string {
  if ('html' in block) return block.html;
  if ('choices' in block) return `<p>${escapeHtml(blockText(block))}</p>`;
  if ('text' in block) {
    return block.text
      .trim()
      .split(/\r?\n\s*\n/)
      .map(
        (paragraph) => `<p style="margin:0 0 16px;white-space:pre-wrap;overflow-wrap:anywhere">${lines(paragraph)}</p>`,
      )
      .join('');
  }
  if ('note' in block)
    return `<p style="margin:0 0 16px;font-size:13px;overflow-wrap:anywhere;${MUTED}">${lines(block.note)}</p>`;
  if ('code' in block)
    return `<pre style="margin:0 0 16px;padding:12px;${SHADE};border-radius:6px;font-size:13px;white-space:pre-wrap;overflow-wrap:anywhere">${escapeHtml(block.code)}</pre>`;
  if ('fields' in block) {
    const rows = block.fields.map(
      ([name, value]) =>
        `<tr valign="top"><td style="${CELL};${MUTED}">${escapeHtml(name)}</td><td style="${CELL};overflow-wrap:anywhere">${lines(value)}</td></tr>`,
    );
    return `<table style="${TABLE}">${rows.join('\n')}</table>`;
  }
  if ('table' in block) {
    const { columns, rows } = block.table;
    // Attributes, and a style for each row, take a tenth of the bytes of a style for each cell.
    const align = (index: number): string => (columns[index]?.numeric ? ' align="right"' : ' align="left"');
    const head = columns.map(({ name }, index) => `<th${align(index)}>${escapeHtml(name)}</th>`).join('');
    const cell = (value: string, index: number): string =>
      `<td${columns[index]?.numeric ? ' align="right" nowrap' : value.length <= 12 && value.includes(' ') ? ' nowrap' : ''}>${lines(value)}</td>`;
    const body = rows.map((row) => `<tr valign="top" style="border-bottom:${LINE}">${row.map(cell).join('')}</tr>`);
    return `<div style="overflow-x:auto"><table cellpadding="7" style="${TABLE}"><tr valign="bottom" style="border-bottom:${LINE};${SHADE}">${head}</tr>\n${body.join('\n')}</table></div>`;
  }
  const buttons = ('link' in block ? [block.link] : block.buttons).map(
    ({ label, href }) =>
      `<a href="${escapeHtml(href)}" style="${button('link' in block ? '#5b6675' : '#2457e0')}">${escapeHtml(label)}</a>`,
  );
  return `<p style="margin:0 0 8px">${buttons.join(' ')}</p>`;
}

export function letterHtml({ blocks, footer, frame, locale = 'en' }: Letter): string {
  const parts = blocks.map(blockHtml);
  if (footer)
    parts.push(
      `<p style="margin:24px 0 0;padding-top:12px;border-top:${LINE};font-size:12px;${MUTED}">${lines(footer)}</p>`,
    );
  if (frame) return `${frame.html[0]}${parts.join('\n')}${frame.html[1]}`;

  const own = blocks.findIndex((block) => 'html' in block);
  const page = parts[own];
  if (page !== undefined && parts.length === 1) return page;
  // Someone who wrote a whole page keeps it; what Rowbell adds goes at the ends of its body.
  if (page !== undefined && /<\/body\s*>/i.test(page)) {
    const added = (html: string[]): string => (html.length > 0 ? `<div style="${FONT}">${html.join('\n')}</div>` : '');
    return page
      .replace(/<\/body\s*>/i, (tag) => added(parts.slice(own + 1)) + tag)
      .replace(/<body\b[^>]*>/i, (tag) => tag + added(parts.slice(0, own)));
  }
  return `<!doctype html><html lang="${locale}"><head>${HEAD}</head><body style="margin:0">${OUTLOOK[0]}
<div style="max-width:760px;padding:20px;${FONT}">\n${parts.join('\n')}\n</div>${OUTLOOK[1]}</body></html>\n`;
}
