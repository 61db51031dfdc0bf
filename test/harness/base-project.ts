import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import pg from 'pg';
import { expect, inject } from 'vitest';
import { queryOnce } from '../../src/dev/postgres.ts';
import { apply } from '../../src/operations/apply.ts';
import { awaitCheck, submitCheck } from '../../src/operations/checks.ts';
import { history, showCheck } from '../../src/operations/history.ts';
import { writeFiles } from './files.ts';
import { Mailbox } from './mailbox.ts';
import { mysqlDatabase } from './mysql.ts';

export const BIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export function run(program, args, { input = '', ...options } = {}) {
  return new Promise((resolve) => {
    const child = execFile(program, args, { maxBuffer: 2 ** 28, ...options }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.on('error', () => {}).end(input);
  });
}

/** A project folder with its own source, store and mail server. What runs its alerts is up to the subclass. */
export class BaseProject {
  name = `t${randomBytes(5).toString('hex')}`;
  dir = mkdtempSync(join(inject('scratch'), 'project-'));
  mailbox = new Mailbox();
  // A zone far from any project's, so that a value which follows the machine's shows up.
  env = { ...process.env, TZ: 'Pacific/Kiritimati', ROWBELL_USER: 'tess@example.com' };

  static async create({
    seed = '',
    settings = {},
    alerts = {},
    files = {},
    postgresUrl = inject('postgresUrl'),
    dialect = 'postgres',
    mysqlUrl,
    ...own
  } = {}) {
    const project = new this();
    const databases = [project.name, `${project.name}_store`];
    for (const database of databases) await queryOnce(postgresUrl, `create database ${database}`);
    [project.sourceUrl, project.storeUrl] = databases.map(
      (pathname) => Object.assign(new URL(postgresUrl), { pathname }).href,
    );
    [project.source, project.store] = [project.sourceUrl, project.storeUrl].map((connectionString) =>
      new pg.Pool({ connectionString }).on('error', () => {}),
    );
    const more = await project.prepare(own);
    if (dialect === 'mysql') {
      await project.source.end();
      project.source = await mysqlDatabase(project.name, {
        server: mysqlUrl,
        clock: project.now && (() => project.now),
      });
      project.sourceUrl = project.source.url;
    }
    await project.source.query(seed);
    await project.mailbox.start();
    project.settings = {
      admin: 'admin@example.com',
      store: project.storeUrl,
      sources: { shop: { url: project.sourceUrl } },
      ...more,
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
    // biome-ignore lint/complexity/noThisInStatic: the subclass is meant
    const project = await this.create(options);
    try {
      await project.apply();
      await project.serve();
    } catch (error) {
      await project.close();
      throw error;
    }
    return project;
  }

  /** Changes rowbell.yaml. A `serve` that is running keeps what it read. */
  async configure(settings) {
    Object.assign(this.settings, settings);
    writeFiles(this.dir, { 'rowbell.yaml': this.settings });
    await this.reconnect();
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

  /** How many of Rowbell's statements are running in the source, its own upkeep too. To wait for an alert's, use `waitForStall`. */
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

  /** Waits until this many statements are stalled by what `hold` holds. */
  async waitForStall(key, count = 1) {
    const stalled = `select from pg_locks where locktype = 'advisory' and objid = $1 and not granted
      and database = (select oid from pg_database where datname = current_database())`;
    await expect.poll(() => this.sql(stalled, [key])).toHaveLength(count);
  }

  async close() {
    await this.mailbox.stop();
    void this.source.end();
    void this.store.end();
  }
}
