import {
  CancellationScope,
  continueAsNew,
  setCurrentDetails,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { CHECK_ATTRIBUTE, type CheckInput, type Claim, checkBatch } from './contract.ts';
import { performBatch } from './perform-batch.ts';
import { ifCancelled, steps } from './steps.ts';
import { WakeSignal } from './wake-signal.ts';

const NOMINAL_TIME = { name: 'TemporalScheduledStartTime', type: 'DATETIME' } as const;

/** One run is at most one check. It continues as new while more are owed. */
export async function check(input: CheckInput): Promise<void> {
  let claim: Claim;
  try {
    claim = await claimInTime(input);
    if (claim.check) await run(claim.check, claim.actionSets);
  } catch (error) {
    await ifCancelled(() => steps().finish(input, 'cancelled'));
    await CancellationScope.nonCancellable(() => steps().finish(input, 'broken'));
    throw error;
  }
  if (claim.more) await continueAsNew<typeof check>({ alert: input.alert, alertId: input.alertId });

  async function run(id: string, actionSets: string[]): Promise<void> {
    if (!input.check) upsertSearchAttributes([{ key: CHECK_ATTRIBUTE, value: id }]);
    setCurrentDetails(`Check ${id}. For its rows and actions: \`rowbell show ${id}\``);
    for (const [position, name] of actionSets.entries()) {
      const evaluated = await steps({ summary: name || undefined }).evaluate(id, position);
      if (evaluated.ended) return;
      if (evaluated.actions) await performActions(id);
    }
    await steps().finish({ ...input, check: id }, 'completed');
  }
}

/** It waits for each check that an action waits for. Once its history grows long, a delivery does the rest. */
async function performActions(id: string): Promise<void> {
  const signal = new WakeSignal();
  for (;;) {
    signal.reset();
    const { awaits, wait = 0 } = await performBatch({ batch: checkBatch(id), check: id }, workflowInfo().taskQueue);
    if (!awaits || workflowInfo().continueAsNewSuggested) return;
    await signal.wait(wait);
  }
}

/** A check that was asked for later waits here, and looks again when it is rescheduled. */
async function claimInTime(input: CheckInput): Promise<Claim> {
  const firedAt = input.revision ? workflowInfo().typedSearchAttributes.get(NOMINAL_TIME)?.getTime() : undefined;
  const signal = new WakeSignal();
  for (;;) {
    signal.reset();
    const claim = await steps().claim(input, firedAt ?? null);
    if (claim.check !== undefined || claim.until === undefined) return claim;
    setCurrentDetails(`Waiting until ${new Date(claim.until).toISOString()}`);
    await signal.wait(Math.max(100, claim.until - Date.now()));
  }
}
