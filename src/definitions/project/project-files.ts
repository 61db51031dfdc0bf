// The files that an alert takes from its project. What is read here becomes part of its revision.

import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, posix, relative, sep } from 'node:path';
import { readText } from '../../base/files.ts';
import { suggest } from '../../base/problem.ts';
import type { Files, StoredFiles } from '../alert/files.ts';

const LARGEST_TEMPLATE = 1_000_000;
const MOST_BYTES = 15_000_000;

/** Its name as it is spelt on disk. */
export function folderNamed(dir: string, name: string): string | undefined {
  return readdirSync(dir).find((each) => each.toLowerCase() === name);
}

/** Throws unless the path, from the project folder, leads to a file in it. `seen` hears of it even where it is missing. */
export function fileInProject(dir: string, written: string, seen?: (path: string) => void): string {
  const path = posix.normalize(written.replaceAll('\\', '/'));
  const outside = new Error(
    `${written} is outside the project folder. Move it in, so that it is kept with the alerts.`,
  );
  if (/^(\/|[a-z]:\/|\.\.(\/|$))/i.test(path)) throw outside;
  if (/(^|\/)\./.test(path)) throw new Error(`${written} is a hidden file, as secrets are. Rename it.`);

  const file = join(dir, path);
  seen?.(file);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
    const beside = existsSync(dirname(file)) ? readdirSync(dirname(file)).filter((name) => !name.startsWith('.')) : [];
    throw new Error(`there is no file ${path}.${beside.length > 0 ? ` ${suggest(basename(file), beside)}` : ''}`);
  }
  if (relative(realpathSync(dir), realpathSync(file)).split(sep)[0] === '..') throw outside;
  return path;
}

export class ProjectFiles implements Files {
  readonly stored: StoredFiles = {};
  #size = 0;

  constructor(
    private readonly dir: string,
    private readonly seen?: (path: string) => void,
  ) {}

  text(path: string): string {
    if (this.stored.templates?.[path] === undefined) {
      const file = this.#find(path, LARGEST_TEMPLATE);
      try {
        this.stored.templates = { ...this.stored.templates, [path]: readText(file).replace(/\r\n?/g, '\n') };
      } catch {
        throw new Error(`${path} cannot be read as UTF-8. Save it as UTF-8.`);
      }
      if (this.stored.templates[path]?.includes('\0')) throw new Error(`${path} is not UTF-8 text. Save it as UTF-8.`);
    }
    return this.stored.templates[path] as string;
  }

  bytes(path: string): Buffer {
    if (this.stored.binaries?.[path] === undefined)
      this.stored.binaries = { ...this.stored.binaries, [path]: readFileSync(this.#find(path, MOST_BYTES), 'base64') };
    return Buffer.from(this.stored.binaries[path] as string, 'base64');
  }

  #find(path: string, most: number): string {
    const spelt = path.replace(/^templates(?=\/)/, (name) => folderNamed(this.dir, name) ?? name);
    const file = join(this.dir, fileInProject(this.dir, spelt, this.seen));
    const { size } = statSync(file);
    if (size > most) throw new Error(`${path} is larger than ${most / 1e6} MB.`);
    this.#size += size;
    if (this.#size > MOST_BYTES)
      throw new Error(`with ${path}, the alert's files are larger than ${MOST_BYTES / 1e6} MB together.`);
    return file;
  }
}
