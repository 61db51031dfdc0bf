import { type Context, RetryLater, type Run } from '../engine/context.ts';
import { abandonBatch } from '../engine/delivery/conclude.ts';
import { followUp, withFollowUps } from '../engine/delivery/follow-up.ts';
import { perform } from '../engine/delivery/perform.ts';
import { evaluate } from '../engine/evaluation/evaluate.ts';
import { advanceRequest, withdrawCancelled } from '../engine/requests/advance.ts';
import { claim } from '../engine/runs/claim.ts';
import { finishRun } from '../engine/runs/end-run.ts';
import { probe } from '../engine/upkeep/canary.ts';
import { carryOutPlan } from '../engine/upkeep/plans.ts';
import { followLastRun } from '../engine/upkeep/schedules.ts';
import { sweep } from '../engine/upkeep/sweep.ts';
import type { Activities, Batch, Progress } from '../workflows/contract.ts';

/** Gives a step the run that it belongs to, and decides what becomes of its errors. */
export type Guard = <T>(step: (run: Run) => Promise<T>) => Promise<T>;

/** Each holds a workflow's slot while its server takes its time, and answers and deadlines need the rest. */
const MOST_QUICK_PERFORMS = 40;

export function createActivities(
  context: Context,
  guard: Guard,
  worksOn = (_queue: string): boolean => true,
): Activities {
  let quickPerforms = 0;
  const performHere = async (run: Run, batch: Batch): Promise<Progress> => {
    const queue = batch.queue ?? run.queue;
    if (!worksOn(queue)) throw new RetryLater(`this worker is not on the queue ${queue}`);
    if (run.quick && quickPerforms >= MOST_QUICK_PERFORMS) throw new RetryLater('many deliveries are at work');
    quickPerforms += Number(run.quick ?? 0);
    return perform(context, { ...run, queue }, batch).finally(() => {
      quickPerforms -= Number(run.quick ?? 0);
    });
  };
  const advance: Activities['advance'] = (request, seen) =>
    guard((run) => withFollowUps(context, run, request, () => advanceRequest(context, run, request, seen)));
  return {
    claim: (input, firedAt) =>
      guard(async (run) => {
        const claimed = await claim(context, run, input, firedAt ?? undefined);
        await followLastRun(context, input.alertId).catch((error) =>
          context.warn(error, 'left for the sweep to repeat'),
        );
        return claimed;
      }),
    evaluate: (check, position) => guard((run) => evaluate(context, run, check, position)),
    perform: (batch) => guard((run) => performHere(run, batch)),
    finish: (input, ending) => guard((run) => finishRun(context, run, input, ending)),
    abandon: (batch) => guard(() => abandonBatch(context, batch)),
    advance,
    judgeReply: advance,
    sendReminder: advance,
    closeAtDeadline: advance,
    followUp: (request, batches) =>
      guard((run) =>
        followUp(context, run, request, batches, async (batch) => (run.quick ? performHere(run, batch) : batch)),
      ),
    withdraw: (request) => guard(() => withdrawCancelled(context, request)),
    carryOut: (plan) => guard(() => carryOutPlan(context, plan)),
    probe: (canary) => guard(() => probe(context, canary)),
    sweep: () => guard(() => sweep(context)),
  };
}
