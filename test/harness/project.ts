import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Client, Connection } from '@temporalio/client';
import { expect, inject, vi } from 'vitest';
import { temporalPath } from '../../scripts/programs.mjs';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { connect } from '../../src/operations/connect.ts';
import { cancelForWindow } from '../../src/temporal/reset.ts';
import { BaseProject, BIN, run } from './base-project.ts';
import { recordHistories } from './histories.ts';

/** A project with a namespace on a real Temporal, and the processes that serve it. */
export class Project extends BaseProject {
  servers = new Set();

  /** `namespace` is one that exists already. */
  async prepare({ temporalAddress = inject('temporalAddress'), namespace }) {
    this.namespace = namespace ?? this.name;
    this.temporalAddress = temporalAddress;
    this.temporal = new Client({
      connection: await Connection.connect({ address: temporalAddress }),
      namespace: this.namespace,
    });
    if (!namespace)
      await this.temporal.workflowService.registerNamespace({
        namespace: this.name,
        workflowExecutionRetentionPeriod: { seconds: 86_400 },
      });
    return { temporal: { address: temporalAddress, namespace: this.namespace } };
  }

  async reconnect() {
    await this.context?.close();
    this.context = connect(loadConfiguration(this.dir, this.env));
  }

  /**
   * Applies alerts that begin at a time to come, and returns that time. Where it has come by then, as on a busy machine,
   * they are applied again for a later one, so none of them may have run.
   */
  async applyAhead(alertsFrom, then = () => {}) {
    for (let lead = 3000; ; lead *= 2) {
      const starts = Math.ceil((Date.now() + lead) / 1000) * 1000;
      const alerts = alertsFrom(starts);
      await this.apply(alerts);
      // A Schedule answers only once it has begun its work.
      for (const name of Object.keys(alerts)) await this.context.workflows.schedules.describe(name);
      await then(starts);
      if (Date.now() < starts) return starts;
      await this.apply(Object.fromEntries(Object.keys(alerts).map((name) => [name, null])), { reset: true });
      await this.store.query('truncate rowbell.checks');
    }
  }

  /** Brings a request's deadline forward, so that no test has to get things done before one. */
  async setDeadline(id, time = Date.now()) {
    await this.store.query('update rowbell.requests set deadline = $2 where id = $1', [id, new Date(time)]);
    await this.context.workflows.wake(`response/${id}`);
  }

  /** Its call has a short deadline, so maintenance too makes it until it is answered. */
  async cancelForWindow(workflowId) {
    await expect.poll(() => cancelForWindow(this.temporal, workflowId, 1)).toBeUndefined();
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
    await Promise.all([this.context.close(), this.temporal.connection.close(), super.close()]);
  }
}

/** A zombie that nobody has reaped yet counts as dead. */
export async function isAlive(pid) {
  return /^\s*[^Z\s]/.test((await run('ps', ['-o', 'stat=', '-p', String(pid)])).stdout);
}
