// Requests for an auditor: a line for each seat.

import { csv } from '../base/csv.ts';
import { UsageError } from '../base/problem.ts';
import type { Value } from '../base/rows.ts';
import { plainRow } from '../base/rows.ts';
import { offsetsIn } from '../base/wall-clock.ts';
import type { SheetCell } from '../base/xlsx.ts';
import { xlsx } from '../base/xlsx.ts';
import type { Context } from '../engine/context.ts';
import { withRequest } from '../engine/requests/locked.ts';
import { restoreRecord } from '../engine/requests/restore.ts';
import type { Seat } from '../rules/seats.ts';
import type { ExportedRequest, ExportFilter } from '../store/export.ts';
import { requestsToExport } from '../store/export.ts';
import { alertsEverNamed, readTime } from './find.ts';

export const EXPORT_FORMATS = ['csv', 'xlsx', 'json'] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

/** In order, with their widths in a workbook. */
const COLUMNS = {
  request: 9,
  alert: 20,
  subject: 40,
  status: 11,
  person: 26,
  role: 10,
  asked_at: 20,
  deputy_for: 26,
  seat_lost: 10,
  vote: 11,
  answered_by: 26,
  on_behalf_of: 26,
  entered_by: 26,
  answered_at: 20,
  channel: 9,
  variables: 24,
  comment: 24,
  response: 11,
  responder: 26,
  carried_out: 12,
  note: 30,
  actions: 36,
  created_at: 20,
  deadline: 20,
  ended_at: 20,
  check: 9,
  follows: 9,
  row: 50,
  text: 60,
};
const NAMES = Object.keys(COLUMNS) as (keyof typeof COLUMNS)[];

export type ExportLine = Record<keyof typeof COLUMNS, SheetCell | object>;

function linesOf(request: ExportedRequest): ExportLine[] {
  const {
    id,
    alert,
    subject,
    status,
    response,
    responder,
    carried_out,
    note,
    actions,
    created_at,
    deadline,
    ended_at,
    messages,
    rooms,
  } = request;
  const row = request.row?.length ? plainRow(request.columns, request.row) : null;
  const seats: Partial<Seat>[] = request.seats.length > 0 ? request.seats : [{}];
  return seats.map(({ person = null, role = null, lost = null, deputy_for = null, vote }) => {
    const sent =
      messages.find(({ recipients }) => recipients.includes(person ?? '')) ??
      messages.find(({ recipients }) => role !== 'operator' && rooms.includes(recipients[0] ?? ''));
    const entered = request.entered.find(
      ({ sender, at }) => sender === vote?.from && Date.parse(at) === Date.parse(vote.at),
    );
    return {
      request: Number(id),
      alert,
      subject,
      status,
      person,
      role,
      asked_at: sent ? new Date(sent.at) : null,
      deputy_for,
      seat_lost: lost,
      vote: vote?.response ?? null,
      answered_by: vote ? (vote.by ?? person) : null,
      on_behalf_of: vote?.by ? person : null,
      entered_by: entered?.by ?? null,
      answered_at: vote ? new Date(vote.at) : null,
      channel: vote?.channel ?? null,
      variables: vote && Object.keys(vote.variables ?? {}).length > 0 ? vote.variables : null,
      comment: vote?.comment ?? null,
      response,
      responder,
      carried_out,
      note,
      actions,
      created_at,
      deadline,
      ended_at,
      check: Number(request.check_id),
      follows: request.parent_id === null ? null : Number(request.parent_id),
      row,
      text: sent?.text ?? null,
    };
  });
}

async function* pagesOf(context: Context, filter: ExportFilter): AsyncGenerator<ExportLine[]> {
  const read = async (after: string): Promise<ExportedRequest[]> => {
    const page = await requestsToExport(context.store, filter, after);
    const unrestored = page.filter((request) => request.unrestored);
    for (const { id } of unrestored) await withRequest(context, id, restoreRecord);
    return unrestored.length > 0 ? requestsToExport(context.store, filter, after) : page;
  };
  for (let page = await read('0'); page.length > 0; ) {
    // The store works on the next page while this one is written.
    const next = read(page.at(-1)?.id as string);
    next.catch(() => {});
    yield page.flatMap(linesOf);
    page = await next;
  }
}

async function* cellsOf<T>(pages: AsyncIterable<ExportLine[]>, write: (value: SheetCell) => T): AsyncGenerator<T[][]> {
  const cell = (value: SheetCell | object): T =>
    write(value === null || typeof value !== 'object' || value instanceof Date ? value : JSON.stringify(value));
  for await (const page of pages) yield page.map((line) => NAMES.map((name) => cell(line[name])));
}

async function* json(pages: AsyncIterable<ExportLine[]>): AsyncGenerator<Uint8Array> {
  let before = '[';
  const ids = ({ request, check, follows }: ExportLine): object => ({
    request: String(request),
    check: String(check),
    follows: follows && String(follows),
  });
  for await (const page of pages) {
    yield Buffer.from(`${before}\n${page.map((line) => JSON.stringify({ ...line, ...ids(line) })).join(',\n')}`);
    before = ',';
  }
  yield Buffer.from(before === '[' ? '[]\n' : '\n]\n');
}

/** It refuses a bad wish before the first byte. */
export async function exportRequests(
  context: Context,
  { alert, from, to, format }: { alert?: string; from?: string; to?: string; format: ExportFormat },
): Promise<AsyncIterable<Uint8Array>> {
  const filter = { alert, from: readTime(context, 'from', from), to: readTime(context, 'to', to, true) };
  if (filter.from && filter.to && filter.to < filter.from) throw new UsageError('"to" is before "from".');
  if (alert !== undefined) await alertsEverNamed(context, alert);
  const pages = pagesOf(context, filter);
  if (format === 'json') return json(pages);
  const offsetAt = offsetsIn(context.settings.timezone);
  const local = (time: Date): Date => new Date(time.getTime() + offsetAt(time.getTime()).offset);
  if (format === 'xlsx')
    return xlsx(
      'Requests',
      NAMES.map((name) => ({ name, width: COLUMNS[name] })),
      cellsOf(pages, (value) => (value instanceof Date ? local(value) : value)),
    );
  const text = (value: SheetCell): Value =>
    value instanceof Date
      ? local(value).toISOString().slice(0, 19) + offsetAt(value.getTime()).label
      : value === null
        ? null
        : String(value);
  return csv(NAMES, cellsOf(pages, text));
}
