import type { Address } from '../../base/addresses.ts';
import { readAssignments } from './assignments.ts';
import type { Line } from './lines.ts';
import { fold } from './patterns.ts';
import { isCourtesy } from './phrases.ts';
import { excerpt, type Option } from './variables.ts';

const OPENING = /^[*_"“„«'‘]{0,3}/;
const CLOSING = /^[*_"”“»'’]{0,3}( ?[!！]{1,3}|[.。])?[*_]{0,3}(?=$|[\s,;\p{Emoji_Presentation}])/u;

/** The choice that a line begins with. The longest spelling wins, since an alias may be several words. */
export function leadingChoice(
  { text, quoted }: Line,
  choices: Option[],
): { choice: Option; rest: string; fullStop: boolean } | undefined {
  const bare = text.replace(OPENING, '');
  const known = new Map(
    choices.flatMap((choice) => [choice.keyword, ...choice.aliases].map((word) => [fold(word), choice])),
  );
  const longest = Math.max(...[...known.keys()].map((word) => word.length));
  for (let length = quoted ? 0 : Math.min(longest, bare.length); length > 0; length--) {
    const choice = known.get(fold(bare.slice(0, length)));
    const closing = choice && CLOSING.exec(bare.slice(length));
    if (choice && closing)
      return { choice, rest: bare.slice(length + closing[0].length), fullStop: closing[1] !== undefined };
  }
  return undefined;
}

export interface Said {
  keyword: string;
  /** Its variables, as they were typed. */
  given: Record<string, string>;
  /** The text after them. */
  rest: string;
}

/** Reads lines that should begin with a keyword and its variables. A string says what is wrong. */
export function readKeyword([first, ...later]: Line[], choices: Option[], sender: Address): Said | string {
  const keywords = choices.map(({ keyword }) => keyword).join(' or ');
  if (!first) return `Your reply has no words of your own above the quoted message. Begin it with ${keywords}.`;
  const found = leadingChoice(first, choices);
  if (!found) return `Your reply begins with ${excerpt(first.text)}. Its first line must be just ${keywords}.`;
  const { keyword, variables } = found.choice;
  const below = later.map(
    ({ text, quoted, opensParagraph }) => `${opensParagraph ? '\n' : ''}\n${quoted ? '>' : ''}${text}`,
  );
  const assignments = readAssignments(found.rest + below.join(''), Object.keys(variables));
  if (typeof assignments === 'string') return assignments;
  const [sameLine = ''] = assignments.rest.split('\n', 1);
  // After a full stop it is a sentence of its own, and is asked about like any other.
  const apart = found.fullStop && assignments.rest.startsWith(found.rest);
  if (!apart && !isCourtesy(sameLine, sender))
    return `Besides ${keyword}, that line says ${excerpt(sameLine.trim())}, which might change its meaning. Send it again without that.`;
  return { keyword, given: assignments.given, rest: assignments.rest };
}
