import { randomBytes } from 'node:crypto';
import { type Draft, draftEmail, renderAddresses, sendDraft } from '../actions/email.ts';
import type { Job, Means } from '../actions/job.ts';
import type { EmailAction, Responses } from '../definitions/action.ts';
import { expandLists } from '../definitions/addresses.ts';
import { consoleUrl } from '../definitions/settings.ts';
import { sketchLetter } from '../mail/incoming-sketch.ts';
import { letterSubject } from '../mail/layout.ts';
import { howToAnswer, referenceOf, replyAddress } from '../mail/request-letter.ts';
import { addDuration } from '../rules/calendar/index.ts';
import type { DefinedPayload } from '../rules/payload.ts';
import { hashSecret } from '../rules/secrets.ts';
import type { ActionRecord } from '../store/actions.ts';
import { getCheck } from '../store/checks.ts';
import { now, type Transaction } from '../store/database.ts';
import { findExceptions } from '../store/exceptions.ts';
import { addLog } from '../store/logs.ts';
import {
  addLink,
  addSketch,
  findRequest,
  insertRequest,
  lockRequest,
  type RequestRecord,
  requestOfAction,
  updateRequest,
} from '../store/requests.ts';
import { wakeResponse } from '../temporal/workflows.ts';
import type { Attempted } from './attempt.ts';
import type { Context } from './context.ts';
import { showTime } from './notices.ts';
import { withdrawUnsent } from './requests.ts';

const WEB_LABEL = 'Answer on the web';

/** Only the file may name a whole domain: a row's value never widens who can answer. */
function peopleNamed(entries: string[], job: Job): { people: string[]; bad: string[] } {
  const expanded = expandLists(entries, job.alert.lists);
  const patterns = expanded.filter((entry) => /^\*@[^{]+$/.test(entry));
  const { good, bad } = renderAddresses(
    expanded.filter((entry) => !patterns.includes(entry)),
    job,
  );
  const addresses = good.map(({ address }) => address);
  return {
    people: [...patterns, ...addresses.filter((address) => !address.startsWith('*@'))].map((each) =>
      each.toLowerCase(),
    ),
    bad,
  };
}

async function openRequest(
  context: Context,
  record: ActionRecord,
  job: Job<EmailAction>,
  responses: Responses,
  draft: Draft,
): Promise<RequestRecord> {
  const { store } = context;
  const known = await requestOfAction(store, record.id);
  // Its mail is being retried after it had failed for good.
  if (known?.undeliverable)
    await updateRequest(store, known.id, { status: 'open', undeliverable: false, ended_at: null, note: null });
  if (!known) {
    const except = peopleNamed(responses.except, job);
    if (except.bad.length > 0)
      throw new Error(`"except" gives "${except.bad[0]}", which is not an address, so it would keep nobody out`);
    await insertRequest(store, {
      action_id: record.id,
      alert_id: (await getCheck(store, job.facts.check.id)).alert_id,
      check_id: job.facts.check.id,
      parent_id: record.request_id,
      scope_id: record.scope_id,
      key_hash: record.key ? Buffer.from(record.key, 'hex') : null,
      payload: record.payload as DefinedPayload,
      token: randomBytes(16).toString('hex'),
      subject: context.redact(letterSubject(draft.letter)),
      recipients: [
        ...new Set(draft.to.map(({ address }) => address.toLowerCase()).filter((address) => !address.startsWith('*@'))),
      ],
      responders: peopleNamed(responses.responders, job).people,
      excepted: except.people,
      withdraw_when_resolved: responses.withdrawWhenResolved,
    });
  }
  const request = (await requestOfAction(store, record.id)) as RequestRecord;
  if (!known)
    await wakeResponse(context.temporal, request).catch((error) => context.warn(error, 'left for the sweep to repeat'));
  return request;
}

/** Adds to a request's own mail what is needed to answer it. */
function dressRequest(
  context: Context,
  { alert, action, id }: Job<EmailAction>,
  draft: Draft,
  request: RequestRecord,
  again: DefinedPayload['again'],
): Draft {
  const { inbound, mail } = context.settings;
  const { choices, within, link } = action.responses as Responses;
  if (!inbound) throw new Error('the rowbell.yaml of this process has no "inbound", so nobody could answer');
  const reference = referenceOf(request);
  const replyTo = replyAddress(inbound, reference);
  const deadline = request.deadline?.getTime() ?? addDuration(Date.now(), within, alert);
  const { subject, blocks, footer } = draft.letter;
  const intro = again && {
    note:
      again === 'reminder' ? 'This request is still waiting for an answer.' : 'This request has been passed on to you.',
  };
  const url = consoleUrl(context.settings);
  return {
    ...draft,
    ...(again && { to: request.recipients.map((address) => ({ name: '', address })), cc: [], bcc: [], bad: [] }),
    id: again ? `${reference}.${id}` : reference,
    references: [context.mailer.messageId(reference)],
    replyTo,
    // A provider that wants a login usually refuses any other envelope sender than the account's own.
    bounceTo: (inbound.bounces ?? !mail.url?.includes('@')) ? replyTo : undefined,
    letter: {
      subject: again === 'reminder' ? `Reminder: ${subject}` : subject,
      blocks: [
        ...blocks,
        ...(intro ? [intro] : []),
        ...howToAnswer(choices, replyTo, letterSubject(draft.letter), reference),
        { note: `Please answer by ${showTime(deadline, alert.timezone, false)}.` },
      ],
      footer: footer?.replace(/\.$/, `, request ${request.id}.`),
    },
    personal:
      link && url
        ? async (address) => {
            const secret = randomBytes(24).toString('base64url');
            await addLink(context.store, hashSecret(secret), request.id, address);
            return [{ link: { label: WEB_LABEL, href: `${url}/answer/${secret}` } }];
          }
        : undefined,
  };
}

/** The deadline runs from when the first of those who were asked has the mail. */
async function markSent(
  context: Context,
  tx: Transaction,
  id: string,
  { alert, action }: Job<EmailAction>,
  delivered: string[],
): Promise<void> {
  const request = (await lockRequest(tx, id)) as RequestRecord;
  if (request.sent_at) return;
  const time = await now(tx);
  const deadline = new Date(addDuration(time, (action.responses as Responses).within, alert));
  await updateRequest(tx, id, { sent_at: new Date(time), deadline, wake_at: new Date(time) });
  await addLog(tx, request.check_id, `Asked ${delivered.join(', ')}.`, id);
  if (request.status === 'open') tx.afterCommit(() => wakeResponse(context.temporal, request));
}

async function hasResolved({ store }: Context, { scope_id, key }: ActionRecord): Promise<boolean> {
  return Boolean(scope_id && key && (await findExceptions(store, scope_id, [key]))[0]?.resolvedAt);
}

/** The request exists before its mail leaves, so that no reply can come too early. */
export async function sendRequest(
  context: Context,
  record: ActionRecord,
  job: Job<EmailAction>,
  means: Means,
): Promise<Attempted> {
  const responses = job.action.responses as Responses;
  const { again } = record.payload as DefinedPayload;
  const notSent = (why: string): Attempted => ({
    outcome: { status: 'done', result: { summary: `not sent, since ${why}` } },
  });
  const draft = await draftEmail(job);
  if (!again && draft.to.length === 0) return { outcome: await sendDraft(draft, means) };
  if (!again && responses.withdrawWhenResolved && (await hasResolved(context, record)))
    return notSent('its exception had resolved');
  const request = again
    ? ((await findRequest(context.store, record.request_id as string)) as RequestRecord)
    : await openRequest(context, record, job, responses, draft);
  if (request.status !== 'open') return notSent(`the request was ${request.status}`);

  const dressed = dressRequest(context, job, draft, request, again);
  const blocks = [...dressed.letter.blocks, ...(dressed.personal ? [{ note: WEB_LABEL }] : [])];
  await addSketch(context.store, request.id, sketchLetter({ ...dressed.letter, blocks }, responses.choices));
  const outcome = await sendDraft(dressed, means);
  const reached = (outcome.result?.delivered ?? []).filter((address) => request.recipients.includes(address));
  if (outcome.status === 'pending' && reached.length > 0 && !request.sent_at)
    await context.store.transaction((tx) => markSent(context, tx, request.id, job, reached));
  // A copy to someone who may not answer does not make it asked.
  const nobodyAsked = outcome.status === 'partial' && reached.length === 0;
  return {
    outcome: nobodyAsked && !again ? { ...outcome, status: 'failed' } : outcome,
    async sequel(tx, { error }) {
      if (reached.length > 0) await markSent(context, tx, request.id, job, reached);
      else if (!again) await withdrawUnsent(context, tx, request.id, `its mail could not be delivered: ${error}`);
    },
  };
}
