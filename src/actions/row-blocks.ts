// How a mail shows rows, where its template does not.

import type { Row } from '../base/rows.ts';
import { letterHtml } from '../channels/layout.ts';
import type { Block } from '../rules/letter.ts';
import { isNumeric } from '../templates/formats.ts';
import { show, toLiquid } from '../templates/values.ts';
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

const cut = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;

function shownRow({ alert, facts }: Job, names: string[], row: Row): string[] {
  return names.map((name) => {
    const index = facts.columns.findIndex((column) => column.name === name);
    return show(toLiquid(name, { type: facts.columns[index]?.type ?? 'text', value: row[index] ?? null }, alert));
  });
}

/** One row, under these blocks. */
export function fieldBlocks(job: Job, names: string[], above: Block[]): Shown {
  const values = shownRow(job, names, job.facts.row ?? []);
  const upTo = (most: number): Block[] => [
    { fields: values.map((value, index) => [names[index] ?? '', cut(value, most)]) },
  ];
  // Most rows are far too small to need measuring.
  if (values.join('').length < 2000 && names.length < 100) return { blocks: upTo(MOST_HTML), whole: true };
  let most = MOST_HTML;
  while (most > 20 && !fits([...above, ...upTo(most)])) most = Math.floor(most / 2);
  const whole = values.every((value) => value.length <= most);
  return { blocks: [...upTo(most), ...(whole ? [] : [{ note: 'Long values are cut short here.' }])], whole };
}

/** The first of a summary's rows, under these blocks. */
export async function tableBlocks(job: Job, names: string[], above: Block[]): Promise<Shown> {
  const count = job.facts.summary?.count ?? 0;
  const rows: string[][] = [];
  let uncut = true;
  for await (const page of job.pages()) {
    for (const values of page.slice(0, TABLE_ROWS - rows.length).map((row) => shownRow(job, names, row))) {
      uncut &&= values.every((value) => value.length <= LONGEST_CELL);
      rows.push(values.map((value) => cut(value, LONGEST_CELL)));
    }
    if (rows.length >= TABLE_ROWS) break;
  }
  const columns = names.map((name) => ({
    name,
    numeric: isNumeric(job.facts.columns.find((each) => each.name === name)?.type ?? ''),
  }));
  while (rows.length > 0 && !fits([...above, { table: { columns, rows } }]))
    rows.length = Math.floor(rows.length * 0.9);
  const notes = [
    rows.length < count && `These are the first ${rows.length} of ${count} rows.`,
    !uncut && 'Long values are cut short here.',
  ].filter(Boolean);
  return {
    blocks: [{ table: { columns, rows } }, ...(notes.length > 0 ? [{ note: notes.join(' ') }] : [])],
    whole: notes.length === 0,
  };
}
