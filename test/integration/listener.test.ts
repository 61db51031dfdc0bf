import { once } from 'node:events';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { connect as connectTls } from 'node:tls';
import { generate } from 'selfsigned';
import { expect, onTestFinished, test } from 'vitest';
import { MAX_MAIL_BYTES } from '../../src/mail/incoming.ts';
import { startListener } from '../../src/mail/listener.ts';

const MAIL = 'Subject: Re: Order\r\n\r\nAPPROVE\r\n';
const filler = (bytes) => `${'x'.repeat(998)}\r\n`.repeat(Math.ceil(bytes / 1000));

async function listen(options = {}) {
  const delivered = [];
  const deliver = async (raw, envelope) => void delivered.push({ text: raw.toString(), ...envelope });
  const listener = await startListener({
    host: '127.0.0.1',
    port: 0,
    address: 'replies@example.com',
    deliver,
    ...options,
  });
  onTestFinished(() => listener.stop());
  return { ...listener, delivered };
}

function talk(socket) {
  onTestFinished(() => void socket.destroy());
  const lines = createInterface({ input: socket })[Symbol.asyncIterator]();
  async function hear() {
    const { value = '' } = await lines.next();
    return value[3] === '-' ? `${value}\n${await hear()}` : value;
  }
  function say(line) {
    socket.write(`${line}\r\n`);
    return hear();
  }
  async function begin(from = 'ann@example.com', to = 'replies@example.com') {
    for (const line of [`MAIL FROM:<${from}>`, `RCPT TO:<${to}>`, 'DATA']) await say(line);
  }
  async function send(text, from, to) {
    await begin(from, to);
    return say(`${text}.`);
  }
  return { socket, hear, say, begin, send };
}

async function dial({ port }) {
  const client = talk(connect(port, '127.0.0.1'));
  const greeting = await client.hear();
  return { ...client, greeting, offers: greeting.startsWith('220') ? await client.say('EHLO test') : '' };
}

async function secure(listener) {
  const { socket, say } = await dial(listener);
  await say('STARTTLS');
  const tls = connectTls({ socket, rejectUnauthorized: false });
  await once(tls, 'secureConnect');
  return { ...talk(tls), fingerprint: tls.getPeerCertificate().fingerprint };
}

test('a mail is handed over with its envelope, the null sender included', async () => {
  const listener = await listen();
  const client = await dial(listener);
  expect(await client.send(MAIL, '', 'Replies+12-AB@EXAMPLE.com')).toMatch(/^250/);
  expect(listener.delivered).toEqual([{ text: MAIL, from: '', to: ['Replies+12-AB@EXAMPLE.com'] }]);
});

test('nothing is relayed, and nobody can log in', async () => {
  const client = await dial(await listen());
  expect(client.offers).not.toContain('AUTH');
  await client.say('MAIL FROM:<ann@example.com>');
  for (const to of ['raj@example.com', 'replies@example.org', 'replies2@example.com', 'replies@a.example.com'])
    expect(await client.say(`RCPT TO:<${to}>`)).toMatch(/^550/);
});

test('a mail that cannot be stored is deferred, without saying why', async () => {
  const client = await dial(await listen({ deliver: () => Promise.reject(new Error('db.internal is down')) }));
  expect(await client.send(MAIL)).toMatch(/^451 (?!.*internal)/);
});

test('an oversize mail is refused, declared or not, and the next is taken', async () => {
  const listener = await listen();
  const client = await dial(listener);
  expect(await client.say(`MAIL FROM:<ann@example.com> SIZE=${MAX_MAIL_BYTES + 1}`)).toMatch(/^552/);
  expect(await client.send(filler(MAX_MAIL_BYTES + 1))).toMatch(/^552/);
  expect(await client.send(MAIL)).toMatch(/^250/);
  expect(listener.delivered).toHaveLength(1);
});

test('mail is acknowledged only once stored, and more is deferred while too much is held', async () => {
  const stores = [];
  const listener = await listen({ deliver: () => new Promise((stored) => stores.push(stored)) });
  const large = filler(MAX_MAIL_BYTES - 2000);
  const answers = [];
  for (let count = 1; count <= 4; count++) {
    (await dial(listener)).send(large).then((answer) => answers.push(answer.slice(0, 3)));
    await expect.poll(() => stores.length, { timeout: 30_000 }).toBe(count);
  }
  expect(await (await dial(listener)).send(filler(100_000))).toMatch(/^452/);
  expect(answers).toEqual([]);
  for (const stored of stores) stored();
  await expect.poll(() => answers, { timeout: 30_000 }).toEqual(['250', '250', '250', '250']);
});

test('half a mail is not handed over', async () => {
  const listener = await listen();
  const client = await dial(listener);
  await client.begin();
  client.socket.end(MAIL);
  await once(client.socket, 'close');
  await listener.stop();
  expect(listener.delivered).toEqual([]);
});

test('past the limit of clients, the oldest idle one is told to come back', async () => {
  const listener = await listen();
  const oldest = await dial(listener);
  await Promise.all(Array.from({ length: 100 }, () => dial(listener)));
  expect(await oldest.hear()).toMatch(/^421/);
});

test('STARTTLS uses the given certificate, or else one of its own', async () => {
  const given = await generate();
  const listener = await listen({ tls: { key: Buffer.from(given.private), cert: Buffer.from(given.cert) } });
  expect((await secure(listener)).fingerprint.toLowerCase()).toBe(given.fingerprint.toLowerCase());

  const [one, other] = [await secure(await listen()), await secure(await listen())];
  expect(one.fingerprint).not.toBe(other.fingerprint);
  await one.say('EHLO test');
  expect(await one.send(MAIL)).toMatch(/^250/);
});

test('a port that is taken is an error', async () => {
  await expect(listen({ port: (await listen()).port })).rejects.toThrow('EADDRINUSE');
});

test('idle connections keep no reply out', async () => {
  const { port, delivered } = await listen();
  await Promise.all(Array.from({ length: 120 }, () => talk(connect(port, '127.0.0.1')).hear()));
  const client = talk(connect(port, '127.0.0.1'));
  expect(await client.hear()).toMatch(/^220/);
  await client.say('EHLO example.com');
  expect([await client.send(MAIL), delivered.length]).toEqual([expect.stringMatching(/^250/), 1]);
});
