export const DIALECTS = ['postgres', 'mysql'] as const;
export type Dialect = (typeof DIALECTS)[number];

const NAME = String.raw`[\p{L}_][\p{L}\p{N}_]*`;
const bindIn = (quote: string): string =>
  String.raw`:(?:(?:new|old)\.)?(?:${NAME}|${quote}(?:[^${quote}]|${quote}${quote})+${quote})`;
const escaping = (quote: string): string => String.raw`${quote}(?:[^${quote}\\]|\\[\s\S]|${quote}${quote})*${quote}`;
const REST = String.raw`[\p{L}\p{N}_][\p{L}\p{N}_$]*|\S`;

/** Enough of each lexer to tell a `:name` bind from a cast, a slice, a string or a comment. */
const SYNTAX: Record<Dialect, { token: string; nests: boolean; positional: RegExp }> = {
  postgres: {
    token: String.raw`(--[^\n\r]*)|\/\*|[eE]${escaping("'")}|'[^']*'|"[^"]*"|\$(?:${NAME})?\$|::|${bindIn('"')}|\$\d+|${REST}`,
    nests: true,
    positional: /^\$\d/,
  },
  mysql: {
    token: String.raw`((?:#|--(?=\s|$))[^\n]*)|\/\*M?!|\/\*|${escaping("'")}|${escaping('"')}|\x60[^\x60]*\x60|${bindIn('`')}|${REST}`,
    nests: false,
    positional: /^\?$/,
  },
};

export interface Bind {
  name: string;
  start: number;
  end: number;
}

export interface Statement {
  dialect: Dialect;
  text: string;
  binds: Bind[];
  /** Its words outside strings, comments and brackets, in lower case. */
  words: string[];
  /** How many statements the text really holds. */
  count: number;
  /** Where it ends, before any semicolon. */
  end: number;
  /** Whether it has `$1` or `?`, which would collide with the binds. */
  positional: boolean;
}

function endOfComment(text: string, from: number, nests: boolean): number {
  const marks = nests ? /\/\*|\*\//g : /\*\//g;
  marks.lastIndex = from;
  for (let depth = 1, mark = marks.exec(text); mark; mark = marks.exec(text)) {
    depth += mark[0] === '/*' ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return text.length;
}

/** Without comments. A string is one token, also between dollar quotes. */
export function* tokensIn(text: string, dialect: Dialect): Generator<{ token: string; start: number; end: number }> {
  const { token, nests } = SYNTAX[dialect];
  const tokens = new RegExp(token, 'giu');
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const [first, comment] = match;
    if (first === '/*') tokens.lastIndex = endOfComment(text, tokens.lastIndex, nests);
    if (first === '/*' || comment) continue;
    if (/^\$.*\$$/.test(first)) {
      const close = text.indexOf(first, tokens.lastIndex);
      tokens.lastIndex = close < 0 ? text.length : close + first.length;
    }
    yield { token: text.slice(match.index, tokens.lastIndex), start: match.index, end: tokens.lastIndex };
  }
}

function scanStatement(text: string, dialect: Dialect): Statement {
  const statement: Statement = { dialect, text, binds: [], words: [], count: 0, end: text.length, positional: false };
  const brackets: string[] = [];
  let previous = ';';
  for (const { token, start, end } of tokensIn(text, dialect)) {
    if (/^\/\*M?!$/i.test(token))
      throw new Error('MySQL runs what stands in a /*! comment. Write it without the comment.');
    if (dialect === 'mysql' && /^into$/i.test(previous) && /^(outfile|dumpfile)$/i.test(token))
      throw new Error(`INTO ${token.toUpperCase()} writes a file on the server, which no transaction can take back.`);
    if (previous === ';' && token !== ';') statement.count++;
    if (token === ';' && previous !== ';') statement.end = start;
    if (token === '(' || token === '[') brackets.push(token);
    else if (token === ')' || token === ']') brackets.pop();
    else if (SYNTAX[dialect].positional.test(token)) statement.positional = true;
    else if (/^:[^:]/.test(token)) {
      const slice = brackets.at(-1) === '[' && /[\p{L}\p{N}_)\]"]$/u.test(previous);
      const name = token
        .slice(1)
        .replace(/^(new|old)\./i, (side) => side.toLowerCase())
        .replace(/(["`])(.+)\1$/s, (_, quote: string, quoted: string) => quoted.replaceAll(quote + quote, quote));
      if (!slice) statement.binds.push({ name, start, end });
    } else if (brackets.length === 0 && /^[a-z_]+$/i.test(token)) statement.words.push(token.toLowerCase());
    previous = token;
  }
  return statement;
}

const TRANSACTION_WORDS = [
  'begin',
  'start',
  'commit',
  'end',
  'rollback',
  'abort',
  'savepoint',
  'release',
  'prepare',
  'xa',
];

/** Reads one statement of a definition, or throws with the fix. */
export function parseStatement(text: string, dialect: Dialect): Statement {
  const statement = scanStatement(text, dialect);
  if (statement.count === 0) throw new Error('there is no statement here.');
  if (statement.count > 1) throw new Error(`this holds ${statement.count} statements, and only one is allowed.`);
  if (statement.positional)
    throw new Error(`use named binds such as :order_id, not ${dialect === 'mysql' ? '?' : '$1'}.`);
  if (/\{\{\s*[a-z_][\w.]*\s*(\||\}\})|\{%-?\s*(if|for|unless|assign)\b/i.test(text)) {
    throw new Error('SQL takes binds such as :order_id, never templates.');
  }
  if (TRANSACTION_WORDS.includes(statement.words[0] ?? '')) {
    throw new Error(`${statement.words[0]?.toUpperCase()} is not allowed: Rowbell opens and ends the transaction.`);
  }
  return statement;
}

/** What a statement does, looking past any WITH. */
export function verbOf({ words }: Statement): string {
  const verbs = ['select', 'insert', 'update', 'delete', 'merge', 'values', 'table'];
  return (words[0] === 'with' ? words.find((word) => verbs.includes(word)) : words[0]) ?? 'select';
}

/** All that it takes to find an alert's rows. */
export interface Queries {
  query?: Statement;
  with?: Record<string, { source: string; query: Statement }>;
}

export const statementsOf = ({ query, with: parts = {} }: Queries): Statement[] => [
  ...(query ? [query] : []),
  ...Object.values(parts).map((part) => part.query),
];

export const textsOf = (queries: Queries): string[] => statementsOf(queries).map(({ text }) => text);

export function bindsName(queries: Queries, name: string): boolean {
  return statementsOf(queries).some(({ binds }) => binds.some((bind) => bind.name === name));
}
