import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isMap, type Layer, Layers } from '../yaml/layers.ts';
import { DefinitionError, YamlFile } from '../yaml/yaml-file.ts';
import { fileInProject } from './project-files.ts';

const MOST_LAYERS = 20;

/** Reads alerts' files with all that they extend. A shared file is parsed once. */
export function alertReader(dir: string, seen?: (path: string) => void): (name: string) => Layers {
  const files = new Map<string, YamlFile>();

  function addLayers(name: string, above: string[], layers: Layer[]): Layer[] {
    if (!files.has(name)) files.set(name, new YamlFile(dir, name));
    const file = files.get(name) as YamlFile;
    if (!isMap(file.value)) throw new DefinitionError([file.mistake([], 'the whole should be a map of keys.')]);

    const { extends: written = [], ...value } = file.value;
    const chain = [...above, name];
    for (const [index, base] of [written].flat().entries()) {
      let path: string;
      try {
        if (typeof base !== 'string')
          throw new Error('"extends" takes the path of a file, such as ../shared/base.yaml.');
        const slashed = base.replaceAll('\\', '/');
        path = fileInProject(dir, posix.isAbsolute(slashed) ? slashed : posix.join(posix.dirname(name), slashed), seen);
        if (chain.includes(path))
          throw new Error(
            `these files extend each other in a circle: ${[...chain.slice(chain.indexOf(path)), path].join(' → ')}.`,
          );
        if (chain.length + layers.length >= MOST_LAYERS)
          throw new Error(`an alert may be made of at most ${MOST_LAYERS} files.`);
      } catch (error) {
        const { message } = error as Error;
        const fix =
          message.startsWith('there is no') && existsSync(join(dir, String(base)))
            ? ` The path begins at this file: write ${posix.relative(posix.dirname(name), String(base))}.`
            : '';
        throw new DefinitionError([file.mistake(['extends', index], message + fix)]);
      }
      addLayers(path, chain, layers);
    }
    layers.push({ value, file, at: [] });
    return layers;
  }
  return (name) => new Layers(addLayers(name, [], []));
}
