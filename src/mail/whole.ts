import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import type { SendMailOptions, Transporter } from 'nodemailer';
import MimeNode from 'nodemailer/lib/mime-node';
import * as qp from 'nodemailer/lib/qp';

/** All that `inOnePiece` writes. */
export interface Composed
  extends Pick<
    SendMailOptions,
    'envelope' | 'messageId' | 'from' | 'to' | 'cc' | 'subject' | 'references' | 'replyTo' | 'inReplyTo'
  > {
  text: string;
  html: string;
  headers: Record<string, string>;
}

/** SMTP carries ASCII as it is, in lines of less than 1,000 bytes. */
const NEEDS_ENCODING = /[^\t\r\n -~]|^.{900}/m;

/**
 * A mail of text and HTML in one piece, with its headers and bodies encoded by Nodemailer. Left to itself, Nodemailer builds
 * a tree of parts and sends it through several streams and as many writes, which slows a large batch.
 */
export function inOnePiece(mail: Composed): SendMailOptions {
  const { envelope, messageId, text, html, from, to, cc, subject, references, replyTo, inReplyTo, headers } = mail;
  const root = new MimeNode('multipart/alternative', { baseBoundary: randomUUID().slice(-12) });
  const fields = {
    from,
    to,
    cc,
    subject,
    references,
    'reply-to': replyTo,
    'in-reply-to': inReplyTo,
    'message-id': messageId,
  };
  for (const [name, value] of Object.entries({ ...headers, ...fields }))
    if (value) root.setHeader(name, value as string);
  const lines = [root.buildHeaders(), ''];
  for (const [type, body] of Object.entries({ plain: text, html })) {
    const content = body.replace(/\r\n?|\n/g, '\r\n');
    const encode = NEEDS_ENCODING.test(content);
    lines.push(
      `--${root.boundary}`,
      `Content-Type: text/${type}; charset=utf-8`,
      `Content-Transfer-Encoding: ${encode ? 'quoted-printable' : '7bit'}`,
      '',
      encode ? qp.wrap(qp.encode(content), 76) : content,
    );
  }
  return { envelope, messageId, raw: Buffer.from([...lines, `--${root.boundary}--`, ''].join('\r\n')) };
}

/** A Nodemailer plugin. A mail in one piece that needs no signature can do without the streams that it would pass through. */
export const sendAsItIs: Parameters<Transporter['use']>[1] = ({ data: { raw, dkim }, message }, done) => {
  if (raw && !dkim)
    message.createReadStream = () =>
      new Readable({
        read() {
          this.push(raw);
          this.push(null);
        },
      });
  done();
};
