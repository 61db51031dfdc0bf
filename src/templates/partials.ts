// `{% render %}` is resolved when an alert is read, so that all that is checked of a template is checked of its files too.

import { type TagToken, Tokenizer, TypeGuards } from 'liquidjs';
import { type Origin, Problem } from '../base/problem.ts';
import { parser } from './render.ts';

type Reader = (name: string) => { file: string; text: string };

const LONGEST = 2_000_000;
const ARGUMENTS = /^(["'])([^"'{}%]+)\1\s*(?:(with|for)\s+(\S+)\s+as\s+(\w+)\s*)?,?\s*((?:[\w-]+\s*:[\s\S]*)?)$/;
const USAGE = `write it as {% render "file.html" %}, with the name in quotes. After the name may come "name: value", "with VALUE as NAME" or "for LIST as NAME".`;

/** The template file and line of a place in a template whose files are written out. Nothing, where it is in none. */
export function originOf(source: string, offset: number): Origin | undefined {
  const open: Origin[] = [];
  for (const [mark, file] of source.slice(0, offset).matchAll(/\{%-? partial "([^"]*)"|\{% endpartial|\n/g)) {
    if (file) open.push({ file, line: 1 });
    else if (mark !== '\n') open.pop();
    else if (open.length > 0) (open.at(-1) as Origin).line++;
  }
  return open.at(-1);
}

/** Where Liquid says that an error is. */
export const offsetOf = (error: unknown): number => (error as { token?: { begin: number } }).token?.begin ?? 0;

export const explainLiquid = (error: unknown): string =>
  `this template cannot be read: ${(error as Error).message.replace(/, line:\d+, col:\d+$/, '').replace('"include" not found', '$&. Write {% render %}')}.`;

function writtenOut(name: string, read: Reader, above: string[]): { file: string; text: string } {
  const { file, text } = read(name);
  if (above.includes(file))
    throw new Error(
      `these templates render each other in a circle: ${[...above.slice(above.indexOf(file)), file].join(' → ')}.`,
    );
  const whole = inlinePartials(text, read, [...above, file]);
  try {
    parser().parse(whole);
  } catch (error) {
    const mark = `{% partial "${file}"`;
    throw new Problem([], explainLiquid(error), originOf(mark + whole, mark.length + offsetOf(error)));
  }
  return { file, text: whole };
}

function inlined(tag: TagToken, read: Reader, above: string[]): string {
  const [, , name, kind, value, alias, named = ''] = ARGUMENTS.exec(tag.args.trim()) ?? [];
  if (!name) throw new Error(USAGE);
  const { file, text } = writtenOut(name, read, above);
  const given = [kind === 'with' ? `${alias}: ${value}` : '', named.replace(/\s*\n\s*/g, ' ')]
    .filter(Boolean)
    .join(', ');
  const [left, right] = [tag.trimLeft ? '-' : '', tag.trimRight ? '-' : ''];
  const partial = `{%${left} partial "${file}" ${given} %}${text}{% endpartial ${right}%}`;
  return kind === 'for' ? `{%${left} for ${alias} in ${value} %}${partial}{% endfor ${right}%}` : partial;
}

/** `above` are the files that lead to this text, and then its own. */
export function inlinePartials(source: string, read: Reader, above: string[] = []): string {
  if (!/\{%-?\s*render\b/.test(source)) return source;
  const here = (offset: number): Origin | undefined =>
    above.length > 0 ? { file: above.at(-1) as string, line: source.slice(0, offset).split('\n').length } : undefined;
  let tags: TagToken[];
  try {
    tags = new Tokenizer(source).readTopLevelTokens().filter(TypeGuards.isTagToken);
  } catch (error) {
    throw new Problem([], explainLiquid(error), here(offsetOf(error)));
  }

  let [whole, from, commented] = ['', 0, false];
  for (const tag of tags) {
    if (/^(end)?comment$/.test(tag.name)) commented = tag.name === 'comment';
    if (tag.name !== 'render' || commented) continue;
    try {
      whole += source.slice(from, tag.begin) + inlined(tag, read, above);
      if (whole.length > LONGEST) throw new Error('with its files written out, this template is larger than 2 MB.');
    } catch (error) {
      throw new Problem([], (error as Error).message, (error as Problem).origin ?? here(tag.begin));
    }
    from = tag.end;
  }
  return whole + source.slice(from);
}
