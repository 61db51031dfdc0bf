import { escapePattern } from '../../base/text.ts';
import { LANGUAGES } from './languages.ts';
import { among, fold } from './patterns.ts';

const TIME = /(?<![\d.])\d{1,2}(?:[:時时]\d\d(?::\d\d)?分?|[.h]\d\d(?:\.\d\d)?(?![\d.]*\d))/g;
const IN_FIGURES = /\d[./年년-] ?\d\d?[./月월-] ?\d/;
const OFFSET = /(?:(?:gmt|utc) ?[+-]\d\d?(?::?\d\d)?|(?<= )[+-]\d\d:?\d\d)(?!\d)/;
const ZONE = among('gmt, utc, [ecmp][sd]t, [ce]es?t, bst, ist, jst, ae[sd]t, mes?z, msk');
const HALF_OF_DAY = among('[ap]\\.? ?m, [πμ]\\.?μ, ص, م, 上午, 下午, 午前, 午後, 오전, 오후');
/** What languages put between the parts of a date. */
const JOINS = among(
  `at, um, uhr, [àa] las?, a les, [àa]s?, s, alle ore, alle, om, kl, klo, kello, o, godz, v, в, о, г, р, la, de, del, den, στις,
  saat, pukul, (vào )?lúc, ב, בשעה, في, 年, 月, 日, 년, 월, 일`,
  'g',
);

interface Names {
  language: string;
  weekday: RegExp;
  month: RegExp;
}

function namesIn(language: string): Names {
  const spelt = (part: 'weekday' | 'month', days: Date[]): string[] =>
    (['long', 'short'] as const)
      // Beside a day, some languages decline the month.
      .flatMap((width) => [{ [part]: width }, { [part]: width, day: 'numeric' as const }])
      .map((options) => new Intl.DateTimeFormat(language, { ...options, timeZone: 'UTC' }))
      .flatMap((format) => days.map((day) => format.formatToParts(day).find(({ type }) => type === part)?.value ?? ''))
      .map((name) => fold(name).replace(/\.$/, ''))
      .filter((name) => /\p{L}/u.test(name) && !/^\d/.test(name));
  const anyName = (names: string[]): RegExp =>
    among(
      [...new Set([...names, '\ufffe'])]
        .sort((a, b) => b.length - a.length)
        .map(escapePattern)
        .join(', '),
    );
  const days = (count: number, step: number): Date[] =>
    Array.from({ length: count }, (_, n) => new Date(n * step * 86_400_000));
  // Programs shorten names in more ways than the standard does.
  const shortened = (names: string[], most: number): string[] =>
    names.flatMap((name) => [
      name,
      ...Array.from(
        { length: most - 2 },
        (_, more) => new RegExp(`^\\p{Ll}{${3 + more}}`, 'u').exec(name)?.[0] ?? name,
      ),
    ]);
  const weekdays = spelt('weekday', days(7, 1)).flatMap((name) => [
    name,
    name.replace('-feira', '').replace(/^thứ (?=\d)/, 'th '),
  ]);
  const months = spelt('month', days(12, 31)).flatMap((name) => (language === 'he' ? [name, `ב${name}`] : name));
  return { language, weekday: anyName(shortened(weekdays, 3)), month: anyName(shortened(months, 8)) };
}

function hasOnly(text: string, numbers: number): boolean {
  const found = text.match(/\d+/g) ?? [];
  return (
    found.length === numbers &&
    found.every((number) => /^(\d\d?|20\d\d)$/.test(number)) &&
    /^[\d\s.,/-]*$/.test(text.replace(JOINS, ' '))
  );
}

let allNames: Names[] | undefined;

/**
 * Whether this is one whole date, perhaps with a time, and nothing else. Its words are in `language` or English; or,
 * where a program mixes languages, in the one that its month is named in.
 */
export function isDate(text: string, language: string, mixed: boolean): boolean {
  const folded = fold(text).replace(OFFSET, ' ');
  const time = [...folded.matchAll(TIME)].at(-1);
  const date = (time ? `${folded.slice(0, time.index)} ${folded.slice(time.index + time[0].length)}` : folded)
    .replace(/(?<=\d)(st|nd|rd|th|er)\b/, '')
    .replace(ZONE, ' ')
    .replace(HALF_OF_DAY, ' ');
  if (!/\d/.test(date)) return false;
  allNames ??= Object.keys(LANGUAGES).map(namesIn);
  return allNames.some(({ language: its, weekday, month }) => {
    // "mar" is both Tuesday and March, and in Japanese and Korean a weekday is spelt like the words for month and day.
    const [, head = '', tail = ''] = /^(.*\d[日일])(.*)$/.exec(date) ?? [];
    const own = its === language || its === 'en';
    return [date, date.replace(weekday, ' '), head + tail.replace(weekday, ' ')].some((rest) =>
      month.test(rest)
        ? (own || mixed) && hasOnly(rest.replace(month, ' '), 2)
        : own && IN_FIGURES.test(rest) && hasOnly(rest, 3),
    );
  });
}
