import { readAddresses } from '../../base/addresses.ts';
import type { Path } from '../../base/problem.ts';
import { at, Problem, suggest } from '../../base/problem.ts';
import { isTemplate } from '../../templates/render.ts';
import type { Action, Level, Responses } from './action.ts';
import type { ActionFile } from './action-schema.ts';
import type { Files } from './files.ts';
import { type Dialect, parseStatement, type Statement } from './statement.ts';
/** What surrounds an action in its file. */
export interface Setting {
  lists: Record<string, string[]>;
  timezone: string;
  files: Files;
  /** Where SQL runs that names no source. Nothing, where `with` leaves that open. */
  source?: string;
  /** The dialect of the alert's query. */
  dialect: Dialect;
  dialectOf(source: string): Dialect;
  /** Fills in `${NAME}` in the text of a file. */
  expand(text: string): string;
  /** Collects every action that is read, by id. */
  all: Map<string, Action>;
  /** The level that its place dictates, and that place's name. */
  fixed?: { level: Level; place: string };
  inherited?: Pick<ActionFile, 'if' | 'queue' | 'on_error' | 'name' | 'group_by'>;
  extras?: Record<string, string>;
  /** That of the request which it follows. */
  recheck?: Responses['recheck'];
}

export const readStatement = (text: string, dialect: Dialect, path: Path): Statement =>
  at(path, () => parseStatement(text, dialect));

export function checkRecipients(entries: string[], path: Path, lists: Record<string, string[]>): void {
  for (const [index, entry] of entries.entries()) {
    if (isTemplate(entry) || entry.includes('${') || Object.hasOwn(lists, entry)) continue;
    const { good, bad } = readAddresses(entry);
    if (good.length > 0 && bad.length === 0) continue;
    const fix = entry.includes('@') || Object.keys(lists).length === 0 ? '' : ` ${suggest(entry, Object.keys(lists))}`;
    throw new Problem([...path, index], `"${entry}" is neither an address nor the name of a list.${fix}`);
  }
}
