import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';
import { expect } from 'vitest';

export const refusal = (responseCode, message) => Object.assign(new Error(message), { responseCode });

/** A real SMTP server. `onRecipient` and `onMail` let a test refuse, defer or stall. */
export class Mailbox {
  mails = [];
  port = 0;
  onRecipient = (_address) => undefined;
  onMail = async (_mail) => undefined;
  #server;

  async start(options = {}) {
    this.#server = new SMTPServer({
      disabledCommands: ['AUTH', 'STARTTLS'],
      disableReverseLookup: true,
      closeTimeout: 1,
      onRcptTo: ({ address }, _session, done) => done(this.onRecipient(address)),
      onData: (stream, { envelope }, done) => {
        const recipients = envelope.rcptTo.map(({ address }) => address);
        buffer(stream)
          .then(async (raw) => {
            const mail = { ...(await simpleParser(raw, { skipTextToHtml: true })), recipients, raw };
            this.mails.push(mail);
            await this.onMail(mail);
          })
          .then(() => done(), done);
      },
      ...options,
    }).on('error', () => {});
    const listener = this.#server.listen(this.port, '127.0.0.1');
    await once(listener, 'listening');
    this.port = listener.address().port;
    return this;
  }

  stop() {
    return new Promise((stopped) => this.#server.close(stopped));
  }

  hangUp() {
    for (const connection of this.#server.connections) connection._socket.destroy();
  }

  about(subject) {
    return this.mails.filter((mail) =>
      subject instanceof RegExp ? subject.test(mail.subject) : mail.subject?.includes(subject),
    );
  }

  /** Waits until there are so many mails with this in their subject. */
  async waitFor(subject, count = 1) {
    await expect
      .poll(() => this.about(subject).length, { message: `mail about ${subject}` })
      .toBeGreaterThanOrEqual(count);
    return this.about(subject);
  }
}
