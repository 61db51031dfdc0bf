import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';

const SOURCE = join(import.meta.dirname, '../../src');

/** Each text in the source, as a language's file spells it, and whether it is tagged with `say`. */
export function phrasesInSource() {
  const phrases = new Map();
  const visit = (node) => {
    if (ts.isStringLiteralLike(node) || ts.isTemplateExpression(node)) {
      const key =
        node.text ?? node.head.text + node.templateSpans.map(({ literal }, at) => `{${at}}${literal.text}`).join('');
      phrases.set(key, phrases.get(key) || /\bsay$/.test(node.parent.tag?.getText() ?? ''));
    }
    node.forEachChild(visit);
  };
  for (const name of readdirSync(SOURCE, { recursive: true }).filter((each) => /\.tsx?$/.test(each)))
    visit(ts.createSourceFile(name, readFileSync(join(SOURCE, name), 'utf8'), ts.ScriptTarget.Latest, true));
  return phrases;
}
