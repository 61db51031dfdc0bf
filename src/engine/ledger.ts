import { randomUUID } from 'node:crypto';
import type { Action, ChannelName } from '../definitions/alert/action.ts';
import type { Alert } from '../definitions/alert/alert.ts';
import type { DefinedPayload, OwnPayload } from '../rules/payload.ts';
import { insertActions, type NewAction } from '../store/actions.ts';
import type { Transaction } from '../store/database.ts';
import type { BatchRef } from '../workflows/contract.ts';
import { SYSTEM_QUEUE } from '../workflows/contract.ts';
import type { Context } from './context.ts';

export type Belonging = Pick<NewAction, keyof BatchRef | 'check_id' | 'request_id' | 'scope_id' | 'key'>;

/** Has what is left of a batch performed. Notices go first. */
export function wakeBatch(
  { workflows }: Context,
  { batch, batch_kind }: BatchRef,
  queue = SYSTEM_QUEUE,
): Promise<void> {
  return workflows.wakeDelivery(batch, { queue, priority: batch_kind === 'notice' ? 1 : 3 });
}

async function record(context: Context, tx: Transaction, actions: NewAction[]): Promise<void> {
  const [first] = actions;
  if (!first) return;
  await insertActions(tx, actions);
  const { batch, batch_kind, queue, request_id } = first;
  tx.afterCommit(
    async () =>
      context.held.get(request_id ?? '')?.push({ batch, batch_kind, queue }) ?? wakeBatch(context, first, queue),
  );
}

/**
 * Records an alert's actions outside a check's evaluation, each after the one before, and has them performed. With
 * `look`, the second look comes first, as a step of its own. Returns their ids.
 */
export async function recordActions(
  context: Context,
  tx: Transaction,
  belonging: Belonging,
  {
    alert,
    revision,
    actions,
    facts,
    again,
    listed,
    look,
  }: { alert: Alert; actions: Action[]; look?: boolean } & Omit<DefinedPayload, 'action'>,
): Promise<string[]> {
  const steps = actions.map((action) => ({
    type: action.type as string,
    name: again ?? action.name,
    queue: action.queue ?? alert.queue,
    on_error: action.onError,
    payload: { revision, action: action.id, facts, again, listed },
  }));
  const [first] = steps;
  if (look && first)
    steps.unshift({ ...first, type: 'look', name: 'second look', queue: alert.queue, on_error: 'stop' });
  const ids = steps.map(() => randomUUID());
  await record(
    context,
    tx,
    steps.map((each, step) => ({
      ...belonging,
      ...each,
      id: ids[step] as string,
      step,
      after_ids: ids.slice(0, step),
    })),
  );
  return ids;
}

/** Records messages in Rowbell's own words, and has them sent. */
export function recordLetters(
  context: Context,
  tx: Transaction,
  belonging: Belonging,
  name: string,
  letters: (OwnPayload & Pick<NewAction, 'order'>)[],
  type: ChannelName = 'email',
): Promise<void> {
  const common = {
    ...belonging,
    step: 0,
    after_ids: [] as string[],
    type,
    name,
    queue: SYSTEM_QUEUE,
    on_error: 'continue',
  } as const;
  return record(
    context,
    tx,
    letters.map(({ order, ...payload }) => ({ ...common, id: randomUUID(), order, payload })),
  );
}
