import type { Logger } from 'pino';
import type { Path } from '../base/problem.ts';
import { arrayLiteral } from '../base/types.ts';
import type { Message } from '../channels/channel.ts';
import type { Configuration } from '../definitions/project/project.ts';
import type { Context } from '../engine/context.ts';
import { pauseOrResume } from '../operations/alerts.ts';
import { apply } from '../operations/apply.ts';
import { submitCheck } from '../operations/checks.ts';
import { MEANING } from '../operations/requests.ts';
import { fullText } from '../slack/blocks.ts';
import { SlackStandIn } from '../slack/stand-in.ts';
import { OWN_WORK } from '../sources/driver.ts';
import { findAction } from '../store/actions.ts';
import { failuresSince } from '../store/failures.ts';
import { latestLogs } from '../store/logs.ts';
import { repliesTo } from '../store/replies.ts';
import { showTime } from '../templates/formats.ts';
import { differences, type Entry, listed } from './match.ts';
import { rowDifferences } from './match-rows.ts';
import type { Happening, Kind } from './outside.ts';
import { callOf, mailFields, RecordingMailer } from './outside.ts';
import type { Step, Test } from './read-test.ts';
import type { Answerable } from './replies.ts';
import { sendReply } from './replies.ts';
import { Simulation } from './simulation.ts';

const offline = (): Promise<never> => Promise.reject(new Error('nothing leaves the machine in a test'));

const USER = 'rowbell test';
const LOG_LINES = 8;

export interface StepFailure {
  /** Within the step. */
  path: Path;
  lines: string[];
}

/** Plays the steps of one test, and keeps what would have left the machine. */
export class Player {
  readonly #simulation: Simulation;
  readonly #answerable: Answerable[] = [];
  readonly #failures = new Set<string>();
  #happened: Happening[] = [];
  #began: { time: number; log: string };
  /** What became of this step's reply. */
  #remark: string[] = [];
  #outcome?: string | null;

  /** `configuration` names the test's own databases. */
  constructor(
    private readonly test: Test,
    configuration: Configuration,
    { log, signal }: { log: Logger; signal: AbortSignal },
  ) {
    this.#began = { time: test.start, log: '0' };
    const { store, sources } = configuration.settings;
    this.#simulation = new Simulation(configuration, test.start, {
      databases: [store, ...Object.values(sources).map(({ url }) => url)] as string[],
      log,
      signal,
      local: { preview: true, sources: [...test.seeds.keys()] },
      mailer: new RecordingMailer(configuration.settings.mail, (mail) => this.#noteMail(mail)),
      slack: new SlackStandIn((message) => this.#noteSlack(message)),
      fetch: Object.assign(() => offline(), { dispatcher: offline }),
      standIn: async (job) => {
        this.#happened.push({ ...callOf(job), at: this.now });
        return { status: 'done' };
      },
      beforeSweep: () => this.#noteFailures(),
    });
  }

  get now(): number {
    return this.#simulation.now;
  }

  get #context(): Context {
    return this.#simulation.context;
  }

  async apply(): Promise<void> {
    const { configuration } = this.#context;
    await apply(this.#context, { project: { ...this.test.project, ...configuration } });
  }

  /** Nothing, where all went as the step expects. */
  async play(step: Step): Promise<StepFailure | undefined> {
    const { store } = this.#context;
    this.#happened = [];
    this.#remark = [];
    this.#began = { time: this.now, log: (await latestLogs(store, '0', 1))[0]?.id ?? '0' };
    let path: Path = [step.verb];
    try {
      await this.#do(step);
      await this.#noteFailures();
      const { rows = [], outcome, ...sent } = step.expect ?? {};
      const unmet = Object.entries({ failures: [], ...sent }).flatMap(([kind, entries]) => {
        const lines = differences(kind as Kind, (entries ?? []) as Entry[], this.#happened, this.#context.settings);
        return lines.length > 0 ? { path: kind in sent ? ['expect', kind] : path, lines } : [];
      });
      if (outcome && outcome !== this.#outcome)
        unmet.unshift({
          path: ['expect', 'outcome'],
          lines: [`Expected the outcome ${outcome}, and it was ${this.#outcome}.`],
        });
      for (const [index, wanted] of rows.entries()) {
        path = ['expect', 'rows', index];
        const lines = await rowDifferences(this.#context, wanted);
        if (lines.length > 0) unmet.push({ path, lines });
      }
      const [first] = unmet;
      return (
        first && {
          path: first.path,
          lines: [...unmet.flatMap(({ lines }) => lines), ...(step.verb === 'expect' ? [] : await this.#story())],
        }
      );
    } catch (error) {
      return { path, lines: [this.#context.explain(error)] };
    }
  }

  close(): Promise<void> {
    return this.#simulation.close();
  }

  async #do({ verb, end, ...step }: Step): Promise<void> {
    const [simulation, context] = [this.#simulation, this.#context];
    switch (verb) {
      case 'wait':
      case 'until':
        return simulation.runUntil(end);
      case 'downtime':
        return simulation.stopUntil(end);
      case 'sql':
        await simulation.runUntil(end);
        await context
          .source(step.source as string)
          .write({ ...OWN_WORK, timezone: context.settings.timezone, ddl: true }, async (session) => {
            for (const text of step.sql ?? []) await session.script(text);
            await session.commit();
          });
        return simulation.settleAfterWrite();
      case 'check': {
        const inputs = Object.entries(step.inputs ?? {}).map(([name, value]) => [
          name,
          Array.isArray(value) ? arrayLiteral(value) : value,
        ]);
        await submitCheck(context, step.check as string, { inputs: Object.fromEntries(inputs) }, USER);
        break;
      }
      case 'pause':
      case 'resume':
        await pauseOrResume(context, verb, { alert: step[verb] }, USER);
        break;
      case 'reply':
        return this.#reply(step.reply as NonNullable<Step['reply']>);
    }
    await simulation.settle();
  }

  async #reply(reply: NonNullable<Step['reply']>): Promise<void> {
    const context = this.#context;
    const { request, subject } = await sendReply(context, this.#answerable, reply);
    await this.#simulation.settle();
    const { outcome, detail } =
      (await repliesTo(context.store, request, false)).sort((a, b) => Number(a.id) - Number(b.id)).at(-1) ?? {};
    this.#outcome = outcome;
    this.#remark = [
      `The reply to "${subject}" was ${outcome ? MEANING[outcome] : 'not judged'}. ${detail ?? ''}`.trim(),
    ];
  }

  #noteSlack(message: Message): void {
    const { letter, recipients } = message;
    if (letter.blocks.filter((block) => 'choices' in block).length === 1)
      this.#answerable.push({ message, at: this.now });
    this.#happened.push({ kind: 'slack', at: this.now, fields: { to: recipients[0], text: fullText(letter) } });
  }

  async #noteMail(mail: Message): Promise<void> {
    if (mail.replyTo) this.#answerable.push({ message: mail, at: this.now });
    else if (await this.#isReceipt(mail)) return;
    this.#happened.push({
      kind: 'mail',
      at: this.now,
      fields: mailFields(mail, this.#context.mailer.senderOf(mail.letter)),
    });
  }

  /** Mail that takes no answer has the id of its action. */
  async #isReceipt({ id }: Message): Promise<boolean> {
    const action = await findAction(this.#context.store, id.split('.')[0] as string);
    return action?.batch_kind === 'notice' && action.name === 'receipt';
  }

  async #noteFailures(): Promise<void> {
    for (const { id, at, ...fields } of await failuresSince(this.#context.store, new Date(this.#began.time))) {
      if (!this.#failures.has(id)) this.#happened.push({ kind: 'failures', at: at.getTime(), fields });
      this.#failures.add(id);
    }
  }

  /** What Rowbell did in this step, which often says why. */
  async #story(): Promise<string[]> {
    const { store, settings } = this.#context;
    const lines = (await latestLogs(store, this.#began.log, LOG_LINES)).map(
      ({ at, alert, message }) => `${showTime(at, settings.timezone)}  ${alert}: ${message}`,
    );
    return [
      ...this.#remark,
      ...(lines.length > 0
        ? listed("The end of this step's log:", lines)
        : this.#remark.length > 0
          ? []
          : ['No check ran in this step.']),
    ];
  }
}
