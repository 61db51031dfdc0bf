// Rows as a workbook's cells. What Excel cannot hold exactly stays text.

import { type Row, typedRow } from '../base/rows.ts';
import { DATE_FORMAT, type FormattedCell, type SheetCell, TIME_FORMAT, xlsx } from '../base/xlsx.ts';
import { currencyOf, type Format, isMoment, isNumeric, numberIn } from '../templates/formats.ts';
import { speechFor } from '../templates/speech.ts';
import { formatOf } from '../templates/values.ts';
import type { Job } from './job.ts';
import type { Labelled } from './row-blocks.ts';

type Cell = SheetCell | FormattedCell;

const EXACT_DIGITS = 15;
/** Excel has no earlier days, and takes 1900 for a leap year. */
const FIRST_DAY = '1900-03-01';
const SAMPLED_ROWS = 500;
const WIDEST = 60;

function numberCell(text: string, type: string, format: Format = {}): Cell {
  const digits = numberIn(text, type);
  const value = Number(digits);
  const currency = currencyOf(format);
  if (!Number.isFinite(value) || Math.abs(value) > 9e307) return text;
  const [, whole = '', fraction = ''] = /^-?(\d+)(?:\.(\d+))?$/.exec(digits) ?? [];
  const isFloat = type === 'real' || type === 'double precision';
  // Digits beyond those that were asked for may go.
  const significant =
    `${whole}${fraction.slice(0, format.decimals ?? (currency || format.percent ? 4 : undefined)).replace(/0+$/, '')}`.replace(
      /^0+/,
      '',
    );
  if (!isFloat && (significant.length > EXACT_DIGITS || fraction.length > 300)) return text;

  const decimals =
    format.decimals ?? (format.percent ? 2 : isFloat && !currency ? undefined : Math.min(fraction.length, 20));
  if (decimals === undefined) return value;
  const places = decimals > 0 ? `.${'0'.repeat(decimals)}` : '';
  if (format.percent) return { value, format: `0${places}%` };
  return { value, format: currency ? `#,##0${places}\\ "${currency}"` : places ? `#,##0${places}` : '0' };
}

/** A source writes a time in the project's zone, so its wall clock is the one to show. */
function momentCell(text: string, { date, time }: Format = {}): Cell {
  const [, day = '', clock] = /^(\d{4}-\d\d-\d\d)(?: ([\d:.]+)(?:[+-][\d:]+)?)?$/.exec(text) ?? [];
  if (day < FIRST_DAY || day.includes('-00')) return text;
  return {
    value: new Date(`${day}T${clock ?? '00:00'}Z`),
    format: clock && (time || !date) ? TIME_FORMAT : DATE_FORMAT,
  };
}

function widthOf(cell: Cell): number {
  if (cell === null || typeof cell !== 'object' || cell instanceof Date) return String(cell ?? '').length;
  // A number that does not fit is shown as ####, so it has room to grow.
  return cell.value instanceof Date
    ? cell.format.replaceAll('\\', '').length
    : cell.value.toFixed().length + cell.format.length;
}

export async function* workbook(job: Job, chosen: Labelled[]): AsyncGenerator<Uint8Array> {
  const { alert, facts } = job;
  const writers = chosen.map(({ name, type, index }) => {
    const fixed = alert.formats[name]?.currencyFrom ? undefined : (formatOf(name, alert, {}) ?? {});
    return (row: Row): Cell => {
      const text = row[index] ?? null;
      if (text === null) return null;
      if (isNumeric(type)) return numberCell(text, type, fixed ?? formatOf(name, alert, typedRow(facts.columns, row)));
      return isMoment(type) ? momentCell(text, fixed) : type === 'boolean' ? text === 't' : text;
    };
  });
  const cellsOf = (row: Row): Cell[] => writers.map((write) => write(row));

  let sample: Cell[][] = [];
  for await (const page of job.pages()) {
    sample = page.slice(0, SAMPLED_ROWS).map(cellsOf);
    break;
  }
  const columns = chosen.map(({ label, type }, at) => ({
    name: label,
    width:
      3 +
      Math.min(
        WIDEST,
        Math.max(label.length, isNumeric(type) ? 12 : 8, ...sample.map((row) => widthOf(row[at] ?? null))),
      ),
  }));
  async function* pages(): AsyncGenerator<Cell[][]> {
    for await (const page of job.pages()) yield page.map(cellsOf);
  }
  const { say } = speechFor(alert.locale);
  yield* xlsx(say`Rows`, columns, pages());
}
