// Where mail, webhooks, commands and workflows go under `rowbell test`: into a list.

import { strFromU8, unzipSync } from 'fflate';
import { draftCommand } from '../actions/command.ts';
import type { Job } from '../actions/job.ts';
import { bare } from '../actions/message.ts';
import { draftCall } from '../actions/webhook.ts';
import { draftArguments } from '../actions/workflow.ts';
import type { Address } from '../base/addresses.ts';
import { DAY } from '../base/wall-clock.ts';
import { DAY_OF_1970, XLSX_TYPE } from '../base/xlsx.ts';
import type { MailFile, Message, Sent } from '../channels/channel.ts';
import { letterHtml } from '../channels/html.ts';
import { htmlText, letterSubject, letterText } from '../channels/text.ts';
import type { CommandAction, WebhookAction, WorkflowAction } from '../definitions/alert/action.ts';
import type { Settings } from '../definitions/project/settings.ts';
import { Mailer } from '../mail/mailer.ts';

export type Kind = 'mail' | 'slack' | 'webhooks' | 'commands' | 'workflows' | 'failures';

/** Something that happened, with the fields that an expectation can name. */
export interface Happening {
  kind: Kind;
  at: number;
  fields: Record<string, unknown>;
}

export class RecordingMailer extends Mailer {
  constructor(
    settings: Settings['mail'],
    private readonly onMail: (mail: Message) => Promise<void>,
  ) {
    super(settings);
  }

  override async send(mail: Message): Promise<Sent> {
    await this.onMail(mail);
    return { accepted: mail.recipients, refused: {}, deferred: {} };
  }

  override async verify(): Promise<void> {}
}

/** Of a workbook, its cells, parted by commas. Of a file that is no text, nothing. */
function textOf({ filename, content, contentType }: MailFile): string {
  if (contentType !== XLSX_TYPE) return /\.(csv|tsv|psv|tab|txt|dat)$/i.test(filename) ? String(content) : '';
  const sheet = strFromU8(unzipSync(content)['xl/worksheets/sheet1.xml'] as Uint8Array);
  // The writer's styles 2 and 3 are those of a time and a date.
  const dated = sheet.replace(/<c s="([23])"><v>([^<]+)/g, (_, style, days) =>
    new Date(Math.round((days - DAY_OF_1970) * DAY))
      .toISOString()
      .replace('T', ' ')
      .slice(0, style === '2' ? 19 : 10),
  );
  return htmlText(dated.replace(/(<\/c>|<c\/>)(<\/row>)?/g, (_, __, last) => (last ? '<br>' : ',')));
}

/** A request's plain copy is addressed to those who were asked, and goes only to the others. So it has no `to`. */
export function mailFields(
  { letter, to, cc, recipients, contact, files = [] }: Message,
  sender: Address,
): Happening['fields'] {
  const among = (named: string[]): string[] => recipients.filter((address) => named.includes(address));
  const [addressed, copied] = [among(bare(to)), among(bare(cc))];
  return {
    to: addressed,
    cc: copied,
    bcc: recipients.filter((address) => !addressed.includes(address) && !copied.includes(address)),
    from: `${sender.name} <${sender.address}>`,
    reply_to: bare(contact),
    subject: letterSubject(letter),
    body: letterText(letter),
    get html() {
      return letterHtml(letter);
    },
    attachment: files.flatMap((file) => (file.cid ? [] : `${file.filename}\n${textOf(file)}`)).join('\n') || undefined,
  };
}

/** What a webhook, a command or a workflow would have been given. */
export function callOf(job: Job): Pick<Happening, 'kind' | 'fields'> {
  const { action } = job;
  if (action.type === 'webhook') {
    const { method, url, body } = draftCall(job as Job<WebhookAction>);
    return { kind: 'webhooks', fields: { method, url, body, json: JSON.parse(body) } };
  }
  if (action.type === 'command')
    return { kind: 'commands', fields: { command: draftCommand(job as Job<CommandAction>).join(' ') } };
  if (action.type !== 'workflow') throw new Error(`a ${action.type} action has no stand-in`);
  const { type, task_queue } = action.workflow;
  return { kind: 'workflows', fields: { type, task_queue, args: draftArguments(job as Job<WorkflowAction>) } };
}
