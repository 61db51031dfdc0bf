// node test/upgrade/record.mjs COMMIT FORMAT
// Builds a released commit, has it leave work of every kind open in test/fixtures/releases/FORMAT/project, and keeps
// what it made beside that folder.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { simpleParser } from 'mailparser';
import MailComposer from 'nodemailer/lib/mail-composer';
import pg from 'pg';
import { SMTPServer } from 'smtp-server';
import { postgresBin } from '../../scripts/programs.mjs';
import { compiled } from '../harness/compiled.mjs';

const { startPostgres } = await import(await compiled('dev/postgres.ts'));
const { startTemporal } = await import(await compiled('dev/temporal.ts'));

const [commit, format] = process.argv.slice(2);
const fixture = join(import.meta.dirname, '../fixtures/releases', format);
const scratch = mkdtempSync(join(tmpdir(), 'rowbell-release-'));
const project = join(fixture, 'project');
rmSync(join(fixture, 'mail'), { recursive: true, force: true });
mkdirSync(join(fixture, 'mail'));

execFileSync('sh', ['-c', 'git archive "$0" | tar -x -C "$1" && cd "$1" && npm ci', commit, scratch]);
const postgres = await startPostgres({ dir: join(scratch, 'postgres') });
const temporal = await startTemporal({ dir: join(scratch, 'temporal') });

const mails = [];
const mailServer = new SMTPServer({
  disabledCommands: ['AUTH', 'STARTTLS'],
  closeTimeout: 1,
  onRcptTo: ({ address }, _, done) =>
    done(address.startsWith('grey@') ? Object.assign(new Error('later'), { responseCode: 451 }) : undefined),
  async onData(stream, { envelope }, done) {
    const raw = await buffer(stream);
    const count = mails.push({ ...(await simpleParser(raw)), recipient: envelope.rcptTo[0].address });
    writeFileSync(join(fixture, `mail/${count}-${envelope.rcptTo[0].address}.eml`), raw);
    done();
  },
}).on('error', () => {});
await once(mailServer.listen(0, '127.0.0.1'), 'listening');

async function query(database, text) {
  const client = new pg.Client(postgres.url(database));
  await client.connect();
  return client.query(text).finally(() => client.end());
}

async function until(find) {
  for (const end = Date.now() + 120_000; Date.now() < end; await pause(200)) {
    const found = await find();
    if (found) return found;
  }
  throw new Error(`Waited in vain for ${find}`);
}

const env = {
  PATH: process.env.PATH,
  ROWBELL_USER: 'tess@example.com',
  STORE_URL: postgres.url('store'),
  SHOP_URL: postgres.url('shop'),
  TEMPORAL_AT: temporal.address,
  MAIL_URL: `smtp://127.0.0.1:${mailServer.server.address().port}`,
  INBOUND_AT: '127.0.0.1:0',
  WEB_AT: '127.0.0.1:0',
};
// Workers name themselves after their machine, which the fixture must not.
const anonymous = `data:text/javascript,import os from 'node:os'; os.hostname = () => 'worker'; Error.stackTraceLimit = 0`;
const start = (...args) =>
  spawn(process.execPath, ['--import', anonymous, join(scratch, 'dist/cli/main.js'), '-C', project, ...args], {
    env,
    stdio: ['pipe', 'pipe', 'inherit'],
  });

async function rowbell(args, input = '') {
  const child = start('--json', ...args);
  child.stdin.end(input);
  const [output, [code]] = await Promise.all([buffer(child.stdout), once(child, 'exit')]);
  if (code !== 0) throw new Error(`rowbell ${args.join(' ')}: ${output}`);
  return JSON.parse(output);
}

const mailAbout = (subject) => until(() => mails.findLast((mail) => mail.subject === subject));
const stored = (condition) => until(async () => (await query('store', `select where ${condition}`)).rowCount);

async function reply(subject, words) {
  const mail = await mailAbout(subject);
  const raw = new MailComposer({
    from: mail.recipient,
    to: mail.replyTo.text,
    subject: `Re: ${subject}`,
    text: `${words}\n\nOn 3 March 2027, Purchasing Alerts <alerts@example.com> wrote:\n${mail.text.replace(/^/gm, '> ')}`,
  });
  await rowbell(['inbound'], await raw.compile().build());
}

for (const database of ['store', 'shop']) await query('postgres', `create database ${database}`);
await query('shop', readFileSync(join(project, 'shop.sql'), 'utf8'));
await rowbell(['apply']);
const server = start('serve');
server.stdout.resume();
try {
  for (const alert of ['late', 'signed', 'copied', 'claimed']) await rowbell(['check', alert]);
  await reply('Approve order 2?', 'APPROVE');
  await reply('Approve order 3?', 'REJECT reason="too dear"');
  await reply('Approve order 6?', 'Let me think.');
  const seventh = (await rowbell(['requests'])).find(({ subject }) => subject === 'Approve order 7?');
  await rowbell(['reassign', seventh.id, 'zoe@example.com']);
  await mailAbout('Countersign order 2?');
  await mailAbout('Re: Approve order 6?');
  await stored("not exists (select from rowbell.actions where status = 'pending' and request_id is not null)");

  await rowbell(['subscribe', 'parts', '1', '--user', 'sue@example.com', '--email']);
  await rowbell(['pause', 'resting']);
  await rowbell(['check', 'report', '--input', 'title=pending', '--at', '2047-01-01 08:00']);
  await rowbell(['check', 'hurried']);
  await query('shop', 'update switch set stalled = true');
  const { id } = await rowbell(['check', 'report', '--input', 'title=interrupted', '--no-wait']);
  await stored(`exists (select from rowbell.checks where id = ${id} and status = 'running')`);
  await rowbell(['maintenance', 'start', '--grace', '1s', '--reason', 'upgrade']);
  await query('shop', 'update switch set stalled = false; update parts set price = 11');
} finally {
  server.kill();
  await once(server, 'exit');
}
// With no worker, this stays unjudged.
await reply('Approve order 5?', 'REJECT reason="sent before the upgrade"');
await temporal.stop();

for (const database of ['store', 'shop']) {
  const dump = execFileSync(join(postgresBin(), 'pg_dump'), ['--inserts', '--no-owner', postgres.url(database)]);
  // Lines for psql alone, and comments.
  writeFileSync(join(fixture, `${database}.sql`), String(dump).replace(/^(\\(un)?restrict .*|--.*|)\n/gm, ''));
}
// Temporal notes the path of its own file. A name of the same length leaves the file's offsets right.
const state = readFileSync(join(scratch, 'temporal/temporal.db'), 'latin1').replaceAll(
  scratch,
  '_'.repeat(scratch.length),
);
writeFileSync(join(fixture, 'temporal.db.gz'), gzipSync(Buffer.from(state, 'latin1')));
await postgres.stop();
mailServer.close();
rmSync(scratch, { recursive: true });
