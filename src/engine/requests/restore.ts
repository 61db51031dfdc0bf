// Format 1 kept no copy of a request's mail. The rest of its migration needs the templates, and so happens here.

import { type Job, loadJob } from '../../actions/job.ts';
import { draftMessage } from '../../actions/message.ts';
import { addAnswerOptions } from '../../actions/request.ts';
import { typedRow } from '../../base/rows.ts';
import type { RequestAction } from '../../definitions/alert/action.ts';
import { columnsShown } from '../../definitions/alert/action.ts';
import { consoleUrl } from '../../definitions/project/settings.ts';
import { MASK } from '../../mail/request-letter.ts';
import type { Letter } from '../../rules/letter.ts';
import { type ActionRecord, actionsOfRequest, findAction } from '../../store/actions.ts';
import { storeMessage } from '../../store/messages.ts';
import { tokensOf } from '../../store/seats.ts';
import { speechFor } from '../../templates/speech.ts';
import { show, toLiquidRecord } from '../../templates/values.ts';
import { amend, type LockedRequest } from './locked.ts';
import { messageOf, questionOf } from './record.ts';

function letterOf(
  { context, request, action, alert }: LockedRequest,
  own: Letter,
  { id, payload }: ActionRecord,
): Letter | undefined {
  if ('letter' in payload) return payload.letter;
  if ('to' in payload || !(payload.again || id === request.action_id)) return undefined;
  const reference = `${request.id}-${MASK}`;
  return addAnswerOptions(own, action, {
    request: request.id,
    path: { reference, replyTo: MASK },
    deadline: (request.deadline ?? request.created_at).getTime(),
    zone: alert.timezone,
    again: payload.again,
    link: action.responses.link ? `${consoleUrl(context.settings)}/answer/${MASK}` : undefined,
  });
}

/** It wrote English, and showed a column under its name, and as a template would. */
function asFormat1(job: Job<RequestAction>): Job<RequestAction> {
  const { alert, action, facts } = job;
  const { message } = action;
  const row = Object.values(toLiquidRecord(typedRow(facts.columns, facts.row ?? []), alert)).map(show);
  const columns = (columnsShown(message) ?? facts.columns).map(({ name }) => ({ name, label: name }));
  return {
    ...job,
    alert: { ...alert, locale: speechFor(alert.locale).language === 'en' ? alert.locale : 'en', formats: {} },
    action: message.body === undefined ? { ...action, message: { ...message, columns } } : action,
    facts: { ...facts, row, columns: facts.columns.map(({ name }) => ({ name, type: 'text' })) },
  };
}

/** Writes the record of a request that has none, once, from its revision and its row. */
export async function restoreRecord(locked: LockedRequest): Promise<void> {
  const { context, tx, request, alert, action } = locked;
  if (request.question) return;
  const job = (await loadJob(tx, request.action_id, alert, action, request.payload.facts)) as Job<RequestAction>;
  const { letter: own, attachments } = await draftMessage(asFormat1(job));
  const [token] = await tokensOf(tx, request.id);
  for (const sent of [await findAction(tx, request.action_id), ...(await actionsOfRequest(tx, request.id))]) {
    const recipients = sent?.result?.delivered ?? [];
    const letter = sent && recipients.length > 0 && letterOf(locked, own, sent);
    if (!letter) continue;
    const kind = `${sent.id === request.action_id ? 'request' : sent.name} (restored)`;
    const origin = {
      request_id: request.id,
      action_id: sent.id,
      token_id: token?.id ?? null,
      kind,
      channel: 'email' as const,
    };
    const message = messageOf(context, origin, {
      letter,
      recipients,
      files: 'letter' in sent.payload ? undefined : attachments,
    });
    await storeMessage(tx, { ...message, at: sent.finished_at ?? sent.created_at, accepted: true });
  }
  await amend(locked, { question: questionOf(context, own, action) });
}
