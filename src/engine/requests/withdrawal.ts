import { chainOf } from '../../definitions/alert/recheck.ts';
import { heldSeats } from '../../rules/seats.ts';
import { seatsLacking, whyUnsendable } from '../../rules/votes.ts';
import type { Transaction } from '../../store/database.ts';
import { requestsUnderOtherInputs, unaskedRequests } from '../../store/requests.ts';
import { ids } from '../../workflows/contract.ts';
import type { Context } from '../context.ts';
import { withdraw } from './endings.ts';
import { judgeReplies } from './judge.ts';
import { tellOwner } from './letters.ts';
import { amend, type LockedRequest, lockRequest, withRequest } from './locked.ts';
import { isStillFound } from './second-look.ts';

export const RESOLVED = 'its exception resolved';
/** Each costs a query, so one check looks at no more of them than this. */
const MOST_LOOKED_AT = 50;

/** A reply that came before still counts. False where the request has ended, by that or earlier. */
export async function withdrawIfOpen(locked: LockedRequest, reason: string): Promise<boolean> {
  const { context, tx, request } = locked;
  if (request.status !== 'open') return false;
  await judgeReplies(locked);
  tx.afterCommit(() => context.workflows.wake(ids.response(request.id)));
  if (locked.request.status !== 'open') return false;
  await withdraw(locked, reason);
  return true;
}

export async function withdrawRequest(context: Context, tx: Transaction, id: string, reason: string): Promise<void> {
  const locked = await lockRequest(context, tx, id);
  if (locked) await withdrawIfOpen(locked, reason);
}

/** Ends a request whose mail nobody has had, in such a way that a retry of the mail, or the next check, asks again. */
export async function withdrawUnsent(locked: LockedRequest, reason: string): Promise<void> {
  if (locked.request.sent_at || !(await withdrawIfOpen(locked, reason))) return;
  await amend(locked, { undeliverable: true, ask_again: chainOf(locked.alert, locked.action).length === 1 });
}

/** It has no deadline, since silence means nothing where nobody was asked. So the owner hears of it daily. */
export function tellNobodyAsked(locked: LockedRequest): Promise<void> {
  const { id, subject } = locked.request;
  const lack = heldSeats(locked.request).length > 0 ? 'too few people' : 'nobody';
  return tellOwner(locked, {
    subject: `request ${id} has ${lack} to answer it`,
    blocks: [
      { text: `"${subject}" has not been sent, since ${whyUnsendable(locked.request)}.` },
      { text: `It stays open, with no deadline. To ask someone: rowbell reassign ${id} ADDRESS` },
    ],
    troubles: [`nobody/${id}`],
  });
}

export async function followUpUnasked(context: Context): Promise<void> {
  for (const { id } of await unaskedRequests(context.store)) {
    await withRequest(context, id, async (locked) => {
      if ((await unaskedRequests(locked.tx, id)).length === 0) return;
      if (seatsLacking(locked.request) === 0) await withdrawUnsent(locked, 'its mail was never sent');
      else await tellNobodyAsked(locked);
    });
  }
}

/** A check with other inputs may never run again, so the alert's own checks see whether its requests have resolved. */
export async function withdrawResolvedElsewhere(context: Context, scopeId: number, signal: AbortSignal): Promise<void> {
  for (const { id, payload } of await requestsUnderOtherInputs(context.store, scopeId, MOST_LOOKED_AT)) {
    if (!(await isStillFound(context, payload, signal)))
      await withRequest(context, id, (locked) => withdrawIfOpen(locked, RESOLVED));
  }
}
