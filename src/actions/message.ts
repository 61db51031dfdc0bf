import { type Address, expandLists, readAddresses } from '../base/addresses.ts';
import { csv } from '../base/csv.ts';
import type { Row } from '../base/rows.ts';
import type { Message } from '../channels/channel.ts';
import type { ChannelName, MessageAction } from '../definitions/alert/action.ts';
import { isRoom } from '../definitions/alert/action.ts';
import { needsOf } from '../definitions/alert/action-templates.ts';
import { peopleIn } from '../definitions/alert/alert.ts';
import type { Attachment } from '../mail/attachment.ts';
import type { Block, Letter } from '../rules/letter.ts';
import type { LetterPayload } from '../rules/payload.ts';
import { render, renderLong } from '../templates/render.ts';
import type { Job } from './job.ts';
import { fieldBlocks, type Shown, tableBlocks } from './row-blocks.ts';

export interface Draft extends Omit<Message, 'recipients' | 'attachment'> {
  channel: ChannelName;
  bcc?: Address[];
  /** What was given as an address and is none. */
  bad: string[];
  attachment?: Attachment;
  /** Where these people each get a copy of their own. Without an address, `copyFor` makes the one for all others. */
  personal?: {
    people: string[];
    copyFor(address: string | undefined, channel: ChannelName): Promise<Partial<Message>>;
  };
}

/** Lists are looked up before rendering, so that a row's value never names one. */
export function renderAddresses(
  entries: string[],
  { alert, locals }: Pick<Job, 'alert' | 'locals'>,
): { good: Address[]; bad: string[] } {
  const read = expandLists(entries, alert.lists).map((entry) => readAddresses(render(entry, locals, 'list', alert)));
  return { good: read.flatMap(({ good }) => good), bad: read.flatMap(({ bad }) => bad) };
}

/** Only the file can make a recipient a Slack channel. A row's value may be a part of its name. */
function renderRecipients(entries: string[], job: Job<MessageAction>): { good: Address[]; bad: string[] } {
  const rooms = job.action.type === 'slack' ? entries.filter(isRoom) : [];
  const { good, bad } = renderAddresses(
    entries.filter((entry) => !rooms.includes(entry)),
    job,
  );
  for (const address of rooms.map((entry) => render(entry, job.locals, 'exact', job.alert).trim()))
    if (/^#[\p{L}\p{N}_.-]{1,80}$/u.test(address)) good.push({ name: '', address });
    else bad.push(address);
  return { good, bad };
}

function firstLine(text: string): string {
  const [line = ''] = text.trim().split(/[\r\n]/, 1);
  return line.length > 200 ? `${line.slice(0, 200).toWellFormed()}…` : line;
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

const chosenColumns = ({ action, facts }: Job<MessageAction>): string[] =>
  action.message.attach?.columns ?? facts.columns.map(({ name }) => name);

export function attachmentOf(job: Job<MessageAction>): Attachment {
  const { id, alert, action, facts, locals } = job;
  const { filename = `${alert.name}.csv`, delimiter } = action.message.attach ?? {};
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
async function shownRows(job: Job<MessageAction>, above: Block[]): Promise<Shown | undefined> {
  const { action, facts } = job;
  const { body, html } = action.message;
  if (html !== undefined || !facts.row) return undefined;
  const names = facts.columns.map(({ name }) => name);
  if (!facts.summary) return body === undefined ? fieldBlocks(job, chosenColumns(job), above) : undefined;
  const lists = needsOf(action, names).listsRows && /\{%-?\s*(for|tablerow)\s/.test(body ?? '');
  return lists ? undefined : tableBlocks(job, chosenColumns(job), above);
}

export async function draftMessage(job: Job<MessageAction>): Promise<Draft> {
  const { alert, action, facts, locals } = job;
  const { subject, body, html, attach } = action.message;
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

  const [to, cc, bcc] = [action.message.to, action.message.cc, action.message.bcc].map((entries) =>
    renderRecipients(entries, job),
  );
  const letter: Letter = {
    subject:
      subject === undefined
        ? (action.type === 'slack' && firstLine(text ?? '')) || defaultSubject(job)
        : render(subject, locals, 'text', alert),
    blocks,
    footer:
      html === undefined || action.responses
        ? `Sent by Rowbell for the alert ${alert.name}, check ${facts.check.id}.`
        : undefined,
  };
  return {
    id: job.id,
    channel: action.type,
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
    channel: 'email',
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
