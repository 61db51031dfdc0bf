// How a mail shows rows, where its template does not.

import type { Row } from '../base/rows.ts';
import { type Column, type Typed, typedRow } from '../base/rows.ts';
import { cut } from '../base/text.ts';
import { letterHtml } from '../channels/html.ts';
import type { ChosenColumn } from '../definitions/alert/mail-schema.ts';
import { sideOf } from '../rules/facts.ts';
import type { Block } from '../rules/letter.ts';
import { isNumeric, labelFor } from '../templates/formats.ts';
import { inLanguage, speechFor } from '../templates/speech.ts';
import { showReadably } from '../templates/values.ts';
import type { Job } from './job.ts';

const TABLE_ROWS = 100;
const LONGEST_CELL = 1000;
/** Gmail clips HTML at 102 KB, and with it a request's buttons. The rest is for those, and for the encoding. */
const MOST_HTML = 85_000;

export interface Shown {
  blocks: Block[];
  /** False where rows or parts of values are left out, so that the mail needs an attachment. */
  whole: boolean;
}

const fits = (blocks: Block[]): boolean => Buffer.byteLength(letterHtml({ subject: '', blocks })) <= MOST_HTML;

export interface Labelled extends Column {
  label: string;
  /** Its place in a row. */
  index: number;
}

/** The columns that were chosen, or else all. */
export function labelled({ alert, facts }: Job, chosen?: ChosenColumn[]): Labelled[] {
  const own = (labels: Record<string, string>): string | undefined =>
    [...inLanguage(labels, [alert.locale]), ...Object.values(labels)].find(Boolean);
  return (chosen ?? (facts.columns as ChosenColumn[])).map(({ name, label }) => {
    const index = facts.columns.findIndex((column) => column.name === name);
    const type = facts.columns[index]?.type ?? 'text';
    return { name, type, index, label: (typeof label === 'object' ? own(label) : label) ?? labelFor(name) };
  });
}

function shownRow(
  { alert, facts }: Job,
  columns: Labelled[],
  row: Row,
  previous: Record<string, Typed> = {},
): string[] {
  const speech = speechFor(alert.locale);
  const { say } = speech;
  const values = typedRow(facts.columns, row);
  return columns.map(({ name, type, index }) => {
    const now = showReadably(name, { type, value: row[index] ?? null }, alert, values, speech);
    const was =
      Object.hasOwn(previous, name) &&
      showReadably(name, previous[name] as Typed, alert, { ...values, ...previous }, speech);
    return was === false || was === now ? now : say`${now || say`(empty)`} (was ${was || say`(empty)`})`;
  });
}

/** One row, under these blocks. */
export function fieldBlocks(job: Job, columns: Labelled[], above: Block[]): Shown {
  const { say } = speechFor(job.alert.locale);
  const values = shownRow(job, columns, job.facts.row ?? [], sideOf(job.facts, 'previous'));
  const upTo = (most: number): Block[] => [
    { fields: values.map((value, index) => [columns[index]?.label ?? '', cut(value, most)]) },
  ];
  // Most rows are far too small to need measuring.
  if (values.join('').length < 2000 && columns.length < 100) return { blocks: upTo(MOST_HTML), whole: true };
  let most = MOST_HTML;
  while (most > 20 && !fits([...above, ...upTo(most)])) most = Math.floor(most / 2);
  const whole = values.every((value) => value.length <= most);
  return { blocks: [...upTo(most), ...(whole ? [] : [{ note: say`Long values are cut short here.` }])], whole };
}

/** The first of a summary's rows, under these blocks. */
export async function tableBlocks(job: Job, chosen: Labelled[], above: Block[]): Promise<Shown> {
  const { say } = speechFor(job.alert.locale);
  const count = job.facts.summary?.count ?? 0;
  const rows: string[][] = [];
  let uncut = true;
  for await (const page of job.pages()) {
    for (const values of page.slice(0, TABLE_ROWS - rows.length).map((row) => shownRow(job, chosen, row))) {
      uncut &&= values.every((value) => value.length <= LONGEST_CELL);
      rows.push(values.map((value) => cut(value, LONGEST_CELL)));
    }
    if (rows.length >= TABLE_ROWS) break;
  }
  const columns = chosen.map(({ label, type }) => ({ name: label, numeric: isNumeric(type) }));
  while (rows.length > 0 && !fits([...above, { table: { columns, rows } }]))
    rows.length = Math.floor(rows.length * 0.9);
  const notes = [
    rows.length < count && say`These are the first ${rows.length} of ${count} rows.`,
    !uncut && say`Long values are cut short here.`,
  ].filter(Boolean);
  return {
    blocks: [{ table: { columns, rows } }, ...(notes.length > 0 ? [{ note: notes.join(' ') }] : [])],
    whole: notes.length === 0,
  };
}
