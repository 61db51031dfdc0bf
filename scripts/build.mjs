// Builds aside and then moves files into dist/ one by one, so that what runs from there is not disturbed by a build of the same source.
import { chmod, cp, mkdir, mkdtemp, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { bundle } from './bundle.mjs';

/** @param {string} folder */
async function compile(folder) {
  await bundle(['cli/main.ts', 'actions/command-keeper.ts'], folder);
  await chmod(join(folder, 'cli/main.js'), 0o755);
}

/** @param {string} folder */
async function copyAssets(folder) {
  await cp('src', folder, { recursive: true, filter: (path) => !/\.[cm]?tsx?$/.test(path) });
}

/** @param {string} folder */
async function bundleWorkflows(folder) {
  const { code } = await bundleWorkflowCode({
    workflowsPath: resolve('src/workflows/index.ts'),
    logger: new DefaultLogger('WARN'),
  });
  await writeFile(join(folder, 'workflows/bundle.js'), code);
}

/** @param {string} folder */
async function filesIn(folder) {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => relative(folder, join(entry.parentPath, entry.name)));
}

/** @param {string} folder */
async function moveToDist(folder) {
  const built = new Set(await filesIn(folder));
  for (const file of built) {
    await mkdir(dirname(join('dist', file)), { recursive: true });
    await rename(join(folder, file), join('dist', file));
  }
  for (const file of await filesIn('dist')) {
    if (!built.has(file)) await rm(join('dist', file), { force: true });
  }
}

// Beside dist/, because a rename cannot cross file systems.
await mkdir('.rowbell', { recursive: true });
const aside = await mkdtemp('.rowbell/build-');
try {
  await copyAssets(aside);
  await compile(aside);
  await bundleWorkflows(aside);
  await moveToDist(aside);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
} finally {
  await rm(aside, { recursive: true, force: true });
}
