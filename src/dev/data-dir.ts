import { hash } from 'node:crypto';
import { mkdirSync, realpathSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { basename, join } from 'node:path';

/**
 * The private folder that keeps a project's local data, created if need be. It is in the user's home: in a shared
 * temporary folder, someone else could plant a link under its name first.
 */
export function dataDir(projectDir: string): string {
  const project = realpathSync(projectDir);
  const tag = hash('sha256', project).slice(0, 12);
  const dir = join(stateHome(), 'rowbell', `${basename(project)}-${tag}`);
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  return dir;
}

function stateHome(): string {
  // Under sudo, HOME may still be the caller's, whose own runs would then find root's files in their way.
  const home = process.getuid?.() === 0 ? userInfo().homedir : homedir();
  return process.env.XDG_STATE_HOME || join(home, '.local', 'state');
}
