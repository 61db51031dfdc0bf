import { performCommand } from '../../actions/command.ts';
import type { Outcome } from '../../actions/job.ts';
import { type ActionDeps, type Job, loadJob } from '../../actions/job.ts';
import { type Draft, draftLetter, draftMessage } from '../../actions/message.ts';
import { preview } from '../../actions/preview.ts';
import { sendDraft } from '../../actions/send.ts';
import { performSql, resolveDoubt } from '../../actions/sql.ts';
import { performWebhook } from '../../actions/webhook.ts';
import { performWorkflow } from '../../actions/workflow.ts';
import type {
  Action,
  ChannelName,
  CheckAction,
  CommandAction,
  MessageAction,
  RequestAction,
  SqlAction,
  WebhookAction,
  WorkflowAction,
} from '../../definitions/alert/action.ts';
import { isMessage } from '../../definitions/alert/action.ts';
import { unsetIn } from '../../definitions/alert/alert.ts';
import { unsetMessage } from '../../definitions/yaml/environment.ts';
import type { DefinedPayload, OwnPayload, UpdatePayload } from '../../rules/payload.ts';
import { changeLetter } from '../../rules/row-message.ts';
import { type ActionRecord, stoppersAmong, updatePayload } from '../../store/actions.ts';
import { isOutage, type Sql } from '../../store/database.ts';
import { narrowSummary } from '../../store/evaluations.ts';
import { clearDoubt, isStillWanted, type Lease } from '../../store/leases.ts';
import { holds } from '../../templates/render.ts';
import { filledIn, readerFor } from '../changes/subscriptions.ts';
import { type Context, MOST_DEATHS } from '../context.ts';
import { recordingChannels } from '../requests/record.ts';
import { reminderList } from '../requests/reminders.ts';
import { secondLookFor } from '../requests/second-look.ts';
import { performCheck } from './check-action.ts';
import { awaitMailTurn } from './mail-rate.ts';
import { sendRequest } from './send-request.ts';
import type { Attempted } from './settle.ts';
import { withSnoozeLinks } from './snooze-links.ts';
import { updateMessages } from './updates.ts';

/** A message in Rowbell's own words. Nothing, where it has nothing left to say. */
export async function ownDraft(
  context: Context,
  { id, type }: Pick<ActionRecord, 'id' | 'type'>,
  payload: Exclude<OwnPayload, UpdatePayload>,
): Promise<Draft | undefined> {
  const { to } = payload;
  if ('letter' in payload) return draftLetter(id, payload);
  if ('requests' in payload) {
    const letter = await reminderList(context, payload, type as ChannelName);
    return letter && { ...draftLetter(id, { to, letter }), channel: type as ChannelName };
  }
  const reader = await readerFor(context, context.store, payload.to[0]);
  return draftLetter(id, { to, letter: changeLetter(filledIn(context, payload.change), reader) });
}

async function sendOwn(
  context: Context,
  record: ActionRecord,
  payload: OwnPayload,
  deps: ActionDeps,
): Promise<Outcome> {
  if ('update' in payload) return updateMessages(context, payload.update, deps);
  const draft = await ownDraft(context, deps.previousResult.mailed ? { ...record, type: 'email' } : record, payload);
  return draft
    ? sendDraft(draft, deps)
    : { status: 'done', result: { summary: 'not sent, since all had been answered' } };
}

export async function jobOf(
  context: Context,
  sql: Sql,
  id: string,
  { revision, action, facts }: DefinedPayload,
): Promise<Job> {
  const alert = await context.revision(revision, sql);
  return loadJob(sql, id, alert, alert.actions.get(action) as Action, facts);
}

/** A summary leaves out the rows whose earlier action failed, as their later details are skipped. Nothing, where that is all of them. */
async function withoutStoppedRows(
  { store }: Context,
  record: ActionRecord,
  payload: DefinedPayload,
): Promise<DefinedPayload | undefined> {
  const { summary, check } = payload.facts;
  const stoppers = summary && record.after_ids.length > 0 ? await stoppersAmong(store, record.after_ids) : [];
  if (!summary || stoppers.length === 0) return payload;
  return store.transaction(async (tx) => {
    const count = await narrowSummary(tx, check.id, record.scope_id as number, record.id, stoppers);
    if (count === 0) return undefined;
    const narrowed = { ...payload, facts: { ...payload.facts, summary: { ...summary, count } } };
    await updatePayload(tx, record.id, narrowed);
    return narrowed;
  });
}

function onlyShown(context: Context, { action }: Job): boolean {
  if (isMessage(action) || action.type === 'check') return false;
  return action.type === 'sql' ? !context.mayWrite(action.source) : context.local?.preview === true;
}

async function show(context: Context, job: Job): Promise<Outcome> {
  const summary = context.redact((await preview(job, context.settings)).text).slice(0, 2000);
  context.log.info({ preview: summary }, `${job.alert.name} would perform "${job.action.name}"`);
  return { status: 'previewed', result: { summary } };
}

/** The outcome, where what has gone before leaves nothing to try. SQL in doubt is asked about first, so that nothing else can deny that it took effect. */
async function foregone(
  context: Context,
  { id, type }: ActionRecord,
  payload: DefinedPayload,
  lease: Lease,
  deps: ActionDeps,
): Promise<Outcome | undefined> {
  if (lease.result?.doubtful && type === 'sql') {
    const action = (await context.revision(payload.revision)).actions.get(payload.action) as SqlAction;
    if (!context.mayWrite(action.source)) return undefined;
    const resolved = await resolveDoubt(id, action, deps);
    if (resolved) return resolved;
    lease.result = await clearDoubt(context.store, lease);
  }
  const { abort, crashes = 0 } = lease.result ?? {};
  if (abort) return { status: 'aborted' };
  if (crashes < MOST_DEATHS) return undefined;
  return {
    status: 'failed',
    error: `its worker died ${MOST_DEATHS} times with it in hand, perhaps for want of memory. It ${type === 'sql' ? 'has not' : 'may have'} taken effect`,
  };
}

async function performJob(
  context: Context,
  record: ActionRecord,
  job: Job,
  lease: Lease,
  deps: ActionDeps,
): Promise<Attempted> {
  const { alert, action } = job;
  const onlyLooks = record.type === 'look';
  if (!onlyLooks && !holds(action.condition, job.locals, alert)) return { outcome: { status: 'unmet' } };
  const look = await secondLookFor(context, record, job, deps);
  const objection = onlyLooks || action.type !== 'sql' || onlyShown(context, job) ? await look?.before() : undefined;
  if (objection) return { outcome: objection };
  if (onlyLooks) return { outcome: { status: 'done', result: { summary: 'the row is as it was' } } };
  // `dev` shows what it would do with the name in place of the value. A test must fail as `serve` would.
  if (onlyShown(context, job) && !context.standIn) return { outcome: await show(context, job) };
  const unset = unsetIn(
    alert,
    isMessage(action) ? [action.message, action.responses?.responders, action.responses?.except, alert.lists] : action,
  );
  if (unset) return { outcome: { status: 'failed', error: unsetMessage(unset) } };
  if (onlyShown(context, job) && context.standIn) return { outcome: await context.standIn(job) };
  switch (action.type) {
    case 'email':
    case 'slack': {
      if (action.responses) return sendRequest(context, record, job as Job<RequestAction>, deps);
      const draft = await draftMessage(job as Job<MessageAction>);
      return { outcome: await sendDraft(action.message.snooze ? withSnoozeLinks(context, draft) : draft, deps) };
    }
    case 'sql':
      return { outcome: await performSql(job as Job<SqlAction>, deps, look?.within) };
    case 'webhook':
      return { outcome: await performWebhook(job as Job<WebhookAction>, deps) };
    case 'command':
      return { outcome: await performCommand(job as Job<CommandAction>, deps) };
    case 'workflow':
      return { outcome: await performWorkflow(job as Job<WorkflowAction>, deps) };
    case 'check':
      return { outcome: await performCheck(context, job as Job<CheckAction>, lease) };
  }
}

const falseInOutage = (error: unknown): boolean | Promise<never> => (isOutage(error) ? false : Promise.reject(error));

/** One try at one leased action. It never throws: whatever goes wrong is the action's outcome. */
export async function attempt(
  context: Context,
  record: ActionRecord,
  lease: Lease,
  signal: AbortSignal,
): Promise<Attempted> {
  const { payload, id, check_id, request_id, name } = record;
  const deps: ActionDeps = {
    dir: context.configuration.dir,
    channels: request_id ? recordingChannels(context, { request_id, action_id: id, kind: name }) : context.channels,
    workflows: context.workflows,
    fetch: context.fetch,
    source: (name) => context.source(name),
    signal,
    previousResult: lease.result ?? {},
    isStillWanted: (within = context.store) => isStillWanted(within, lease).catch(falseInOutage),
    awaitMailTurn: () => awaitMailTurn(context.store, context.mailer.limits.rate, signal),
  };
  try {
    if (payload.erased) return { outcome: { status: 'failed', error: 'its data has been erased' } };
    if ('to' in payload) return { outcome: await sendOwn(context, record, payload, deps) };
    const outcome = await foregone(context, record, payload, lease, deps);
    if (outcome) return { outcome };
    const narrowed = await withoutStoppedRows(context, record, payload);
    if (!narrowed) return { outcome: { status: 'skipped' } };
    const job = await jobOf(context, context.store, id, narrowed);
    if (job.alert.debug && check_id) deps.debug = context.debugLog(check_id);
    return await performJob(context, record, job, lease, deps);
  } catch (error) {
    return {
      outcome: { status: isOutage(error) || signal.aborted ? 'pending' : 'failed', error: context.explain(error) },
    };
  }
}
