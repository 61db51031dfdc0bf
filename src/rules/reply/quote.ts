import { type Line, linesOf } from './lines.ts';

/** Shorter than these, a match with our mail may be the person's own words, such as a long keyword. */
const SHORTEST = 12;
const SHORTEST_UNMARKED = 40;
/** Together these bound the work for a reply that is nothing like our mail. */
const MOST_PIECES = 20;
const MOST_MISSES = 1000;

/** Lines of the reply, from `first` to before `end`, that are our mail from `from` to before `to`. */
interface Piece {
  first: number;
  end: number;
  from: number;
  to: number;
}

export interface Quote {
  pieces: Piece[];
  /** How much of our mail it holds. */
  size: number;
  /** It is our mail from its beginning to the end of one of its lines, with nothing left out or changed. */
  faithful: boolean;
}

export const NO_QUOTE: Quote = { pieces: [], size: 0, faithful: true };

function longestPiece(lines: Line[], sent: string, within: Piece): Piece | undefined {
  const part = sent.slice(within.from, within.to);
  let best: Piece | undefined;
  for (let first = within.first, misses = 0; first < within.end && misses < MOST_MISSES; misses++) {
    const start = part.indexOf((lines[first] as Line).key);
    let [end, at] = [first, start];
    while (start >= 0 && end < within.end && part.startsWith((lines[end] as Line).key, at))
      at += (lines[end++] as Line).key.length;
    if (at - start >= Math.max(SHORTEST, best ? best.to - best.from + 1 : 0))
      best = { first, end, from: within.from + start, to: within.from + at };
    first = Math.max(end, first + 1);
  }
  return best;
}

/** The longest piece, and then the same before and after it, so that the pieces keep our order. */
function piecesOf(lines: Line[], sent: string): Piece[] {
  const pieces: Piece[] = [];
  const gaps = [{ first: 0, end: lines.length, from: 0, to: sent.length }];
  for (const gap of gaps) {
    const piece = pieces.length < MOST_PIECES ? longestPiece(lines, sent, gap) : undefined;
    if (!piece) continue;
    pieces.push(piece);
    gaps.push({ ...gap, end: piece.first, to: piece.from }, { ...gap, first: piece.end, from: piece.to });
  }
  return pieces.sort((a, b) => a.first - b.first);
}

/** Where a reply quotes this text. It may stop early: some programs drop the footer, and some people trim. */
export function findQuote(lines: Line[], body: string): Quote {
  const ends = new Set<number>();
  let sent = '';
  for (const { key } of linesOf(body)) {
    sent += key;
    ends.add(sent.length);
  }
  const pieces = piecesOf(lines, sent);
  const size = pieces.reduce((sum, { from, to }) => sum + to - from, 0);
  if (size < SHORTEST_UNMARKED && !lines[pieces[0]?.first ?? -1]?.quoted) return NO_QUOTE;
  return { pieces, size, faithful: size === pieces.at(-1)?.to && ends.has(size) };
}
