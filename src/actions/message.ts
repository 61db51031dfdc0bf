import { randomUUID } from 'node:crypto';
import { type Address, expandLists, readAddresses } from '../base/addresses.ts';
import { cut } from '../base/text.ts';
import type { Message } from '../channels/channel.ts';
import { layoutText } from '../channels/text.ts';
import type { ChannelName, MessageAction } from '../definitions/alert/action.ts';
import { columnsShown, isOutward, isRoom } from '../definitions/alert/action.ts';
import type { Attachment } from '../mail/attachment.ts';
import { sideOf } from '../rules/facts.ts';
import type { Block, Letter } from '../rules/letter.ts';
import type { LetterPayload } from '../rules/payload.ts';
import { namesUsed } from '../templates/names.ts';
import { render, renderLong } from '../templates/render.ts';
import { speechFor } from '../templates/speech.ts';
import { attachmentsOf } from './attachments.ts';
import type { Job } from './job.ts';
import { fieldBlocks, labelled, type Shown, tableBlocks } from './row-blocks.ts';

export interface Draft extends Omit<Message, 'recipients'> {
  channel: ChannelName;
  bcc?: Address[];
  /** What was given as an address and is none. */
  bad: string[];
  attachments?: Attachment[];
  /** Its reader cannot fetch what is left out, so the owner must hear of that. */
  outward?: boolean;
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
  return cut(line, 200);
}

function defaultSubject(job: Job<MessageAction>): string {
  const { alert, action, facts } = job;
  const { say } = speechFor(alert.locale);
  const count = facts.summary?.count;
  if (count !== undefined) return `${alert.name}: ${count === 1 ? say`1 exception` : say`${count} exceptions`}`;
  if (action.level === 'no-exception') return `${alert.name}: ${say`no exceptions`}`;
  if (action.level === 'error') return `${alert.name}: ${say`the check failed`}`;
  const shown = columnsShown(action.message);
  const key = (alert.keys[facts.check.actionSet] ?? []).filter(
    (name) => shown?.some((each) => each.name === name) ?? true,
  );
  const values = facts.columns.flatMap(({ name }, index) =>
    key.includes(name) ? `${name} ${facts.row?.[index] ?? ''}` : [],
  );
  const subject = [alert.name, values.join(', ')].filter(Boolean).join(': ');
  if (action.level === 'resolved') return say`Resolved: ${subject}`;
  return Object.keys(sideOf(facts, 'previous')).length > 0 ? say`Changed: ${subject}` : subject;
}

/** Nothing, where the template has chosen what its readers see: by listing the rows itself, or by being HTML. */
async function shownRows(job: Job<MessageAction>, above: Block[]): Promise<Shown | undefined> {
  const { action, facts } = job;
  const { body, html, columns } = action.message;
  if (html !== undefined || !facts.row) return undefined;
  const chosen = labelled(job, columnsShown(action.message));
  if (!facts.summary) return body === undefined || columns ? fieldBlocks(job, chosen, above) : undefined;
  return namesUsed(body ?? '').loopsOverRows ? undefined : tableBlocks(job, chosen, above);
}

/** Stands in a layout where the message goes. No escaping changes it, and no row holds it. */
const CONTENT = randomUUID();

async function frameOf({ action, alert, locals }: Job<MessageAction>): Promise<Letter['frame']> {
  const { layout } = action.message;
  if (!layout) return undefined;
  const page = await renderLong(layout.source, { ...locals, content: CONTENT }, 'html', alert);
  const [before = '', after, more] = page.split(CONTENT);
  if (after === undefined || more !== undefined)
    throw new Error('its layout must give {{ content }} once, with no filter');
  const [above = '', below = ''] = layoutText(page).split(CONTENT);
  return { html: [before, after], plain: [above.trim(), below.trim()] };
}

function footerOf({ action, alert, facts, locals }: Job<MessageAction>): string | undefined {
  const { say } = speechFor(alert.locale);
  const { html, footer = html === undefined || action.responses !== undefined } = action.message;
  if (typeof footer === 'string') return render(footer, locals, 'text', alert).trim();
  return footer ? say`Sent by Rowbell for the alert ${alert.name}, check ${facts.check.id}.` : undefined;
}

export async function draftMessage(job: Job<MessageAction>): Promise<Draft> {
  const { alert, action, facts, locals } = job;
  const { subject, body, html, from, reply_to = [], layout } = action.message;
  const { say } = speechFor(alert.locale);
  const text = body === undefined ? undefined : await renderLong(body, locals, 'text', alert);
  const outward = isOutward(action.message);
  const blocks: Block[] = [];
  if (html !== undefined) blocks.push({ html: await renderLong(html, locals, 'html', alert), plain: text });
  else if (text !== undefined) blocks.push({ text });
  else {
    if (alert.description && !outward) blocks.push({ text: alert.description });
    if (action.level === 'resolved') blocks.push({ text: say`This is no longer found. When it last was:` });
    if (action.level === 'no-exception') blocks.push({ text: say`The check found no exceptions.` });
    if (action.level === 'error') blocks.push({ code: facts.extras?.error?.value ?? '' });
  }
  const frame = await frameOf(job);
  const shown = await shownRows(job, frame ? [...blocks, { code: frame.html.join('') }] : blocks);
  blocks.push(...(shown?.blocks ?? []));
  const leftOut = html === undefined && !outward ? facts.summary?.leftOut : 0;
  if (leftOut)
    blocks.push({
      note:
        leftOut === 1
          ? say`Not listed: 1 more that is known already.`
          : say`Not listed: ${leftOut} more that are known already.`,
    });

  const [to, cc, bcc, contact] = [action.message.to, action.message.cc, action.message.bcc, reply_to].map((entries) =>
    renderRecipients(entries, job),
  );
  const letter: Letter = {
    subject:
      subject === undefined
        ? (action.type === 'slack' && firstLine(text ?? '')) || defaultSubject(job)
        : render(subject, locals, 'text', alert),
    blocks,
    footer: footerOf(job),
    locale: alert.locale,
    from,
    frame,
  };
  return {
    id: job.id,
    channel: action.type,
    letter,
    to: to?.good ?? [],
    cc: cc?.good,
    bcc: bcc?.good,
    contact: contact?.good.length ? contact.good : undefined,
    bad: [to, cc, bcc, contact].flatMap((each) => each?.bad ?? []),
    files: layout?.pictures.filter(({ cid }) => frame?.html.some((part) => part.includes(`cid:${cid}`))),
    outward,
    attachments: attachmentsOf(job, shown?.whole === false),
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

export function withSnoozeLink(letter: Letter, href: string): Letter {
  const { say } = speechFor(letter.locale ?? 'en');
  return { ...letter, blocks: [...letter.blocks, { link: { label: say`Snooze`, href } }] };
}
