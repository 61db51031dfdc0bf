import { addToCache, cached } from './cache.mjs';
import { run, which } from './shell.mjs';

/**
 * Installs a conda-forge package into the cache, where micromamba exists.
 * @param {string} name
 * @param {string} spec
 */
export function condaInstall(name, spec) {
  if (!which('micromamba')) return;
  console.error(`Looking for ${spec} on conda-forge, to keep in ${cached()}`);
  addToCache(name, (folder) => condaCreate(folder, [spec]));
}

/**
 * @param {string} folder
 * @param {string[]} args
 * @param {Record<string, string>} [env]
 * @returns {boolean}
 */
export function condaCreate(folder, args, env) {
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  return run('micromamba', ['create', '--quiet', '--yes', '--prefix', folder, ...channel, ...args], env);
}
