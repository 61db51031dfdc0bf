// A letter in Block Kit. Slack's markup has no escape for * or _, so all of it is plain text.

import type { ChatPostMessageArguments, KnownBlock, PlainTextElement } from '@slack/web-api';
import { blockText, letterSubject, letterText } from '../channels/text.ts';
import type { Block, Letter } from '../rules/letter.ts';
import { speechFor } from '../templates/speech.ts';

const LONGEST_SECTION = 3000;
/** Slack takes 50 blocks, and refuses a message of about 13,000 characters. The rest is for buttons and notes. */
const MOST_TEXT = 9000;
const MOST_BLOCKS = 35;
export const CHOICE = 'choice:';

export const escapeText = (text: string): string =>
  text.toWellFormed().replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** Escaped, in pieces of at most this length that part no entity and no character. */
function pieces(text: string, most: number): string[] {
  const all: string[] = [];
  for (let rest = escapeText(text); rest; ) {
    const whole = rest.length <= most ? rest : rest.slice(0, most).replace(/&\w*$|[\ud800-\udbff]$/, '');
    const line = whole.length < rest.length ? whole.lastIndexOf('\n') + 1 : 0;
    all.push(line > most / 2 ? whole.slice(0, line) : whole);
    rest = rest.slice(all.at(-1)?.length);
  }
  return all.filter((piece) => piece.trim());
}

const asIs = (text: string): PlainTextElement => ({ type: 'plain_text', text, emoji: false });

export function plain(text: string, most: number): PlainTextElement {
  const [first = ' ', second] = pieces(text.slice(0, most + 1), most - 1);
  return asIs(second === undefined ? first : `${first}…`);
}

const note = (text: string): KnownBlock => ({ type: 'context', elements: [plain(text, 1000)] });

function blocksFor(block: Block, text: string): KnownBlock[] {
  if ('choices' in block) {
    const { request, keywords } = block.choices;
    const elements = keywords.map(
      (keyword, index) =>
        ({ type: 'button', text: plain(keyword, 75), action_id: CHOICE + index, value: request }) as const,
    );
    return [{ type: 'actions', elements }];
  }
  if ('link' in block)
    return [
      { type: 'actions', elements: [{ type: 'button', text: plain(block.link.label, 75), url: block.link.href }] },
    ];
  if (!text.trim()) return [];
  if ('note' in block) return [note(text)];
  // Rich text is never parsed, and keeps a table's columns.
  if ('table' in block || 'code' in block)
    return [
      {
        type: 'rich_text',
        elements: [{ type: 'rich_text_preformatted', elements: [{ type: 'text', text: text.toWellFormed() }] }],
      },
    ];
  return pieces(text, LONGEST_SECTION).map((piece) => ({ type: 'section', text: asIs(piece) }));
}

/** A message has no subject, so that is its first line, unless the text begins with it. */
function withSubject(letter: Letter): Block[] {
  const [subject, first] = [letterSubject(letter), letter.blocks[0]];
  const repeats = first && 'text' in first && first.text.trim().startsWith(subject.replace(/…$/, ''));
  return repeats ? letter.blocks : [{ text: subject }, ...letter.blocks];
}

export const fullText = (letter: Letter): string => letterText({ ...letter, blocks: withSubject(letter) });

type Content = Required<Pick<ChatPostMessageArguments & { blocks: KnownBlock[]; text: string }, 'blocks' | 'text'>>;

/** Rowbell's notes and buttons are never cut, so a long message can still be answered. */
export function contentOf(letter: Letter): Content {
  const subject = letterSubject(letter);
  const { say } = speechFor(letter.locale ?? 'en');
  const blocks: KnownBlock[] = [];
  let room = MOST_TEXT;
  for (const block of withSubject(letter)) {
    const text =
      'fields' in block ? block.fields.map(([name, value]) => `${name}: ${value}`).join('\n') : blockText(block);
    if ('choices' in block || 'link' in block || 'note' in block) {
      if (blocks.length < 48 || 'choices' in block) blocks.push(...blocksFor(block, text));
    } else if (room >= 0) {
      let kept = blocks.length < MOST_BLOCKS ? text.slice(0, room) : '';
      while (escapeText(kept).length > room) kept = kept.slice(0, Math.floor(kept.length * 0.9));
      blocks.push(...blocksFor(block, kept));
      room = kept === text ? room - escapeText(kept).length : -1;
      if (room < 0) blocks.push(note(say`This is cut short, since the rest is too long for Slack.`));
    }
  }
  return { text: escapeText(subject), blocks: [...blocks, ...(letter.footer ? [note(letter.footer)] : [])] };
}
