import { hash } from 'node:crypto';
import { z } from 'zod';
import { bareAddresses, readAddresses } from '../../base/addresses.ts';
import { addressees, seatOf } from '../../rules/seats.ts';
import { now } from '../../store/clock.ts';
import { type NewReply, storeReply } from '../../store/replies.ts';
import type { RequestRecord } from '../../store/requests.ts';
import { showTime } from '../../templates/formats.ts';
import type { RequestState, Seen } from '../../workflows/contract.ts';
import { ids, isDirect } from '../../workflows/contract.ts';
import type { Context, Run } from '../context.ts';
import { seatDeputies } from './deputies.ts';
import { judgeReplies } from './judge.ts';
import { amend, lockRequest, withRequest } from './locked.ts';
import { remind } from './reminders.ts';
import { withdrawRequest } from './withdrawal.ts';

const directReply = z.object({
  from: z.string(),
  text: z.string(),
  messageId: z.string().optional(),
  receivedAt: z.string().optional(),
});

async function directReplies(context: Context, id: string, runId?: string, numbers?: number[]): Promise<NewReply[]> {
  const signals = numbers?.length === 0 ? [] : await context.workflows.replySignals(ids.response(id), runId);
  return signals.flatMap(({ at, value }, number): NewReply[] => {
    if (!isDirect(value) || (numbers && !numbers.includes(number))) return [];
    const { data } = directReply.safeParse(value);
    const senders = bareAddresses([data?.from ?? '']);
    const sender = senders.length === 1 ? (senders[0] as string) : '';
    const name = readAddresses(data?.from ?? '')
      .good[0]?.name.replaceAll('\0', '')
      .slice(0, 200)
      .toWellFormed();
    const claimed = Date.parse(data?.receivedAt ?? '');
    return [
      {
        request_id: id,
        // The time tells two signals apart, and stays the same when a reset applies one again.
        fingerprint: hash('sha256', JSON.stringify([id, sender, data?.messageId ?? at, data?.text])),
        channel: 'signal',
        sender,
        message_id: data?.messageId?.replace(/[^\x21-\x7e]/g, '').slice(0, 900),
        kind: data ? 'person' : 'robot',
        detail: data ? null : 'the signal needs "from" and "text"',
        content: { words: '', unread: [(data?.text ?? '').replaceAll('\0', '\ufffd').toWellFormed()], name },
        received_at: claimed < at.getTime() ? new Date(claimed) : at,
      },
    ];
  });
}

/** From the history of a workflow that could not deal with them. Those that it had dealt with are stored already. */
export async function keepDirectReplies(context: Context, id: string, runId?: string): Promise<void> {
  const replies = await directReplies(context, id, runId);
  await withRequest(context, id, async ({ tx }) => {
    for (const reply of replies) await storeReply(tx, reply);
  });
}

function awaited(request: RequestRecord): string {
  const people = [...request.rooms, ...addressees(request).filter((person) => !seatOf(person, request)?.vote)];
  return people.length > 3 ? `${people.slice(0, 2).join(', ')} and ${people.length - 2} others` : people.join(', ');
}

/** All that a request's workflow does when it wakes, in one transaction that locks the request. */
export async function advanceRequest(context: Context, run: Run, id: string, seen: Seen): Promise<RequestState> {
  const direct = await directReplies(context, id, run.runId, seen.direct);
  return context.store.transaction(async (tx) => {
    const locked = await lockRequest(context, tx, id);
    if (!locked) return { open: false, details: 'The request is not in the store.' };
    for (const reply of direct) await storeReply(tx, reply);
    const { closesAt } = await judgeReplies(locked, seen.now);
    const { status, response, deadline } = locked.request;
    if (status !== 'open')
      return { open: false, details: `The request was ${status}${response ? `: ${response}` : ''}.` };

    const keywords = locked.responses.choices.map(({ keyword }) => keyword).join(' or ');
    if (closesAt === undefined)
      return { open: true, details: `Waiting for its message to be accepted, and then for ${keywords}.` };
    const time = await now(tx);
    const deputies = await seatDeputies(locked, time);
    const remindAt = await remind(locked, time);
    const reminder = remindAt ?? closesAt;
    const wakeAt = Math.max(time + 500, Math.min(closesAt, reminder, deputies));
    await amend(locked, { wake_at: new Date(wakeAt), remind_at: remindAt ? new Date(remindAt) : null });
    const next = deputies < Math.min(closesAt, reminder) ? 'deputy' : reminder < closesAt ? 'reminder' : 'deadline';
    const shown = (at: Date | number): string => showTime(at, locked.alert.timezone, false);
    const then =
      closesAt > (deadline as Date).getTime()
        ? ' Replies could not come in then, so it waits until they have been coming in again.'
        : reminder < closesAt
          ? ` A reminder follows on ${shown(reminder)}.`
          : '';
    const details = `Waiting for ${context.redact(awaited(locked.request))} until ${shown(deadline as Date)}, to answer ${keywords}.${then}`;
    return { open: true, wakeAt, next, details };
  });
}

export async function withdrawCancelled(context: Context, id: string): Promise<void> {
  await context.store.transaction((tx) => withdrawRequest(context, tx, id, 'its workflow was cancelled'));
}
