import { stringify } from 'csv-stringify/sync';
import type { Row, Value } from './rows.ts';

/** A spreadsheet would run a cell that begins so. The library's own escaping would turn -5 into text as well. */
function inert(value: Value): Value {
  if (value === null || /^-\d+(\.\d+)?(e[+-]?\d+)?$/.test(value)) return value;
  return /^(\s*[=+\-@＝＋－＠]|[\t\r])/.test(value) ? `'${value}` : value;
}

/** The BOM makes Excel read it as UTF-8. */
export async function* csv(header: string[], pages: AsyncIterable<Row[]>, delimiter = ','): AsyncGenerator<Buffer> {
  // Quoted, a value stays one cell even for an Excel that splits at another character than the delimiter.
  const write = (rows: Row[], bom: boolean): Buffer =>
    Buffer.from(
      stringify(
        rows.map((row) => row.map(inert)),
        { delimiter, bom, record_delimiter: 'windows', quoted_match: /[\r\n,;\t]/ },
      ),
    );
  yield write([header], true);
  for await (const rows of pages) if (rows.length > 0) yield write(rows, false);
}
