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
  const check = action.check_id ? await getCheck(tx, action.check_id) : undefined;
  const alert = check && (await context.revision(check.revision_id, tx));
  const details = action.request_id ? `request/${action.request_id}` : check?.id;
  const followsSilence = action.request_id && action.batch === batches.noResponse(action.request_id).batch;
  await tell(context, tx, {
    to: alert ? concerned(context, alert, check) : admins(context),
    subject: `${check ? `${check.alert}: ` : ''}the action "${action.name}" failed`,
    blocks: [
      { code: error },
      ...(alert ? [particulars(alert, check), { note: `For details: rowbell show ${details}` }] : []),
      ...(followsSilence && !partial ? [{ note: `To try again: rowbell retry ${details}` }] : []),
    ],
    troubles: [`action/${check?.alert_id}/${action.request_id}/${gist(error)}`],
  });
}

/** An action that is still being tried must not wait three days for anyone to hear of it. */
export async function tellActionStuck(
  context: Context,
  tx: Transaction,
  action: ActionRecord,
  error: string,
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
      { text: 'It is kept, and tried again for three days.' },
      { note: `For details: rowbell show ${check.id}` },
    ],
    troubles: [`stuck/${check.alert_id}/${action.name}`],
  });
}
