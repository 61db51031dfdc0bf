import { Drop, Liquid, type Template } from 'liquidjs';
import { registerExactFilters } from './filters.ts';
import type { Place } from './formats.ts';
import { exactText, show } from './values.ts';

/** Where the text is going, which decides how values are written into it. */
export type Mode = 'text' | 'html' | 'url' | 'exact';
/** What a template can name. */
export type Locals = Record<string, unknown>;

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => ENTITIES[character] as string);
}

const OUTPUT: Record<Mode, (value: unknown) => string> = {
  text: show,
  html: (value) => escapeHtml(show(value)),
  url: (value) => encodeURIComponent(exactText(value)),
  exact: exactText,
};

interface Engine {
  liquid: Liquid;
  parsed: Map<string, Template[]>;
}

const engines = new Map<string, Engine>();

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
    renderLimit: 30_000,
    memoryLimit: 1e8,
  });
  // These read files, or write a value past the escaping.
  for (const tag of ['include', 'render', 'layout', 'block', 'echo', 'cycle', 'liquid']) delete liquid.tags[tag];
  registerExactFilters(liquid, { locale, timezone });
  if (mode === 'url') liquid.registerFilter('url_encode', { raw: true, handler: OUTPUT.url });
  if (mode === 'html') {
    liquid.registerFilter('escape', { raw: true, handler: OUTPUT.html });
    liquid.registerFilter('newline_to_br', {
      raw: true,
      handler: (value: unknown) => OUTPUT.html(value).replace(/\r?\n/g, '<br>\n'),
    });
  }
  const engine = { liquid, parsed: new Map() };
  engines.set(key, engine);
  return engine;
}

export function isTemplate(source: string): boolean {
  return source.includes('{{') || source.includes('{%');
}

export function render(source: string, locals: Locals, mode: Mode, place: Place): string {
  if (!isTemplate(source)) return source;
  const { liquid, parsed } = engineFor(mode, place);
  let template = parsed.get(source);
  if (!template) {
    template = liquid.parse(source);
    parsed.set(source, template);
  }
  return liquid.renderSync(template, locals);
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
  const name = /^\{\{\s*([\w.]+)\s*\}\}$/.exec(value)?.[1];
  if (!name) return render(value, locals, 'text', place);
  const found: unknown = engineFor('exact', place).liquid.evalValueSync(name, locals);
  return found instanceof Drop ? found.valueOf() : JSON.parse(JSON.stringify(found));
}

/** For looking at a template, not rendering it. */
export function parser(): Liquid {
  return engineFor('exact', { locale: 'en', timezone: 'UTC' }).liquid;
}
