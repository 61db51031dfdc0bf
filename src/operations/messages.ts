// What an action said or will say, as a person may see it.

import { attachmentsOf } from '../actions/attachments.ts';
import type { Job } from '../actions/job.ts';
import { type Preview, preview, previewDraft } from '../actions/preview.ts';
import { NotFound, suggest, UsageError } from '../base/problem.ts';
import type { MessageAction } from '../definitions/alert/action.ts';
import type { Context } from '../engine/context.ts';
import { jobOf, ownDraft } from '../engine/delivery/attempt.ts';
import { mask } from '../engine/requests/record.ts';
import type { Attachment } from '../mail/attachment.ts';
import { type ActionRecord, actionsBeginning } from '../store/actions.ts';
import { messagesOf } from '../store/messages.ts';
import { requestOfAction } from '../store/requests.ts';
import { checkNumbered } from './find.ts';
import { type ActionLine, keyedActionLine } from './history.ts';

function masked<T extends Preview>(context: Context, { text, html, subject, problem, endings, ...rest }: T): T {
  const hide = (value: string | undefined): string | undefined => value && mask(context, value);
  return {
    ...rest,
    text: hide(text),
    html: hide(html),
    subject: hide(subject),
    problem: hide(problem),
    endings: endings?.map(({ when, actions }) => ({ when, actions: actions.map((action) => masked(context, action)) })),
  } as T;
}

/** What an action renders to, with every token and the value of every `${NAME}` hidden. */
export async function safePreview(context: Context, render: () => Promise<Preview>): Promise<Preview> {
  try {
    return masked(context, await render());
  } catch (error) {
    return { text: '', problem: context.explain(error) };
  }
}

/** Where each person had a copy of their own, this is the first. */
type Shown = Preview & { more_in_request?: string };

/** A request's mail as it went out. Anything else is rendered from its revision and its facts. */
async function messageOf(context: Context, { id, type, request_id, payload }: ActionRecord): Promise<Shown> {
  const { store, settings } = context;
  const request = (await requestOfAction(store, id))?.id ?? request_id;
  const [sent, another] = request ? (await messagesOf(store, request)).filter(({ action_id }) => action_id === id) : [];
  if (sent)
    return {
      more_in_request: (another && request) || undefined,
      to: sent.recipients,
      subject: sent.subject,
      text: sent.text,
      html: sent.html,
      attachment: sent.attachment ?? undefined,
    };
  if (payload.erased) return { text: 'Its data has been erased.' };
  if (!('to' in payload)) return preview(await jobOf(context, store, id, payload), settings);
  if ('update' in payload) return { text: "Brings the request's Slack messages up to date." };
  const draft = await ownDraft(context, { id, type }, payload);
  return draft ? previewDraft(draft) : { text: 'A list of requests, which have ended since.' };
}

async function actionNamed({ store }: Context, id: string): Promise<ActionRecord> {
  const [action, another] = /^[\da-f]{8}((-[\da-f]{4}){3}-[\da-f]{12})?$/i.test(id)
    ? await actionsBeginning(store, id)
    : [];
  if (another)
    throw new UsageError(`Several actions begin with ${id}. \`rowbell show CHECK --json\` has their whole ids.`);
  if (!action) throw new NotFound(`There is no action "${id}".`);
  return action;
}

/** A mail's attachment of this name, or else its rows, whatever their size. */
export async function attachmentFor(context: Context, id: string, name?: string): Promise<Attachment> {
  const { id: whole, payload, check_id, type } = await actionNamed(context, id);
  if (type !== 'email' || 'to' in payload) throw new NotFound(`The action ${id} is no mail with rows.`);
  if (payload.facts.summary && (await checkNumbered(context, check_id ?? '')).purged_at)
    throw new NotFound(`Check ${check_id} was purged.`);
  const all = attachmentsOf((await jobOf(context, context.store, whole, payload)) as Job<MessageAction>, true);
  const found = all.find(({ filename, contentType }) => (name === undefined ? contentType : filename === name));
  if (!found)
    throw new NotFound(
      `That mail has no attachment "${name}". ${suggest(
        String(name),
        all.map(({ filename }) => filename),
      )}`,
    );
  return found;
}

/** The names of the files that a mail had. `named` is its preview's word for them. */
export async function attachmentNames(context: Context, id: string, named: string | undefined): Promise<string[]> {
  const { payload, type } = await actionNamed(context, id);
  if (!named || type !== 'email' || 'to' in payload || payload.erased) return [];
  const all = attachmentsOf((await jobOf(context, context.store, id, payload)) as Job<MessageAction>, true);
  return all.map(({ filename }) => filename).filter((filename) => named.includes(filename));
}

/** An action as it was or will be performed. */
export async function showAction(context: Context, id: string): Promise<ActionLine & { message: Shown }> {
  const action = await actionNamed(context, id);
  const message =
    action.type === 'look'
      ? { text: 'Looks at the row again.' }
      : await safePreview(context, () => messageOf(context, action));
  return { ...(await keyedActionLine(context, action)), message };
}
