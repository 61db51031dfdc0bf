import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import pg from 'pg';
import { expect, inject, vi } from 'vitest';
import { temporalPath } from '../../scripts/programs.mjs';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { apply } from '../../src/operations/apply.ts';
import { awaitCheck, submitCheck } from '../../src/operations/checks.ts';
import { connect } from '../../src/operations/connect.ts';
import { history, showCheck } from '../../src/operations/history.ts';
import { writeFiles } from './files.ts';
import { recordHistories } from './histories.ts';
import { Mailbox } from './mailbox.ts';

export const BIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export function run(program, args, { input = '', ...options } = {}) {
  return new Promise((resolve) => {
    const child = execFile(program, args, { maxBuffer: 2 ** 28, ...options }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.on('error', () => {}).end(input);
  });
}

/** A project folder with its own source, store, namespace and mail server, and the processes that serve it. */
export class Project {
  mailbox = new Mailbox();
  servers = new Set();
  // A zone far from any project's, so that a value which follows the machine's shows up.
  env = { ...process.env, TZ: 'Pacific/Kiritimati', ROWBELL_USER: 'tess@example.com' };

  static async create({
    seed = '',
    settings = {},
    alerts = {},
    files = {},
    postgresUrl = inject('postgresUrl'),
    temporalAddress = inject('temporalAddress'),
    /** One that exists already. */
    namespace,
  } = {}) {
    const project = new Project();
    const name = `t${randomBytes(5).toString('hex')}`;
    project.dir = mkdtempSync(join(inject('scratch'), 'project-'));
    project.namespace = namespace ?? name;
    project.temporalAddress = temporalAddress;
    project.temporal = new Client({
      connection: await Connection.connect({ address: temporalAddress }),
      namespace: project.namespace,
    });
    if (!namespace)
      await project.temporal.workflowService.registerNamespace({
        namespace: name,
        workflowExecutionRetentionPeriod: { seconds: 86_400 },
      });

    const admin = new pg.Client(postgresUrl);
    await admin.connect();
    await admin.query(`create database ${name}`);
    await admin.query(`create database ${name}_store`);
    await admin.end();
    [project.sourceUrl, project.storeUrl] = [name, `${name}_store`].map(
      (database) => Object.assign(new URL(postgresUrl), { pathname: database }).href,
    );
    [project.source, project.store] = [project.sourceUrl, project.storeUrl].map((connectionString) =>
      new pg.Pool({ connectionString }).on('error', () => {}),
    );
    await project.source.query(seed);
    await project.mailbox.start();

    project.settings = {
      admin: 'admin@example.com',
      store: project.storeUrl,
      temporal: { address: temporalAddress, namespace: project.namespace },
      sources: { shop: { url: project.sourceUrl } },
      ...settings,
      mail: { url: `smtp://127.0.0.1:${project.mailbox.port}`, from: 'Alerts <alerts@example.com>', ...settings.mail },
    };
    writeFiles(project.dir, files);
    await project.configure({});
    project.write(alerts);
    return project;
  }

  /** Created, applied and served. */
  static async start(options) {
    const project = await Project.create(options);
    try {
      await project.apply();
      await project.serve();
    } catch (error) {
      await project.close();
      throw error;
    }
    return project;
  }

  /** Changes rowbell.yaml. A running `serve` keeps what it read. */
  async configure(settings) {
    Object.assign(this.settings, settings);
    writeFiles(this.dir, { 'rowbell.yaml': this.settings });
    await this.context?.close();
    this.context = connect(loadConfiguration(this.dir, this.env));
  }

  /** Alerts by name, as YAML text or as values. Null removes one. */
  write(alerts) {
    writeFiles(
      this.dir,
      Object.fromEntries(Object.entries(alerts).map(([name, alert]) => [`alerts/${name}.yaml`, alert])),
    );
  }

  apply(alerts = {}, options = {}) {
    this.write(alerts);
    return apply(this.context, options);
  }

  cli(...args) {
    const options = typeof args.at(-1) === 'object' ? args.pop() : {};
    return run(process.execPath, [BIN, '-C', this.dir, ...args], { env: this.env, ...options });
  }

  async json(...args) {
    const { stdout, stderr } = await this.cli('--json', ...args);
    const value = JSON.parse(stdout || expect.fail(stderr));
    return value.error && !value.id ? expect.fail(value.error) : value;
  }

  async temporalCli(...args) {
    const result = await run(temporalPath(), [
      ...args,
      '--address',
      this.temporalAddress,
      '--namespace',
      this.namespace,
    ]);
    expect(result.code, result.stderr).toBe(0);
    return result.stdout;
  }

  async serve(...args) {
    const child = spawn(process.execPath, [BIN, '-C', this.dir, 'serve', ...args], { env: this.env });
    const exited = once(child, 'exit');
    const server = {
      child,
      output: '',
      exited,
      stop: (signal = 'SIGKILL') => {
        child.kill(signal);
        return exited;
      },
    };
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        server.output += text;
        if (process.env.ROWBELL_LOG) process.stderr.write(text);
      });
    }
    this.servers.add(server);
    exited.then(() => this.servers.delete(server));
    await vi.waitUntil(() => server.output.includes('ready') || child.exitCode !== null, { timeout: 90_000 });
    expect(child.exitCode, server.output).toBeNull();
    return server;
  }

  kill() {
    return Promise.all([...this.servers].map((server) => server.stop()));
  }

  ask(alert, request = {}) {
    return submitCheck(this.context, alert, request, 'tess');
  }

  async check(alert, request = {}) {
    return awaitCheck(this.context, (await this.ask(alert, request)).id);
  }

  show(id) {
    return showCheck(this.context, id, 1000);
  }

  history(alert, status) {
    return history(this.context, { alert, status: status && [status].flat(), limit: 10_000 });
  }

  async waitForStatus(id, status) {
    await expect.poll(async () => (await this.show(id)).status).toBe(status);
    return this.show(id);
  }

  async sql(text, values) {
    return [await this.source.query(text, values)].flat().at(-1).rows;
  }

  /** How many of Rowbell's statements are running in the source. */
  async activeQueries() {
    const [{ count }] = await this.sql(
      "select count(*)::int from pg_stat_activity where datname = current_database() and application_name like 'rowbell work%' and state = 'active' ",
    );
    return count;
  }

  /** Holds an advisory lock in the source, which stalls any statement that calls pg_advisory_xact_lock_shared on it. */
  async hold(key) {
    const client = await this.source.connect();
    await client.query('select pg_advisory_lock($1)', [key]);
    return () => client.release(true);
  }

  async close() {
    await this.kill();
    if (process.env.RECORD_HISTORIES) await recordHistories(this.temporal);
    // Schedules left firing would slow down every later test.
    for (const { name } of (await this.store.query('select name from rowbell.alerts').catch(() => ({ rows: [] })))
      .rows) {
      await this.temporal.schedule
        .getHandle(`alert/${name}`)
        .delete()
        .catch(() => {});
    }
    await this.temporal.schedule
      .getHandle('rowbell/sweep')
      .delete()
      .catch(() => {});
    await Promise.all([this.context.close(), this.mailbox.stop(), this.temporal.connection.close()]);
    void this.source.end();
    void this.store.end();
  }
}

/** A zombie that nobody has reaped yet counts as dead. */
export async function isAlive(pid) {
  return /^\s*[^Z\s]/.test((await run('ps', ['-o', 'stat=', '-p', String(pid)])).stdout);
}
