import { compileAlert } from '../../src/definitions/alert/alert.ts';
import { Environment } from '../../src/definitions/yaml/environment.ts';

export function alertOf(file, shared = {}) {
  const definition = {
    name: 'test',
    source: 'shop',
    file: { query: 'select 1', actions: [], ...file },
    shared,
    ics: {},
  };
  return compileAlert(definition, new Environment(import.meta.dirname, {}));
}
