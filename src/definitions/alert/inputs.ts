import { type Path, Problem, suggest } from '../../base/problem.ts';
import type { Typed } from '../../base/rows.ts';
import { parseValue } from '../../base/types.ts';
import { toDecimal } from '../../templates/values.ts';

export type Inputs = Record<string, string | null>;

interface ActionSet {
  inputs: Inputs;
}

/** An alert, as far as its inputs go. */
export interface WithInputs {
  inputs: Record<string, { type: string; default?: string | null; description?: string }>;
  timezone: string;
  sets: ActionSet[];
}

export function readInput(type: string, value: string | string[] | null, path: Path, zone: string): string | null {
  try {
    return value === null ? null : parseValue(type, value, zone);
  } catch (error) {
    throw new Problem(path, (error as Error).message);
  }
}

/** Reads values given for an alert's inputs. A problem's path is the input's name. */
export function readInputs(alert: Omit<WithInputs, 'sets'>, given: Record<string, string | string[] | null>): Inputs {
  const names = Object.keys(alert.inputs);
  return Object.fromEntries(
    Object.entries(given).map(([name, value]) => {
      const input = names.includes(name) ? alert.inputs[name] : undefined;
      if (!input) throw new Problem([name], `the alert has no input "${name}". ${suggest(name, names)}`);
      return [name, readInput(input.type, value, [name], alert.timezone)];
    }),
  );
}

/** What a check was given comes first, then the action set's values, then the defaults. */
export function inputsFor(alert: WithInputs, set: ActionSet | undefined, given: Inputs): Record<string, Typed> {
  return Object.fromEntries(
    Object.entries(alert.inputs).map(([name, input]) => {
      const value = [given[name], set?.inputs[name], input.default].find((each) => each !== undefined);
      return [name, { type: input.type, value: value ?? null }];
    }),
  );
}

/** Only where a check differs from the file, so that editing a default keeps the alert's state. */
export function differingInputs(alert: WithInputs, set: ActionSet, given: Inputs): Inputs {
  const usual = inputsFor(alert, set, {});
  const plain = (value: string | null, type: string): string | null =>
    type === 'numeric' && value ? String(toDecimal(value)) : value;
  return Object.fromEntries(
    Object.entries(given).filter(([name, value]) => {
      const input = usual[name];
      return input && plain(value, input.type) !== plain(input.value, input.type);
    }),
  );
}

/** The inputs that some action set would have no value for. */
export function missingInputs(alert: WithInputs, given: Record<string, unknown>): string[] {
  return Object.entries(alert.inputs)
    .filter(
      ([name, input]) =>
        input.default === undefined && !(name in given) && alert.sets.some((set) => !(name in set.inputs)),
    )
    .map(([name]) => name);
}
