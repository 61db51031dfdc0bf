// Where mail, webhooks, commands and workflows go under `rowbell test`: into a list.

import { draftCommand } from '../actions/command.ts';
import type { Job } from '../actions/job.ts';
import { bare } from '../actions/message.ts';
import { draftCall } from '../actions/webhook.ts';
import { draftArguments } from '../actions/workflow.ts';
import type { Message, Sent } from '../channels/channel.ts';
import { letterSubject, letterText } from '../channels/layout.ts';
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

/** A request's plain copy is addressed to those who were asked, and goes only to the others. So it has no `to`. */
export function mailFields({ letter, to, cc, recipients, attachment }: Message): Happening['fields'] {
  const among = (named: string[]): string[] => recipients.filter((address) => named.includes(address));
  const [addressed, copied] = [among(bare(to)), among(bare(cc))];
  return {
    to: addressed,
    cc: copied,
    bcc: recipients.filter((address) => !addressed.includes(address) && !copied.includes(address)),
    subject: letterSubject(letter),
    body: letterText(letter),
    attachment: attachment && `${attachment.filename}\n${attachment.content}`,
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
