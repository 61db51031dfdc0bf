import type { Path } from '../../base/problem.ts';
import type { Mistake, YamlFile } from './yaml-file.ts';

type Raw = Record<string, unknown>;

/** A value, and where in its file it stands. */
export interface Layer {
  value: unknown;
  file: YamlFile;
  at: Path;
}

export const isMap = (value: unknown): value is Raw =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** These are lists even where their one entry is written as a map. */
const LISTS = ['actions', 'error_actions', 'action_sets', 'dkim'];

const merges = (key: string | number, value: unknown): value is Raw => isMap(value) && !LISTS.includes(String(key));

function merge(under: Raw, over: Raw): Raw {
  const all = new Map(Object.entries(under));
  for (const [key, value] of Object.entries(over)) {
    const below = all.get(key);
    // An input's default may be null itself.
    if (value === null && key !== 'default') all.delete(key);
    else all.set(key, merges(key, value) ? merge(isMap(below) ? below : {}, value) : value);
  }
  return Object.fromEntries(all);
}

/** Values laid over each other, the lowest first. Maps merge, null removes a key, and anything else replaces. */
export class Layers {
  readonly value: unknown;

  constructor(private readonly layers: Layer[]) {
    this.value = layers
      .map(({ value }) => value)
      .reduce((under, over) => (isMap(under) && isMap(over) ? merge(under, over) : over));
  }

  /** At the line of the layer that the value came from. */
  mistake(path: Path, message: string, lines?: number): Mistake {
    let candidates = this.layers.toReversed();
    for (const step of path) {
      const having = candidates.flatMap((layer) =>
        isMap(layer.value) && Object.hasOwn(layer.value, step) ? { ...layer, value: layer.value[step] } : [],
      );
      if (having.length > 0) candidates = having;
      if (!merges(step, having[0]?.value)) break;
    }
    const { file, at } = candidates[0] as Layer;
    return file.mistake([...at, ...path], message, lines);
  }
}
