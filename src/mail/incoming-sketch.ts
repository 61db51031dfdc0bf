import type { Choice } from '../definitions/action.ts';
import type { Letter } from '../rules/payload.ts';
import { sketchMail } from '../rules/reply/index.ts';
import { htmlLines } from './incoming-html.ts';
import { letterHtml, letterSubject, letterText } from './layout.ts';

/** What a reply's quote of this letter is compared with. A mail program may quote either part, and spell out pictures. */
export function sketchLetter(letter: Letter, choices: Pick<Choice, 'keyword' | 'aliases'>[]): string {
  const html = letterHtml(letter);
  const captions = html.match(/(?<=\balt=")[^"]{1,200}/g) ?? [];
  return sketchMail(
    letterSubject(letter),
    [letterText(letter), htmlLines(html), ...captions],
    choices.flatMap(({ keyword, aliases }) => [keyword, ...aliases]),
  );
}
