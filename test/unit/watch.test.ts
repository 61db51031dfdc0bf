import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { ProjectWatcher } from '../../src/dev/watch.ts';
import { folder, writeFiles } from '../harness/files.ts';

test('dev sees saves in subfolders, new ones too, and tells alerts from what the settings name', async () => {
  const dir = folder({
    'rowbell.yaml': { sources: { shop: { dev_seed: 'db/shop.sql' } }, calendars: { off: { ics: 'days/off.ics' } } },
    'db/shop.sql': '',
    'Alerts/sales/late.yaml': '',
  });
  const configuration = loadConfiguration(dir, {});
  let next = () => {};
  const watcher = new ProjectWatcher((settings) => {
    watcher.follow(configuration);
    next(settings);
  });
  onTestFinished(() => watcher.close());
  watcher.follow(configuration);
  // As editors save: under another name, and then renamed.
  const save = (name) =>
    new Promise((seen) => {
      next = seen;
      writeFiles(dir, { [`${name}.new`]: 'changed' });
      renameSync(join(dir, `${name}.new`), join(dir, name));
    });

  for (const name of ['sales/late', 'sales/late', 'new/deep/one', 'new/deep/one'])
    expect(await save(`Alerts/${name}.yaml`), name).toBe(false);
  for (const name of ['db/shop.sql', 'days/off.ics', 'days/off.ics', '.env']) expect(await save(name), name).toBe(true);
});
