import {
  condition,
  continueAsNew,
  defineSignal,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { REPLY_SIGNAL, type RequestState, WAKE_SIGNAL } from './contract.ts';
import { ifCancelled, steps } from './steps.ts';

/** One request: it waits for a reply, a reminder's time or its deadline, until the store says that it has ended. */
export async function response(request: string): Promise<void> {
  const direct: number[] = [];
  let replies = 0;
  let woken = false;
  setHandler(defineSignal<[{ stored?: string } | undefined]>(REPLY_SIGNAL), (reply) => {
    if (!reply?.stored) direct.push(replies);
    replies++;
    woken = true;
  });
  setHandler(defineSignal(WAKE_SIGNAL), () => {
    woken = true;
  });

  const advance = async (): Promise<RequestState> => {
    woken = false;
    const seen = { now: Date.now(), direct: [...direct] };
    const state = await steps().advance(request, seen);
    direct.splice(0, seen.direct.length);
    setCurrentDetails(state.details);
    return state;
  };

  try {
    for (;;) {
      const { open, wakeAt } = await advance();
      // Signals are accepted to the very end, and each deserves its line in the trail.
      if (woken) continue;
      if (!open) return;
      if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof response>(request);
      if (wakeAt === undefined) await condition(() => woken);
      else await condition(() => woken, Math.max(1, wakeAt - Date.now()));
    }
  } catch (error) {
    await ifCancelled(async () => {
      if (direct.length > 0) await advance();
      await steps().withdraw(request);
    });
    throw error;
  }
}
