// What Temporal's workers run: each workflow, with Temporal as its host.

import {
  CancellationScope,
  CancelledFailure,
  condition,
  continueAsNew,
  defineSignal,
  scheduleActivity,
  scheduleLocalActivity,
  setCurrentDetails,
  setHandler,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { checkWorkflow } from './check.ts';
import { canaryWorkflow, planWorkflow, sweepWorkflow } from './chores.ts';
import { type Activities, CHECK_ATTRIBUTE, QUICK_STEPS } from './contract.ts';
import { deliveryWorkflow } from './delivery.ts';
import type { Host, StepOptions } from './host.ts';
import { responseWorkflow } from './response.ts';

const NOMINAL_TIME = { name: 'TemporalScheduledStartTime', type: 'DATETIME' } as const;

/** Temporal refuses a summary of more than 400 bytes, in JSON. */
function fitted(summary: string): string {
  const bytes = new TextEncoder().encode(JSON.stringify(summary)).length;
  return bytes > 350 ? `${[...summary].slice(0, 55).join('')}…` : summary;
}

const cancellationType = 'WAIT_CANCELLATION_COMPLETED';

async function runStep(
  name: string,
  args: unknown[],
  { quick, beforeSlow, ...options }: StepOptions,
): Promise<unknown> {
  try {
    // An action in hand must not be cut off. A dead worker is found by its workflow task's timeout.
    const startToCloseTimeout = name === 'perform' || name === 'followUp' ? '30 days' : '20s';
    const once = {
      startToCloseTimeout,
      retry: { maximumAttempts: 1 },
      cancellationType,
      summary: options.summary,
    } as const;
    if (quick) return await scheduleLocalActivity(name, args, once);
  } catch (error) {
    if (CancellationScope.current().consideredCancelled) throw error;
  }
  beforeSlow?.();
  // Only activities/guard.ts ends the retries: what fails for good is recorded in the store, and returned as an outcome.
  return scheduleActivity(name, args, {
    startToCloseTimeout: '30 days',
    // Heartbeats find a dead worker, and are also how a cancellation reaches the activity.
    heartbeatTimeout: '15s',
    cancellationType,
    retry: { initialInterval: '1s', maximumInterval: '10s' },
    ...options,
  });
}

const temporalHost = (hasQuickSteps: boolean): Host => ({
  now: () => Date.now(),
  queue: () => workflowInfo().taskQueue,
  firedAt: () => workflowInfo().typedSearchAttributes.get(NOMINAL_TIME)?.getTime(),
  wasReset: () => workflowInfo().originalExecutionRunId !== workflowInfo().runId,
  steps: (options = {}) =>
    new Proxy({} as Activities, {
      get:
        (_, name: string) =>
        (...args: unknown[]) =>
          runStep(name, args, { ...options, quick: hasQuickSteps && options.quick }),
    }),
  onSignal: (name, handler) => setHandler(defineSignal<[unknown]>(name), handler),
  async until(holds, timer) {
    await (timer
      ? condition(holds, timer.delay, { summary: timer.summary && fitted(timer.summary) })
      : condition(holds));
  },
  describe: setCurrentDetails,
  tag: (check) => upsertSearchAttributes([{ key: CHECK_ATTRIBUTE, value: check }]),
  isLong: () => workflowInfo().continueAsNewSuggested,
  continueAsNew: (...args) => continueAsNew(...args, QUICK_STEPS),
  shielded: (step) => CancellationScope.nonCancellable(step),
  // The error in hand cannot tell: once a cancellation is asked for, Temporal retries no activity, and reports one
  // that was waiting or lost its worker as failed.
  async ifCancelled(lastStep) {
    if (!CancellationScope.current().consideredCancelled) return;
    await CancellationScope.nonCancellable(lastStep);
    throw new CancelledFailure('Workflow cancelled');
  },
});

const hosted =
  <Args extends unknown[], Result>(workflow: (host: Host, ...args: Args) => Promise<Result>) =>
  (...args: Args): Promise<Result> =>
    workflow(temporalHost((args.at(-1) as typeof QUICK_STEPS | undefined)?.quick === true), ...args);

export const check = hosted(checkWorkflow);
export const delivery = hosted(deliveryWorkflow);
export const response = hosted(responseWorkflow);
export const plan = hosted(planWorkflow);
export const sweep = hosted(sweepWorkflow);
export const canary = hosted(canaryWorkflow);
