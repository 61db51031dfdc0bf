import type { Context } from '../engine/context.ts';
import { abandonBatch } from '../engine/delivery/conclude.ts';
import { perform } from '../engine/delivery/perform.ts';
import { evaluate } from '../engine/evaluation/evaluate.ts';
import { advanceRequest, withdrawCancelled } from '../engine/requests/advance.ts';
import { claim } from '../engine/runs/claim.ts';
import { finishRun } from '../engine/runs/end-run.ts';
import { probe } from '../engine/upkeep/canary.ts';
import { carryOutPlan } from '../engine/upkeep/plans.ts';
import { sweep } from '../engine/upkeep/sweep.ts';
import type { Activities } from '../workflows/contract.ts';
import { guarded } from './guard.ts';

export function createActivities(context: Context): Activities {
  return {
    claim: (input, firedAt) => guarded(context, (run) => claim(context, run, input, firedAt ?? undefined)),
    evaluate: (check, position) => guarded(context, (run) => evaluate(context, run, check, position)),
    perform: (batch) => guarded(context, (run) => perform(context, run, batch)),
    finish: (input, ending) => guarded(context, (run) => finishRun(context, run, input, ending)),
    abandon: (batch) => guarded(context, () => abandonBatch(context, batch)),
    advance: (request, seen) => guarded(context, (run) => advanceRequest(context, run, request, seen)),
    withdraw: (request) => guarded(context, () => withdrawCancelled(context, request)),
    carryOut: (plan) => guarded(context, () => carryOutPlan(context, plan)),
    probe: (canary) => guarded(context, () => probe(context, canary)),
    sweep: () => guarded(context, () => sweep(context)),
  };
}
