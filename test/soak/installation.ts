import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inject, vi } from 'vitest';
import { startMariadb } from '../../src/dev/mariadb.ts';
import { startPostgres } from '../../src/dev/postgres.ts';
import { startTemporal } from '../../src/dev/temporal.ts';
import { Project } from '../harness/project.ts';
import { freePort } from '../harness/replies.ts';
import { FakeSlack } from '../harness/slack.ts';
import { SQL } from './dialects.ts';
import { QuietProxy } from './proxy.ts';

export const MAIL_CONNECTIONS = 2;

/** For what any client would try again while a server is away. */
export const persist = (attempt) => vi.waitFor(attempt, { timeout: 180_000, interval: 1000 });

/** Servers of its own and two `serve` processes, which reach each server through a proxy. */
export class Installation {
  workers = [];
  proxies = {};
  servers = {};
  #everyWorker = [];
  #dir = mkdtempSync(join(inject('scratch'), 'soak-'));

  async start({ seed, watches }) {
    await Promise.all([...new Set(['postgres', 'temporal', SQL.server])].map((name) => this.#startServer(name)));
    const { postgres, temporal } = this.servers;
    const project = await Project.create({
      seed,
      dialect: SQL.dialect,
      mysqlUrl: this.servers.mariadb?.url('mysql'),
      postgresUrl: postgres.url('postgres'),
      temporalAddress: temporal.address,
    });
    this.project = project;
    // A connection that is in use when its server stops would otherwise end the test.
    project.source.on('connect', (client) => client.on('error', () => {}));
    this.slack = await new FakeSlack().start();
    const ports = {
      store: postgres.port,
      source: this.servers[SQL.server].port,
      temporal: temporal.port,
      mail: project.mailbox.port,
    };
    for (const [name, port] of Object.entries(ports)) this.proxies[name] = await QuietProxy.to(port);
    const through = (name, url) => Object.assign(new URL(url), { port: this.proxies[name].port }).href;
    const { mail } = project.settings;
    this.inboundPort = await freePort();
    await project.configure({
      store: through('store', project.storeUrl),
      sources: { shop: { url: through('source', project.sourceUrl) } },
      temporal: { address: `127.0.0.1:${this.proxies.temporal.port}`, namespace: project.namespace },
      mail: { ...mail, url: through('mail', mail.url), connections: MAIL_CONNECTIONS },
      inbound: { address: 'replies@example.com', smtp: `127.0.0.1:${this.inboundPort}`, grace: '5s' },
      slack: this.slack.settings,
      watches,
    });
    await project.apply();
    await Promise.all([this.startWorker(0), this.startWorker(1)]);
  }

  async #startServer(name) {
    const start = { postgres: startPostgres, mariadb: startMariadb, temporal: startTemporal }[name];
    this.servers[name] = await start({ dir: join(this.#dir, name), port: this.servers[name]?.port });
  }

  /** With no signal, it stops cleanly. */
  async restart(name, signal, whileDown) {
    if (signal) process.kill(JSON.parse(readFileSync(join(this.#dir, name, 'server.json'), 'utf8')).pid, signal);
    await this.servers[name].stop();
    await whileDown();
    await persist(() => this.#startServer(name));
  }

  /** `serve` refuses to start while a server is away, so this does what a supervisor would. */
  async startWorker(index) {
    this.workers[index] = await persist(() => this.project.serve());
    this.#everyWorker.push(this.workers[index]);
  }

  /** The last words of each worker that has ended without being killed. */
  get crashes() {
    return this.#everyWorker.filter(({ child }) => child.exitCode !== null).map(({ output }) => output.slice(-2000));
  }

  async stop() {
    await this.project?.close();
    this.slack?.stop();
    for (const proxy of Object.values(this.proxies)) proxy.stop();
    await Promise.all(Object.values(this.servers).map((server) => server.stop()));
  }
}
