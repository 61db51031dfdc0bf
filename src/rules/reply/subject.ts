import { escapePattern } from '../../base/text.ts';
import { keyOf, keyOfText, REFERENCE } from './lines.ts';
import { anyOf } from './patterns.ts';

export const REPLY_PREFIXES =
  're, aw, antw, antwort, sv, r, rif, res, odp, ynt, vá, απ, ответ, отв, відп, 回复, 答复, 回覆, 返信, 회신, 답장';
const TAGS = 'ext, extern(al|e|o)?(e?-?mail|sender)?, 外部';

/** A button's subject is cut here, and some programs cut a long one later. */
export const SHORTEST_CUT = 120;

/** Whether a reply's subject is ours with nothing added but "Re:", a gateway's tag and the request's reference. */
export function isSameSubject(subject: string, sent: string, banners: string[], whole = false): boolean {
  const ours = keyOf(sent);
  const known = [
    `${anyOf(`${REPLY_PREFIXES}, vs`)}:`,
    `${anyOf(TAGS)}:?`,
    ...banners.map(keyOfText).filter(Boolean).map(escapePattern),
  ];
  const added = new RegExp(`^(?:${known.join('|')}){0,12}$`, 'u');
  const key = keyOf(subject.replace(REFERENCE, '').replace(/\[\d\]:/, ':'));
  const least = keyOf(sent.slice(0, SHORTEST_CUT));
  const start = key.lastIndexOf(least);
  if (start < 0) return !whole && added.test(key);
  let length = least.length;
  while (length < ours.length && key[start + length] === ours[length]) length++;
  return added.test(key.slice(0, start) + key.slice(start + length).replace(/^\.{3}/, ''));
}
