import { Readable } from 'node:stream';
import type { EmailAction } from '../definitions/action.ts';
import { needsOf } from '../definitions/action-templates.ts';
import { type Address, expandLists, readAddresses } from '../definitions/addresses.ts';
import { csv } from '../mail/csv.ts';
import type { Mail } from '../mail/mailer.ts';
import type { Block, Letter, LetterPayload } from '../rules/payload.ts';
import { isNumeric } from '../templates/formats.ts';
import { render } from '../templates/render.ts';
import { type Row, show, toLiquid } from '../templates/values.ts';
import type { Job, Means, Outcome } from './job.ts';

const TABLE_ROWS = 100;

export interface Draft extends Omit<Mail, 'recipients' | 'attachment'> {
  bcc?: Address[];
  /** What was given as an address and is none. */
  bad: string[];
  attachment?: { filename: string; open(): AsyncIterable<Buffer> };
  /** Where these people each get a copy of their own. Without an address, `copyFor` makes the one for all others. */
  personal?: { people: string[]; copyFor(address?: string): Promise<Partial<Mail>> };
}

/** Lists are looked up before rendering, so that a row's value never names one. */
export function renderAddresses(
  entries: string[],
  { alert, locals }: Pick<Job, 'alert' | 'locals'>,
): { good: Address[]; bad: string[] } {
  const read = expandLists(entries, alert.lists).map((entry) => readAddresses(render(entry, locals, 'exact', alert)));
  return { good: read.flatMap(({ good }) => good), bad: read.flatMap(({ bad }) => bad) };
}

function shownRow({ alert, facts }: Job, row: Row): string[] {
  return facts.columns.map(({ name, type }, index) => show(toLiquid(name, { type, value: row[index] ?? null }, alert)));
}

async function tableBlocks(job: Job, count: number): Promise<Block[]> {
  const rows: Row[] = [];
  for await (const page of job.pages()) if (rows.push(...page.slice(0, TABLE_ROWS - rows.length)) >= TABLE_ROWS) break;
  const columns = job.facts.columns.map(({ name, type }) => ({ name, numeric: isNumeric(type) }));
  const more =
    count > TABLE_ROWS
      ? [{ note: `These are the first ${TABLE_ROWS} of ${count} rows. The attachment has them all.` }]
      : [];
  return [{ table: { columns, rows: rows.map((row) => shownRow(job, row)) } }, ...more];
}

function defaultSubject({ alert, action, facts }: Job): string {
  const count = facts.summary?.count;
  if (count !== undefined) return `${alert.name}: ${count} ${count === 1 ? 'exception' : 'exceptions'}`;
  if (action.level === 'no-exception') return `${alert.name}: no exceptions`;
  if (action.level === 'error') return `${alert.name}: the check failed`;
  const key = alert.keys[facts.check.actionSet] ?? [];
  const values = facts.columns.flatMap(({ name }, index) =>
    key.includes(name) ? `${name} ${facts.row?.[index] ?? ''}` : [],
  );
  return [`${action.level === 'resolved' ? 'Resolved: ' : ''}${alert.name}`, values.join(', ')]
    .filter(Boolean)
    .join(': ');
}

function attachmentOf(job: Job<EmailAction>): Draft['attachment'] {
  const { alert, action, facts, locals } = job;
  const names = facts.columns.map(({ name }) => name);
  const { columns = names, filename = `${alert.name}.csv`, delimiter } = action.email.attach ?? {};
  const indexes = columns.map((name) => names.indexOf(name));
  async function* picked(): AsyncGenerator<Row[]> {
    for await (const page of job.pages()) yield page.map((row) => indexes.map((index) => row[index] ?? null));
  }
  return {
    filename: render(filename, locals, 'exact', alert).replace(/[\\/:*?"<>|\p{C}]/gu, '_'),
    open: () => csv(columns, picked(), delimiter),
  };
}

export async function draftEmail(job: Job<EmailAction>): Promise<Draft> {
  const { alert, action, facts, locals } = job;
  const { subject, body, html, attach } = action.email;
  const { summary, row, columns } = facts;
  const text = body === undefined ? undefined : render(body, locals, 'text', alert);
  const blocks: Block[] = [];
  if (html !== undefined) blocks.push({ html: render(html, locals, 'html', alert), plain: text });
  else if (text !== undefined) blocks.push({ text });
  else {
    if (alert.description) blocks.push({ text: alert.description });
    if (action.level === 'resolved') blocks.push({ text: 'This is no longer found. When it last was:' });
    if (action.level === 'no-exception') blocks.push({ text: 'The check found no exceptions.' });
    if (action.level === 'error') blocks.push({ code: facts.extras?.error?.value ?? '' });
    if (row && !summary)
      blocks.push({ fields: shownRow(job, row).map((value, index) => [columns[index]?.name ?? '', value]) });
  }
  // A template that lists the rows has chosen which columns its readers see.
  const tabled =
    summary &&
    !(
      needsOf(
        action,
        columns.map(({ name }) => name),
      ).listsRows && /\{%-?\s*(for|tablerow)\s/.test(`${body}${html}`)
    );
  if (tabled) blocks.push(...(await tableBlocks(job, summary.count)));
  if (summary?.leftOut)
    blocks.push({
      note: `Not listed: ${summary.leftOut} more that ${summary.leftOut === 1 ? 'is' : 'are'} known already.`,
    });

  const [to, cc, bcc] = [action.email.to, action.email.cc, action.email.bcc].map((entries) =>
    renderAddresses(entries, job),
  );
  const letter: Letter = {
    subject: subject === undefined ? defaultSubject(job) : render(subject, locals, 'text', alert),
    blocks,
    footer: `Sent by Rowbell for the alert ${alert.name}, check ${facts.check.id}.`,
  };
  return {
    id: job.id,
    letter,
    to: to?.good ?? [],
    cc: cc?.good,
    bcc: bcc?.good,
    bad: [to, cc, bcc].flatMap((each) => each?.bad ?? []),
    attachment: attach || (tabled && summary.count > TABLE_ROWS) ? attachmentOf(job) : undefined,
  };
}

export function draftLetter(id: string, { to, letter, thread = {} }: LetterPayload): Draft {
  const { inReplyTo, reference, replyTo } = thread;
  return {
    id: reference ? `${reference}.${id}` : id,
    letter,
    to: to.map((address) => ({ name: '', address })),
    bad: [],
    inReplyTo,
    replyTo,
    references: inReplyTo ? [inReplyTo] : undefined,
  };
}

export const bare = (addresses: Address[] = []): string[] => [
  ...new Set(addresses.map(({ address }) => address.toLowerCase())),
];

/** Sends to whoever does not have the mail yet, so that a recipient who was put off costs the others no second copy. */
export async function sendDraft(draft: Draft, { mailer, before }: Pick<Means, 'mailer' | 'before'>): Promise<Outcome> {
  const to = bare(draft.to);
  const summary = draft.letter.subject.slice(0, 200);
  const badness = draft.bad.map((text) => `"${text.slice(0, 100)}" is not an address`);
  if (to.length === 0)
    return { status: 'failed', error: badness[0] ?? '"to" is empty for this row', result: { summary } };

  const { delivered = [], refused = {}, deferred: putOff = [] } = before;
  const left = bare([...draft.to, ...(draft.cc ?? []), ...(draft.bcc ?? [])]).filter(
    (address) => !delivered.includes(address) && !(address in refused),
  );
  // One copy for each attempt, and its outcome recorded, keeps a crash from repeating more than one.
  const inTurn = [
    ...left.filter((address) => !putOff.includes(address)),
    ...putOff.filter((address) => left.includes(address)),
  ];
  const people = draft.personal?.people ?? [];
  const person = people.find((address) => address === inTurn[0]);
  const recipients = person ? [person] : left.filter((address) => !people.includes(address));
  const attachment = draft.attachment && {
    filename: draft.attachment.filename,
    content: Readable.from(draft.attachment.open(), { objectMode: false }),
  };
  const sent =
    recipients.length > 0
      ? await mailer.send({ ...draft, ...(await draft.personal?.copyFor(person)), recipients, attachment })
      : { accepted: [], refused: {}, deferred: {}, outage: undefined };
  if (sent.outage)
    return {
      status: 'pending',
      error: `the mail server cannot be used: ${sent.outage}`,
      outage: true,
      result: { summary, to },
    };

  const deferred = [...putOff.filter((address) => !recipients.includes(address)), ...Object.keys(sent.deferred)];
  const result = {
    summary,
    to,
    delivered: [...delivered, ...sent.accepted],
    refused: { ...refused, ...sent.refused },
    deferred,
  };
  const said = (answers: Record<string, string>): string[] =>
    Object.entries(answers).map(([address, answer]) => `${address}: ${answer}`);
  if (left.some((address) => !recipients.includes(address) && !deferred.includes(address)))
    return { status: 'pending', delay: 0, result };
  if (deferred.length > 0)
    return {
      status: 'pending',
      error: said(sent.deferred).join('; ') || 'the mail server put a recipient off',
      result,
    };
  const error = [...badness, ...said(result.refused)].join('; ');
  return error
    ? { status: result.delivered.length > 0 ? 'partial' : 'failed', error, result }
    : { status: 'done', result };
}
