import { type ParsedMail, simpleParser } from 'mailparser';
import { type Address, isAddress } from '../base/addresses.ts';
import { REFERENCE, type Written } from '../rules/reply/index.ts';
import { htmlLines } from './incoming-html.ts';
import { headerValues, judgeMail, returnedMail, type Verdict, vouchingServers } from './incoming-kind.ts';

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

/** The sender's address is bare and in lower case, and '' unless there is exactly one. */
export interface Incoming extends Verdict, Written {
  messageId?: string;
  /** The most trustworthy first. */
  references: Reference[];
  /** The servers that passed it under DMARC. */
  vouchedBy: string[];
}

const NOBODY: Address = { name: '', address: '' };
/** These only prove who wrote it. */
const SEALS = /^application\/(x-)?(pkcs7-signature|pgp-signature|pgp-keys)$/;
const MAX_ATTACHMENTS = 20;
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

function senderOf(mail: ParsedMail): Address {
  const [author, ...others] = mail.from?.value ?? [];
  const alone = others.length === 0 && headerValues(mail, 'from').length === 1;
  if (!alone || !author?.address || !isAddress(author.address)) return NOBODY;
  return { name: storable(author.name).slice(0, 200).toWellFormed(), address: author.address.toLowerCase() };
}

/** Says who or what sent a mail, which requests it may be about, and what its sender wrote. It never rejects. */
export async function parseIncoming(raw: Buffer, envelope: Envelope): Promise<Incoming> {
  const recipients = envelope.to ?? [];
  let mail: ParsedMail;
  try {
    mail = await simpleParser(raw, {
      ignoreEmbedded: true,
      keepDeliveryStatus: true,
      keepCidLinks: true,
      skipHtmlToText: true,
      skipTextToHtml: true,
      checksumAlgo: 'sha256',
      maxHeadSize: 256 * 1024,
      maxChildNodes: 200,
    });
  } catch (error) {
    const detail = storable(`not readable as mail: ${(error as Error).message}`);
    const nothing = { sender: NOBODY, subject: '', parts: [], attachments: [], vouchedBy: [] };
    return { ...nothing, kind: 'robot', detail, references: referencesIn(recipients) };
  }
  const texts = [mail.text ?? '', htmlLines(mail.html || '')].filter((text) => text.trim() !== '');
  const { kind, detail } = judgeMail(mail, envelope.from, texts[0] ?? '');
  const sender = senderOf(mail);
  return {
    sender,
    messageId: mail.messageId && storable(mail.messageId),
    subject: storable(mail.subject ?? ''),
    kind,
    detail: detail === undefined ? undefined : storable(detail) || 'no reason was given',
    references: referencesIn([
      ...recipients,
      ...referringHeaders(mail),
      ...(kind === 'bounce' ? returnedMail(mail, texts) : []),
    ]),
    parts: texts,
    attachments: mail.attachments
      .filter(({ contentType }) => !SEALS.test(contentType))
      .slice(0, MAX_ATTACHMENTS)
      .map(({ filename, contentType, checksum }) => ({ name: storable(filename ?? contentType), checksum })),
    vouchedBy: vouchingServers(mail, sender.address),
  };
}
