import type { WorkflowAction } from '../definitions/alert/action.ts';
import { renderJson } from '../templates/render.ts';
import type { ActionDeps, Job, Outcome } from './job.ts';

export function draftArguments({ alert, action, locals }: Job<WorkflowAction>): unknown[] {
  return renderJson(action.workflow.args, locals, alert) as unknown[];
}

/** The workflow's id is the action's, so a second attempt starts nothing. */
export async function performWorkflow(job: Job<WorkflowAction>, { workflows }: ActionDeps): Promise<Outcome> {
  const { type, task_queue } = job.action.workflow;
  const id = `${job.alert.name}/${job.id}`;
  const refusal = await workflows.startUsers({ id, type, queue: task_queue, args: draftArguments(job) });
  if (refusal) return { status: refusal.permanent ? 'failed' : 'pending', error: refusal.error };
  return { status: 'done', result: { summary: `started ${id}` } };
}
