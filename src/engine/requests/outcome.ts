// What became of a response's actions, and who hears of it.

import { type Action, isPlainMessage, isRequest } from '../../definitions/alert/action.ts';
import { peopleIn } from '../../definitions/alert/alert.ts';
import { chainOf, columnsUsed } from '../../definitions/alert/recheck.ts';
import type { Block } from '../../rules/letter.ts';
import type { DefinedPayload } from '../../rules/payload.ts';
import type { Changed, Outdated } from '../../rules/row-changes.ts';
import { votedSeats, voterOf } from '../../rules/votes.ts';
import { type ActionRecord, type ActionStatus, responseActions } from '../../store/actions.ts';
import { lockCheck } from '../../store/checks.ts';
import { isWritten, repliesTo } from '../../store/replies.ts';
import { outdatedBefore } from '../../store/requests.ts';
import { show, toLiquid } from '../../templates/values.ts';
import type { Context } from '../context.ts';
import { admins } from '../notices.ts';
import { askAnew } from './ask-anew.ts';
import { showProgress, tellOwner, writeTo } from './letters.ts';
import { amend, type LockedRequest, lockRequest } from './locked.ts';

const LONGEST_VALUE = 200;

/** Only an answer by mail can be forged or go unseen, so only that has a receipt when all went well. */
async function tellResponder(locked: LockedRequest, title: string, blocks: Block[], always: boolean): Promise<void> {
  const { context, tx, request, alert } = locked;
  const reply = (await repliesTo(tx, request.id, false)).findLast(({ outcome }) => outcome === 'valid');
  const byMail = reply && isWritten(reply);
  if (!always && !byMail) return;
  const contacts = alert.owner.length > 0 ? peopleIn(alert.owner, alert.lists) : admins(context);
  const others = votedSeats(request)
    .filter(({ vote }) => always && vote.response === request.response)
    .map(voterOf);
  for (const person of others.filter((each) => each !== request.responder))
    await writeTo(locked, person, { name: 'receipt', subject: `${title}: ${request.subject}`, blocks });
  await writeTo(locked, request.responder ?? '', {
    name: 'receipt',
    subject: `${title}: ${request.subject}`,
    blocks: [
      ...blocks,
      ...(byMail ? [{ note: `If this answer was not yours, tell ${contacts.join(', ')} at once.` }] : []),
    ],
    thread: { inReplyTo: reply?.message_id ?? undefined },
  });
}

export function tellStillTrying(locked: LockedRequest, step: string): Promise<void> {
  const text = `Your answer ${locked.request.response} is recorded, but the step "${step}" has not got through yet. Rowbell keeps trying, and will write again.`;
  return tellResponder(locked, 'Not carried out yet', [{ text }], false);
}

function describeChanges({ context, request, alert }: LockedRequest, changes: Changed[], open: string[]): string {
  const shown = (column: string, value: string | null): string => {
    const { type = 'text' } = request.payload.facts.columns.find(({ name }) => name === column) ?? {};
    const text = value === null ? 'empty' : context.redact(show(toLiquid(column, { type, value }, alert)));
    return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE).toWellFormed()}…` : text;
  };
  return changes
    .map(({ column, was, now }) =>
      open.includes(column)
        ? `${column} was ${shown(column, was)}, and is now ${shown(column, now)}.`
        : `${column} has changed.`,
    )
    .join('\n');
}

async function concludeOutdated(locked: LockedRequest, { changes, row }: Outdated, done: string): Promise<void> {
  const { tx, request, alert, action } = locked;
  const changed = changes.map(({ column }) => column);
  const note = row ? `${changed.join(', ')} had changed` : 'the row had changed or gone, and was no longer found';
  const all = describeChanges(locked, changes, changed);
  const next = await askAnew(locked, row);
  await amend(
    locked,
    { carried_out: false, outdated_by: changed, note },
    `Not carried out: ${note}. ${all && `${all} `}${next}`,
  );

  const told = (whose: string, details: string): Block[] => [
    { text: `${whose} was not carried out, because ${note}.` },
    ...(details ? [{ code: details }] : []),
    { text: `${done}${next}` },
  ];
  // A column that only the actions use may not be for the responder to see.
  await tellResponder(
    locked,
    'Not carried out',
    told(`Your answer ${request.response}`, describeChanges(locked, changes, columnsUsed(action, changed))),
    true,
  );
  const twice = (await outdatedBefore(tx, request)).filter((column) => changed.includes(column));
  const file = chainOf(alert, action)[0].id;
  const fix = row
    ? twice.length > 0 &&
      `${twice.join(', ')} also outdated the request before this one. If it changes by itself and does not matter to the decision, add "recheck: {ignore: [${twice.join(', ')}]}" to the responses of ${file}, and apply.`
    : 'If rows leave this query by themselves, as time passes, "recheck: {query: …}" says how to find them.';
  await tellOwner(locked, {
    subject: `request ${request.id} was answered, and not carried out`,
    blocks: [
      ...told(`The answer ${request.response} by ${request.responder} to "${request.subject}"`, all),
      ...(fix ? [{ text: fix }] : []),
    ],
  });
}

async function concludeFailed(
  locked: LockedRequest,
  failed: ActionRecord,
  done: string,
  untouched: boolean,
): Promise<void> {
  const { request, alert } = locked;
  const note = `the step "${failed.name}" ${failed.status === 'aborted' ? 'was stopped' : 'failed'}: ${failed.error}`;
  await amend(locked, { carried_out: false, note, ask_again: untouched && !alert.event }, `Not carried out: ${note}`);
  const again = locked.request.ask_again ? 'If the next check finds the row before then, it asks again. ' : '';
  const told = (whose: string, next: string): Block[] => [
    { text: `${whose} was recorded, but it could not be carried out. The step "${failed.name}" did not succeed:` },
    { code: failed.error ?? '' },
    { text: `${done}${next} ${again}`.trim() },
  ];
  await tellResponder(
    locked,
    'Not carried out',
    told(`Your answer ${request.response}`, "The alert's owner has been told, and can retry it."),
    true,
  );
  await tellOwner(locked, {
    subject: `the action "${failed.name}" failed`,
    blocks: told(
      `The answer ${request.response} by ${request.responder} to "${request.subject}"`,
      `Once the cause is fixed, run: rowbell retry request/${request.id}.`,
    ),
  });
}

/** Records whether a response was carried out, once that is known. It does nothing a second time. */
export async function conclude(locked: LockedRequest): Promise<void> {
  const { tx, request, alert } = locked;
  if (request.status !== 'answered' || request.carried_out !== null) return;
  const steps = await responseActions(tx, request.id);
  const having = (...statuses: ActionStatus[]): ActionRecord[] =>
    steps.filter(({ status }) => statuses.includes(status));
  const actionsIn = (records: ActionRecord[]): Action[] =>
    records.flatMap(
      ({ type, payload }) => (type !== 'look' && alert.actions.get((payload as DefinedPayload).action)) || [],
    );
  const performed = actionsIn(having('done', 'partial'));
  const done =
    performed.length > 0
      ? `These steps were done: ${performed.map(({ name }) => name).join(', ')}. `
      : 'Nothing was done. ';
  const outdated = having('outdated').find(({ result }) => result?.outdated)?.result?.outdated;
  if (outdated || having('pending').length === 0 || having('failed', 'aborted').length > 0) await showProgress(locked);
  if (outdated) return concludeOutdated(locked, outdated, done);
  const [failed] = having('failed', 'aborted');
  if (failed)
    return concludeFailed(locked, failed, done, actionsIn(having('done', 'partial', 'pending')).every(isPlainMessage));
  if (having('pending').length > 0) return;
  await amend(locked, { carried_out: true }, steps.length > 0 ? 'Carried out.' : undefined);
  const further = performed.some(isRequest) ? ' It has led to a further request, which has yet to be answered.' : '';
  await tellResponder(
    locked,
    'Carried out',
    [{ text: `Your answer ${request.response} has been carried out.${further}` }],
    false,
  );
}

export function concludeResponse(context: Context, id: string): Promise<void> {
  return context.store.transaction(async (tx) => {
    // Asking anew must not race with a check that asks too. The alert's lock comes before a request's.
    const outdated = (await responseActions(tx, id)).find(({ status }) => status === 'outdated');
    if (outdated) await lockCheck(tx, outdated.check_id as string);
    const locked = await lockRequest(context, tx, id);
    if (locked) await conclude(locked);
  });
}
