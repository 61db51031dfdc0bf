// Node loads hundreds of small files slowly, so our code is bundled, with the libraries that are not `dependencies`.
import { readFileSync } from 'node:fs';
import { cp, readdir } from 'node:fs/promises';
import { join, relative, resolve, sep } from 'node:path';
import { build } from 'rolldown';

const SOURCE = resolve('src');
const installed = Object.keys(JSON.parse(readFileSync('package.json', 'utf8')).dependencies);

/** @param {string | undefined} file */
const isOurs = (file) => file?.startsWith(SOURCE + sep);

/**
 * A bundled library takes its own dependencies along, since a user has only ours.
 * @param {string} id @param {string | undefined} importer
 */
function external(id, importer) {
  return isOurs(importer) && installed.some((name) => `${id}/`.startsWith(`${name}/`));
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
    filter: { code: 'import.meta.url' },
    handler: (code, id) =>
      isOurs(id)
        ? code.replaceAll('import.meta.url', `new URL('../${relative(SOURCE, id)}', import.meta.url).href`)
        : null,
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
    // By itself, it finds none in a folder whose name has a "#".
    tsconfig: resolve('tsconfig.json'),
    // An import that it cannot find is only a warning, and would fail when it is first used.
    onLog: (level, log, handle) => handle(log.code === 'UNRESOLVED_IMPORT' ? 'error' : level, log),
    output: { dir: folder, chunkFileNames: 'chunks/[name]-[hash].js' },
  });
  await copyLicences(
    output.flatMap((file) => (file.type === 'chunk' ? file.moduleIds : [])),
    folder,
  );
}
