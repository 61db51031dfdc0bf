import DataLoader from 'dataloader';
import type { ActionRecord } from '../../store/actions.ts';
import { retryOnOutage } from '../../store/database.ts';
import { type Lease, releaseLeases, renewLeases, type Success, settleAndLease } from '../../store/leases.ts';
import type { Context } from '../context.ts';
import { type OnSettled, type Settling, settle } from './settle.ts';

export interface Held {
  action: ActionRecord;
  lease: Lease;
}

/** What a connection asks of the store between its actions. */
interface Handover {
  done: Success[];
  next: ActionRecord[];
}

/** The leases of one batch's performer, from taking them until they are settled or released. */
export class HeldLeases {
  readonly #attempts = new Map<string, number>();
  /** What the connections ask in one turn of the event loop goes in one statement. */
  readonly #handovers = new DataLoader((handovers: readonly Handover[]) => this.#send(handovers), {
    cache: false,
    batchScheduleFn: (send) => setImmediate(send),
  });

  constructor(
    private readonly context: Context,
    /** They are a running check's. */
    private readonly running: boolean,
    private readonly isStopping: () => boolean,
  ) {}

  /** Records successes, and in the same commit leases the next actions, up to the first that cannot be leased. */
  async handOver(done: Success[], next: ActionRecord[]): Promise<Held[]> {
    const load = (): Promise<Map<string, Lease>> => this.#handovers.load({ done, next });
    const leases = await (done.length > 0 ? retryOnOutage(load) : load()).finally(() => this.#forget(done));
    const held = next.flatMap((action) => {
      const lease = leases.get(action.id);
      return lease ? { action, lease } : [];
    });
    const inOrder = held.filter(({ action }, index) => action === next[index]);
    for (const { lease } of inOrder) this.#attempts.set(lease.id, lease.attempts);
    await this.release(held.slice(inOrder.length));
    return inOrder;
  }

  /** Says whether it was a failure. */
  settle({ action, lease }: Held, settling: Settling, onSettled?: OnSettled): Promise<boolean> {
    return retryOnOutage(() => settle(this.context, action, lease, settling, onSettled)).finally(() =>
      this.#forget([lease]),
    );
  }

  /** For those that were not begun. Where that fails they run out, as after a crash. */
  async release(unused: Held[]): Promise<void> {
    if (unused.length === 0) return;
    const leases = unused.map(({ lease }) => lease);
    this.#forget(leases);
    await releaseLeases(this.context.store, leases).catch((error) =>
      this.context.warn(error, 'leases could not be released'),
    );
  }

  async renew(): Promise<void> {
    if (this.#attempts.size > 0) await renewLeases(this.context.store, this.#attempts);
  }

  #forget(leases: { id: string }[]): void {
    for (const { id } of leases) this.#attempts.delete(id);
  }

  async #send(handovers: readonly Handover[]): Promise<Map<string, Lease>[]> {
    const wanted = this.isStopping() ? [] : handovers.flatMap(({ next }) => next);
    const leases = await settleAndLease(
      this.context.store,
      handovers.flatMap(({ done }) => done),
      wanted.map(({ id }) => id),
      { running: this.running, notice: wanted[0]?.batch_kind === 'notice', durable: wanted[0]?.type === 'sql' },
    );
    const byId = new Map(leases.map((lease) => [lease.id, lease]));
    return handovers.map(() => byId);
  }
}
