import { existsSync, type FSWatcher, readdirSync, statSync, watch } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type Configuration, loadProject } from '../definitions/project/project.ts';
import { folderNamed } from '../definitions/project/project-files.ts';

function alertFolders(dir: string): string[] {
  const name = folderNamed(dir, 'alerts');
  if (!name) return [];
  const inside = readdirSync(join(dir, name), { recursive: true, encoding: 'utf8' }).map((path) =>
    join(dir, name, path),
  );
  return [join(dir, name), ...inside.filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory())];
}

/** For a file whose folder is yet to be made, the outermost folder that is missing. */
function awaited(path: string): string {
  return existsSync(dirname(path)) ? path : awaited(dirname(path));
}

function namedFiles({ dir, settings }: Configuration): string[] {
  const calendars = Object.values(settings.calendars).flatMap(({ ics }) => ics ?? []);
  const seeds = Object.values(settings.sources).flatMap(({ dev_seed }) => dev_seed ?? []);
  return [...calendars, ...seeds].map((file) => awaited(resolve(dir, file)));
}

/** The files that alerts extend, render or attach, also those that are missing. */
function sharedFiles(configuration: Configuration): string[] {
  const files = new Set<string>();
  try {
    loadProject(configuration, (path) => {
      // A folder that is replaced is seen only from the one above it.
      for (let at = awaited(path); at !== configuration.dir; at = dirname(at)) files.add(at);
    });
  } catch {
    // `apply` tells of it.
  }
  return [...files];
}

/** Watches single folders: the whole project would take in node_modules and .git. */
export class ProjectWatcher {
  #watchers: FSWatcher[] = [];
  #timer?: NodeJS.Timeout;
  #settings = false;

  /** `changed` is called once a burst of saves is over, and told whether more than the alerts changed. */
  constructor(private readonly changed: (settings: boolean) => void) {}

  /** To be called before each load, since folders and the files that the settings name come and go. */
  follow(configuration: Configuration): void {
    const { dir } = configuration;
    const [alerts, named, shared] = [alertFolders(dir), namedFiles(configuration), sharedFiles(configuration)];
    const before = this.#watchers;
    this.#watchers = [...new Set([dir, ...alerts, ...[...named, ...shared].map(dirname)])].map((folder) =>
      watch(folder, (_, file) => {
        const name = file ?? '';
        if (named.includes(join(folder, name)) || (folder === dir && /^(rowbell\.ya?ml|\.env)$/i.test(name)))
          this.#note(true);
        else if (
          alerts.includes(folder) ||
          shared.includes(join(folder, name)) ||
          (folder === dir && /^alerts$/i.test(name))
        )
          this.#note(false);
      }).on('error', () => {}),
    );
    for (const watcher of before) watcher.close();
  }

  close(): void {
    clearTimeout(this.#timer);
    for (const watcher of this.#watchers) watcher.close();
  }

  #note(settings: boolean): void {
    this.#settings ||= settings;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.changed(this.#settings);
      this.#settings = false;
    }, 200);
  }
}
