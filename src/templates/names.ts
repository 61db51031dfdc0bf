import { isTemplate, parser } from './render.ts';

export interface NamesUsed {
  /** Each name that the template takes from outside, with the field that it reads of it. */
  globals: { name: string; field?: string }[];
  /** Columns that it reads through `rows`. */
  columns: string[];
  /** Whether it needs the rows themselves, and not only their totals. */
  listsRows: boolean;
  loopsOverRows: boolean;
  /** Columns whose total it reads. */
  totals: string[];
}

const CONDITIONS = /\{%-?\s*(?:if|elsif|unless)\s([\s\S]*?)-?%\}/g;
const STRING = /"[^"]*"|'[^']*'/g;
const VALUE = String.raw`(?:not\s+)*(?:-?\d+(?:\.\d+)?|[\p{L}_"][\p{L}\p{N}_?"-]*(?:\.[\p{L}\p{N}_?-]+|\[[^\]]+\])*)`;
const COMPARISON = String.raw`${VALUE}(?:(?:\s*(?:[=!]=|[<>]=?)\s*|\s+contains\s+)${VALUE})?`;
const CONDITION = new RegExp(String.raw`^${COMPARISON}(?:\s+(?:and|or)\s+${COMPARISON})*$`, 'u');

/** Liquid reads `a <> b` or `a > 1,000` without complaint, as something that nobody meant. */
function checkCondition(condition: string, begin: number): void {
  const bare = condition.replace(STRING, '""').trim();
  if (!CONDITION.test(bare)) {
    const error = new Error(
      `"${condition.trim()}" is not a Liquid condition. Use ==, !=, <, >, <=, >=, contains, and, or; write "== nil" for null, and no brackets or filters`,
    );
    throw Object.assign(error, { token: { begin } });
  }
}

/** The names that stand in a condition by themselves, or beside true or false. */
export function namesTested(source: string): string[] {
  return [...source.matchAll(CONDITIONS)]
    .flatMap(([, condition = '']) => condition.replace(STRING, '""').split(/\s+(?:and|or)\s+/))
    .flatMap(
      (term) =>
        /^\s*(?:not\s+)*(?:(?!new\.|old\.)\w+\.)?((?:new\.|old\.)?[\p{L}\p{N}_]+)\s*(?:[=!]=\s*(?:true|false)\s*)?$/u.exec(
          term,
        )?.[1] ?? [],
    );
}

/** Throws where the template does not parse. */
export function namesUsed(source: string): NamesUsed {
  if (!isTemplate(source)) return { globals: [], columns: [], listsRows: false, loopsOverRows: false, totals: [] };
  for (const { 1: condition = '', index } of source.matchAll(CONDITIONS)) checkCondition(condition, index);
  const liquid = parser();
  const template = liquid.parse(source);
  const word = (segment: unknown): string | undefined => (typeof segment === 'string' ? segment : undefined);
  const captured = (pattern: RegExp, text = source): string[] =>
    [...text.matchAll(pattern)].map((match) => match[1] as string);

  const outer = liquid.globalVariableSegmentsSync(template);
  const globals = outer.map(([name, field]) => ({ name: String(name), field: word(field) }));
  const items = captured(/\{%-?\s*(?:for|tablerow)\s+(\w+)\s+in\s+rows\b/g);
  const columns = [
    ...liquid.variableSegmentsSync(template).map(([name, field]) => items.includes(String(name)) && word(field)),
    ...outer.map(([name, item, field]) => name === 'rows' && item !== 'size' && word(field)),
    ...captured(/\brows\s*\|\s*(?:sum|map|where|reject|sort|group_by|uniq)\s*:\s*["']([^"']+)/g),
  ].filter((name) => typeof name === 'string');

  const live = source.replace(/\{%-?\s*(comment|raw)\b[\s\S]*?\{%-?\s*end\1\s*-?%\}|\{%-?\s*#[\s\S]*?%\}/g, '');
  const summed = captured(/(?<![\w.])rows\s*\|\s*sum\s*:\s*["']([^"']+)/g, live);
  // A local of that name may have been made from them.
  const uses = liquid.analyzeSync(template);
  const mentions = uses.globals.rows ? (uses.variables.rows ?? []) : [];
  const counts = mentions.filter(({ segments }) => segments[1] === 'size').length;
  const totals = [...summed, ...globals.flatMap(({ name, field }) => (name === 'sum' && field ? [field] : []))];
  const loopsOverRows = mentions.length > summed.length + counts && /\{%-?\s*(for|tablerow)\s/.test(live);
  return { globals, columns, listsRows: mentions.length > summed.length, loopsOverRows, totals };
}
