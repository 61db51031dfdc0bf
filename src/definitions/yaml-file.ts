import { statSync } from 'node:fs';
import { join } from 'node:path';
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import { readText } from './environment.ts';
import { type Path, UsageError } from './problem.ts';

const MAX_BYTES = 1_000_000;
const MAX_DEPTH = 80;
const NO_BREAK = 'It has a no-break space, as text from a web page may. Type ordinary spaces there.';
const MENDS: [RegExp, string][] = [
  [/^\s*```/, 'Remove the lines of backticks.'],
  [/^[ -]*\u00a0|:\u00a0/, NO_BREAK],
  [/\{[{%]|\$\{|: .*: |[:[,-] *[*@]/, 'Put the value in quotes.'],
];

export interface Mistake {
  file: string;
  line: number;
  message: string;
}

export function describeMistake({ file, line, message }: Mistake): string {
  return `${file}:${line}: ${message}`;
}

export class DefinitionError extends UsageError {
  constructor(readonly mistakes: Mistake[]) {
    super([...new Set(mistakes.map(describeMistake))].join('\n'));
  }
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
    const file = join(dir, name);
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
      const mend = MENDS.find(([pattern]) => pattern.test(line))?.[1];
      throw fail(error.pos[0], `this is not valid YAML: ${error.message}.${mend ? ` ${mend}` : ''}`);
    }
    visit(this.#document, {
      Pair(_, { key }) {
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
