/** Enough of PostgreSQL's lexer to tell a `:name` bind from a cast, a slice, a string or a comment. */
const TOKEN =
  /--[^\n\r]*|\/\*|[eE]'(?:[^'\\]|\\[\s\S]|'')*'|'[^']*'|"[^"]*"|\$(?:[\p{L}_][\p{L}\p{N}_]*)?\$|::|:(?:(?:new|old)\.)?(?:[\p{L}_][\p{L}\p{N}_]*|"(?:[^"]|"")+")|\$\d+|[\p{L}\p{N}_][\p{L}\p{N}_$]*|\S/giu;

export interface Bind {
  name: string;
  start: number;
  end: number;
}

export interface Statement {
  text: string;
  binds: Bind[];
  /** Its words outside strings, comments and brackets, in lower case. */
  words: string[];
  /** How many statements the text really holds. */
  count: number;
  /** Where it ends, before any semicolon. */
  end: number;
  /** Whether it has `$1`, which would collide with the binds. */
  positional: boolean;
}

function endOfComment(text: string, from: number): number {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = from;
  for (let depth = 1, mark = marks.exec(text); mark; mark = marks.exec(text)) {
    depth += mark[0] === '/*' ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return text.length;
}

/** Without comments. A string is one token, also between dollar quotes. */
export function* tokensIn(text: string): Generator<{ token: string; start: number; end: number }> {
  const tokens = new RegExp(TOKEN);
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const [first] = match;
    if (first === '/*') tokens.lastIndex = endOfComment(text, tokens.lastIndex);
    if (first === '/*' || first.startsWith('--')) continue;
    if (/^\$.*\$$/.test(first)) {
      const close = text.indexOf(first, tokens.lastIndex);
      tokens.lastIndex = close < 0 ? text.length : close + first.length;
    }
    yield { token: text.slice(match.index, tokens.lastIndex), start: match.index, end: tokens.lastIndex };
  }
}

function scanStatement(text: string): Statement {
  const statement: Statement = { text, binds: [], words: [], count: 0, end: text.length, positional: false };
  const brackets: string[] = [];
  let previous = ';';
  for (const { token, start, end } of tokensIn(text)) {
    if (previous === ';' && token !== ';') statement.count++;
    if (token === ';' && previous !== ';') statement.end = start;
    if (token === '(' || token === '[') brackets.push(token);
    else if (token === ')' || token === ']') brackets.pop();
    else if (/^\$\d/.test(token)) statement.positional = true;
    else if (/^:[^:]/.test(token)) {
      const slice = brackets.at(-1) === '[' && /[\p{L}\p{N}_)\]"]$/u.test(previous);
      const name = token
        .slice(1)
        .replace(/^(new|old)\./i, (side) => side.toLowerCase())
        .replace(/"(.+)"$/s, (_, quoted: string) => quoted.replaceAll('""', '"'));
      if (!slice) statement.binds.push({ name, start, end });
    } else if (brackets.length === 0 && /^[a-z_]+$/i.test(token)) statement.words.push(token.toLowerCase());
    previous = token;
  }
  return statement;
}

const TRANSACTION_WORDS = ['begin', 'start', 'commit', 'end', 'rollback', 'abort', 'savepoint', 'release', 'prepare'];

/** Reads one statement of a definition, or throws with the fix. */
export function parseStatement(text: string): Statement {
  const statement = scanStatement(text);
  if (statement.count === 0) throw new Error('there is no statement here.');
  if (statement.count > 1) throw new Error(`this holds ${statement.count} statements, and only one is allowed.`);
  if (statement.positional) throw new Error('use named binds such as :order_id, not $1.');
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

export function bindsName(statement: Statement | undefined, name: string): boolean {
  return statement?.binds.some((bind) => bind.name === name) ?? false;
}
