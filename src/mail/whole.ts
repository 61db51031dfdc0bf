import type { SendMailOptions } from 'nodemailer';
import * as base64 from 'nodemailer/lib/base64';
import MailComposer from 'nodemailer/lib/mail-composer';
import type MimeNode from 'nodemailer/lib/mime-node';
import * as qp from 'nodemailer/lib/qp';

function written(part: MimeNode): string {
  const headers = `${part.buildHeaders()}\r\n\r\n`;
  if (part.multipart) {
    const children = part.childNodes.map((child) => `--${part.boundary}\r\n${written(child)}\r\n`);
    return `${headers}${children.join('')}--${part.boundary}--\r\n`;
  }
  const text = (part.content as string).replace(/\r\n?|\n/g, '\r\n');
  const encoding = part.getHeader('Content-Transfer-Encoding');
  if (encoding === 'base64') return headers + base64.wrap(base64.encode(text), 76);
  return headers + (encoding === 'quoted-printable' ? qp.wrap(qp.encode(text), 76) : text);
}

/**
 * A mail of text and HTML, composed and encoded by Nodemailer, in one piece. Left to itself, Nodemailer sends it through
 * several streams and as many writes, which slows a large batch.
 */
export function inOnePiece(options: SendMailOptions): SendMailOptions {
  const { envelope, messageId } = options;
  return { envelope, messageId, raw: Buffer.from(written(new MailComposer(options).compile())) };
}
