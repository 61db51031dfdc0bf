import { type Address, expandLists, readAddresses } from '../base/addresses.ts';
import type { Row } from '../base/rows.ts';
import type { EmailAction } from '../definitions/alert/action.ts';
import { needsOf } from '../definitions/alert/action-templates.ts';
import { peopleIn } from '../definitions/alert/alert.ts';
import { type Attachment, FORMS, type Form, fitAttachment } from '../mail/attachment.ts';
import { csv } from '../mail/csv.ts';
import { letterHtml, letterText } from '../mail/layout.ts';
import type { Mail, Sent } from '../mail/mailer.ts';
import type { Block, Letter } from '../rules/letter.ts';
import type { LetterPayload } from '../rules/payload.ts';
import { render, renderLong } from '../templates/render.ts';
import type { ActionDeps, Job, Outcome } from './job.ts';
import { fieldBlocks, type Shown, tableBlocks } from './row-blocks.ts';

export interface Draft extends Omit<Mail, 'recipients' | 'attachment'> {
  bcc?: Address[];
  /** What was given as an address and is none. */
  bad: string[];
  attachment?: Attachment;
  /** Where these people each get a copy of their own. Without an address, `copyFor` makes the one for all others. */
  personal?: { people: string[]; copyFor(address?: string): Promise<Partial<Mail>> };
}

/** Lists are looked up before rendering, so that a row's value never names one. */
export function renderAddresses(
  entries: string[],
  { alert, locals }: Pick<Job, 'alert' | 'locals'>,
): { good: Address[]; bad: string[] } {
  const read = expandLists(entries, alert.lists).map((entry) => readAddresses(render(entry, locals, 'list', alert)));
  return { good: read.flatMap(({ good }) => good), bad: read.flatMap(({ bad }) => bad) };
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

/** A program would refuse CSV under any other name, such as x.xlsx. */
const TEXT_FILE = /\.(csv|tsv|psv|tab|txt|dat)$/i;

const chosenColumns = ({ action, facts }: Job<EmailAction>): string[] =>
  action.email.attach?.columns ?? facts.columns.map(({ name }) => name);

export function attachmentOf(job: Job<EmailAction>): Attachment {
  const { id, alert, action, facts, locals } = job;
  const { filename = `${alert.name}.csv`, delimiter } = action.email.attach ?? {};
  const columns = chosenColumns(job);
  const indexes = columns.map((name) => facts.columns.findIndex((column) => column.name === name));
  async function* picked(): AsyncGenerator<Row[]> {
    for await (const page of job.pages()) yield page.map((row) => indexes.map((index) => row[index] ?? null));
  }
  const name = render(filename, locals, 'exact', alert).replace(/[\\/:*?"<>|\p{C}]/gu, '_');
  return {
    filename: TEXT_FILE.test(name) ? name : `${name.replace(/\.(xls[xmb]?|ods|numbers|pdf|zip)$/i, '')}.csv`,
    open: () => csv(columns, picked(), delimiter),
    elsewhere: `${peopleIn(alert.owner, alert.lists)[0] ?? 'Whoever runs Rowbell'} can get it from check ${facts.check.id} in the console, or with: rowbell attachment ${id}`,
  };
}

/** Nothing, where the template has chosen what its readers see: by listing the rows itself, or by being HTML. */
async function shownRows(job: Job<EmailAction>, above: Block[]): Promise<Shown | undefined> {
  const { action, facts } = job;
  const { body, html } = action.email;
  if (html !== undefined || !facts.row) return undefined;
  const names = facts.columns.map(({ name }) => name);
  if (!facts.summary) return body === undefined ? fieldBlocks(job, chosenColumns(job), above) : undefined;
  const lists = needsOf(action, names).listsRows && /\{%-?\s*(for|tablerow)\s/.test(body ?? '');
  return lists ? undefined : tableBlocks(job, chosenColumns(job), above);
}

export async function draftEmail(job: Job<EmailAction>): Promise<Draft> {
  const { alert, action, facts, locals } = job;
  const { subject, body, html, attach } = action.email;
  const { summary } = facts;
  const text = body === undefined ? undefined : await renderLong(body, locals, 'text', alert);
  const blocks: Block[] = [];
  if (html !== undefined) blocks.push({ html: await renderLong(html, locals, 'html', alert), plain: text });
  else if (text !== undefined) blocks.push({ text });
  else {
    if (alert.description) blocks.push({ text: alert.description });
    if (action.level === 'resolved') blocks.push({ text: 'This is no longer found. When it last was:' });
    if (action.level === 'no-exception') blocks.push({ text: 'The check found no exceptions.' });
    if (action.level === 'error') blocks.push({ code: facts.extras?.error?.value ?? '' });
  }
  const shown = await shownRows(job, blocks);
  blocks.push(...(shown?.blocks ?? []));
  if (summary?.leftOut && html === undefined)
    blocks.push({
      note: `Not listed: ${summary.leftOut} more that ${summary.leftOut === 1 ? 'is' : 'are'} known already.`,
    });

  const [to, cc, bcc] = [action.email.to, action.email.cc, action.email.bcc].map((entries) =>
    renderAddresses(entries, job),
  );
  const letter: Letter = {
    subject: subject === undefined ? defaultSubject(job) : render(subject, locals, 'text', alert),
    blocks,
    footer:
      html === undefined || action.responses
        ? `Sent by Rowbell for the alert ${alert.name}, check ${facts.check.id}.`
        : undefined,
  };
  return {
    id: job.id,
    letter,
    to: to?.good ?? [],
    cc: cc?.good,
    bcc: bcc?.good,
    bad: [to, cc, bcc].flatMap((each) => each?.bad ?? []),
    attachment: attach || shown?.whole === false ? attachmentOf(job) : undefined,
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

/** A mail that is too large still goes out: with its attachment zipped, or else saying where to get it. */
async function withAttachment(
  mail: Mail,
  attachment: Attachment,
  most: number,
  least?: Form,
): Promise<{ mail: Mail; form: Form }> {
  const { letter } = mail;
  // With room for the headers, and for quoted-printable.
  const rest = 5000 + 1.2 * Buffer.byteLength(letterText(letter) + letterHtml(letter));
  const { form, file } = await fitAttachment(attachment, most - rest, least);
  const note = { text: `${attachment.filename} is too large to attach. ${attachment.elsewhere}` };
  return {
    form,
    mail: file ? { ...mail, attachment: file } : { ...mail, letter: { ...letter, blocks: [...letter.blocks, note] } },
  };
}

/** Sends to whoever does not have the mail yet, so that a recipient who was deferred costs the others no second copy. */
export async function sendDraft(
  draft: Draft,
  { mailer, previousResult }: Pick<ActionDeps, 'mailer' | 'previousResult'>,
): Promise<Outcome> {
  const to = bare(draft.to);
  const summary = draft.letter.subject.slice(0, 200);
  const badness = draft.bad.map((text) => `"${text.slice(0, 100)}" is not an address`);
  if (to.length === 0)
    return { status: 'failed', error: badness[0] ?? '"to" is empty for this row', result: { summary } };

  const { delivered = [], refused = {}, deferred: waiting = [] } = previousResult;
  const left = bare([...draft.to, ...(draft.cc ?? []), ...(draft.bcc ?? [])]).filter(
    (address) => !delivered.includes(address) && !(address in refused),
  );
  // One copy for each attempt, and its outcome recorded, keeps a crash from repeating more than one.
  const inTurn = [
    ...left.filter((address) => !waiting.includes(address)),
    ...waiting.filter((address) => left.includes(address)),
  ];
  const people = draft.personal?.people ?? [];
  const person = people.find((address) => address === inTurn[0]);
  const recipients = person ? [person] : left.filter((address) => !people.includes(address));
  const mail = {
    ...draft,
    ...(recipients.length > 0 && (await draft.personal?.copyFor(person))),
    recipients,
    attachment: undefined,
  };
  const fitted =
    draft.attachment && recipients.length > 0
      ? await withAttachment(mail, draft.attachment, mailer.settings.max_size, previousResult.attachment)
      : undefined;
  const sent: Sent =
    recipients.length > 0 ? await mailer.send(fitted?.mail ?? mail) : { accepted: [], refused: {}, deferred: {} };
  const smaller = sent.tooLarge && fitted && FORMS[FORMS.indexOf(fitted.form) + 1];
  if (smaller) return { status: 'pending', delay: 0, result: { summary, to, attachment: smaller } };
  if (sent.outage)
    return {
      status: 'pending',
      error: `the mail server cannot be used: ${sent.outage}`,
      outage: true,
      result: { summary, to },
    };

  const deferred = [...waiting.filter((address) => !recipients.includes(address)), ...Object.keys(sent.deferred)];
  const result = {
    summary,
    to,
    delivered: [...delivered, ...sent.accepted],
    refused: { ...refused, ...sent.refused },
    deferred,
    attachment: fitted?.form,
  };
  const said = (answers: Record<string, string>): string[] =>
    Object.entries(answers).map(([address, answer]) => `${address}: ${answer}`);
  if (left.some((address) => !recipients.includes(address) && !deferred.includes(address)))
    return { status: 'pending', delay: 0, result };
  if (deferred.length > 0)
    return {
      status: 'pending',
      error: said(sent.deferred).join('; ') || 'the mail server deferred a recipient',
      result,
    };
  const error = [...badness, ...said(result.refused)].join('; ');
  return error
    ? { status: result.delivered.length > 0 ? 'partial' : 'failed', error, result }
    : { status: 'done', result };
}
