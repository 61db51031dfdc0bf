import type { Canary, Finding } from './contract.ts';
import type { Host } from './host.ts';

/** Repeats whatever was committed to the store and then missed. */
export function sweepWorkflow(host: Host): Promise<void> {
  // The next is skipped while this one runs, so one that hangs must not do so for ever.
  return host.steps({ scheduleToCloseTimeout: 900_000 }).sweep();
}

/** Started with a delay: a pause, a resumption or a maintenance window that was asked for with `--at`. */
export function planWorkflow(host: Host, id: number): Promise<void> {
  return host.steps().carryOut(id);
}

/** Proves that a queue has a worker, and what that worker can reach. */
export function canaryWorkflow(host: Host, wanted: Canary): Promise<Finding[]> {
  return host.steps().probe(wanted);
}
