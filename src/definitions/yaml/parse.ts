import type { z } from 'zod';
import { type Path, Problem, suggest } from '../../base/problem.ts';

/** Several mistakes in one value, so that a person can fix them all at once. */
export class Problems extends Error {
  constructor(readonly problems: Problem[]) {
    super(problems.map(({ path, message }) => (path.length ? `${path.join('.')}: ${message}` : message)).join('\n'));
  }
}

export function problemsOf(error: unknown): Problem[] {
  if (error instanceof Problems) return error.problems;
  if (error instanceof Problem) return [error];
  throw error;
}

/** Runs a step whose problems have paths within `path`. */
export function within<T>(path: Path, step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw new Problems(
      problemsOf(error).map((problem) => new Problem([...path, ...problem.path], problem.message, problem.origin)),
    );
  }
}

const KINDS: Record<string, string> = {
  string: 'text',
  array: 'a list',
  object: 'a map of keys',
  record: 'a map of keys',
  boolean: 'true or false',
  number: 'a number',
};

const wording: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'unrecognized_keys') {
    const known = Object.keys((issue.inst as z.ZodObject | undefined)?.shape ?? {});
    return issue.keys.map((key) => `unknown key "${key}". ${suggest(key, known)}`).join('\n');
  }
  if (issue.code === 'invalid_value')
    return `"${issue.input}" is not known here. ${suggest(String(issue.input), issue.values.map(String))}`;
  if (issue.code === 'invalid_type' || issue.code === 'invalid_union') {
    if (issue.input === undefined) return 'is missing.';
    if (issue.input === null) return 'is empty. Give it a value, or remove it.';
  }
  if (issue.code === 'invalid_type') return `should be ${KINDS[issue.expected] ?? issue.expected}.`;
  return undefined;
};

function flatten(issue: z.core.$ZodIssue, above: Path): Problem[] {
  const path = [...above, ...(issue.path as (string | number)[])];
  if (issue.code === 'unrecognized_keys') {
    return issue.message.split('\n').map((message, index) => new Problem([...path, issue.keys[index] ?? ''], message));
  }
  if (issue.code === 'invalid_key') return issue.issues.flatMap((inner) => flatten(inner, path));
  if (issue.code === 'invalid_union' && issue.errors.length > 0) {
    // The form that the person meant is the one that failed on something other than its very kind.
    const forms = issue.errors.map((form) => form.flatMap((inner) => flatten(inner, path)));
    const wrongKind = (form: Problem[]): boolean =>
      form.every((one) => one instanceof WrongKind && one.path.length === path.length);
    return forms.find((form) => !wrongKind(form)) ?? forms[0] ?? [];
  }
  if (issue.code !== 'invalid_type') return [new Problem(path, issue.message)];
  const key = path.findLast((step) => typeof step === 'string');
  return [new WrongKind(path, `${key === undefined ? 'the whole' : `"${key}"`} ${issue.message}`)];
}

class WrongKind extends Problem {}

export function parseWith<T extends z.ZodType>(schema: T, value: unknown): z.output<T> {
  const result = schema.safeParse(value, { error: wording });
  if (result.success) return result.data;
  throw new Problems(result.error.issues.flatMap((issue) => flatten(issue, [])));
}
