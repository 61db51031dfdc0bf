import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import type { Readable } from 'node:stream';
import { domainToASCII } from 'node:url';
import { generate } from 'selfsigned';
import { SMTPServer } from 'smtp-server';
import { type Envelope, MAX_MAIL_BYTES } from './incoming.ts';

const MAX_CLIENTS = 100;
/** For all mail together that is being received or stored. */
const MAX_HELD_BYTES = 4 * MAX_MAIL_BYTES;
const MAX_RECIPIENTS = 100;

export interface ListenerOptions {
  host: string;
  port: number;
  /** The one address that mail is taken for, with or without a plus part. */
  address: string;
  tls?: { key: Buffer; cert: Buffer };
  deliver(raw: Buffer, envelope: Required<Envelope>): Promise<void>;
}

export interface Listener {
  port: number;
  stop(): Promise<void>;
}

const refusal = (responseCode: number, message: string): Error => Object.assign(new Error(message), { responseCode });

function isFor(recipient: string, address: string): boolean {
  const [local = '', domain = '', ...more] = recipient.toLowerCase().split('@');
  const [ownLocal, ownDomain = ''] = address.toLowerCase().split('@');
  if (more.length > 0 || (domainToASCII(domain) || domain) !== (domainToASCII(ownDomain) || ownDomain)) return false;
  return local === ownLocal || local.startsWith(`${ownLocal}+`);
}

/** The key that smtp-server would fall back on is published with it. */
async function ownCertificate(name: string): Promise<{ key: string; cert: string }> {
  const made = await generate([{ name: 'commonName', value: name }], { keySize: 2048, algorithm: 'sha256' });
  return { key: made.private, cert: made.cert };
}

/** Takes replies over SMTP. A mail is acknowledged only once `deliver` has stored it. */
export async function startListener({ host, port, address, tls, deliver }: ListenerOptions): Promise<Listener> {
  const receiving = new Set<Promise<void>>();
  const sending = new WeakSet<object>();
  let held = 0;

  async function receive(stream: Readable, envelope: Required<Envelope>): Promise<void> {
    const chunks: Buffer[] = [];
    let size = 0;
    let kept = 0;
    const release = (): void => {
      held -= kept;
      kept = chunks.length = 0;
    };
    try {
      // SMTP has no answer before the end of the data, so what cannot be kept is read and dropped.
      for await (const chunk of stream as AsyncIterable<Buffer>) {
        const whole = kept === size;
        size += chunk.length;
        if (whole && size <= MAX_MAIL_BYTES && held + chunk.length <= MAX_HELD_BYTES) {
          chunks.push(chunk);
          kept += chunk.length;
          held += chunk.length;
        } else release();
      }
      if (size > MAX_MAIL_BYTES) throw refusal(552, `A mail may have at most ${MAX_MAIL_BYTES} bytes`);
      if (kept < size) throw refusal(452, 'Too much mail at once; try again later');
      try {
        await deliver(Buffer.concat(chunks.splice(0)), envelope);
      } catch {
        // The cause may name our hosts, and is not the sender's business.
        throw refusal(451, 'The mail could not be stored; try again later');
      }
    } finally {
      release();
    }
  }

  /** Refusing the newest would let idle connections keep every reply out. Whoever is closed has had no 250, and tries again. */
  function makeRoom(newest: object): void {
    const others = [...server.connections].filter(({ session, _closing }) => session !== newest && !_closing);
    if (others.length < MAX_CLIENTS) return;
    const oldest = others.find(({ session }) => !sending.has(session)) ?? others[0];
    oldest?.send(421, 'Too many connections; try again later');
  }

  const server: SMTPServer = new SMTPServer({
    ...(tls ?? (await ownCertificate('rowbell'))),
    size: MAX_MAIL_BYTES,
    disabledCommands: ['AUTH'],
    disableReverseLookup: true,
    // A sender that is cut off has had no 250, and tries again.
    closeTimeout: 1000,
    onConnect(session, done) {
      makeRoom(session);
      done();
    },
    onRcptTo(recipient, { envelope }, done) {
      if (!isFor(recipient.address, address)) return done(refusal(550, 'No such recipient here'));
      done(envelope.rcptTo.length < MAX_RECIPIENTS ? undefined : refusal(452, 'Too many recipients'));
    },
    onData(stream, session, done) {
      const { envelope } = session;
      sending.add(session);
      const from = envelope.mailFrom ? envelope.mailFrom.address : '';
      const work = receive(stream, { from, to: envelope.rcptTo.map((each) => each.address) })
        .then(() => done(), done)
        .finally(() => receiving.delete(work) && sending.delete(session));
      receiving.add(work);
    },
  });
  // A sender that drops its connection is reported here, and is no failure of ours.
  server.on('error', () => {});
  const socket = server.listen(port, host);
  await once(socket, 'listening');
  return {
    port: (socket.address() as AddressInfo).port,
    async stop() {
      await new Promise<void>((stopped) => server.close(() => stopped()));
      await Promise.all(receiving);
    },
  };
}
