import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';

/** Text and bytes are written as they are, null removes the file, and anything else becomes YAML. */
export function writeFiles(dir, files) {
  for (const [name, content] of Object.entries(files)) {
    const file = join(dir, name);
    mkdirSync(dirname(file), { recursive: true });
    if (content === null) rmSync(file);
    else
      writeFileSync(
        file,
        typeof content === 'string' || Buffer.isBuffer(content)
          ? content
          : stringify(content, { aliasDuplicateObjects: false }),
      );
  }
}

/** A folder with these files, for the length of one test. */
export function folder(files = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'rowbell-files-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  writeFiles(dir, files);
  return dir;
}
