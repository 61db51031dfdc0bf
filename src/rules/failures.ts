/** Fails a check for good: trying again would meet the same. Its message says how to go on. */
export class CheckFailure extends Error {}

export class OverLimit extends CheckFailure {}

/** A column can vanish between `apply` and a check, when a view behind `select *` changes. */
export function indexesOf(wanted: string[], names: string[]): number[] {
  return wanted.map((name) => {
    if (!names.includes(name)) throw new CheckFailure(`the query no longer has the column "${name}".`);
    return names.indexOf(name);
  });
}
