import { csv } from '../base/csv.ts';
import type { Row } from '../base/rows.ts';
import { XLSX_TYPE } from '../base/xlsx.ts';
import {
  columnsShown,
  isOutward,
  type MessageAction,
  type RowsAttach,
  rowsAttached,
} from '../definitions/alert/action.ts';
import { peopleIn } from '../definitions/alert/alert.ts';
import { type Attachment, CSV_TYPE } from '../mail/attachment.ts';
import { render } from '../templates/render.ts';
import { speechFor } from '../templates/speech.ts';
import type { Job } from './job.ts';
import { labelled } from './row-blocks.ts';
import { workbook } from './workbook.ts';

/** A program would refuse a file under the name of another kind. */
const ENDINGS = { csv: /\.(csv|tsv|psv|tab|txt|dat)$/i, xlsx: /\.xlsx$/i };

const nameOf = (filename: string, { locals, alert }: Job): string =>
  render(filename, locals, 'exact', alert).replace(/[\\/:*?"<>|\p{C}]/gu, '_');

function rowsFile(job: Job<MessageAction>, { format, columns, filename, delimiter }: RowsAttach): Attachment {
  const { id, alert, action, facts } = job;
  const { say } = speechFor(alert.locale);
  const written = columns ?? columnsShown(action.message);
  const chosen = labelled(job, written);
  async function* picked(): AsyncGenerator<Row[]> {
    for await (const page of job.pages()) yield page.map((row) => chosen.map(({ index }) => row[index] ?? null));
  }
  // Programs read CSV, and go by a column's own name.
  const header = chosen.map(({ name, label }, at) => (written?.[at]?.label ? label : name));
  const given = nameOf(filename ?? alert.name, job);
  const name = ENDINGS[format].test(given)
    ? given
    : `${given.replace(/\.(csv|xls[xmb]?|ods|numbers|pdf|zip)$/i, '')}.${format}`;
  const owner = peopleIn(alert.owner, alert.lists)[0] ?? say`Whoever runs Rowbell`;
  const elsewhere = say`${owner} can get it from check ${facts.check.id} in the console, or with: ${`rowbell attachment ${id}`}`;
  return {
    filename: name,
    contentType: format === 'csv' ? CSV_TYPE : XLSX_TYPE,
    open: () => (format === 'csv' ? csv(header, picked(), delimiter) : workbook(job, chosen)),
    missing: [say`${name} is too large to attach.`, ...(isOutward(action.message) ? [] : [elsewhere])].join(' '),
  };
}

/** `needsRows`: the mail could not show them all, and so has them attached even where that was not asked for. */
export function attachmentsOf(job: Job<MessageAction>, needsRows: boolean): Attachment[] {
  const { message } = job.action;
  const { say } = speechFor(job.alert.locale);
  const added =
    needsRows && rowsAttached(message).length === 0 ? [{ format: 'csv' as const, columns: columnsShown(message) }] : [];
  return [...message.attach, ...added].map((attach) => {
    if ('format' in attach) return rowsFile(job, attach);
    const filename = nameOf(attach.filename, job);
    return { filename, open: () => [attach.content], missing: say`${filename} is too large to attach.` };
  });
}
