import { addition } from './additions.ts';
import { readAssignments } from './assignments.ts';
import { BANNER, boilerplateLength } from './boilerplate.ts';
import { fold } from './patterns.ts';
import { firstRemark, isCourtesy } from './signature.ts';
import { excerpt, invalid, type Option, type Reading, readVariables } from './variables.ts';
import { HIDDEN, STRUCK, UNREAD, type Words, wordsText } from './words.ts';

const OPENING = /^[*_"“„«'‘]{0,3}/;
const CLOSING = /^[*_"”“»'’]{0,3}(?: ?[!！]{1,3}|[.。])?[*_]{0,3}(?=$|[\s,;\p{Emoji_Presentation}])/u;

const spellings = (choice: Option): string[] => [choice.keyword, ...choice.aliases];

function withoutBanner(text: string): string {
  const lines = text.split('\n');
  return lines
    .slice(boilerplateLength(lines, 0, BANNER))
    .join('\n')
    .trim();
}

/** The choice that the text begins with. The longest spelling wins, since an alias may be several words. */
function leadingChoice(text: string, choices: Option[]): { choice: Option; rest: string } | undefined {
  const bare = text.replace(OPENING, '');
  const known = new Map(choices.flatMap((choice) => spellings(choice).map((word) => [fold(word), choice])));
  const longest = Math.max(...[...known.keys()].map((word) => word.length));
  for (let length = Math.min(longest, bare.length); length > 0; length--) {
    const choice = known.get(fold(bare.slice(0, length)));
    const closing = choice && CLOSING.exec(bare.slice(length));
    if (choice && closing) return { choice, rest: bare.slice(length + closing[0].length) };
  }
  return undefined;
}

function obstacle(words: Words): string | undefined {
  const all = wordsText(words);
  if (words.cut || all.includes(UNREAD)) return 'Your reply is too long to be read as a response.';
  if (all.includes(STRUCK) || all.includes(HIDDEN)) return 'Your reply has text that is struck out or hidden.';
  if (words.between)
    return `Your reply has words inside the quoted message: ${excerpt(words.between.split('\n')[0] as string)}.`;
  return undefined;
}

function readPart(words: Words, choices: Option[], timezone: string, sent: string[], unwrap: boolean): Reading {
  const problem = obstacle(words);
  if (problem) return invalid(problem);
  const remarkIn = (text: string, underQuote = false): string | undefined =>
    firstRemark(text.split('\n'), words.sender, choices.flatMap(spellings), underQuote);
  const keywords = choices.map((choice) => choice.keyword).join(' or ');

  const above = withoutBanner(words.above);
  const below = words.below ?? '';
  const bottomPost = below !== '' && !words.loose && !leadingChoice(above, choices) && remarkIn(above) === undefined;
  const text = bottomPost ? below : above;
  if (text === '')
    return invalid(`Your reply has no words of your own above the quoted message. Begin it with ${keywords}.`);

  const line = text.split('\n', 1)[0] as string;
  const found = leadingChoice(text, choices);
  if (!found) return invalid(`Your reply begins with ${excerpt(line)}. Its first line must be just ${keywords}.`);
  const { choice } = found;
  const assignments = readAssignments(found.rest, Object.keys(choice.variables), unwrap);
  if (typeof assignments === 'string') return invalid(assignments);

  const [sameLine = '', ...later] = assignments.rest.split('\n');
  const closing = sameLine.trim().replace(/^[,;–—-] ?(?=.)/, '');
  const remark = isCourtesy(sameLine, words.sender)
    ? (remarkIn([closing, ...later].join('\n')) ?? (bottomPost ? undefined : remarkIn(below, true)))
    : sameLine.trim();
  if (remark !== undefined) {
    return invalid(
      `Besides ${choice.keyword}, your reply says ${excerpt(remark)}, which might change its meaning. Send it again without that.`,
    );
  }
  const added = addition(words, sent, choices.filter((each) => each !== choice).flatMap(spellings));
  if (added?.place === 'subject')
    return invalid(
      `Your reply changes the subject to ${excerpt(added.text)}. Send it again with the subject as it was.`,
    );
  if (added) return invalid(`Your reply has words inside the quoted message: ${excerpt(added.text)}.`);
  return readVariables(choice, assignments.given, timezone);
}

/** The text part of a mail is wrapped, and spells out bold type and links. */
function gist(reading: Reading): string {
  if (!reading.valid) return '';
  const values = Object.values(reading.variables).map((value) =>
    value?.replace(/<(?:https?|mailto|tel):[^<>\s]{1,2000}>|[\s*]/g, ''),
  );
  return JSON.stringify([reading.keyword, values]);
}

/** Reads the text and the HTML of one reply. Whatever leaves any doubt is invalid. `sent` sketches our own mails. */
export function readResponse(parts: Words[], choices: Option[], timezone: string, sent: string[] = []): Reading {
  if (parts.length === 0) return readPart({ above: '' }, choices, timezone, sent, false);
  const readings = parts.map((part) => readPart(part, choices, timezone, sent, false));
  const sure = readings.findLast((reading) => reading.valid);
  if (!sure) return readings.at(-1) as Reading;
  for (const [index, reading] of readings.entries()) {
    if (gist(reading) === gist(sure)) continue;
    // Only the other part can show that a line is the rest of a wrapped value, and no afterthought.
    if (gist(readPart(parts[index] as Words, choices, timezone, sent, true)) === gist(sure)) continue;
    return reading.valid ? invalid('The plain text and the HTML of your reply say different things.') : reading;
  }
  return sure;
}
