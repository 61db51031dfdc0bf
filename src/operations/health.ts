import { setTimeout as pause } from 'node:timers/promises';
import type { Context } from '../engine/context.ts';
import { now } from '../store/clock.ts';
import { proveWrite, type Store } from '../store/database.ts';

/** Anyone may ask for the health, so one proof serves for this long. */
const PROOF_LIFE = 5000;
const proofs = new WeakMap<Store, { at: number; proof: Promise<void> }>();

async function canWrite(store: Store): Promise<void> {
  if ((proofs.get(store)?.at ?? Number.NEGATIVE_INFINITY) < performance.now() - PROOF_LIFE)
    proofs.set(store, { at: performance.now(), proof: proveWrite(store) });
  await Promise.all([proofs.get(store)?.proof, now(store)]);
}

export async function health({ store, workflows }: Context): Promise<{ store: boolean; temporal: boolean }> {
  const works = (step: Promise<unknown>): Promise<boolean> =>
    Promise.race([
      step.then(
        () => true,
        () => false,
      ),
      pause(3000, false, { ref: false }),
    ]);
  const [stored, reached] = await Promise.all([works(canWrite(store)), works(workflows.ping())]);
  return { store: stored, temporal: reached };
}
