const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/u;

/** A list of terms is written with commas. Each term is a small pattern, and a final * stands for any ending. */
const terms = (list: string): string[] => list.split(/,\s+/).map((term) => term.trim().replace(/\*$/, '\\p{L}{0,20}'));

export const anyOf = (list: string): string => `(?:${terms(list).join('|')})`;

/** Matches a text that is one of the terms and nothing else. */
export const exactly = (list: string): RegExp => new RegExp(`^${anyOf(list)}$`, 'iu');

/** Finds the terms as whole words, or anywhere in a script that puts no spaces between words. */
export function among(list: string, flags = ''): RegExp {
  const all = terms(list);
  const spaced = all.filter((term) => !UNSPACED.test(term)).join('|');
  const unspaced = all.filter((term) => UNSPACED.test(term));
  return new RegExp([`(?<![\\p{L}\\p{N}])(?:${spaced})(?![\\p{L}\\p{N}])`, ...unspaced].join('|'), `iu${flags}`);
}

export const wordsOf = (text: string): string[] => text.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];

/** The form in which two spellings of a word compare equal. */
export const fold = (text: string): string => text.normalize('NFKC').toLowerCase().replaceAll('ß', 'ss');
