// A workbook as a stream. The libraries that stream one are no longer kept, and the others hold every row at once.

import { Zip, ZipDeflate } from 'fflate';
import { DAY } from './wall-clock.ts';

/** A `Date` is shown by its UTC fields, since a workbook has no zones. Text is never a formula. */
export type SheetCell = string | number | boolean | Date | null;

/** `format` is in Excel's notation, such as `#,##0.00`. */
export interface FormattedCell {
  value: number | Date;
  format: string;
}

export const XLSX_TYPE = 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet';
export const DATE_FORMAT = 'yyyy\\-mm\\-dd';
export const TIME_FORMAT = `${DATE_FORMAT}\\ hh:mm:ss`;

export interface SheetColumn {
  name: string;
  /** In characters. */
  width: number;
}

const MOST_ROWS = 1_048_576;
/** A zip's entry holds 4 GB. */
const MOST_PER_SHEET = 1_000_000_000;
const LONGEST_TEXT = 32_767;
const CUT = '… (cut short: a cell holds no more)';
export const DAY_OF_1970 = 25_569;

const HEAD = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const MAIN = 'http://schemas.openxmlformats.org/spreadsheetml/2006/main';
const PACKAGE = 'http://schemas.openxmlformats.org/package/2006';
const RELATIONS = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
const TYPES = 'application/vnd.openxmlformats-officedocument.spreadsheetml';
/** Excel takes about 200 formats of a workbook's own. */
const MOST_FORMATS = 190;

/** Style 1 is the header's. Those from 2 on have these formats. */
function stylesXml(formats: string[]): string {
  const each = (write: (id: number, format: string) => string): string =>
    formats.map((format, at) => write(164 + at, format)).join('');
  return `<styleSheet xmlns="${MAIN}"><numFmts count="${formats.length}">${each((id, format) => `<numFmt numFmtId="${id}" formatCode="${format.replaceAll('"', '&quot;')}"/>`)}</numFmts>
<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>
<cellXfs count="${formats.length + 2}"><xf/><xf fontId="1" applyFont="1"/>${each((id) => `<xf numFmtId="${id}" applyNumberFormat="1"/>`)}</cellXfs></styleSheet>`;
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };
// biome-ignore lint/suspicious/noControlCharactersInRegex: XML cannot hold them, so Excel spells them _x0001_
const SPECIAL = /[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[\da-fA-F]{4}_)/g;

const escaped = (text: string): string =>
  text.replace(
    SPECIAL,
    (each) => ENTITIES[each] ?? `_x${each.charCodeAt(0).toString(16).padStart(4, '0').toUpperCase()}_`,
  );

function textXml(value: string, style = ''): string {
  const text = value.length > LONGEST_TEXT ? value.slice(0, LONGEST_TEXT - CUT.length).toWellFormed() + CUT : value;
  return `<c t="inlineStr"${style}><is><t xml:space="preserve">${escaped(text)}</t></is></c>`;
}

/** `formats` gains those that are new. */
function cellXml(cell: SheetCell | FormattedCell, formats: string[]): string {
  if (cell === null) return '<c/>';
  if (typeof cell === 'string') return textXml(cell);
  if (typeof cell === 'number') return `<c><v>${cell}</v></c>`;
  if (typeof cell === 'boolean') return `<c t="b"><v>${Number(cell)}</v></c>`;
  const { value, format } = cell instanceof Date ? { value: cell, format: TIME_FORMAT } : cell;
  if (!formats.includes(format) && formats.length < MOST_FORMATS) formats.push(format);
  const style = formats.indexOf(format);
  return `<c s="${style < 0 ? 0 : style + 2}"><v>${value instanceof Date ? DAY_OF_1970 + value.getTime() / DAY : value}</v></c>`;
}

function sheetStart(columns: SheetColumn[]): string {
  const widths = columns.map(
    ({ width }, at) => `<col min="${at + 1}" max="${at + 1}" width="${width}" customWidth="1"/>`,
  );
  return `${HEAD}<worksheet xmlns="${MAIN}"><sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" state="frozen"/></sheetView></sheetViews>
<cols>${widths.join('')}</cols><sheetData><row>${columns.map(({ name }) => textXml(name, ' s="1"')).join('')}</row>`;
}

function index(title: string, count: number, formats: string[]): Record<string, string> {
  const each = (write: (n: number) => string): string =>
    Array.from({ length: count }, (_, at) => write(at + 1)).join('');
  const relation = (id: string, type: string, target: string): string =>
    `<Relationship Id="${id}" Type="${RELATIONS}/${type}" Target="${target}"/>`;
  const part = (name: string, type: string): string =>
    `<Override PartName="/xl/${name}.xml" ContentType="${TYPES}.${type}+xml"/>`;
  return {
    '[Content_Types].xml': `<Types xmlns="${PACKAGE}/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>${part('workbook', 'sheet.main')}${part('styles', 'styles')}${each((n) => part(`worksheets/sheet${n}`, 'worksheet'))}</Types>`,
    '_rels/.rels': `<Relationships xmlns="${PACKAGE}/relationships">${relation('book', 'officeDocument', 'xl/workbook.xml')}</Relationships>`,
    'xl/workbook.xml': `<workbook xmlns="${MAIN}" xmlns:r="${RELATIONS}"><bookViews><workbookView/></bookViews><sheets>${each((n) => `<sheet name="${title}${n > 1 ? ` ${n}` : ''}" sheetId="${n}" r:id="sheet${n}"/>`)}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships xmlns="${PACKAGE}/relationships">${relation('styles', 'styles', 'styles.xml')}${each((n) => relation(`sheet${n}`, 'worksheet', `worksheets/sheet${n}.xml`))}</Relationships>`,
    'xl/styles.xml': stylesXml(formats),
  };
}

/** Rows that one sheet cannot hold go on in the next. `title` is one of our own words. */
export async function* xlsx(
  title: string,
  columns: SheetColumn[],
  pages: AsyncIterable<(SheetCell | FormattedCell)[][]>,
): AsyncGenerator<Uint8Array> {
  const ready: Uint8Array[] = [];
  const zip = new Zip((_, chunk) => ready.push(chunk));
  const open = (name: string): ((text: string, last?: boolean) => void) => {
    const file = new ZipDeflate(name, { level: 1 });
    zip.add(file);
    return (text, last) => file.push(Buffer.from(text), last);
  };
  const END = '</sheetData></worksheet>';
  const formats = [TIME_FORMAT, DATE_FORMAT];
  let [sheets, rows, size] = [1, 1, 0];
  let write = open('xl/worksheets/sheet1.xml');
  let xml = sheetStart(columns);
  for await (const page of pages) {
    for (const row of page) {
      if (rows === MOST_ROWS || size > MOST_PER_SHEET) {
        write(xml + END, true);
        write = open(`xl/worksheets/sheet${++sheets}.xml`);
        [xml, rows, size] = [sheetStart(columns), 1, 0];
      }
      const line = `<row>${row.map((value) => cellXml(value, formats)).join('')}</row>`;
      [xml, rows, size] = [xml + line, rows + 1, size + line.length];
    }
    write(xml);
    xml = '';
    yield* ready.splice(0);
  }
  write(xml + END, true);
  for (const [name, text] of Object.entries(index(title, sheets, formats))) open(name)(HEAD + text, true);
  zip.end();
  yield* ready;
}
