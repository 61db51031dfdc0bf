import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { httpClient } from '../../src/base/http.ts';
import { ImapInbox } from '../../src/mail/imap.ts';
import { MAX_MAIL_BYTES } from '../../src/mail/incoming.ts';
import { Mailer } from '../../src/mail/mailer.ts';
import { AccessTokens } from '../../src/mail/oauth.ts';
import { run } from '../harness/base-project.ts';
import { compiled } from '../harness/compiled.mjs';
import { startDovecot } from '../harness/dovecot.ts';
import { Mailbox } from '../harness/mailbox.ts';

const mail = (subject) => `Subject: ${subject}\r\n\r\nAPPROVE\r\n`;
const daysAgo = (days) => new Date(Math.floor(Date.now() / 1000) * 1000 - days * 86_400_000);

async function dovecot(options) {
  const server = await startDovecot(options);
  onTestFinished(() => server.stop());
  return server;
}

function open(url, options = {}) {
  const taken = [];
  const deliver = async (raw) => void taken.push(/Subject: (\w+)/.exec(raw)[1]);
  const inbox = new ImapInbox({ url, deliver, ...options });
  onTestFinished(() => inbox.close());
  return { taken, drain: () => inbox.drain() };
}

async function serve(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Gives out tokens for a refresh token that works once, and vouches for the latest. */
async function tokenServer() {
  const state = { issued: 0, valid: undefined };
  const port = await serve(
    createHttpServer(async (request, response) => {
      const form = new URLSearchParams(await text(request));
      const answer = (status, body) =>
        response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
      if (request.url === '/introspect')
        return form.get('token') === state.valid
          ? answer(200, { active: true, email: 'replies@example.com' })
          : answer(401, { active: false });
      if (form.get('refresh_token') !== `refresh-${state.issued}`) return answer(400, { error: 'invalid_grant' });
      state.valid = `access-${++state.issued}`;
      answer(200, { access_token: state.valid, refresh_token: `refresh-${state.issued}`, expires_in: 3600 });
    }),
  );
  const settings = { token_url: `http://127.0.0.1:${port}/token`, client_id: 'rowbell', refresh_token: 'refresh-0' };
  return { state, settings, introspectionUrl: `http://127.0.0.1:${port}/introspect` };
}

function tokensFor(settings) {
  let latest;
  return new AccessTokens(settings, httpClient({}), async (configured, use) => {
    latest = (await use(latest ?? configured)) ?? latest;
  });
}

/** Stands before the server. `alter` gives what the client hears of each of its answers. */
async function proxy(url, alter) {
  const through = new URL(url);
  const target = Number(through.port);
  through.port = await serve(
    createServer((client) => {
      const server = connect(target, '127.0.0.1');
      client.pipe(server).on('data', (data) => client.write(alter(data.toString('latin1')), 'latin1'));
      for (const socket of [client, server])
        socket.on('error', () => {}).on('close', () => [client.destroy(), server.destroy()]);
    }),
  );
  return through.href;
}

test('mail is taken oldest first with its time of arrival, once, and marked read', async () => {
  const server = await dovecot();
  const [earlier, later] = [daysAgo(40), daysAgo(1)];
  await server.deliver(mail('later'), { at: later });
  await server.deliver(mail('earlier'), { at: earlier });
  const seen = [];
  const inbox = open(server.url, { deliver: async (raw, { receivedAt }) => void seen.push([String(raw), receivedAt]) });
  await inbox.drain();
  await inbox.drain();
  expect(seen).toEqual([
    [mail('earlier'), earlier],
    [mail('later'), later],
  ]);
  expect(await server.unread()).toBe(0);
  await server.deliver(mail('new'));
  await inbox.drain();
  expect(seen).toHaveLength(3);
});

test('mail stays unread while it cannot be stored, and so does all after it', async () => {
  const server = await dovecot();
  for (const subject of ['one', 'two']) await server.deliver(mail(subject));
  let down = true;
  const inbox = open(server.url, {
    deliver: () => (down ? Promise.reject(new Error('store down')) : Promise.resolve()),
  });
  await expect(inbox.drain()).rejects.toThrow('store down');
  expect(await server.unread()).toBe(2);
  down = false;
  await inbox.drain();
  expect(await server.unread()).toBe(0);
});

test('recent mail that a person read first is still taken, and not again after a restart', async () => {
  const server = await dovecot();
  await server.deliver(mail('ancient'), { flags: ['\\Seen'], at: daysAgo(60) });
  await server.deliver(mail('opened'), { flags: ['\\Seen'] });
  const [first, second] = [open(server.url), open(server.url)];
  await first.drain();
  await second.drain();
  expect([first.taken, second.taken]).toEqual([['opened'], []]);
});

test('on a server that keeps no flags of ours, read mail is taken once by each process', async () => {
  const server = await dovecot();
  await server.deliver(mail('opened'), { flags: ['\\Seen'] });
  const url = await proxy(server.url, (data) => data.replace(' \\*)', ')'));
  const [first, second] = [open(url), open(url)];
  for (const inbox of [first, first, first, second]) await inbox.drain();
  expect([first.taken, second.taken]).toEqual([['opened'], ['opened']]);
});

test("the URL's path names the mailbox", async () => {
  const server = await dovecot();
  await server.visit((client) => client.mailboxCreate('Our replies'));
  await server.deliver(mail('filed'), { mailbox: 'Our replies' });
  await server.deliver(mail('other'));
  const inbox = open(`${server.url}/Our%20replies`);
  await inbox.drain();
  expect(inbox.taken).toEqual(['filed']);
});

test('oversize mail is reported and passed over', async () => {
  const server = await dovecot();
  await server.deliver(mail('huge') + `${'x'.repeat(998)}\r\n`.repeat(MAX_MAIL_BYTES / 1000 + 1));
  await server.deliver(mail('small'));
  const refused = [];
  const inbox = open(server.url, { onRefused: (why) => refused.push(why) });
  await inbox.drain();
  await inbox.drain();
  expect([inbox.taken, refused]).toEqual([['small'], [expect.stringContaining('over the limit')]]);
});

test('a wrong password is an error', async () => {
  const url = new URL((await dovecot()).url);
  url.password = 'wrong';
  await expect(open(url.href).drain()).rejects.toThrow(/authentication failed/i);
});

test('mail is taken again after the server restarts', async () => {
  const server = await dovecot();
  const inbox = open(server.url);
  await inbox.drain();
  await server.restart();
  await server.deliver(mail('after'));
  await inbox.drain().catch(inbox.drain);
  expect(inbox.taken).toEqual(['after']);
});

test('a connection that goes quiet fails the drain, and is replaced', async () => {
  const server = await dovecot();
  let quiet = false;
  const inbox = open(await proxy(server.url, (data) => (quiet ? '' : data)), { timeoutMs: 2000 });
  const drains = () => expect.poll(() => inbox.drain().then(() => true), { timeout: 30_000 }).toBe(true);
  await drains();
  await server.deliver(mail('waiting'));
  quiet = true;
  await expect(inbox.drain()).rejects.toThrow('IMAP');
  quiet = false;
  await drains();
  expect(inbox.taken).toContain('waiting');
});

test('IMAP logs in with OAuth2, and refreshes a token that is refused', async () => {
  const { state, settings, introspectionUrl } = await tokenServer();
  const server = await dovecot({ introspectionUrl });
  const url = new URL(server.url);
  url.password = '';
  const tokens = tokensFor(settings);
  await server.deliver(mail('one'));
  await open(url.href, { tokens }).drain();
  expect(await server.unread()).toBe(0);

  state.valid = 'revoked';
  await server.deliver(mail('two'));
  const inbox = open(url.href, { tokens });
  await expect(inbox.drain()).rejects.toThrow('IMAP');
  await inbox.drain();
  expect([inbox.taken, state.issued]).toEqual([['two'], 2]);
});

test('SMTP sends with OAuth2, and refreshes a token that is refused', async () => {
  const { state, settings } = await tokenServer();
  const logins = [];
  const mailbox = await new Mailbox().start({
    disabledCommands: ['STARTTLS'],
    authMethods: ['XOAUTH2'],
    allowInsecureAuth: true,
    onAuth({ username, accessToken }, _session, done) {
      logins.push([username, accessToken]);
      done(null, state.issued > 1 ? { user: username } : { data: { status: '401', schemes: 'bearer' } });
    },
  });
  onTestFinished(() => mailbox.stop());
  const url = `smtp://alerts%40example.com@127.0.0.1:${mailbox.port}`;
  const mailer = new Mailer({ url, from: 'alerts@example.com', connections: 1 }, tokensFor(settings));
  onTestFinished(() => mailer.close());
  const sent = await mailer.send({
    id: 'one',
    letter: { subject: 'Order', blocks: [{ text: 'Hello' }] },
    to: [{ name: '', address: 'ann@example.com' }],
    recipients: ['ann@example.com'],
  });
  expect(sent).toEqual({ accepted: ['ann@example.com'], refused: {}, deferred: {} });
  expect(logins).toEqual([
    ['alerts@example.com', 'access-1'],
    ['alerts@example.com', 'access-2'],
  ]);
});

test('Junk is read for mail that is ours, and left as it is', async () => {
  const server = await dovecot();
  await server.visit((client) => client.mailboxCreate('Junk'));
  await server.deliver(mail('filed'), { mailbox: 'Junk' });
  await server.deliver(mail('plain'));
  const taken = [];
  const inbox = open(server.url, {
    deliver: async (raw, { onlyIfOurs }) => void taken.push([/Subject: (\w+)/.exec(raw)[1], onlyIfOurs]),
  });
  await inbox.drain();
  await inbox.drain();
  expect(taken).toEqual([
    ['plain', undefined],
    ['filed', true],
  ]);
  expect((await server.visit((client) => client.status('Junk', { unseen: true }))).unseen).toBe(1);
});

test('a mail that cannot be stored holds up none behind it, and is told of once', async () => {
  const server = await dovecot();
  for (const subject of ['poison', 'fine']) await server.deliver(mail(subject));
  const [taken, told] = [[], []];
  const deliver = async (raw) =>
    raw.includes('poison') ? Promise.reject(new Error('no such character')) : void taken.push('fine');
  const inbox = open(server.url, { deliver, isAboutMail: () => true, onRefused: (why) => told.push(why) });
  await inbox.drain();
  await inbox.drain();
  expect([taken, told, await server.unread()]).toEqual([['fine'], [expect.stringContaining('no such character')], 1]);
});

test('after a second refused login the server is left alone for a minute', async () => {
  const url = Object.assign(new URL((await dovecot()).url), { password: 'wrong' });
  const inbox = open(url.href);
  for (const _ of [1, 2]) await expect(inbox.drain()).rejects.toThrow(/failed\.$/);
  await expect(inbox.drain()).rejects.toThrow(/The next try is in \d+s/);
});

test('a throttle is honoured', async () => {
  const throttled = 'BAD Request is throttled. Suggested Backoff Time: 90000 milliseconds';
  const inbox = open(await proxy((await dovecot()).url, (data) => data.replace(/OK (\[.*?\] )?Logged in/, throttled)), {
    timeoutMs: 2000,
  });
  await expect(inbox.drain()).rejects.toThrow('IMAP');
  await expect(inbox.drain()).rejects.toThrow(/The next try is in \d+s/);
});

test("a refused grant shows the provider's own words", async () => {
  const answer = JSON.stringify({
    error: 'invalid_client',
    error_description: 'AADSTS7000222: The secret is expired.',
  });
  const port = await serve(createHttpServer((_, response) => response.writeHead(401).end(answer)));
  await expect(tokensFor({ token_url: `http://127.0.0.1:${port}`, client_id: 'rowbell' }).get()).rejects.toThrow(
    'AADSTS7000222',
  );
});

test('EHLO gives a full name', async () => {
  const names = [];
  const mailbox = await new Mailbox().start({
    onMailFrom(_address, { hostNameAppearsAs }, done) {
      names.push(hostNameAppearsAs);
      done();
    },
  });
  onTestFinished(() => mailbox.stop());
  for (const name of [undefined, 'relay.example.com']) {
    const mailer = new Mailer({
      url: `smtp://127.0.0.1:${mailbox.port}`,
      from: 'alerts@example.com',
      connections: 1,
      name,
    });
    await mailer.sendOnce(['ann@example.com'], { subject: 'Hello', blocks: [] });
    mailer.close();
  }
  expect(names).toEqual([expect.stringMatching(/^[\w-]+(\.[\w-]+)+$/), 'relay.example.com']);
});

test('over TLS, it reads from a server whose certificate is trusted, and from no other', async () => {
  const server = await dovecot({ tls: true });
  const url = server.url.replace('imap:', 'imaps:').replace(/\d+$/, server.tlsPort);
  await server.deliver(mail('Secret'));
  await expect(open(url).drain()).rejects.toThrow('self-signed');
  // Node reads its authorities when it starts.
  const script = `const { ImapInbox } = await import(process.argv[1]);
    const inbox = new ImapInbox({ url: process.argv[2], deliver: async (raw) => console.log(String(raw)) });
    await inbox.drain().finally(() => inbox.close());`;
  const args = ['--input-type=module', '-e', script, await compiled('mail/imap.ts'), url];
  const { stdout } = await run(process.execPath, args, { env: { NODE_EXTRA_CA_CERTS: server.certificate } });
  expect([stdout, await server.unread()]).toEqual([expect.stringContaining('Subject: Secret'), 0]);
});
