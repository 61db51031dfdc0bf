import { run, which } from './shell.mjs';

/**
 * Installs system packages, where there is apt-get and the right to use it.
 * @param {string[]} packages
 * @returns {boolean}
 */
export function aptInstall(...packages) {
  const isRoot = process.getuid?.() === 0;
  if (!which('apt-get') || !(isRoot || which('sudo'))) return false;

  console.error(`Installing system packages, with any services they bring:
  ${isRoot ? '' : 'sudo '}apt-get install ${packages.join(' ')}`);
  /** @param {string[]} args */
  const aptGet = (...args) => {
    const command = ['DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq', '-o', 'DPkg::Lock::Timeout=600', ...args];
    if (isRoot) return run('env', command);
    // With no terminal, nobody could answer sudo's prompt.
    return run('sudo', [...(process.stdin.isTTY ? [] : ['--non-interactive']), 'env', ...command]);
  };
  // A failed update is not final: the lists at hand may do.
  aptGet('update');
  return aptGet('install', '--yes', '--no-install-recommends', ...packages);
}
