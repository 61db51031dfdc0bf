import { UsageError } from '../base/problem.ts';
import { readMarker } from '../dev/marker.ts';
import { define, type Register } from './invocation.ts';
import { fields, paragraphs, table } from './output.ts';

export const register: Register = (program, cli) => {
  define(program, 'mailbox', 'mailbox 3 --reply APPROVE')
    .option('--reply <text>', 'answer it, as a mail client would')
    .option('--from <address>', 'who answers (default: its first recipient)')
    .action(async (id, { reply, from }) => {
      const marker = readMarker(cli.configuration.dir);
      if (!marker?.mailbox)
        throw new UsageError('The local mailbox is there only while `rowbell dev` runs, and not with --live.');
      const { localMailbox } = await import('../dev/answer.ts');
      const mailbox = localMailbox(marker.mailbox, marker.settings.inbound?.smtp);
      if (id === undefined) {
        if (reply !== undefined) throw new UsageError('Name the mail to answer: rowbell mailbox 3 --reply APPROVE');
        const mails = (await mailbox.list(50)).map(({ id, at, recipients: to, subject, replyTo }) => ({
          id,
          at,
          to,
          subject,
          request: replyTo !== undefined,
        }));
        return cli.print(mails, () =>
          table(
            ['mail', 'at', 'to', 'subject', ''],
            mails.map((mail) => [
              mail.id,
              cli.time(mail.at),
              mail.to.join(', '),
              mail.subject,
              mail.request ? 'takes an answer' : '',
            ]),
          ),
        );
      }
      if (reply !== undefined) {
        await mailbox.reply(id, reply, from);
        return cli.print(
          { id, replied: true },
          () => 'The reply is delivered. To see what became of it: rowbell requests',
        );
      }
      const { attachments, ...mail } = await mailbox.read(id);
      const names = attachments.map(({ filename }) => filename);
      cli.print({ ...mail, attachments: names }, () =>
        paragraphs(
          fields({ To: mail.to.join(', '), Cc: mail.cc.join(', '), Subject: mail.subject, Attached: names.join(', ') }),
          mail.text,
        ),
      );
    });
};
