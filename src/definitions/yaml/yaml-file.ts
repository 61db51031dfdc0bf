import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
} from 'yaml';
import { readText } from '../../base/files.ts';
import { type Path, UsageError } from '../../base/problem.ts';

const MAX_BYTES = 1_000_000;
const MAX_DEPTH = 80;
/** With every alias written out. A file of 1 MB without any has fewer. */
const MAX_VALUES = 600_000;
const NO_BREAK = 'It has a no-break space, as text from a web page may. Type ordinary spaces there.';
const FIXES: [RegExp, string][] = [
  [/^[ -]*\t/, 'It is indented with a tab. Use spaces.'],
  [/^\s*```/, 'Remove the lines of backticks.'],
  [/^[ -]*\u00a0|:\u00a0/, NO_BREAK],
  [/\{[{%]|\$\{|: .*: |[:[,-] *[*@]/, 'Put the value in quotes.'],
];

export interface Mistake {
  file: string;
  line: number;
  message: string;
  /** Where it is in a shared file: the alerts that it was found through. */
  through?: string[];
}

const MOST_NAMED = 3;

export function describeMistake({ file, line, message, through = [] }: Mistake): string {
  const more = through.length > MOST_NAMED ? ` and ${through.length - MOST_NAMED} more` : '';
  const users = through.length > 0 ? ` (for ${through.slice(0, MOST_NAMED).join(', ')}${more})` : '';
  return `${file}:${line}: ${message}${users}`;
}

/** A mistake in a file that twenty alerts share is still one mistake. */
function merged(mistakes: Mistake[]): Mistake[] {
  const all = new Map<string, Mistake>();
  for (const mistake of mistakes) {
    const key = describeMistake({ ...mistake, through: [] });
    const through = [...new Set([...(all.get(key)?.through ?? []), ...(mistake.through ?? [])])];
    all.set(key, through.length > 0 ? { ...mistake, through } : mistake);
  }
  return [...all.values()];
}

export class DefinitionError extends UsageError {
  readonly mistakes: Mistake[];

  constructor(mistakes: Mistake[]) {
    super(merged(mistakes).map(describeMistake).join('\n'));
    this.mistakes = merged(mistakes);
  }
}

/** How many values a node holds once its aliases are written out. The library's own count passes over empty lists. */
function sizeOf(node: unknown, anchors: Map<string, number>): number {
  if (isAlias(node)) return anchors.get(node.source) ?? 1;
  const parts = isPair(node) ? [node.key, node.value] : isCollection(node) ? node.items : [];
  const size = parts.reduce<number>((sum, part) => sum + sizeOf(part, anchors), isPair(node) ? 0 : 1);
  if (isNode(node) && node.anchor) anchors.set(node.anchor, size);
  return size;
}

/** Whether what YAML took for a comment after this text was meant as its rest, as in `subject: Order #{{ id }}`. */
function isCutByComment(key: unknown, value: unknown): boolean {
  if (!isScalar(value) || value.type !== 'PLAIN' || !value.comment) return false;
  const isProse =
    isScalar(key) && /^(subject|body|html|footer|description|title|text|summary)$/.test(String(key.value));
  const isChannel = isScalar(key) && key.value === 'to' && value.value === null;
  return /^(\s?\{[{%]|\d)/.test(value.comment) || ((isProse || isChannel) && /^[^\s#]/.test(value.comment));
}

/** A project's YAML file: its value, and the line of any path within it. */
export class YamlFile {
  readonly value: unknown;
  readonly #document: Document;
  readonly #lines = new LineCounter();

  constructor(
    dir: string,
    readonly name: string,
  ) {
    const fail = (offset: number | undefined, message: string): DefinitionError =>
      new DefinitionError([{ file: name, line: offset ? this.#lines.linePos(offset).line : 1, message }]);
    const file = resolve(dir, name);
    if (statSync(file).size > MAX_BYTES) throw fail(0, 'the file is larger than 1 MB.');
    let source: string;
    try {
      // To YAML a lone CR ends a line, but not to its parser.
      source = readText(file).replace(/\r\n?/g, '\n');
    } catch (error) {
      throw fail(0, `the file cannot be read as UTF-8 (${(error as Error).message}). Save it as UTF-8.`);
    }
    this.#document = parseDocument(source, {
      lineCounter: this.#lines,
      prettyErrors: false,
      merge: true,
      logLevel: 'error',
    });
    const [error] = this.#document.errors;
    if (error) {
      const line = source.split('\n')[this.#lines.linePos(error.pos[0]).line - 1] ?? '';
      const fix = FIXES.find(([pattern]) => pattern.test(line))?.[1];
      throw fail(error.pos[0], `this is not valid YAML: ${error.message}.${fix ? ` ${fix}` : ''}`);
    }
    visit(this.#document, {
      Pair(_, { key, value }) {
        for (const each of isSeq(value) ? value.items : [value]) {
          if (
            isScalar(each) &&
            isCutByComment(key, each) &&
            (each.value === null || /^[ \t]+#/.test(source.slice(each.range?.[1], each.range?.[2])))
          )
            throw fail(
              each.range?.[0],
              'YAML takes the # here, and all after it, as a comment. Put the value in quotes.',
            );
        }
        if (isScalar(key) && key.type === 'PLAIN' && /^-?\u00a0/.test(key.source ?? ''))
          throw fail(key.range?.[0], `this line is not indented as it looks. ${NO_BREAK}`);
      },
      Node(_, node, ancestors) {
        if (ancestors.length > MAX_DEPTH)
          throw fail(node.range?.[0], `this is nested more than ${MAX_DEPTH / 2} deep.`);
        if (
          isAlias(node) &&
          ancestors.some((above) => isNode(above) && !isAlias(above) && above.anchor === node.source)
        ) {
          throw fail(node.range?.[0], `*${node.source} is inside what it stands for.`);
        }
        if (isMap(node) && node.flow && isMap(node.items[0]?.key)) {
          throw fail(node.range?.[0], 'a value that begins with {{ needs quotes around it.');
        }
        // 9007199254740993, 1.10 and 007 would all change on their way through a JavaScript number.
        if (isScalar(node) && typeof node.value === 'number' && String(node.value) !== node.source)
          node.value = node.source;
      },
    });
    if (sizeOf(this.#document.contents, new Map()) > MAX_VALUES)
      throw fail(0, `its aliases stand for more than ${MAX_VALUES} values.`);
    try {
      this.value = this.#document.toJS() ?? {};
    } catch (error) {
      throw fail(0, `this is not valid YAML: ${(error as Error).message}.`);
    }
  }

  /** `lines` counts further into a text of several lines, such as a query. */
  mistake(path: Path, message: string, lines?: number): Mistake {
    let node: unknown = this.#document.contents;
    let offset = 0;
    for (const step of path) {
      if (isSeq(node) && isNode(node.items[Number(step)])) {
        node = node.items[Number(step)];
        offset = (isNode(node) && node.range?.[0]) || offset;
      } else if (isMap(node)) {
        // A step that is not found is passed over: it may be the index of a list of one.
        const pair = node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step));
        if (!pair) continue;
        offset = (isScalar(pair.key) && pair.key.range?.[0]) || offset;
        node = pair.value;
      }
    }
    const within = lines !== undefined && isScalar(node) && node.type === 'BLOCK_LITERAL' ? lines + 1 : 0;
    return { file: this.name, line: Math.max(1, this.#lines.linePos(offset).line) + within, message };
  }
}
