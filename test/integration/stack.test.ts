import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { createTransport } from 'nodemailer';
import pg from 'pg';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { type ArrivedMail, listMail, mailFile, startMailbox } from '../../src/dev/mailbox.ts';
import { startMariadb } from '../../src/dev/mariadb.ts';
import { startPostgres } from '../../src/dev/postgres.ts';
import { startTemporal } from '../../src/dev/temporal.ts';

const SLOW = { timeout: 120_000 };

const root = await mkdtemp(join(tmpdir(), 'rowbell-stack-'));
afterAll(() => rm(root, { recursive: true }));

function stoppedAtEnd<Server extends { stop(): Promise<void> }>(server: Server): Server {
  onTestFinished(() => server.stop());
  return server;
}

async function query(url: string, sql: string): Promise<unknown[]> {
  const client = new pg.Client(url);
  try {
    await client.connect();
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

async function withTemporal<T>(address: string, use: (client: Client) => Promise<T>): Promise<T> {
  const connection = await Connection.connect({ address });
  return use(new Client({ connection })).finally(() => connection.close());
}

async function serverPid(dir: string): Promise<number> {
  return JSON.parse(await readFile(join(dir, 'server.json'), 'utf8')).pid;
}

function livingInGroup(group: number): string[] {
  const processes = execFileSync('ps', ['-A', '-o', 'pgid=', '-o', 'stat='], { encoding: 'utf8' }).split('\n');
  return processes.filter((line) => Number.parseInt(line, 10) === group && !line.includes('Z'));
}

test('PostgreSQL keeps its data and its address through a kill, and stops without a trace', SLOW, async () => {
  const dir = join(root, 'postgres');
  const first = stoppedAtEnd(await startPostgres({ dir }));
  await query(first.url('postgres'), `create table kept as select upper('é') as letter`);
  await expect(query(first.url('postgres').replace(/:\w+@/, ':guess@'), 'select')).rejects.toThrow('password');
  await expect(startPostgres({ dir })).rejects.toThrow('in use');

  const killed = await serverPid(dir);
  process.kill(killed, 'SIGKILL');
  await expect.poll(() => livingInGroup(killed), { timeout: 10_000 }).toEqual([]);
  const second = stoppedAtEnd(await startPostgres({ dir }));
  expect(await query(first.url('postgres'), 'table kept')).toEqual([{ letter: 'É' }]);

  const pid = await serverPid(dir);
  await second.stop();
  await expect.poll(() => livingInGroup(pid)).toEqual([]);
});

test("MariaDB leaves another server's temporary tables alone", SLOW, async () => {
  const theirs = `/tmp/#sql-${process.pid}.MAD`;
  await writeFile(theirs, '');
  onTestFinished(() => rm(theirs, { force: true }));
  const server = stoppedAtEnd(await startMariadb({ dir: join(root, 'maria:db') }));
  await server.query('create temporary table mine engine = Aria select 1');
  expect(existsSync(theirs)).toBe(true);
});

test('Temporal keeps its workflows through a restart, and stops without a trace', SLOW, async () => {
  const dir = join(root, 'temporal');
  const first = stoppedAtEnd(await startTemporal({ dir }));
  const pid = await serverPid(dir);
  await withTemporal(first.address, ({ workflow }) =>
    workflow.start('wait', { workflowId: 'kept', taskQueue: 'none' }),
  );
  await first.stop();
  await expect.poll(() => livingInGroup(pid)).toEqual([]);

  stoppedAtEnd(await startTemporal({ dir }));
  const kept = await withTemporal(first.address, ({ workflow }) => workflow.getHandle('kept').describe());
  expect(kept.status.name).toBe('RUNNING');
});

test('the mailbox numbers on from where it stopped', async () => {
  const dir = join(root, 'mail');
  const arrived: ArrivedMail[] = [];
  const first = stoppedAtEnd(await startMailbox({ dir }));
  const send = (subject: string) =>
    createTransport(first.url).sendMail({ from: 'alerts@example.com', to: 'ann@example.com', subject, text: 'Hello' });
  await send('Before');
  await first.stop();

  const second = stoppedAtEnd(await startMailbox({ dir, onMail: (mail) => arrived.push(mail) }));
  await send('Après');
  expect(arrived).toEqual([{ id: '2', to: ['ann@example.com'], subject: 'Après' }]);
  expect(await listMail(second.dir)).toEqual(['2', '1']);
  expect(readFileSync(mailFile(second.dir, '1'), 'utf8')).toContain('Subject: Before');
});
