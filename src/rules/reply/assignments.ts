import { fold } from './patterns.ts';
import { excerpt } from './variables.ts';

export interface Assignments {
  given: Record<string, string>;
  /** The text after the last of them. It is empty or begins with a line break, unless more stands on that line. */
  rest: string;
}

const NAME = /^[\s,;]{0,9}\*{0,2}([\p{L}_][\p{L}\p{N}_]{0,62})\*{0,2} ?([:=：])(?:\*{1,2}(?= ))? ?/u;
const CLOSERS: Record<string, string> = {
  '"': '"”',
  '“': '”"',
  '”': '”',
  '„': '“”"',
  "'": "'’",
  '‘': "’'",
  '«': '»',
  '»': '«',
  '「': '」',
};

const firstLine = (text: string): string => text.split('\n', 1)[0] as string;

/** A value in quotes may run over several lines, but not past an empty one. */
function quoted(text: string): { value: string; length: number } | undefined {
  const closers = CLOSERS[text[0] as string] as string;
  const paragraph = text.split('\n\n', 1)[0] as string;
  // The apostrophe in ‘it’s dear’ closes nothing.
  const end = new RegExp(`[${closers}](?![\\p{L}\\p{N}])\\.?`, 'u').exec(paragraph.slice(1));
  if (!end) return undefined;
  return { value: paragraph.slice(1, end.index + 1).replaceAll('\n', ' '), length: end.index + 1 + end[0].length };
}

/** Reads `name="value"` and `name: value` from the text that follows a keyword. A string says what is wrong. */
export function readAssignments(text: string, names: string[]): Assignments | string {
  const declared = (at: string): { name: string; sign: string; length: number } | undefined => {
    const [whole = '', written = '', sign = ''] = NAME.exec(at) ?? [];
    const name = names.find((each) => each === written) ?? names.find((each) => fold(each) === fold(written));
    return name === undefined ? undefined : { name, sign, length: whole.length };
  };
  const given = new Map<string, string>();
  let rest = text;
  for (let next = declared(rest); next; next = declared(rest)) {
    const { name, sign } = next;
    const ownLine = rest.slice(0, next.length).includes('\n');
    rest = rest.slice(next.length);
    let value = firstLine(rest);
    let length = value.length;
    if (Object.hasOwn(CLOSERS, value[0] ?? '')) {
      const inside = quoted(rest);
      const opensSentence = sign !== '=' && (!inside || /^ \p{L}/u.test(rest.slice(inside.length)));
      if (!inside && !opensSentence) return `The quotation marks around "${name}" are not closed.`;
      if (inside && (!opensSentence || declared(rest.slice(inside.length)))) ({ value, length } = inside);
    } else if (declared(value)) {
      // An empty line of the button's text was joined to the next.
      [value, length] = ['', 0];
    } else if (sign === '=' && !ownLine) {
      value = (value.split(' ', 1)[0] as string).replace(/[,;]$/, '');
      length = value.length;
    } else if (value.split(' ').some(declared)) return `Put "${name}" and each other value on a line of its own.`;
    rest = rest.slice(length);
    if (/^(\.{3}|…)$/.test(value)) return `Put your own words in place of ${excerpt(value)} for "${name}".`;
    if (value && given.get(name)) return `"${name}" is given twice.`;
    if (value) given.set(name, value);
  }
  return { given: Object.fromEntries(given), rest };
}
