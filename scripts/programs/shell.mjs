import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

/**
 * @param {string} name
 * @param {string[]} folders
 * @returns {string | undefined}
 */
export function which(name, folders = (process.env.PATH ?? '').split(delimiter)) {
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

/** @param {string} path */
function isExecutable(path) {
  try {
    const stats = statSync(path);
    return stats.isFile() && (stats.mode & 0o111) !== 0;
  } catch {
    return false;
  }
}

/**
 * Runs a command in the user's sight, on stderr so that our own output stays clean.
 * @param {string} command
 * @param {string[]} args
 * @param {Record<string, string>} env
 * @returns {boolean} whether it succeeded
 */
export function run(command, args, env = {}) {
  const { status, signal } = spawnSync(command, args, { stdio: ['inherit', 2, 2], env: { ...process.env, ...env } });
  // Ctrl-C means stop, not "try the next way".
  if (signal === 'SIGINT') throw new Error('Interrupted.');
  return status === 0;
}

/**
 * @param {string} command
 * @param {string[]} args
 * @returns {string | undefined} what it printed, if it succeeded
 */
export function output(command, args) {
  const { status, stdout } = spawnSync(command, args, { encoding: 'utf8' });
  return status === 0 ? stdout.trim() : undefined;
}
