import { randomUUID } from 'node:crypto';
import { bareAddresses } from '../definitions/addresses.ts';
import type { ActionRecord } from '../store/actions.ts';
import { getCheck } from '../store/checks.ts';
import type { Transaction } from '../store/database.ts';
import { findRequest } from '../store/requests.ts';
import { isNoticeBatch, noticeBatch } from '../temporal/contract.ts';
import { audience, particulars } from './check-notices.ts';
import type { Context } from './context.ts';
import { recordLetters } from './ledger.ts';
import { admins, gist, tell } from './notices.ts';
import { responseBatch } from './requests.ts';

/** For an action outside a check's own batch, whose failure no check's end will tell. */
export async function tellActionFailure(
  context: Context,
  tx: Transaction,
  action: ActionRecord,
  error: string,
): Promise<void> {
  context.log.warn({ action: action.id, error }, `${action.name} failed`);
  // A notice about a notice would have no end.
  if (isNoticeBatch(action.batch)) return;
  const told = await tellResponder(context, tx, action, error);
  const check = action.check_id ? await getCheck(tx, action.check_id) : undefined;
  const alert = check && (await context.revision(check.revision_id, tx));
  await tell(context, tx, {
    to: [...(alert ? audience(alert, check) : []), ...admins(context)],
    subject: `${check ? `${check.alert}: ` : ''}the action "${action.name}" failed`,
    blocks: [
      ...(told ? [{ text: told }] : []),
      { code: error },
      ...(alert ? [particulars(alert, check), { note: `For details: rowbell show ${check.id}` }] : []),
    ],
    troubles: [`action/${check?.alert_id}/${action.request_id}/${gist(error)}`],
  });
}

/** Someone who approved must not be left believing that it was done. Returns what had been answered. */
async function tellResponder(
  context: Context,
  tx: Transaction,
  action: ActionRecord,
  error: string,
): Promise<string | undefined> {
  const request =
    action.request_id && action.batch === responseBatch(action.request_id)
      ? await findRequest(tx, action.request_id)
      : undefined;
  if (!request) return undefined;
  const text = `Your answer ${request.response} to "${request.subject}" was recorded, but it could not be carried out. The step "${action.name}" failed:`;
  const letter = {
    subject: `Not carried out: ${request.subject}`,
    blocks: [{ text }, { code: error }, { text: "The alert's owner has been told." }],
  };
  const belonging = { batch: noticeBatch(randomUUID()), check_id: request.check_id, request_id: request.id };
  await recordLetters(
    context,
    tx,
    belonging,
    'not carried out',
    bareAddresses([request.responder ?? '']).map((address) => ({ to: [address], letter })),
  );
  return `${request.responder} answered ${request.response} to request ${request.id}, "${request.subject}".`;
}

/** An action that is still being tried must not wait three days for anyone to hear of it. */
export async function tellActionStuck(
  context: Context,
  tx: Transaction,
  action: ActionRecord,
  error: string,
): Promise<void> {
  if (isNoticeBatch(action.batch) || !action.check_id) return;
  const check = await getCheck(tx, action.check_id);
  await tell(context, tx, {
    to: [...audience(await context.revision(check.revision_id, tx), check), ...admins(context)],
    subject: `${check.alert}: the action "${action.name}" cannot get through`,
    blocks: [
      { code: error },
      { text: 'It is kept, and tried again for three days.' },
      { note: `For details: rowbell show ${check.id}` },
    ],
    troubles: [`stuck/${check.alert_id}/${action.name}`],
  });
}
