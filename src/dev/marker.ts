import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Configuration } from '../definitions/project/project.ts';
import type { Settings } from '../definitions/project/settings.ts';
import { Environment } from '../definitions/yaml/environment.ts';
import type { Local } from '../engine/context.ts';

/** Left in the project while `rowbell dev` runs, so that the other commands use its servers too. */
export interface Marker {
  pid: number;
  local: Local;
  environmentName: string;
  /** The folder of the local mailbox. */
  mailbox?: string;
  /** What stands in for the configured settings. */
  settings: Partial<Settings>;
}

const fileIn = (dir: string): string => join(dir, '.rowbell', 'dev.json');

export function writeMarker(dir: string, marker: Marker): void {
  mkdirSync(join(dir, '.rowbell'), { recursive: true });
  writeFileSync(join(dir, '.rowbell', '.gitignore'), '*\n');
  writeFileSync(fileIn(dir), JSON.stringify(marker), { mode: 0o600 });
}

export function removeMarker(dir: string): void {
  rmSync(fileIn(dir), { force: true });
}

export function readMarker(dir: string): Marker | undefined {
  if (!existsSync(fileIn(dir))) return undefined;
  const marker: Marker = JSON.parse(readFileSync(fileIn(dir), 'utf8'));
  try {
    process.kill(marker.pid, 0);
    return marker;
  } catch {
    return undefined;
  }
}

export function withMarker(configuration: Configuration, { settings }: Marker): Configuration {
  const { dir, environment } = configuration;
  // The TLS settings and API key of a real Temporal must not be tried on the local one.
  const variables = Object.fromEntries(
    Object.keys(environment.variables).map((name) => [
      name,
      name.startsWith('TEMPORAL_') ? undefined : environment.variables[name],
    ]),
  );
  const local = new Environment(dir, { ...variables, TEMPORAL_CONFIG_FILE: join(dir, '.rowbell', 'no-temporal.toml') });
  local.expand(configuration.file.value);
  const sources = Object.fromEntries(
    Object.entries(configuration.settings.sources).map(([name, source]) => [name, settings.sources?.[name] ?? source]),
  );
  return { ...configuration, environment: local, settings: { ...configuration.settings, ...settings, sources } };
}
