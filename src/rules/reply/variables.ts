import type { Choice } from '../../definitions/action.ts';
import { parseValue } from '../../definitions/types.ts';

export type Option = Pick<Choice, 'keyword' | 'aliases' | 'variables'>;

export type Reading =
  { valid: true; keyword: string; variables: Record<string, string | null> } | { valid: false; problem: string };

export const invalid = (problem: string): Reading => ({ valid: false, problem });

/** A person's words, short enough to show back to them. */
export const excerpt = (text: string): string =>
  `"${text.length > 80 ? `${text.slice(0, 80)}…` : text}"`.toWellFormed().replaceAll('\0', '');

/** Checks what was given against what the choice declares. An empty value counts as not given. */
export function readVariables(choice: Option, given: Record<string, string>, timezone: string): Reading {
  const { keyword } = choice;
  const names = Object.keys(choice.variables);
  const unknown = Object.keys(given).find((name) => !names.includes(name));
  if (unknown !== undefined)
    return invalid(`${keyword} takes ${names.length > 0 ? `${names.join(', ')}, and ` : ''}no ${excerpt(unknown)}.`);

  const variables: [string, string | null][] = [];
  for (const [name, variable] of Object.entries(choice.variables)) {
    const typed = Object.hasOwn(given, name) ? (given[name] as string).trim().toWellFormed() : '';
    if ([...typed].length > variable.max_length)
      return invalid(`"${name}" may have at most ${variable.max_length} characters.`);
    const value = typed || variable.default;
    if (value === undefined && variable.required)
      return invalid(`${keyword} needs "${name}". Write "${name}:" and its value on the line under ${keyword}.`);
    // Half of Europe means a thousand and a half by this.
    if (variable.type === 'numeric' && /^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(typed))
      return invalid(`"${typed}" could be read in two ways. Write ${typed.replace('.', '')} or ${typed}0.`);
    try {
      variables.push([name, value === undefined ? null : parseValue(variable.type, value, timezone)]);
    } catch (error) {
      return invalid(`"${name}" could not be read: ${(error as Error).message}`);
    }
  }
  return { valid: true, keyword, variables: Object.fromEntries(variables) };
}
