import type { CheckAction } from '../definitions/alert/action.ts';
import { render } from '../templates/render.ts';
import type { Job } from './job.ts';

/** A value that renders as nothing is null. Starting the check is the engine's work. */
export function draftInputs({ alert, action, locals }: Job<CheckAction>): Record<string, string | null> {
  return Object.fromEntries(
    Object.entries(action.inputs).map(([name, value]) => [name, render(value, locals, 'exact', alert) || null]),
  );
}
