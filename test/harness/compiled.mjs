import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { bundle } from '../../scripts/bundle.mjs';

/** The URL of one module of `src/` that plain Node can import. As deep as `dist/`, so that it finds the same packages and scripts. */
export async function compiled(module) {
  await bundle([module], '.rowbell');
  return pathToFileURL(resolve('.rowbell', module.replace(/\.ts$/, '.js'))).href;
}
