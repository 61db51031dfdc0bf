import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

/** For a library that takes long to load, and that most commands never call. */
export function onFirstUse<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= require(name));
}
