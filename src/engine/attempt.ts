import { performCommand } from '../actions/command.ts';
import { draftEmail, draftLetter, sendDraft } from '../actions/email.ts';
import { type Job, loadJob, type Means, type Outcome } from '../actions/job.ts';
import { preview } from '../actions/preview.ts';
import { performSql } from '../actions/sql.ts';
import { performWebhook } from '../actions/webhook.ts';
import { performWorkflow } from '../actions/workflow.ts';
import type {
  Action,
  CheckAction,
  CommandAction,
  EmailAction,
  SqlAction,
  WebhookAction,
  WorkflowAction,
} from '../definitions/action.ts';
import { unsetIn } from '../definitions/alert.ts';
import { unsetMessage } from '../definitions/environment.ts';
import type { DefinedPayload } from '../rules/payload.ts';
import type { ActionRecord } from '../store/actions.ts';
import { addLog } from '../store/checks.ts';
import { isOutage, type Sql, type Transaction } from '../store/database.ts';
import type { Lease, Settlement } from '../store/leases.ts';
import { holds } from '../templates/render.ts';
import { performCheck } from './check-action.ts';
import type { Context } from './context.ts';
import { sendRequest } from './request-mail.ts';

/** What must be committed together with an action's final outcome. */
export type Sequel = (tx: Transaction, settlement: Settlement) => Promise<void>;

export interface Attempted {
  outcome: Outcome;
  sequel?: Sequel;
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

function onlyShown(context: Context, { alert, action }: Job): boolean {
  if (action.type === 'email' || action.type === 'check') return false;
  return action.type === 'sql' ? !context.mayWrite(alert.source as string) : context.local?.preview === true;
}

async function performJob(
  context: Context,
  record: ActionRecord,
  job: Job,
  lease: Lease,
  means: Means,
): Promise<Attempted> {
  const { alert, action } = job;
  if (action.condition !== undefined && !holds(action.condition, job.scope, alert))
    return { outcome: { status: 'unmet' } };
  if (onlyShown(context, job)) {
    const summary = context.redact((await preview(job)).text).slice(0, 2000);
    context.log.info({ preview: summary }, `${alert.name} would perform "${action.name}"`);
    return { outcome: { status: 'previewed', result: { summary } } };
  }
  const unset = unsetIn(
    alert,
    action.type === 'email'
      ? [action.email, action.responses?.responders, action.responses?.except, alert.lists]
      : action,
  );
  if (unset) return { outcome: { status: 'failed', error: unsetMessage(unset) } };
  switch (action.type) {
    case 'email':
      if (action.responses) return sendRequest(context, record, job as Job<EmailAction>, means);
      return { outcome: await sendDraft(await draftEmail(job as Job<EmailAction>), means) };
    case 'sql':
      return { outcome: await performSql(job as Job<SqlAction>, means) };
    case 'webhook':
      return { outcome: await performWebhook(job as Job<WebhookAction>, means) };
    case 'command':
      return { outcome: await performCommand(job as Job<CommandAction>, means) };
    case 'workflow':
      return { outcome: await performWorkflow(job as Job<WorkflowAction>, means) };
    case 'check':
      return { outcome: await performCheck(context, job as Job<CheckAction>, lease, means.signal) };
  }
}

/** One try at one leased action. It never throws: whatever goes wrong is the action's outcome. */
export async function attempt(
  context: Context,
  record: ActionRecord,
  lease: Lease,
  signal: AbortSignal,
): Promise<Attempted> {
  const { payload, id, check_id } = record;
  const means: Means = {
    dir: context.configuration.dir,
    mailer: context.mailer,
    temporal: context.temporal,
    source: (name) => context.source(name),
    signal,
    before: lease.result ?? {},
  };
  try {
    if ('letter' in payload) return { outcome: await sendDraft(draftLetter(id, payload), means) };
    const job = await jobOf(context, context.store, id, payload);
    if (job.alert.debug && check_id)
      means.debug = (message) => void addLog(context.store, check_id, context.redact(message)).catch(() => {});
    return await performJob(context, record, job, lease, means);
  } catch (error) {
    return {
      outcome: { status: isOutage(error) || signal.aborted ? 'pending' : 'failed', error: context.explain(error) },
    };
  }
}
