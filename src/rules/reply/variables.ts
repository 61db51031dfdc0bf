import { DateTime } from 'luxon';
import { cut } from '../../base/text.ts';
import { parseValue } from '../../base/types.ts';
import type { Choice } from '../../definitions/alert/action.ts';

export type Option = Pick<Choice, 'keyword' | 'aliases' | 'variables'>;

export type Variables = Record<string, string | null>;

/** A person's words, short enough to show back to them. */
export const excerpt = (text: string): string => `"${cut(text, 80)}"`.toWellFormed().replaceAll('\0', '');

export interface Zones {
  /** The zone that a time is typed in. */
  person: string;
  /** The zone of the file's defaults, and of a timestamp that has none. */
  alert: string;
}

function readTyped(type: string, typed: string, zones: Zones): string {
  if (!/^timestamp(\[\])?$/.test(type) || zones.person === zones.alert) return parseValue(type, typed, zones.person);
  const times = (type.endsWith('[]') ? typed.split(',').filter((item) => item.trim()) : [typed]).map(
    (item) => DateTime.fromISO(parseValue('timestamptz', item, zones.person)).toISO() ?? item,
  );
  return parseValue(type, times.join(), zones.alert);
}

/** Checks what was given against what the choice declares. An empty value counts as not given. A string says what is wrong. */
export function readVariables(choice: Option, given: Record<string, string>, zones: Zones): Variables | string {
  const { keyword } = choice;
  const names = Object.keys(choice.variables);
  const unknown = Object.keys(given).find((name) => !names.includes(name));
  if (unknown !== undefined)
    return names.length > 0
      ? `${keyword} takes ${names.join(', ')}, and no ${excerpt(unknown)}.`
      : `${keyword} takes no value named ${excerpt(unknown)}.`;

  const variables: [string, string | null][] = [];
  for (const [name, { type, required, max_length, default: usual }] of Object.entries(choice.variables)) {
    const typed = Object.hasOwn(given, name) ? (given[name] as string).trim().toWellFormed() : '';
    if ([...typed].length > max_length) return `"${name}" may have at most ${max_length} characters.`;
    if (!typed && usual === undefined && required)
      return `${keyword} needs "${name}". Write "${name}:" and its value on the line under ${keyword}.`;
    // Half of Europe means a thousand and a half by this.
    if (type === 'numeric' && /^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(typed))
      return `"${typed}" could be read in two ways. Write ${typed.replace('.', '')} or ${typed}0.`;
    try {
      if (typed) variables.push([name, readTyped(type, typed, zones)]);
      else variables.push([name, usual === undefined ? null : parseValue(type, usual, zones.alert)]);
    } catch (error) {
      return `"${name}" could not be read: ${(error as Error).message}`;
    }
  }
  return Object.fromEntries(variables);
}
