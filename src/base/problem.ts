import { closest, distance } from 'fastest-levenshtein';

export type Path = readonly (string | number)[];

export interface Origin {
  file: string;
  line: number;
}

/** A mistake in a definition, at a path within the value that was being read. The loader adds file and line. */
export class Problem extends Error {
  constructor(
    readonly path: Path,
    message: string,
    /** Where it is, if that is in a template file which the value names. */
    readonly origin?: Origin,
  ) {
    super(message);
  }
}

/** Bad usage or definitions: what a person must fix before trying again. The CLI exits with 2. */
export class UsageError extends Error {}

/** A name or id that was asked for and does not exist. */
export class NotFound extends UsageError {}

/** The end of a message about an unknown name: the nearest known one, or else all of them. */
export function suggest(name: string, known: readonly string[]): string {
  if (known.length === 0) return 'There are none.';
  const lower = known.map((each) => each.toLowerCase());
  const nearest = closest(name.slice(0, 100).toLowerCase(), lower);
  if (name.length <= 100 && distance(name.toLowerCase(), nearest) <= Math.max(2, name.length / 3)) {
    return `Did you mean "${known[lower.indexOf(nearest)]}"?`;
  }
  return `Choose from: ${known.slice(0, 30).join(', ')}.`;
}

/** Runs a step that throws a message for the author, and gives that a place. */
export function at<T>(path: Path, step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw new Problem(path, (error as Error).message, error instanceof Problem ? error.origin : undefined);
  }
}
