import type { ActionRecord } from '../store/actions.ts';
import { getCheck } from '../store/checks.ts';
import type { Transaction } from '../store/database.ts';
import { audience, particulars } from './check-notices.ts';
import type { Context } from './context.ts';
import { admins, gist, tell } from './notices.ts';

/** For an action outside a check's own batch, whose failure no check's end will tell. */
export async function tellActionFailure(
  context: Context,
  tx: Transaction,
  action: ActionRecord,
  error: string,
): Promise<void> {
  context.log.warn({ action: action.id, error }, `${action.name} failed`);
  // A notice about a notice would have no end.
  if (action.batch.startsWith('notice/')) return;
  const check = action.check_id ? await getCheck(tx, action.check_id) : undefined;
  const alert = check && (await context.revision(check.revision_id, tx));
  await tell(context, tx, {
    to: [...(alert ? audience(alert, check) : []), ...admins(context)],
    subject: `${check ? `${check.alert}: ` : ''}the action "${action.name}" failed`,
    blocks: [
      { code: error },
      ...(alert ? [particulars(alert, check), { note: `For details: rowbell show ${check.id}` }] : []),
    ],
    troubles: [`action/${check?.alert_id}/${action.request_id}/${gist(error)}`],
  });
}
