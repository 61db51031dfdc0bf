import { createServer } from 'node:net';
import { createTransport } from 'nodemailer';
import MailComposer from 'nodemailer/lib/mail-composer';

let portsGiven = 0;

/** From this process's own hundred, below those that the system hands out: one of these could go to another server before it is used. */
export function freePort() {
  const port = 11_000 + (process.pid % 200) * 100 + (portsGiven++ % 100);
  return new Promise((resolve, reject) => {
    const server = createServer().on('error', (error) =>
      error.code === 'EADDRINUSE' ? resolve(freePort()) : reject(error),
    );
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(port)));
  });
}

/** The bytes of a reply as a mail client would write it, quoting the request. */
export function replyTo(mail, words, { from = mail.recipients[0], ...more } = {}) {
  const text = `${words}\n\nOn 3 March 2027, ${mail.from.text} wrote:\n${mail.text.replace(/^/gm, '> ')}`;
  return new MailComposer({
    from,
    to: mail.replyTo.text,
    subject: `Re: ${mail.subject}`,
    inReplyTo: mail.messageId,
    text,
    ...more,
  })
    .compile()
    .build();
}

export function sendRaw(port, raw, envelope = {}) {
  return createTransport({ host: '127.0.0.1', port, ignoreTLS: true }).sendMail({
    raw,
    envelope: { from: 'someone@example.com', to: 'replies@example.com', ...envelope },
  });
}

export const requestIdOf = (mail) => /(?:request|Anfrage) (\d+)\./.exec(mail.text)[1];
