// Node loads hundreds of small files slowly, so our code is bundled, with the libraries that are not `dependencies`.
import { readFileSync } from 'node:fs';
import { cp, readdir } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { build } from 'rolldown';

const SOURCE = resolve('src');
const installed = Object.keys(JSON.parse(readFileSync('package.json', 'utf8')).dependencies);

/**
 * A bundled library takes its own dependencies along, since a user has only ours.
 * @param {string} id @param {string | undefined} importer
 */
function external(id, importer) {
  return importer?.startsWith(SOURCE) && installed.some((name) => `${id}/`.startsWith(`${name}/`));
}

/**
 * A module finds files from where it stands in `src/`, though its code lands in a chunk, always one folder deep.
 * @type {import('rolldown').Plugin}
 */
const keepPlace = {
  name: 'keep-place',
  resolveId: {
    filter: { id: /\/scripts\/programs\.mjs$/ },
    handler: () => ({ id: '../../scripts/programs.mjs', external: true }),
  },
  transform: {
    filter: { id: `${SOURCE}/**`, code: 'import.meta.url' },
    handler: (code, id) =>
      code.replaceAll('import.meta.url', `new URL('../${relative(SOURCE, id)}', import.meta.url).href`),
  },
};

/** @param {string[]} modules @param {string} folder */
async function copyLicences(modules, folder) {
  for (const root of new Set(modules.flatMap((id) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(id)?.[0] ?? []))) {
    const name = root.split('node_modules/').at(-1) ?? '';
    for (const file of await readdir(root))
      if (/^licen[cs]e/i.test(file)) await cp(join(root, file), join(folder, 'licences', name, file));
  }
}

/**
 * @param {string[]} entries files one folder deep in `src/`, which keep their place in `folder`
 * @param {string} folder
 */
export async function bundle(entries, folder) {
  const { output } = await build({
    input: Object.fromEntries(entries.map((file) => [file.replace(/\.ts$/, ''), join(SOURCE, file)])),
    platform: 'node',
    external,
    makeAbsoluteExternalsRelative: false,
    plugins: [keepPlace],
    output: { dir: folder, chunkFileNames: 'chunks/[name]-[hash].js' },
  });
  await copyLicences(
    output.flatMap((file) => (file.type === 'chunk' ? file.moduleIds : [])),
    folder,
  );
}
