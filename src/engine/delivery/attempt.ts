import { performCommand } from '../../actions/command.ts';
import { type Draft, draftEmail, draftLetter, sendDraft } from '../../actions/email.ts';
import type { Outcome } from '../../actions/job.ts';
import { type ActionDeps, type Job, loadJob } from '../../actions/job.ts';
import { preview } from '../../actions/preview.ts';
import { performSql } from '../../actions/sql.ts';
import { performWebhook } from '../../actions/webhook.ts';
import { performWorkflow } from '../../actions/workflow.ts';
import type {
  Action,
  CheckAction,
  CommandAction,
  EmailAction,
  RequestAction,
  SqlAction,
  WebhookAction,
  WorkflowAction,
} from '../../definitions/alert/action.ts';
import { unsetIn } from '../../definitions/alert/alert.ts';
import { unsetMessage } from '../../definitions/yaml/environment.ts';
import type { ChangePayload, DefinedPayload, LetterPayload } from '../../rules/payload.ts';
import { changeLetter } from '../../rules/row-message.ts';
import { type ActionRecord, stoppersAmong, updatePayload } from '../../store/actions.ts';
import { isOutage, type Sql } from '../../store/database.ts';
import { narrowSummary } from '../../store/evaluations.ts';
import type { Lease } from '../../store/leases.ts';
import { holds } from '../../templates/render.ts';
import { filledIn, readerFor } from '../changes/subscriptions.ts';
import { type Context, MOST_DEATHS } from '../context.ts';
import { recordingMailer } from '../requests/record.ts';
import { secondLookFor } from '../requests/second-look.ts';
import { performCheck } from './check-action.ts';
import { sendRequest } from './request-mail.ts';
import type { Attempted } from './settle.ts';

/** Mail in Rowbell's own words. */
export async function ownDraft(context: Context, id: string, payload: LetterPayload | ChangePayload): Promise<Draft> {
  if ('letter' in payload) return draftLetter(id, payload);
  return draftLetter(id, {
    to: payload.to,
    letter: changeLetter(filledIn(context, payload.change), await readerFor(context, context.store, payload.to[0])),
  });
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

function onlyShown(context: Context, { alert, action }: Job): boolean {
  if (action.type === 'email' || action.type === 'check') return false;
  return action.type === 'sql' ? !context.mayWrite(alert.source as string) : context.local?.preview === true;
}

async function show(context: Context, job: Job): Promise<Outcome> {
  const summary = context.redact((await preview(job, context.settings)).text).slice(0, 2000);
  context.log.info({ preview: summary }, `${job.alert.name} would perform "${job.action.name}"`);
  return { status: 'previewed', result: { summary } };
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
  if (onlyShown(context, job)) return { outcome: await (context.standIn?.(job) ?? show(context, job)) };
  const unset = unsetIn(
    alert,
    action.type === 'email'
      ? [action.email, action.responses?.responders, action.responses?.except, alert.lists]
      : action,
  );
  if (unset) return { outcome: { status: 'failed', error: unsetMessage(unset) } };
  switch (action.type) {
    case 'email':
      if (action.responses) return sendRequest(context, record, job as Job<RequestAction>, deps);
      return { outcome: await sendDraft(await draftEmail(job as Job<EmailAction>), deps) };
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
    mailer: request_id ? recordingMailer(context, { request_id, action_id: id, kind: name }) : context.mailer,
    workflows: context.workflows,
    fetch: context.fetch,
    source: (name) => context.source(name),
    signal,
    previousResult: lease.result ?? {},
  };
  try {
    if ('to' in payload) return { outcome: await sendDraft(await ownDraft(context, id, payload), deps) };
    // A statement may have committed, which only another try can tell.
    if ((lease.result?.crashes ?? 0) >= MOST_DEATHS && record.type !== 'sql')
      return {
        outcome: {
          status: 'failed',
          error: `its worker died ${MOST_DEATHS} times with it in hand, perhaps for want of memory. It may have taken effect`,
        },
      };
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
