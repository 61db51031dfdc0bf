import type { Block } from '../../rules/letter.ts';
import type { ActionRecord } from '../../store/actions.ts';
import { batches } from '../../store/batches.ts';
import { getCheck } from '../../store/checks.ts';
import type { Transaction } from '../../store/database.ts';
import { takeTurnToTell } from '../../store/notices.ts';
import { concerned, particulars } from '../checks/notices.ts';
import type { Context } from '../context.ts';
import { admins, gist, tell } from '../notices.ts';
import { lockRequest } from '../requests/locked.ts';
import { tellStillTrying } from '../requests/outcome.ts';

/** Longer than an action is tried for. */
const ONCE = 7 * 86_400_000;

async function tellOfAction(
  context: Context,
  tx: Transaction,
  { name, batch, check_id, request_id }: ActionRecord,
  { what, blocks, trouble, retriable }: { what: string; blocks: Block[]; trouble?: string; retriable: boolean },
): Promise<void> {
  const check = check_id ? await getCheck(tx, check_id) : undefined;
  const alert = check && (await context.revision(check.revision_id, tx));
  const details = request_id ? `request/${request_id}` : check?.id;
  const followsSilence = request_id && batch === batches.noResponse(request_id).batch;
  await tell(context, tx, {
    to: alert ? concerned(context, alert, check) : admins(context),
    subject: `${check ? `${check.alert}: ` : ''}the action "${name}" ${what}`,
    blocks: [
      ...blocks,
      ...(alert ? [particulars(alert, check), { note: `For details: rowbell show ${details}` }] : []),
      ...(followsSilence && retriable ? [{ note: `To try again: rowbell retry ${details}` }] : []),
    ],
    troubles: trouble === undefined ? undefined : [`action/${check?.alert_id}/${request_id}/${trouble}`],
  });
}

/** For an action whose failure no check's end will tell. */
export async function tellActionFailure(
  context: Context,
  tx: Transaction,
  action: ActionRecord,
  error: string,
  partial: boolean,
): Promise<void> {
  context.log.warn({ action: action.id, error }, `${action.name} failed`);
  const { batch_kind } = action;
  // A notice about a notice would have no end, and a response that fails is told as a whole.
  if ((batch_kind === 'notice' && action.name !== 'confirmation') || (batch_kind === 'response' && !partial)) return;
  await tellOfAction(context, tx, action, {
    what: 'failed',
    blocks: [{ code: error }],
    trouble: gist(error),
    retriable: !partial,
  });
}

/** `first` is the first that a cancellation stopped. A response is told as a whole. */
export async function tellCancelled(context: Context, tx: Transaction, first: ActionRecord): Promise<void> {
  if (first.batch_kind === 'response') return;
  const text =
    'Its workflow was cancelled, which also stopped the actions after it. One that had begun may still take effect.';
  await tellOfAction(context, tx, first, { what: 'was stopped', blocks: [{ text }], retriable: true });
}

/** An action that is still being tried must not wait three days for anyone to hear of it. */
export async function tellActionStuck(
  context: Context,
  tx: Transaction,
  action: ActionRecord,
  error: string,
  inDoubt: boolean,
): Promise<void> {
  if (action.batch_kind === 'notice' || !action.check_id) return;
  const request = action.batch_kind === 'response' && action.request_id;
  const locked = request && (await lockRequest(context, tx, request));
  if (locked && (await takeTurnToTell(tx, `stuck-response/${request}`, ONCE)))
    await tellStillTrying(locked, action.name);
  const check = await getCheck(tx, action.check_id);
  await tell(context, tx, {
    to: concerned(context, await context.revision(check.revision_id, tx), check),
    subject: `${check.alert}: the action "${action.name}" cannot get through`,
    blocks: [
      { code: error },
      {
        text: inDoubt
          ? 'It may have taken effect, so do not repeat it by hand. It is kept until its source says.'
          : 'It is kept, and tried again for three days.',
      },
      { note: `For details: rowbell show ${check.id}` },
    ],
    troubles: [`${inDoubt ? 'doubt' : 'stuck'}/${check.alert_id}/${action.name}`],
  });
}
