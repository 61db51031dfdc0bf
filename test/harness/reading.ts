// A request, and replies to it in the manner of real mail programs. All of it is model-written.
import { convert } from 'html-to-text';
import { addAnswerOptions } from '../../src/actions/request.ts';
import { letterHtml } from '../../src/channels/html.ts';
import { letterText } from '../../src/channels/text.ts';
import { parseIncoming } from '../../src/mail/incoming.ts';
import { htmlLines, quotedForms } from '../../src/mail/incoming-html.ts';
import { maskTokens, replyPath } from '../../src/mail/request-letter.ts';
import { readReply, readVariables } from '../../src/rules/reply/index.ts';

export const TOKEN = '0123456789abcdef'.repeat(2);
export const FROM = { name: 'Purchasing Alerts', address: 'alerts@example.com' };
export const ANN = { name: 'Ann Lee', address: 'ann@example.com' };
export const SUBJECT = 'Order 4711: not yet paid';
export const UTC = { person: 'UTC', alert: 'UTC' };

const variable = (more = {}) => ({ type: 'text', required: false, max_length: 2000, ...more });
export const CHOICES = [
  { keyword: 'APPROVE', aliases: ['approved', 'i approve', 'ja', 'go ahead', '承認'], variables: {} },
  { keyword: 'REJECT', aliases: ['no'], variables: { reason: variable() } },
  {
    keyword: 'Amend',
    aliases: [],
    variables: {
      amount: variable({ type: 'numeric', required: true }),
      note: variable({ max_length: 20 }),
      urgent: variable({ type: 'boolean', default: 'no' }),
    },
  },
  { keyword: 'MOVE', aliases: [], variables: { from: variable(), to: variable(), subject: variable() } },
];

export const PATH = replyPath({ address: 'replies@example.com', plus_addressing: true }, '12', TOKEN);

/** A letter as it is mailed, and as the record has it. */
export function mailed(letter) {
  const [text, html] = [letterText(letter), letterHtml(letter)];
  const bodies = [maskTokens(text), ...quotedForms(maskTokens(html))];
  return { text, html, sent: { from: FROM, to: ANN.address, subject: letter.subject, bodies, captions: [] } };
}

export const requestOf = (blocks) =>
  mailed(
    addAnswerOptions(
      { subject: SUBJECT, blocks, footer: 'Sent by Rowbell for the alert orders, check 7.' },
      { message: {}, responses: { choices: CHOICES } },
      {
        request: '12',
        path: PATH,
        deadline: Date.UTC(2027, 2, 5),
        zone: 'UTC',
        link: `https://alerts.example.com/answer/${'k'.repeat(32)}`,
      },
    ),
  );

export const REQUEST = requestOf([
  { text: 'Only you can decide this. Please do so before it ships, or ask raj@example.com.' },
  {
    fields: [
      ['total', '€12,400.00'],
      ['urgent', 'no'],
      ['備考', '半期の注文'],
    ],
  },
]);

export const read = (
  parts,
  { sent = [REQUEST.sent], subject = `Re: ${SUBJECT}`, sender = ANN, attachments = [], ...known } = {},
) =>
  readReply(
    { parts: [parts].flat(), subject, sender, attachments },
    { choices: CHOICES, sent, banners: [], signature: [], ...known },
  );

export const variablesOf = ({ keyword, given }) =>
  readVariables(
    CHOICES.find((each) => each.keyword === keyword),
    given,
    UTC,
  );

/** The keyword that acts at once, or "confirmation", or "invalid". */
export function outcomeOf(reading) {
  if (reading.problem || typeof variablesOf(reading) === 'string') return 'invalid';
  return reading.extra.length > 0 ? 'confirmation' : reading.keyword;
}

export const outcome = (...args) => outcomeOf(read(...args));

export function parse(headers, body = 'APPROVE', envelope = {}) {
  const all = { From: 'Ann Lee <Ann@Example.com>', Subject: 'Re: Order', ...headers };
  const head = Object.entries(all).flatMap(([name, values]) => [values].flat().map((value) => `${name}: ${value}\r\n`));
  return parseIncoming(Buffer.from(`${head.join('')}\r\n${body}`), envelope);
}

export const WHO = 'Purchasing Alerts <alerts@example.com>';
export const ON = `On Wed, Mar 3, 2027 at 9:14\u202fAM ${WHO} wrote:`;
export const HEADERS = `From: ${WHO}\nSent: Wednesday, March 3, 2027 9:14 AM\nTo: Ann Lee <ann@example.com>\nSubject: ${SUBJECT}`;
export const marked = (text) => text.trimEnd().replace(/^/gm, '> ');
const escaped = (text) => text.replace(/</g, '&lt;').replace(/\n/g, '<br>');
const bodyOf = (html) => /<body[^>]*>(.*)<\/body>/s.exec(html)[1];

/** Most programs make the text of a reply from its HTML, each with its own way to spell a link. */
const textOf = (html, wordwrap, link) =>
  convert(html, {
    wordwrap,
    formatters: {
      link(element, walk, builder) {
        walk(element.children, builder);
        builder.addInline(link(element.attribs.href), { noWordTransform: true });
      },
    },
    selectors: [
      { selector: 'a', format: 'link' },
      { selector: 'table', format: 'dataTable' },
    ],
  });

/** Each gives the text and the HTML of a reply. */
export const CLIENTS = {
  gmail(words, { html }, heading = ON) {
    const whole = `<div dir="ltr">${escaped(words)}</div><br><div class="gmail_quote"><div class="gmail_attr">${escaped(heading)}<br></div><blockquote class="gmail_quote" style="border-left:1px solid #ccc"><u></u>${bodyOf(html)}</blockquote></div>`;
    return { html: whole, text: textOf(whole, 76, (href) => ` <${href.replace('mailto:', '')}>`) };
  },
  outlook(words, { html }, heading = HEADERS) {
    const linked = bodyOf(html)
      .replace(/href="https:/g, 'href="https://eur01.safelinks.example.com/?url=https%3A')
      .replace('raj@example.com', '<a href="mailto:$&">$&</a>');
    const headers = escaped(heading).replace(/(^|<br>)([^:]+:)/g, '$1<b>$2</b>');
    const whole = `<div>${escaped(words)}</div><hr><div id="divRplyFwdMsg">${headers}<div>&nbsp;</div></div>${linked}`;
    return { html: whole, text: textOf(whole, false, (href) => `<${href}>`) };
  },
  apple(words, { html }, heading = `On 3 Mar 2027, at 09:14, ${WHO} wrote:`) {
    const whole = `${escaped(words)}<br><div><br><blockquote type="cite"><div>${escaped(heading)}</div><br>\ufeff${bodyOf(html)}</blockquote></div>`;
    return { html: whole, text: textOf(whole, false, (href) => ` <${href}>`) };
  },
  // In plain text, below the quote, and without what follows "-- ".
  thunderbird: (words, { text }, heading = 'On 03/03/2027 09:14, Purchasing Alerts wrote:') => ({
    text: `${heading}\n${marked(text.split('\n-- \n')[0])}\n\n${words}\n`,
  }),
};

export const partsOf = ({ text, html }) => [text, html && htmlLines(html)].filter(Boolean);
