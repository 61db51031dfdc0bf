import { setImmediate as giveWay } from 'node:timers/promises';
import { Context, Drop, defaultOperators, Liquid, type Template } from 'liquidjs';
import { registerExactFilters } from './filters.ts';
import type { Place } from './formats.ts';
import { PartialTag } from './partial-tag.ts';
import { Escaped, exactText, listedText, show, textIfList } from './values.ts';

/** Where the text is going, which decides how values are written into it. */
export type Mode = 'text' | 'html' | 'url' | 'exact' | 'list';
/** What a template can name. */
export type Locals = Record<string, unknown>;

/** Steps are counted, and not time, so that a busy machine fails no template. A loop's turn with one value takes about ten. */
const MOST_STEPS = 500_000;
const MOST_STEPS_PER_ROW = 2000;
const STEPS_PER_SLICE = 10_000;
/** Characters and items that filters and ranges may make: in all, and in one step, which nothing can interrupt. */
const MOST_MADE = 100_000_000;
const MOST_AT_ONCE = 20_000_000;
const LONGEST_LIST = 100_000;
const LONGEST_TEXT = 60_000_000;
const TOO_LARGE = 'the template makes too long a list or text. Let the query do that work';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => ENTITIES[character] as string);
}

const OUTPUT: Record<Mode, (value: unknown) => string> = {
  text: show,
  html: (value) => (value instanceof Escaped ? value.html : escapeHtml(show(value))),
  url: (value) => encodeURIComponent(exactText(value)),
  exact: exactText,
  list: listedText,
};

interface Engine {
  liquid: Liquid;
  parsed: Map<string, Template[]>;
}

const engines = new Map<string, Engine>();

/** Beside a string, a column's array is its text, as in `tags != '{}'`. */
function besideText(operator: '==' | '!='): (left: unknown, right: unknown) => boolean {
  const compare = defaultOperators[operator] as (left: unknown, right: unknown) => boolean;
  return (left, right) =>
    compare(typeof right === 'string' ? textIfList(left) : left, typeof left === 'string' ? textIfList(right) : right);
}

function engineFor(mode: Mode, { locale, timezone }: Place): Engine {
  const key = `${mode} ${locale} ${timezone}`;
  const known = engines.get(key);
  if (known) return known;
  const liquid = new Liquid({
    strictVariables: true,
    strictFilters: true,
    outputEscape: OUTPUT[mode],
    timezoneOffset: timezone,
    locale,
    templates: {},
    memoryLimit: MOST_MADE,
    operators: { ...defaultOperators, '==': besideText('=='), '!=': besideText('!=') },
  });
  // These read files, or write a value past the escaping.
  for (const tag of ['include', 'render', 'layout', 'block', 'echo', 'cycle', 'liquid']) delete liquid.tags[tag];
  liquid.registerTag('partial', PartialTag);
  registerExactFilters(liquid, { locale, timezone });
  if (mode === 'url') liquid.registerFilter('url_encode', { raw: true, handler: OUTPUT.url });
  if (mode === 'html') {
    const escaping = {
      escape: OUTPUT.html,
      escape_once: (value: unknown) => OUTPUT.html(value).replace(/&amp;(amp|lt|gt|quot|#34|#39);/g, '&$1;'),
      newline_to_br: (value: unknown) => OUTPUT.html(value).replace(/\r?\n/g, '<br>\n'),
    };
    for (const [name, write] of Object.entries(escaping))
      liquid.registerFilter(name, (value) => new Escaped(write(value)));
  }
  const engine = { liquid, parsed: new Map() };
  engines.set(key, engine);
  return engine;
}

export function isTemplate(source: string): boolean {
  return source.includes('{{') || source.includes('{%');
}

/** Liquid renders by nested generators. This runs them, and pauses after each slice of steps. */
function* slices(source: string, locals: Locals, mode: Mode, place: Place): Generator<void, string> {
  const { liquid, parsed } = engineFor(mode, place);
  let template = parsed.get(source);
  if (!template) {
    template = liquid.parse(source);
    parsed.set(source, template);
  }
  const most = MOST_STEPS + MOST_STEPS_PER_ROW * (Array.isArray(locals.rows) ? locals.rows.length : 0);
  const context = new Context(locals, liquid.options, { sync: true }, { liquid });
  const use = context.memoryLimit.use.bind(context.memoryLimit);
  context.memoryLimit.use = (count) => {
    if (count > MOST_AT_ONCE) throw new Error(TOO_LARGE);
    use(count);
  };
  const stack: Iterator<unknown>[] = [liquid._render(template, context, { sync: true })];
  let value: unknown;
  let failure: { error: unknown } | undefined;
  for (let steps = 1; stack.length > 0; steps++) {
    if (steps > most)
      throw new Error(`the template takes more than ${most} steps. Loop over less, or let the query do that work`);
    if (Array.isArray(value) ? value.length > LONGEST_LIST : typeof value === 'string' && value.length > LONGEST_TEXT)
      throw new Error(TOO_LARGE);
    if (steps % STEPS_PER_SLICE === 0) yield;
    const top = stack.at(-1) as Generator<unknown>;
    try {
      const next = failure ? top.throw(failure.error) : top.next(value);
      failure = undefined;
      value = next.value;
      if (next.done) stack.pop();
      if (typeof (value as Generator | undefined)?.throw === 'function') stack.push(value as Generator);
    } catch (error) {
      stack.pop();
      failure = { error };
    }
  }
  if (failure) throw failure.error;
  return value as string;
}

export function render(source: string, locals: Locals, mode: Mode, place: Place): string {
  if (!isTemplate(source)) return source;
  for (const rendering = slices(source, locals, mode, place); ; ) {
    const { done, value } = rendering.next();
    if (done) return value;
  }
}

/** For a mail's body, which may list thousands of rows. The rest of the process goes on meanwhile. */
export async function renderLong(source: string, locals: Locals, mode: Mode, place: Place): Promise<string> {
  if (!isTemplate(source)) return source;
  for (const rendering = slices(source, locals, mode, place); ; await giveWay()) {
    const { done, value } = rendering.next();
    if (done) return value;
  }
}

/** A condition as a template. People write it with or without the braces. */
export function conditionTemplate(condition: string): string {
  return `{% if ${condition.replace(/^\s*\{\{(.*)\}\}\s*$/s, '$1')} %}y{% endif %}`;
}

export function holds(condition: string | undefined, locals: Locals, place: Place): boolean {
  return condition === undefined || render(conditionTemplate(condition), locals, 'exact', place) === 'y';
}

/** Renders every string in a JSON value. One that is only a name gives that value itself: exact, null or a list. */
export function renderJson(value: unknown, locals: Locals, place: Place): unknown {
  if (Array.isArray(value)) return value.map((item) => renderJson(item, locals, place));
  if (value !== null && typeof value === 'object') {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, renderJson(item, locals, place)]));
  }
  if (typeof value !== 'string') return value;
  const name = /^\{\{-?\s*((?:[\p{L}\p{N}_.]|\[(?:\d+|"[^"]*"|'[^']*')\])+)\s*-?\}\}$/u.exec(value)?.[1];
  if (!name) return render(value, locals, 'text', place);
  const found: unknown = engineFor('exact', place).liquid.evalValueSync(name, locals);
  return found instanceof Drop ? found.valueOf() : JSON.parse(JSON.stringify(found));
}

/** For looking at a template, not rendering it. */
export function parser(): Liquid {
  return engineFor('exact', { locale: 'en', timezone: 'UTC' }).liquid;
}
