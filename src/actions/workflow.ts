import { isGrpcServiceError, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import type { WorkflowAction } from '../definitions/alert/action.ts';
import { renderJson } from '../templates/render.ts';
import type { ActionDeps, Job, Outcome } from './job.ts';

const INVALID_ARGUMENT = 3;

export function draftArguments({ alert, action, locals }: Job<WorkflowAction>): unknown[] {
  return renderJson(action.workflow.args, locals, alert) as unknown[];
}

/** The workflow's id is the action's, so a second attempt starts nothing. */
export async function performWorkflow(job: Job<WorkflowAction>, { temporal }: ActionDeps): Promise<Outcome> {
  const { type, task_queue } = job.action.workflow;
  const workflowId = `${job.alert.name}/${job.id}`;
  const args = draftArguments(job);
  try {
    await temporal.workflow.start(type, {
      workflowId,
      taskQueue: task_queue,
      args,
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
    });
  } catch (error) {
    const { cause, message } = error as Error;
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) {
      const refused = isGrpcServiceError(cause) && cause.code === INVALID_ARGUMENT;
      return { status: refused ? 'failed' : 'pending', error: cause instanceof Error ? cause.message : message };
    }
  }
  return { status: 'done', result: { summary: `started ${workflowId}` } };
}
