import { attachmentsOf } from '../actions/attachments.ts';
import type { Job } from '../actions/job.ts';
import { type Preview, preview, previewDraft } from '../actions/preview.ts';
import { NotFound, suggest } from '../base/problem.ts';
import { type Column, plainRow, type Value } from '../base/rows.ts';
import { formatDuration } from '../base/time.ts';
import type { MessageAction } from '../definitions/alert/action.ts';
import type { Context } from '../engine/context.ts';
import { jobOf, ownDraft } from '../engine/delivery/attempt.ts';
import { mask } from '../engine/requests/record.ts';
import type { Attachment } from '../mail/attachment.ts';
import type { Reason } from '../rules/judge.ts';
import { explainReason } from '../rules/judge.ts';
import { keyInWords } from '../rules/keys.ts';
import { type ActionRecord, type ActionStatus, findAction } from '../store/actions.ts';
import { type CheckStatus, childrenOf, historyListing, listHistory, type NamedCheck } from '../store/checks.ts';
import type { Sql } from '../store/database.ts';
import { type Evaluation, evaluationsOf } from '../store/evaluations.ts';
import {
  checkActionsListing,
  checkRowsListing,
  type ExceptionRef,
  type ReportedRow,
} from '../store/exception-lists.ts';
import { type Listed, type Listing, listed, pageOf } from '../store/listing.ts';
import { logOf } from '../store/logs.ts';
import { messagesOf } from '../store/messages.ts';
import { requestOfAction } from '../store/requests.ts';
import { alertNamed, checkNumbered, readTime } from './find.ts';

export interface CheckLine
  extends Pick<
    NamedCheck,
    | 'id'
    | 'alert'
    | 'status'
    | 'scheduled_for'
    | 'started_at'
    | 'finished_at'
    | 'actor'
    | 'exceptions'
    | 'actions'
    | 'cause'
    | 'submitted_by'
    | 'run_at'
    | 'inputs'
    | 'error'
    | 'cancel_reason'
    | 'due_times'
    | 'covers_through'
    | 'purged_at'
    | 'baseline'
  > {}

export function checkLine(check: NamedCheck): CheckLine {
  const { id, alert, status, scheduled_for, started_at, finished_at, actor, exceptions, actions } = check;
  const { cause, submitted_by, run_at, inputs, error, cancel_reason, due_times, covers_through, purged_at, baseline } =
    check;
  return {
    id,
    alert,
    status,
    scheduled_for,
    started_at,
    finished_at,
    actor,
    exceptions,
    actions,
    cause,
    submitted_by,
    run_at,
    inputs,
    error,
    cancel_reason,
    due_times,
    covers_through,
    purged_at,
    baseline,
  };
}

export interface HistoryOptions {
  alert?: string;
  status?: CheckStatus[];
  from?: string;
  to?: string;
  before?: string;
  parent?: string;
  /** That of `from` and `to`. Default: the project's. */
  zone?: string;
}

export async function historyList(context: Context, options: HistoryOptions): Promise<Listed<CheckLine>> {
  const { alert, from, to, zone } = options;
  const filter = {
    ...options,
    from: readTime(context, '--from', from, false, zone),
    to: readTime(context, '--to', to, true, zone),
  };
  // A dropped alert keeps its history, so a name is wrong only where it finds nothing.
  if (alert && (await listHistory(context.store, { alert, limit: 1 })).length === 0) await alertNamed(context, alert);
  return listed(context.store, historyListing(filter), checkLine);
}

export async function history(context: Context, options: HistoryOptions & { limit: number }): Promise<CheckLine[]> {
  return (await historyList(context, options)).page({}, 0, options.limit);
}

export interface ActionLine {
  id: string;
  name: string;
  type: string;
  status: ActionStatus;
  check: string | null;
  action_set?: string;
  /** The row that it is for, with its key as a person would type it. */
  exception?: ExceptionRef & { label: string };
  to?: string[];
  summary?: string;
  error: string | null;
  attempts: number;
  next_attempt_at: Date | null;
  finished_at: Date | null;
}

export function actionLine({
  id,
  name,
  type,
  status,
  result,
  error,
  attempts,
  not_before,
  finished_at,
  payload,
  check_id,
}: ActionRecord): ActionLine {
  const action_set = 'facts' in payload ? payload.facts.check.actionSet || undefined : undefined;
  return {
    id,
    name,
    type,
    status,
    check: check_id ?? null,
    action_set,
    to: result?.to,
    summary: result?.summary,
    error,
    attempts,
    next_attempt_at: status === 'pending' ? not_before : null,
    finished_at,
  };
}

export async function keyedActionLine(context: Context, action: ActionRecord): Promise<ActionLine> {
  const { payload, scope_id, key } = action;
  if (!scope_id || !key || !('facts' in payload)) return actionLine(action);
  const { check, columns, row = [] } = payload.facts;
  const { keys } = await context.revision(payload.revision);
  const label = keyInWords(keys[check.actionSet] ?? [], plainRow(columns, row));
  return { ...actionLine(action), exception: { scope: scope_id, key, label } };
}

export interface RowLine extends ReturnType<typeof explainReason> {
  /** The hash of its key. */
  key: string;
  reason: Reason;
  values: Record<string, Value>;
}

export const rowLine = (columns: Column[], { key, row, reason, statuses }: ReportedRow): RowLine => ({
  key,
  reason,
  ...explainReason(reason, statuses),
  values: plainRow(columns, row),
});

export interface ActionSetLine extends Pick<Evaluation, 'inputs' | 'exceptions' | 'actions' | 'counts'> {
  name: string;
  columns: string[];
  /** Those that were acted on or held back. */
  rows: RowLine[];
}

export async function actionSetLine(sql: Sql, evaluation: Evaluation, limit: number): Promise<ActionSetLine> {
  const { check_id, position, action_set, inputs, exceptions, actions, counts, columns } = evaluation;
  const rows = (await pageOf(sql, checkRowsListing(check_id, position, columns), limit)).map((row) =>
    rowLine(columns, row),
  );
  return { name: action_set, inputs, exceptions, actions, counts, columns: columns.map(({ name }) => name), rows };
}

export interface CheckDetail extends CheckLine {
  workflow_id: string | null;
  parent_id: string | null;
  action_sets: ActionSetLine[];
  /** Those that are not done come first. */
  ledger: ActionLine[];
  started: CheckLine[];
  log: { at: Date; message: string }[];
}

export const actionsList = (context: Context, listing: Listing<ActionRecord>): Listed<ActionLine> =>
  listed(context.store, listing, (action) => keyedActionLine(context, action));

export async function showCheck(context: Context, id: string, limit: number): Promise<CheckDetail> {
  const { store } = context;
  const check = await checkNumbered(context, id);
  return {
    ...checkLine(check),
    workflow_id: check.workflow_id,
    parent_id: check.parent_id,
    action_sets: await Promise.all(
      (await evaluationsOf(store, id)).map((evaluation) => actionSetLine(store, evaluation, limit)),
    ),
    ledger: await actionsList(context, checkActionsListing(id)).page({}, 0, limit),
    started: (await childrenOf(store, id)).slice(0, limit).map(checkLine),
    log: await logOf(store, id),
  };
}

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
  const action = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(id) ? await findAction(store, id) : undefined;
  if (!action) throw new NotFound(`There is no action "${id}".`);
  return action;
}

/** A mail's attachment of this name, or else its rows, whatever their size. */
export async function attachmentFor(context: Context, id: string, name?: string): Promise<Attachment> {
  const { payload, check_id, type } = await actionNamed(context, id);
  if (type !== 'email' || 'to' in payload) throw new NotFound(`The action ${id} is no mail with rows.`);
  if (payload.facts.summary && (await checkNumbered(context, check_id ?? '')).purged_at)
    throw new NotFound(`Check ${check_id} was purged.`);
  const all = attachmentsOf((await jobOf(context, context.store, id, payload)) as Job<MessageAction>, true);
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

export function took({ started_at, finished_at }: Pick<CheckLine, 'started_at' | 'finished_at'>): string {
  if (!started_at || !finished_at) return '';
  const time = finished_at.getTime() - started_at.getTime();
  return time < 60_000 ? `${(time / 1000).toFixed(1)}s` : formatDuration(Math.round(time / 1000) * 1000);
}
