import { UsageError } from '../base/problem.ts';
import { DefinitionError } from '../definitions/yaml/yaml-file.ts';
import type { Invocation } from './invocation.ts';
import { progress } from './output.ts';

async function describe(error: unknown): Promise<string> {
  if (error instanceof UsageError) return error.message;
  const { explainError } = await import('../sources/errors.ts');
  const { isOutage } = await import('../store/database.ts');
  const { isTemporalFailure } = await import('../temporal/connection.ts');
  const { cause } = error as Error;
  if (isTemporalFailure(error))
    return `Temporal cannot be used: ${explainError(cause ?? error)}\n\`rowbell doctor\` tries every connection.`;
  if (isOutage(error))
    return `A database cannot be reached: ${explainError(error)}\n\`rowbell doctor\` tries every connection.`;
  return explainError(error);
}

/** Says it on standard error, sets the exit code, and returns it for `--json`. */
export async function reportFailure(cli: Invocation, error: unknown): Promise<object> {
  process.exitCode = cli.failureCode ?? (error instanceof UsageError ? 2 : 1);
  const message = cli.redact(await describe(error));
  progress(message, true);
  const mistakes = error instanceof DefinitionError ? error.mistakes : undefined;
  return { error: message, mistakes: mistakes?.map((each) => ({ ...each, message: cli.redact(each.message) })) };
}
