import { posix } from 'node:path';
import { at, type Path } from '../../base/problem.ts';
import { inlinePartials } from '../../templates/partials.ts';

/** By their paths from the project folder. Each throws with a message for the author. */
export interface Files {
  text(path: string): string;
  bytes(path: string): Buffer;
}

/** As a revision keeps them. */
export interface StoredFiles {
  templates?: Record<string, string>;
  /** In base64. */
  binaries?: Record<string, string>;
}

export function storedFiles({ templates = {}, binaries = {} }: StoredFiles): Files {
  return {
    text: (path) => templates[path] ?? '',
    bytes: (path) => Buffer.from(binaries[path] ?? '', 'base64'),
  };
}

/** People write it with or without the folder. */
export const inTemplates = (name: string): string =>
  posix.join('templates', name.replaceAll('\\', '/').replace(/^(\.\/)?templates\//i, ''));

/** An alert's value, with each template file written out where an action renders it. */
export function withPartials(value: unknown, files: Files, path: Path = []): unknown {
  if (typeof value === 'string')
    return /^(actions|action_sets|error_actions)$/.test(String(path[0])) && !path.includes('sql')
      ? at(path, () => inlinePartials(value, partialReader(files)))
      : value;
  if (Array.isArray(value)) return value.map((item, index) => withPartials(item, files, [...path, index]));
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, withPartials(item, files, [...path, key])]),
  );
}

export const partialReader =
  (files: Files) =>
  (name: string): { file: string; text: string } => ({ file: inTemplates(name), text: files.text(inTemplates(name)) });
