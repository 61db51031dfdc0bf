import type { Canary, Finding } from './contract.ts';
import { steps } from './steps.ts';

/** Repeats whatever was committed to the store and then missed. */
export async function sweep(): Promise<void> {
  await steps().sweep();
}

/** Started with a delay: a pause, a resumption or a maintenance window that was asked for with `--at`. */
export async function plan(id: number): Promise<void> {
  await steps().carryOut(id);
}

/** Proves that a queue has a worker, and what that worker can reach. */
export function canary(wanted: Canary): Promise<Finding[]> {
  return steps().probe(wanted);
}
