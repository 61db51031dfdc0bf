import { suggest, UsageError } from '../../base/problem.ts';
import { isMap, Layers } from '../yaml/layers.ts';
import { DefinitionError, type YamlFile } from '../yaml/yaml-file.ts';

/** The settings, with those of this environment laid over them. The others' need none of their variables. */
export function settingsFor(file: YamlFile, name: string): Layers {
  if (!isMap(file.value)) return new Layers([{ value: file.value, file, at: [] }]);
  const { environments = {}, ...value } = file.value;
  if (!isMap(environments))
    throw new DefinitionError([file.mistake(['environments'], '"environments" should be a map of keys.')]);
  const base = { value, file, at: [] };
  if (!name) return new Layers([base]);

  if (!Object.hasOwn(environments, name))
    throw new UsageError(`${file.name} has no environment "${name}". ${suggest(name, Object.keys(environments))}`);
  const [own, at] = [environments[name] ?? {}, ['environments', name]];
  if (!isMap(own) || 'environments' in own)
    throw new DefinitionError([
      file.mistake(at, `"${name}" should be a map of settings, with no "environments" in it.`),
    ]);
  return new Layers([base, { value: own, file, at }]);
}
