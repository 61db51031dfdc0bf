import { Context as Activity, ApplicationFailure } from '@temporalio/activity';
import { type Context, MOST_DEATHS, RetryLater, type Run } from '../engine/context.ts';
import { tellAdmin } from '../engine/notices.ts';
import { isOutage } from '../store/database.ts';
import { isTemporalFailure } from '../temporal/connection.ts';

const PULSE = 500;
const ATTEMPTS_AT_A_FAULT = 5;

/** Each try hands this to the next in its heartbeats. Temporal's own count has every wait and outage in it too. */
interface Tries {
  faults: number;
  deaths: number;
  working?: boolean;
}

let suspectAtWork = false;

/** Heartbeats while a step works, and keeps the text of its errors, which may quote a row, out of Temporal. */
export async function guarded<T>(context: Context, step: (run: Run) => Promise<T>): Promise<T> {
  const activity = Activity.current();
  const { workflowExecution, attempt, taskQueue, activityType, workflowType } = activity.info;
  const signal = activity.cancellationSignal;
  const run = {
    workflowId: workflowExecution?.workflowId ?? '',
    runId: workflowExecution?.runId ?? '',
    queue: taskQueue,
    signal,
  };
  if (activity.info.isLocal)
    return step({ ...run, deaths: 0, quick: true }).catch((error) => {
      if (signal.aborted) return activity.cancelled;
      const message = error instanceof RetryLater ? error.message : 'left to an ordinary activity';
      throw ApplicationFailure.create({ type: 'RetryLater', message, category: 'BENIGN' });
    });
  const before: Tries = activity.info.heartbeatDetails ?? { faults: 0, deaths: 0 };
  const tries = { faults: before.faults, deaths: before.deaths + Number(before.working ?? false), working: false };
  const beat = (): void => activity.heartbeat({ ...tries });
  // Others died with the query that kills its worker. Their last try is not beside its last.
  const suspect = activityType === 'evaluate' && tries.deaths === MOST_DEATHS - 1;
  tries.working = !(suspect && suspectAtWork);
  const alone = suspect && tries.working;
  suspectAtWork ||= alone;
  // A step that kills its worker may do so before the first pulse. Most are over by then, and are spared the call.
  if (activityType === 'evaluate') beat();
  const pulse = setInterval(beat, PULSE);
  try {
    if (!tries.working) throw new RetryLater('waiting for another query that a worker died with');
    return await step({ ...run, deaths: tries.deaths });
  } catch (error) {
    const outage = isOutage(error) || isTemporalFailure(error);
    tries.working = false;
    if (!outage && !signal.aborted && !(error instanceof RetryLater)) tries.faults++;
    beat();
    if (signal.aborted) return await activity.cancelled;
    if (error instanceof RetryLater) {
      throw ApplicationFailure.create({
        type: 'RetryLater',
        message: error.message,
        category: 'BENIGN',
        nextRetryDelay: Math.min(500 * attempt, 4000),
      });
    }
    context.warn(error, `${activityType} failed in ${workflowExecution?.workflowId}`);
    const persists = !outage && tries.faults >= ATTEMPTS_AT_A_FAULT;
    // Only a check has a way to fail. Anything else would be left open with nothing behind it.
    const nonRetryable = persists && activityType !== 'finish' && workflowType === 'check';
    if (persists && !nonRetryable)
      await tellAdmin(
        context,
        `fault/${activityType}`,
        `the workflow ${run.workflowId} cannot go on`,
        `Its step "${activityType}" keeps failing, and is tried again until it works: ${context.explain(error)}\n\nThe log of rowbell serve has the details, and names any other workflow that this holds up.`,
      ).catch((failure) => context.warn(failure, 'a notice could not be recorded'));
    throw ApplicationFailure.create({
      type: outage ? 'Outage' : 'Fault',
      message: outage ? 'the store or Temporal cannot be reached' : "an unexpected error: see the worker's log",
      nonRetryable,
    });
  } finally {
    clearInterval(pulse);
    if (alone) suspectAtWork = false;
  }
}
