import { attachedNames } from '../channels/channel.ts';
import { letterHtml } from '../channels/html.ts';
import { letterSubject, letterText } from '../channels/text.ts';
import type {
  CheckAction,
  CommandAction,
  MessageAction,
  RequestAction,
  SqlAction,
  WebhookAction,
  WorkflowAction,
} from '../definitions/alert/action.ts';
import type { Settings } from '../definitions/project/settings.ts';
import { consoleUrl } from '../definitions/project/settings.ts';
import { MASK } from '../mail/request-letter.ts';
import { describeBound } from '../sources/binds.ts';
import { draftInputs } from './check.ts';
import { draftCommand } from './command.ts';
import type { Job } from './job.ts';
import { type Draft, draftMessage, withSnoozeLink } from './message.ts';
import { endingsOf, firstCopy } from './preview-request.ts';
import { boundStatements } from './sql.ts';
import { draftCall } from './webhook.ts';
import { draftArguments } from './workflow.ts';

/** What an action does, for a person to read. */
export interface Preview {
  text: string;
  to?: string[];
  cc?: string[];
  bcc?: string[];
  subject?: string;
  html?: string;
  attachment?: string;
  problem?: string;
  /** For a request: what each choice would perform, and what silence would. */
  endings?: { when: string; actions: (Preview & { name: string; if?: string })[] }[];
}

export function previewDraft({ letter, to, cc = [], bcc = [], bad, attachments }: Draft): Preview {
  const plain = (addresses: typeof to): string[] => addresses.map(({ address }) => address);
  const problem =
    bad.length > 0 ? `"${bad[0]}" is not an address` : to.length === 0 ? '"to" is empty for this row' : undefined;
  return {
    to: plain(to),
    cc: plain(cc),
    bcc: plain(bcc),
    subject: letterSubject(letter),
    text: letterText(letter),
    html: letterHtml(letter),
    attachment: attachedNames(attachments),
    problem,
  };
}

async function previewRequest(job: Job<RequestAction>, settings: Settings): Promise<Preview> {
  const own = await draftMessage(job);
  const { draft, asked, lacking } = firstCopy(job, own, settings);
  const endings: Preview['endings'] = [];
  for (const { when, jobs } of endingsOf(job, asked[0] ?? 'someone@example.com')) {
    const previews = jobs.map(async (next) => ({
      name: next.action.name,
      if: next.action.condition,
      ...(await preview(next, settings).catch((error) => ({ text: '', problem: (error as Error).message }))),
    }));
    endings.push({ when, actions: await Promise.all(previews) });
  }
  const nobody = lacking && own.to.length > 0 && { problem: lacking };
  return { ...previewDraft(draft), ...nobody, endings };
}

export async function preview(job: Job, settings: Settings): Promise<Preview> {
  switch (job.action.type) {
    case 'email':
    case 'slack': {
      if (job.action.responses) return previewRequest(job as Job<RequestAction>, settings);
      const draft = await draftMessage(job as Job<MessageAction>);
      const link = `${consoleUrl(settings) ?? ''}/snooze/${MASK}`;
      return previewDraft(job.action.message.snooze ? { ...draft, letter: withSnoozeLink(draft.letter, link) } : draft);
    }
    case 'sql':
      return {
        text: boundStatements(job as Job<SqlAction>)
          .map(describeBound)
          .join('\n'),
      };
    case 'webhook': {
      const { method, url, body } = draftCall(job as Job<WebhookAction>);
      return { text: `${method} ${url}\n${body}` };
    }
    case 'command':
      return { text: JSON.stringify(draftCommand(job as Job<CommandAction>)) };
    case 'check':
      return { text: `check ${job.action.alert} ${JSON.stringify(draftInputs(job as Job<CheckAction>))}` };
    case 'workflow':
      return {
        text: `${job.action.workflow.type} on ${job.action.workflow.task_queue} ${JSON.stringify(draftArguments(job as Job<WorkflowAction>))}`,
      };
  }
}
