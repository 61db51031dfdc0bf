// What became of a response's actions, and who hears of it.

import { type Typed, typedRow } from '../../base/rows.ts';
import { cut } from '../../base/text.ts';
import { type Action, isChannel, isPlainMessage, isRequest } from '../../definitions/alert/action.ts';
import { peopleIn } from '../../definitions/alert/alert.ts';
import { chainOf, columnsUsed } from '../../definitions/alert/recheck.ts';
import type { Block } from '../../rules/letter.ts';
import type { DefinedPayload } from '../../rules/payload.ts';
import type { Changed, Outdated } from '../../rules/row-changes.ts';
import { votedSeats, voterOf } from '../../rules/votes.ts';
import { type ActionRecord, type ActionStatus, responseActions } from '../../store/actions.ts';
import { lockCheck } from '../../store/checks.ts';
import { isWritten, repliesTo } from '../../store/replies.ts';
import { outdatedBefore, type RequestRecord } from '../../store/requests.ts';
import { isCurrency } from '../../templates/formats.ts';
import { ENGLISH, type Speech } from '../../templates/speech.ts';
import { formatOf, show, toLiquid } from '../../templates/values.ts';
import type { Context } from '../context.ts';
import { admins } from '../notices.ts';
import { askAnew } from './ask-anew.ts';
import { showProgress, tellOwner, writeTo } from './letters.ts';
import { amend, type LockedRequest, localeOf, lockRequest } from './locked.ts';

const LONGEST_VALUE = 200;

/** Only an answer by mail can be forged or go unseen, so only that has a receipt when all went well. */
async function tellResponder(locked: LockedRequest, subject: string, blocks: Block[], always: boolean): Promise<void> {
  const { context, tx, request, alert } = locked;
  const reply = (await repliesTo(tx, request.id, false)).findLast(({ outcome }) => outcome === 'valid');
  const byMail = reply && isWritten(reply);
  if (!always && !byMail) return;
  const owners = peopleIn(alert.owner, alert.lists).filter((owner) => owner !== request.responder);
  const contacts = owners.length > 0 ? owners : admins(context);
  const others = votedSeats(request)
    .filter(({ vote }) => always && vote.response === request.response)
    .map(voterOf);
  for (const person of others.filter((each) => each !== request.responder))
    await writeTo(locked, person, { name: 'receipt', subject, blocks });
  await writeTo(locked, request.responder ?? '', {
    name: 'receipt',
    subject,
    blocks: [
      ...blocks,
      ...(byMail && contacts.length > 0
        ? [{ note: locked.speech.say`If this answer was not yours, tell ${contacts.join(', ')} at once.` }]
        : []),
    ],
    thread: { inReplyTo: reply?.message_id ?? undefined },
  });
}

export function tellStillTrying(locked: LockedRequest, step: string): Promise<void> {
  const { say } = locked.speech;
  const text = say`Your answer ${locked.request.response} is recorded, but the step "${step}" has not got through yet. Rowbell keeps trying, and will write again.`;
  return tellResponder(locked, say`Not carried out yet: ${locked.request.subject}`, [{ text }], false);
}

/** A column that is not `open` is named, and its values are not. */
function describeChanges(
  { context, request, alert }: LockedRequest,
  changes: Changed[],
  open: string[],
  { say }: Speech,
): string {
  const { columns, row = [] } = request.payload.facts;
  const then = typedRow(columns, row);
  const current = { ...then };
  for (const { column, now } of changes) current[column] = { type: then[column]?.type ?? 'text', value: now };
  const shown = (column: string, values: Record<string, Typed>): string => {
    const typed = values[column] as Typed;
    // The row may have lost its currency, which must not keep anyone from hearing of it.
    const format = formatOf(column, alert, values);
    const look = {
      ...alert,
      locale: localeOf(request, alert),
      formats: format?.currencyFrom && !isCurrency(format.currency ?? '') ? {} : alert.formats,
    };
    const text = typed.value === null ? say`empty` : context.redact(show(toLiquid(column, typed, look, values)));
    return cut(text, LONGEST_VALUE);
  };
  return changes
    .map(({ column }) =>
      open.includes(column)
        ? say`${column} was ${shown(column, then)}, and is now ${shown(column, current)}.`
        : say`${column} has changed.`,
    )
    .join('\n');
}

/** The names of the steps that were done, and of those that may have changed something all the same. */
interface Effects {
  done: string[];
  doubtful: string[];
}

const mayHaveActed = ({ type, status, lease_until, result }: ActionRecord): boolean =>
  type !== 'look' &&
  !isChannel(type) &&
  status !== 'done' &&
  Boolean(lease_until || result?.doubtful || result?.killed || result?.started);

function describeDone({ done, doubtful }: Effects, { say }: Speech): string {
  const sentences = [
    ...(done.length > 0 ? [say`These steps were done: ${done.join(', ')}.`] : []),
    ...(doubtful.length > 0 ? [say`These steps may have taken effect: ${doubtful.join(', ')}.`] : []),
  ];
  return sentences.join(' ') || say`Nothing was done.`;
}

const byResponder = ({ response, responder, subject }: RequestRecord): string =>
  `The answer ${response} by ${responder} to "${subject}"`;

async function concludeOutdated(locked: LockedRequest, { changes, row }: Outdated, effects: Effects): Promise<void> {
  const { tx, request, alert, action, speech } = locked;
  const changed = changes.map(({ column }) => column);
  const note = row ? `${changed.join(', ')} had changed` : 'the row had changed or gone, and was no longer found';
  const all = describeChanges(locked, changes, changed, ENGLISH);
  const next = await askAnew(locked, row);
  await amend(
    locked,
    { carried_out: false, outdated_by: changed, note },
    `Not carried out: ${note}. ${all && `${all} `}${next}`,
  );

  const told = (whose: string, details: string, words: Speech): Block[] => [
    { text: words.say`${whose} was not carried out, because ${words.retell(note)}.` },
    ...(details ? [{ code: details }] : []),
    { text: `${describeDone(effects, words)} ${words.retell(next)}` },
  ];
  // A column that only the actions use may not be for the responder to see.
  const open = columnsUsed(
    alert,
    action,
    request.payload.facts.columns.map(({ name }) => name),
  );
  await tellResponder(
    locked,
    speech.say`Not carried out: ${request.subject}`,
    told(speech.say`Your answer ${request.response}`, describeChanges(locked, changes, open, speech), speech),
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
    blocks: [...told(byResponder(request), all, ENGLISH), ...(fix ? [{ text: fix }] : [])],
  });
}

async function concludeFailed(
  locked: LockedRequest,
  failed: ActionRecord,
  effects: Effects,
  untouched: boolean,
): Promise<void> {
  const { request, alert, speech } = locked;
  const note =
    failed.status === 'aborted'
      ? `the step "${failed.name}" was stopped: ${failed.error}`
      : `the step "${failed.name}" failed: ${failed.error}`;
  await amend(locked, { carried_out: false, note, ask_again: untouched && !alert.event }, `Not carried out: ${note}`);

  const told = (whose: string, next: string, words: Speech): Block[] => {
    const again = locked.request.ask_again
      ? words.say`If the next check finds the row before then, it asks again.`
      : '';
    return [
      {
        text: words.say`${whose} was recorded, but it could not be carried out. The step "${failed.name}" did not succeed:`,
      },
      { code: failed.error ?? '' },
      { text: `${describeDone(effects, words)} ${next} ${again}`.trim() },
    ];
  };
  await tellResponder(
    locked,
    speech.say`Not carried out: ${request.subject}`,
    told(
      speech.say`Your answer ${request.response}`,
      speech.say`The alert's owner has been told, and can retry it.`,
      speech,
    ),
    true,
  );
  await tellOwner(locked, {
    subject: `the action "${failed.name}" failed`,
    blocks: told(byResponder(request), `Once the cause is fixed, run: rowbell retry request/${request.id}.`, ENGLISH),
  });
}

/** Records whether a response was carried out, once that is known. Only a success that is recorded late changes that again. */
export async function conclude(locked: LockedRequest): Promise<void> {
  const { tx, request, alert } = locked;
  if (request.status !== 'answered' || request.carried_out || request.outdated_by) return;
  const steps = await responseActions(tx, request.id);
  const having = (...statuses: ActionStatus[]): ActionRecord[] =>
    steps.filter(({ status }) => statuses.includes(status));
  if (request.carried_out === false && (steps.length === 0 || having('done', 'unmet').length < steps.length)) return;
  const actionsIn = (records: ActionRecord[]): Action[] =>
    records.flatMap(
      ({ type, payload }) => (type !== 'look' && alert.actions.get((payload as DefinedPayload).action)) || [],
    );
  const performed = actionsIn(having('done', 'partial'));
  const effects = {
    done: performed.map(({ name }) => name),
    doubtful: steps.filter(mayHaveActed).map(({ name }) => name),
  };
  // An attempt that had stood still may since have recorded its success over the step that stopped the others.
  const outdated = steps.find(({ result }) => result?.outdated)?.result?.outdated;
  const [failed] = [...having('failed', 'aborted'), ...having('skipped')];
  const pending = having('pending');
  // A step may yet take effect after a failure: under `on_error: continue`, or where an abort found it in hand or in doubt.
  const over = failed?.status === 'failed' ? actionsIn(pending).every(isPlainMessage) : pending.length === 0;
  if (!outdated && !over) return;
  await showProgress(locked);
  if (outdated) return concludeOutdated(locked, outdated, effects);
  if (failed)
    return concludeFailed(locked, failed, effects, effects.doubtful.length === 0 && performed.every(isPlainMessage));
  const { say } = locked.speech;
  const [previewed] = having('previewed');
  if (previewed) {
    const note = `dev only showed what the step "${previewed.name}" would do`;
    await amend(locked, { carried_out: false, note }, `Not carried out: ${note}.`);
    const text = say`${say`Your answer ${request.response}`} was not carried out, because ${note}.`;
    return tellResponder(locked, say`Not carried out: ${request.subject}`, [{ text }], false);
  }
  await amend(
    locked,
    { carried_out: true, ...(request.carried_out === false && { note: null, ask_again: false }) },
    steps.length > 0 ? 'Carried out.' : undefined,
  );
  const further = performed.some(isRequest)
    ? ` ${say`It has led to a further request, which has yet to be answered.`}`
    : '';
  await tellResponder(
    locked,
    say`Carried out: ${request.subject}`,
    [{ text: say`Your answer ${request.response} has been carried out.` + further }],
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
