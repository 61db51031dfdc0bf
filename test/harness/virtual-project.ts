import PQueue from 'p-queue';
import { pino } from 'pino';
import { UsageError } from '../../src/base/problem.ts';
import { parseElapsed } from '../../src/base/time.ts';
import { Invocation } from '../../src/cli/invocation.ts';
import { createProgram } from '../../src/cli/program.ts';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { installClock } from '../../src/sources/postgres/clock.ts';
import { Simulation } from '../../src/testing/simulation.ts';
import { startConsole } from '../../src/workers/console.ts';
import { startGateway } from '../../src/workers/gateway.ts';
import { loop } from '../../src/workers/loop.ts';
import { BaseProject } from './base-project.ts';

/**
 * A project that the runner of `rowbell test` serves, in this process and on its virtual clock. Mail, the gateway and
 * webhooks are real. Work is done in the background, and time passes only in `wait`, `until` and `downtime`.
 */
export class VirtualProject extends BaseProject {
  #start;
  #simulation;
  #turns = new PQueue({ concurrency: 1 });
  #parts = [];
  #faults = [];

  get now() {
    return this.#simulation?.now ?? this.#start;
  }

  async prepare({ now = '2027-03-01T12:00Z' }) {
    this.#start = Date.parse(now);
    for (const pool of [this.source, this.store]) await pool.query(installClock(this.#start));
  }

  /** Its workflows are lost, as if Temporal's data were. */
  async reconnect() {
    await this.kill();
    await this.#simulation?.close();
    const databases = [this.storeUrl, this.sourceUrl];
    const log = pino({ level: process.env.ROWBELL_LOG ?? 'silent' });
    this.#simulation = new Simulation(loadConfiguration(this.dir, this.env), this.now, { log, databases });
    this.context = this.#simulation.context;
  }

  async serve() {
    const { context } = this;
    const work = () => this.#turns.add(() => this.#simulation.settle()).catch((error) => void this.#faults.push(error));
    this.#parts.push(loop(context, 'working', 15, work));
    if (context.settings.inbound?.smtp) this.#parts.push(...(await startGateway(context)));
    if (context.settings.web) this.#parts.push(await startConsole(context));
  }

  async kill() {
    await Promise.all(this.#parts.splice(0).map((part) => part.stop()));
  }

  /** Waits until all is done that can be at this moment. */
  settle() {
    return this.#turns.add(() => this.#simulation.settleAfterWrite());
  }

  wait(duration) {
    return this.#turns.add(() => this.#simulation.runUntil(this.now + parseElapsed(duration)));
  }

  /** Moves the clock, and does nothing. */
  setTime(time) {
    return this.#simulation.setTime(time);
  }

  /** A real gateway that went on would note that it had listened throughout. */
  async downtime(duration) {
    const wasServing = this.#parts.length > 0;
    await this.kill();
    await this.#turns.add(() => this.#simulation.stopUntil(this.now + parseElapsed(duration)));
    if (wasServing) await this.serve();
  }

  async check(alert, request) {
    const { id } = await this.ask(alert, request);
    await this.#turns.add(() => this.#simulation.settle());
    return this.show(id);
  }

  /** In this process, since another could not reach the workflows. */
  async cli(...args) {
    const { program } = createProgram(async () => cli);
    const cli = new Invocation(program);
    let stdout = '';
    if (args.at(-1).user) Object.defineProperty(cli, 'user', { value: args.pop().user });
    Object.defineProperty(cli, 'configuration', { value: this.context.configuration });
    cli.connect = () => this.context;
    cli.print = (value, text) => {
      stdout = cli.json ? JSON.stringify(value) : text();
    };
    try {
      await program.parseAsync(args, { from: 'user' });
      return { code: process.exitCode ?? 0, stdout, stderr: '' };
    } catch (error) {
      return { code: error instanceof UsageError ? 2 : 1, stdout, stderr: error.message };
    } finally {
      process.exitCode = undefined;
    }
  }

  /** The real command, for one that needs only the store. */
  command(...args) {
    return super.cli(...args);
  }

  async close() {
    await this.kill();
    await Promise.all([this.#simulation.close(), super.close()]);
    if (this.#faults.length > 0) throw this.#faults[0];
  }
}
