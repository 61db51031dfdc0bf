import type { Facts } from '../../rules/payload.ts';
import type { CheckRecord } from '../../store/checks.ts';
export function checkFacts(check: CheckRecord, actionSet: string): Facts['check'] {
  return {
    id: check.id,
    scheduledFor: check.scheduled_for.getTime(),
    actor: check.actor,
    actionSet,
    inputs: check.inputs,
    depth: check.depth || undefined,
  };
}
