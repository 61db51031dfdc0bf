import { Parser } from 'htmlparser2';
import { HIDDEN, STRUCK, UNREAD } from '../rules/reply/index.ts';

// The parser's work for each tag grows with the depth, and with the number of SVG and MathML elements.
const MAX_LENGTH = 4_000_000;
const MAX_DEPTH = 300;
const MAX_FOREIGN = 2000;
const FOREIGN = /^(svg|math|m[ions]|mtext|annotation-xml|foreignobject|desc|title)$/;

const BLOCK =
  /^(p|div|tr|table|li|ul|ol|dl|dt|dd|h[1-6]|pre|blockquote|hr|section|article|header|footer|address|center)$/;
const UNSHOWN = /^(style|script|title|xml)$/;
const STRIKES = /line-through/;
const HIDES =
  /display:none|visibility:(hidden|collapse)|mso-hide:all|(^|[;{])(color:transparent|(opacity|max-height):0(\.0+)?(px)?(;|!|$))/;
const TINY = /font-size:(0(\.\d+)?(px|pt)|0(em|%)?|1p[xt])(;|!|$)/;

interface Look {
  quoted?: boolean;
  struck?: boolean;
  hidden?: boolean;
  tiny?: boolean;
  pre?: boolean;
  unshown?: boolean;
  /** In an ordered list, the number of its next item. */
  next?: number;
}

const compact = (css: string): string => css.toLowerCase().replace(/\s+/g, '');

/** The rules of the style sheets that hide or strike, by the last tag, class or id of their selector. */
function readSheets(html: string): Map<string, string> {
  const rules = new Map<string, string>();
  for (const sheet of html.split(/<style\b/i).slice(1)) {
    for (const rule of (sheet.split(/<\/style/i, 1)[0] as string).split('}')) {
      const [body = '', selectors = ''] = rule.split('{').reverse();
      const style = compact(body.slice(0, 2000));
      if (!STRIKES.test(style) && !HIDES.test(style) && !TINY.test(style)) continue;
      for (const selector of selectors.split(',')) {
        const key = /[.#]?[\w-]+$/.exec(selector.trim().slice(-100))?.[0];
        if (key) rules.set(key.toLowerCase(), style);
      }
    }
  }
  return rules;
}

function lookOf(tag: string, attributes: Record<string, string>, outer: Look, rules: Map<string, string>): Look {
  const classes = (attributes.class ?? '').toLowerCase().split(/\s+/, 20);
  const keys = [tag, `#${attributes.id?.toLowerCase()}`, ...classes.map((name) => `.${name}`)];
  const style = [...keys.flatMap((key) => rules.get(key) ?? []), compact(attributes.style ?? '')].join(';');
  // The "indent" button of Gmail and Apple Mail makes a blockquote too, around the person's own words.
  const indent = style.includes('border:none') && !style.includes('border-left') && attributes.type !== 'cite';
  return {
    quoted: outer.quoted || (tag === 'blockquote' && !indent),
    struck: outer.struck || /^(s|strike|del)$/.test(tag) || STRIKES.test(style),
    hidden: outer.hidden || 'hidden' in attributes || tag === 'template' || HIDES.test(style),
    tiny: style.includes('font-size:') ? TINY.test(style) : outer.tiny,
    pre: outer.pre || tag === 'pre' || style.includes('white-space:pre'),
    unshown: outer.unshown || UNSHOWN.test(tag),
    next: tag === 'ol' ? Number(attributes.start ?? 1) : undefined,
  };
}

/** How a reply may quote this HTML: its own HTML has no numbers in a list, and the text made from that has. */
export const quotedForms = (html: string): string[] => [...new Set([htmlLines(html), htmlLines(html, true)])];

/**
 * The lines of an HTML mail, with quotes marked by ">" and with struck and hidden text marked as such.
 * Unlike html-to-text, it keeps no tree, so that deep nesting cannot overflow the stack. `numbered` writes a list's numbers.
 */
export function htmlLines(whole: string, numbered = false): string {
  const html = whole.slice(0, MAX_LENGTH);
  const rules = readSheets(html);
  const looks: Look[] = [{}];
  const lines: string[] = [];
  let line = '';
  let quoted = false;
  let afterQuote = false;
  let foreign = 0;
  let complete = html.length === whole.length;

  const endLine = (evenEmpty: boolean): void => {
    const text = line.trim();
    if (text !== '') {
      if (afterQuote && !quoted) lines.push('');
      lines.push(quoted ? `> ${text}` : text);
      afterQuote = quoted;
    } else if ((evenEmpty || line.includes('\u00a0')) && !afterQuote) lines.push('');
    line = '';
  };
  const write = (text: string, look: Look): void => {
    if (text.trim() === '') {
      line += text;
      return;
    }
    quoted = look.quoted ?? false;
    const mark = look.struck ? STRUCK : look.hidden || look.tiny ? HIDDEN : '';
    line += mark ? `${mark}${text}]` : text;
  };

  const parser: Parser = new Parser({
    onopentag(tag, attributes) {
      const outer = looks.at(-1) ?? {};
      const look = lookOf(tag, attributes, outer, rules);
      if (looks.push(look) > MAX_DEPTH || (FOREIGN.test(tag) && ++foreign > MAX_FOREIGN)) {
        complete = false;
        parser.pause();
      }
      if (tag === 'br' || BLOCK.test(tag)) endLine(tag === 'br');
      if (tag === 'li' && numbered && outer.next !== undefined) line += `${outer.next++}. `;
      if (tag === 'td' || tag === 'th') line += ' ';
      // Some programs send an emoji as a picture, and a thumb that points down matters.
      if (tag === 'img' && /^\p{Emoji_Presentation}/u.test(attributes.alt ?? '')) write(attributes.alt as string, look);
    },
    onclosetag(tag) {
      looks.pop();
      if (BLOCK.test(tag)) endLine(false);
    },
    ontext(text) {
      const look = looks.at(-1) ?? {};
      if (look.unshown) return;
      for (const [index, piece] of (look.pre ? text.split(/\r\n?|\n/) : [text]).entries()) {
        if (index > 0) endLine(true);
        write(piece.replace(/[ \t\r\n\u2028\u2029]+/g, ' '), look);
      }
    },
  });
  parser.end(html);
  endLine(false);
  return [...lines, ...(complete ? [] : [UNREAD])].join('\n');
}
