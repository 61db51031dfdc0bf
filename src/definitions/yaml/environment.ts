import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parse as parseEnv } from 'dotenv';
import { readText } from '../../base/files.ts';
import { type Path, UsageError } from '../../base/problem.ts';
import { escapeHtml } from '../../templates/render.ts';

const NAME = String.raw`file:(?!-)[^{}"]+?|[A-Za-z_]\w*`;
const REFERENCE = new RegExp(String.raw`\$(\$?)\{(${NAME})(?::-([^{}]*))?\}`, 'g');

/** A reference that is left in a text because it could not be filled in. Its one group is the name. */
export const UNFILLED = String.raw`\$\{(${NAME})\}`;

// Hiding every "5" or "UTC" would make messages unreadable, and protect nothing.
const SHORTEST_SECRET = 6;

export interface Unset {
  name: string;
  path: Path;
}

/** Some programs end such a value at the #, and others do not. A password that is cut short must not pass unseen. */
const BARE_HASH = /^\s*(?:export\s+)?(\w+)\s*=\s*(?:[^\s"'`#][^#]*)?(?<!\s)#/;

function readEnvFile(file: string): Record<string, string> {
  const text = readText(file);
  const variables = parseEnv(text);
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const name = BARE_HASH.exec(line)?.[1];
    if (name && Object.hasOwn(variables, name))
      throw new UsageError(
        `.env:${index + 1}: the value of ${name} has a #, which would begin a comment. Put the value in quotes; in a URL, write %23.`,
      );
  }
  return variables;
}

export function unsetMessage(name: string): string {
  if (name.startsWith('file:'))
    return `the file ${name.slice(5)} is not there, or this user may not read it as UTF-8 text.`;
  return `${name} is not set. Set it in the environment or in .env.`;
}

/** Those whose reference still stands in this JSON. */
export function unfilledIn(json: string, unset: Unset[]): Unset[] {
  return unset.filter(({ name }) => json.includes(JSON.stringify(`\${${name}}`).slice(1, -1)));
}

/** A value as it looks once it has been escaped for where it is going. */
function spellings(value: string): string[] {
  return [value, escapeHtml(value), JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())];
}

/** Fills in `${NAME}`, and remembers the values so that they can be kept out of whatever is stored or logged. */
export class Environment {
  readonly variables: Record<string, string | undefined>;
  readonly #secrets = new Map<string, string>();
  readonly #files = new Map<string, string>();

  constructor(
    private readonly dir: string,
    overrides: Record<string, string | undefined> = process.env,
  ) {
    const file = join(dir, '.env');
    this.variables = { ...(existsSync(file) ? readEnvFile(file) : {}), ...overrides };
  }

  /** A copy with every reference filled in. One that is not set stays as written, and is added to `unset`. */
  expand(value: unknown, unset: Unset[] = [], path: Path = []): unknown {
    if (Array.isArray(value)) return value.map((item, index) => this.expand(item, unset, [...path, index]));
    if (value !== null && typeof value === 'object') {
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [key, this.expand(item, unset, [...path, key])]),
      );
    }
    if (typeof value !== 'string') return value;
    return value.replace(REFERENCE, (written, escaped: string, name: string, usual?: string) => {
      if (escaped) return written.slice(1);
      const found = this.#lookUp(name);
      if (usual !== undefined && !found) return usual;
      if (found === undefined) unset.push({ name, path });
      else if (found.length >= SHORTEST_SECRET) for (const form of spellings(found)) this.#secrets.set(form, written);
      return found ?? written;
    });
  }

  #lookUp(name: string): string | undefined {
    if (!name.startsWith('file:')) return this.variables[name];
    try {
      // An editor or `echo` ends a file with a line break, which is no part of a password.
      if (!this.#files.has(name))
        this.#files.set(name, readText(resolve(this.dir, name.slice(5).trim())).replace(/[\r\n]+$/, ''));
      return this.#files.get(name);
    } catch {
      return undefined;
    }
  }

  /** Puts `${NAME}` back wherever its value shows, and hides passwords in URLs. */
  redact(text: string): string {
    let hidden = text;
    for (const [value, reference] of [...this.#secrets]
      .filter(([secret]) => text.includes(secret))
      .sort(([a], [b]) => b.length - a.length)) {
      hidden = hidden.replaceAll(value, () => reference);
    }
    return hidden.replace(/(:\/\/[^\s/:@]*:)[^\s/]+@/g, '$1***@').replaceAll('\0', '');
  }

  /** Undoes `redact`, for comparing only: the text may hold a `${NAME}` that someone typed. */
  reveal(text: string): string {
    const known = new Set(this.#secrets.values());
    return text.replace(REFERENCE, (written, _, name: string) => (known.has(written) && this.#lookUp(name)) || written);
  }
}

/** A setting that is about to be used, and so can no longer do without its variable. */
export function required(value: string | undefined, setting: string): string {
  if (!value)
    throw new UsageError(`rowbell.yaml has no "${setting}". Add it, or run \`rowbell dev\` to try things locally.`);
  const missing = new RegExp(UNFILLED).exec(value)?.[1];
  if (missing) throw new UsageError(`rowbell.yaml: ${setting}: ${unsetMessage(missing)}`);
  return value;
}
