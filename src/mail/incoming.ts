import { type ParsedMail, simpleParser } from 'mailparser';
import { isAddress } from '../definitions/addresses.ts';
import { ownWords, type Sender, type Words } from '../rules/reply/index.ts';
import { htmlLines } from './incoming-html.ts';
import { headerValues, judgeMail, type Verdict } from './incoming-kind.ts';

export const MAX_MAIL_BYTES = 25 * 1024 * 1024;

export interface Envelope {
  /** '' is the null sender, and undefined is unknown. */
  from?: string;
  to?: string[];
}

export interface Reference {
  request: string;
  token: string;
}

export interface Incoming extends Verdict {
  /** Bare and in lower case; '' unless there is exactly one. */
  from: string;
  messageId?: string;
  subject: string;
  /** The most trustworthy first. */
  references: Reference[];
  parts: Words[];
}

// Any 18 digits fit a bigint.
const REFERENCE = /(?<![0-9a-z])\d{1,18}-[0-9a-f]{32}(?![0-9a-z])/gi;
const MAX_REFERENCES = 20;

const storable = (text: string): string =>
  text
    .slice(0, 5000)
    .replace(/[\s\0]+/g, ' ')
    .trim()
    .slice(0, 1000)
    .toWellFormed();

const found = (text: string): string[] => text.match(REFERENCE) ?? [];

function referencesIn(texts: string[]): Reference[] {
  const all = new Set(texts.flatMap(found).map((reference) => reference.toLowerCase()));
  return [...all].slice(0, MAX_REFERENCES).map((reference) => {
    const [request = '', token = ''] = reference.split('-');
    return { request, token };
  });
}

function referringHeaders(mail: ParsedMail): string[] {
  return [
    ...['to', 'cc', 'delivered-to', 'x-original-to'].flatMap((name) => headerValues(mail, name)),
    // A button puts its reference last, after a subject that may hold a row's values.
    ...found(mail.subject ?? '').reverse(),
    ...headerValues(mail, 'in-reply-to'),
    ...headerValues(mail, 'references').flatMap(found).reverse(),
  ];
}

function returnedMail(mail: ParsedMail, texts: string[]): string[] {
  const copies = mail.attachments.filter(({ contentType }) => /^(message|text)\//.test(contentType));
  return [...copies.map(({ content }) => content.toString('utf8', 0, 100_000)), ...texts];
}

function senderOf(mail: ParsedMail): Sender | undefined {
  const [author, ...others] = mail.from?.value ?? [];
  const alone = others.length === 0 && headerValues(mail, 'from').length === 1;
  if (!alone || !author?.address || !isAddress(author.address)) return undefined;
  return { name: author.name, address: author.address.toLowerCase() };
}

/** Says who or what sent a mail, which requests it may be about, and what its sender wrote. It never rejects. */
export async function parseIncoming(raw: Buffer, envelope: Envelope, banners: string[]): Promise<Incoming> {
  const recipients = envelope.to ?? [];
  let mail: ParsedMail;
  try {
    mail = await simpleParser(raw, {
      ignoreEmbedded: true,
      keepDeliveryStatus: true,
      keepCidLinks: true,
      skipHtmlToText: true,
      skipTextToHtml: true,
      checksumAlgo: false,
      maxHeadSize: 256 * 1024,
      maxChildNodes: 200,
    });
  } catch (error) {
    const detail = storable(`not readable as mail: ${(error as Error).message}`);
    return { from: '', subject: '', kind: 'robot', detail, references: referencesIn(recipients), parts: [] };
  }
  const texts = [mail.text ?? '', htmlLines(mail.html || '')].filter((text) => text.trim() !== '');
  const { kind, detail } = judgeMail(mail, envelope.from, texts[0] ?? '');
  const sender = senderOf(mail);
  return {
    from: sender?.address ?? '',
    messageId: mail.messageId && storable(mail.messageId),
    subject: storable(mail.subject ?? ''),
    kind,
    detail: detail === undefined ? undefined : storable(detail) || 'no reason was given',
    references: referencesIn([
      ...recipients,
      ...referringHeaders(mail),
      ...(kind === 'bounce' ? returnedMail(mail, texts) : []),
    ]),
    parts: texts.map((text) => ownWords(text, banners, sender, mail.subject)),
  };
}
