// Rowbell's own words in a reader's language. The English text is the key to each file in languages/.

import { createRequire } from 'node:module';
import { DateTime } from 'luxon';
import { showTime } from './formats.ts';

export const LANGUAGES = ['en', 'de', 'es', 'fr', 'sv'];

export interface Speech {
  language: string;
  /** As in say`Please answer by ${deadline}.` */
  say(parts: TemplateStringsArray, ...values: unknown[]): string;
  /** For one of our sentences that was stored in English. Any other text stays as it is. */
  retell(english: string): string;
  time(at: Date | number, zone: string): string;
}

const PLACE = /\{(\d)\}/g;
/** A key with less text than this could match any sentence. */
const SHORTEST_RETOLD = 10;

const fill = (phrase: string, values: unknown[]): string => phrase.replace(PLACE, (_, at) => String(values[at]));

function speak(language: string, locale: string): Speech {
  const phrases: Record<string, string> =
    language === 'en' ? {} : createRequire(import.meta.url)(`./languages/${language}.json`);
  const wording = (key: string): number => key.replace(PLACE, '').length;
  const patterns = Object.keys(phrases)
    .filter((key) => wording(key) >= SHORTEST_RETOLD)
    .sort((a, b) => wording(b) - wording(a))
    .map((key) => ({
      key,
      pattern: new RegExp(`^${key.replace(/[.*+?^$()|[\]\\]/g, '\\$&').replace(PLACE, '(.*?)')}$`, 's'),
    }));

  function retell(english: string): string {
    if (language === 'en') return english;
    if (/^[^\s"]+( or [^\s"]+)+$/.test(english))
      return new Intl.ListFormat(language, { type: 'disjunction' }).format(english.split(' or '));
    // Where one sentence ends in another, both match. The outer has less before its first words.
    const [best] = patterns
      .map(({ key, pattern }) => ({ key, values: pattern.exec(english)?.slice(1) }))
      .filter(({ values }) => values)
      .sort((a, b) => (a.values?.[0]?.length ?? 0) - (b.values?.[0]?.length ?? 0));
    return best?.values ? fill(phrases[best.key] as string, best.values.map(retell)) : english;
  }

  return {
    language,
    retell,
    say(parts, ...values) {
      const key = parts.reduce((all, part, at) => `${all}{${at - 1}}${part}`);
      return fill(phrases[key] ?? key, values);
    },
    time(at, zone) {
      if (language === 'en') return showTime(at, zone, false);
      const time = DateTime.fromJSDate(new Date(at), { zone }).setLocale(locale);
      return `${time.toLocaleString({ dateStyle: 'full', timeStyle: 'short' })} ${time.offsetNameShort}`;
    },
  };
}

export const languageOf = (locale: string): string => locale.split('-')[0] as string;

const speeches = new Map<string, Speech>();

/** In the first of these locales' languages that Rowbell speaks, or else in English. */
export function speechFor(...locales: string[]): Speech {
  const locale = locales.find((each) => LANGUAGES.includes(languageOf(each))) ?? 'en';
  if (!speeches.has(locale)) speeches.set(locale, speak(languageOf(locale), locale));
  return speeches.get(locale) as Speech;
}

export const ENGLISH = speechFor('en');

/** What stands under these locales or their languages, the closest first, however a tag is spelt. */
export function inLanguage<T>(byTag: Record<string, T>, locales: string[]): T[] {
  const plain = (tag: string): string => tag.toLowerCase().replace('_', '-');
  const all = new Map(Object.entries(byTag).map(([tag, value]) => [plain(tag), value]));
  return locales.flatMap((locale) => [locale, languageOf(locale)]).flatMap((tag) => all.get(plain(tag)) ?? []);
}
