import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

/**
 * A path in the cache. Root's is not in its home, where the account that runs PostgreSQL could not reach it.
 * @param {string[]} parts
 * @returns {string}
 */
export function cached(...parts) {
  const base = process.getuid?.() === 0 ? '/var/cache' : process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  return join(base, 'rowbell', ...parts);
}

/**
 * Fills a new folder, then links it into the cache, so that nobody sees half an installation and two may run at once.
 * It is linked and not moved because installed programs remember their path.
 * @param {string} name
 * @param {(folder: string) => boolean} fill creates the folder, and says whether it succeeded
 */
export function addToCache(name, fill) {
  mkdirSync(cached(), { recursive: true });
  const folder = cached(`${name}-${randomBytes(4).toString('hex')}`);
  if (fill(folder) && !existsSync(cached(name))) {
    symlinkSync(folder, `${folder}.link`);
    renameSync(`${folder}.link`, cached(name));
  } else {
    rmSync(folder, { recursive: true, force: true });
  }
}
