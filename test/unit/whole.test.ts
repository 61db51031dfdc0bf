import fc from 'fast-check';
import { simpleParser } from 'mailparser';
import MailComposer from 'nodemailer/lib/mail-composer';
import { expect, test } from 'vitest';
import { inOnePiece } from '../../src/mail/whole.ts';

const piece = fc.oneof(
  fc.string({ unit: 'grapheme' }),
  fc.string(),
  fc.constantFrom('\n', '\r\n', '\r', ' \n', '\t', '\n.\n', '=3D', '--', '注文'.repeat(60), 'long '.repeat(300)),
);
const words = fc.array(piece, { minLength: 1 }).map((pieces) => `a${pieces.join('')}\n`);
const optional = fc.record(
  {
    cc: fc.array(fc.record({ name: fc.string({ unit: 'grapheme' }), address: fc.constant('c@example.com') })),
    replyTo: fc.constant('replies+1@example.com'),
    inReplyTo: fc.constant('<2@example.com>'),
    references: fc.constant(['<2@example.com>', '<3@example.com>']),
  },
  { requiredKeys: [] },
);

async function read(raw) {
  const { text, html, headers } = await simpleParser(raw, { skipTextToHtml: true });
  const { date, 'content-type': type, ...same } = Object.fromEntries(headers);
  return { text, html, dated: date instanceof Date, type: type.value, ...same };
}

test('a mail in one piece reads as the one that Nodemailer streams', async () => {
  const same = fc.asyncProperty(words, words, words, optional, async (subject, text, html, more) => {
    const options = (fix = String) => ({
      from: 'a@example.com',
      to: 'b@example.com',
      messageId: '<1@example.com>',
      headers: { 'Auto-Submitted': 'auto-generated' },
      ...more,
      subject,
      text: fix(text),
      html: fix(html),
    });
    // Nodemailer leaves some lone CRs to its SMTP client, which makes line breaks of them.
    const streamed = new MailComposer(options((body) => body.replace(/\r(?!\n)/g, '\n'))).compile().build();
    const { raw } = inOnePiece(options());
    expect(await read(raw)).toEqual(await read(await streamed));
    expect(raw.toString('latin1')).not.toMatch(/[^\r]\n|[^\n]{1000}|[\x80-\xff]/);
  });
  await fc.assert(same, { seed: 1, numRuns: 300 });
});
