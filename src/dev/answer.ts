import { readFile } from 'node:fs/promises';
import { type AddressObject, simpleParser } from 'mailparser';
import { createTransport, type SendMailOptions } from 'nodemailer';
import { NotFound, UsageError } from '../base/problem.ts';
import { parseHostPort } from '../definitions/project/settings.ts';
import { REFERENCE } from '../rules/reply/index.ts';
import type { LocalMail, LocalMailbox } from '../web/local-mailbox.ts';
import { listMail, mailFile } from './mailbox.ts';

function addresses(field: AddressObject | AddressObject[] | undefined): string[] {
  return [field ?? []].flat().flatMap(({ value }) => value.flatMap(({ address }) => address ?? []));
}

type Answered = Pick<LocalMail, 'at' | 'from' | 'replyTo' | 'messageId' | 'subject' | 'text'>;

/** A reply as a mail client would write it, quoting the mail. */
export function replyTo(mail: Answered, words: string, from?: string): SendMailOptions {
  return {
    from,
    to: mail.replyTo,
    subject: `Re: ${mail.subject}`,
    inReplyTo: mail.messageId,
    references: mail.messageId,
    text: `${words}\n\nOn ${mail.at.toUTCString()}, ${mail.from} wrote:\n${mail.text.trimEnd().replace(/^/gm, '> ')}\n`,
  };
}

/** Reads the local mailbox, and replies by SMTP to the real gateway. */
export function localMailbox(dir: string, gateway: string | undefined): LocalMailbox {
  async function read(id: string): Promise<LocalMail> {
    if (!(await listMail(dir)).includes(id)) throw new NotFound(`There is no mail "${id}" in the local mailbox.`);
    const mail = await simpleParser(await readFile(mailFile(dir, id)), { skipTextToHtml: true });
    return {
      id,
      at: mail.date ?? new Date(0),
      from: addresses(mail.from)[0] ?? '',
      recipients: addresses((mail.headers.get('delivered-to') as AddressObject | undefined) ?? mail.to),
      to: addresses(mail.to),
      cc: addresses(mail.cc),
      // Only a request's own Reply-To leads back to Rowbell.
      replyTo: mail.messageId?.match(REFERENCE) ? addresses(mail.replyTo)[0] : undefined,
      messageId: mail.messageId,
      subject: mail.subject ?? '',
      text: mail.text ?? '',
      html: mail.html || '',
      attachments: mail.attachments.map(({ filename = 'attachment', content }) => ({ filename, content })),
    };
  }

  return {
    read,
    list: async (limit) => Promise.all((await listMail(dir)).slice(0, limit).map(read)),
    async reply(id, words, from) {
      const mail = await read(id);
      if (!mail.replyTo || !gateway) throw new UsageError(`Mail ${id} is not a request, so it takes no answer.`);
      await createTransport({ ...parseHostPort(gateway), ignoreTLS: true }).sendMail(
        replyTo(mail, words, from || mail.to[0]),
      );
    },
  };
}
