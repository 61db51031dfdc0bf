import { once } from 'node:events';
import { mkdir, readdir, rename, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';
import { choosePort, LOOPBACK } from './ports.ts';

export interface ArrivedMail {
  id: string;
  to: string[];
  subject: string;
}

export interface MailboxOptions {
  dir: string;
  port?: number;
  onMail?: (mail: ArrivedMail) => void;
}

export interface Mailbox {
  url: string;
  port: number;
  dir: string;
  stop(): Promise<void>;
}

/** Starts an SMTP server that passes nothing on, and keeps each mail as `<id>.eml` in `dir`. */
export async function startMailbox(options: MailboxOptions): Promise<Mailbox> {
  const dir = resolve(options.dir);
  await mkdir(dir, { recursive: true, mode: 0o700 });
  let lastId = Number((await listMail(dir))[0] ?? 0);

  async function keep(stream: Readable, to: string[]): Promise<void> {
    const mail = await buffer(stream);
    const id = String(++lastId);
    const file = mailFile(dir, id);
    // A copy's headers do not say who got it.
    const envelope = Buffer.from(`Delivered-To: ${to.join(', ')}\r\n`);
    // Renamed into place, so that whatever is listed is whole.
    await writeFile(`${file}.part`, [envelope, mail], { mode: 0o600 });
    await rename(`${file}.part`, file);
    options.onMail?.({ id, to, subject: (await simpleParser(mail)).subject ?? '' });
  }

  const server = new SMTPServer({
    disabledCommands: ['AUTH', 'STARTTLS'],
    disableReverseLookup: true,
    // A sender's pool keeps idle connections open, and stopping would wait for them.
    closeTimeout: 100,
    onData(stream, { envelope }, done) {
      const to = envelope.rcptTo.map(({ address }) => address);
      keep(stream, to).then(() => done(), done);
    },
  });
  // A sender that drops its connection is reported here, and is no failure of ours.
  server.on('error', () => {});

  const port = await choosePort(join(dir, '.port'), options.port);
  await once(server.listen(port, LOOPBACK), 'listening');
  return {
    url: `smtp://${LOOPBACK}:${port}`,
    port,
    dir,
    stop: () => new Promise((stopped) => server.close(() => stopped())),
  };
}

/** Ids, newest first. */
export async function listMail(dir: string): Promise<string[]> {
  const names = await readdir(dir);
  return names.flatMap((name) => name.match(/^\d+(?=\.eml$)/) ?? []).sort((a, b) => Number(b) - Number(a));
}

export function mailFile(dir: string, id: string): string {
  if (!/^\d+$/.test(id)) throw new Error(`"${id}" is not the number of a mail.`);
  return join(dir, `${id}.eml`);
}
