import type { Logger } from 'pino';
import type { Job, Outcome } from '../actions/job.ts';
import type { Fetch } from '../base/http.ts';
import type { Channel, Channels } from '../channels/channel.ts';
import { type Alert, compileAlert } from '../definitions/alert/alert.ts';
import type { Configuration } from '../definitions/project/project.ts';
import type { Mailer } from '../mail/mailer.ts';
import { explainError } from '../sources/errors.ts';
import type { Source } from '../sources/source.ts';
import type { Sources } from '../sources/sources.ts';
import { getRevision } from '../store/alerts.ts';
import type { Sql, Store } from '../store/database.ts';
import { addLog } from '../store/logs.ts';
import type { WorkflowClient } from '../workflows/client.ts';
import type { FreshBatch } from '../workflows/contract.ts';

/** Work that cannot go on just now, and is to be tried again shortly. Its message is shown in Temporal. */
export class RetryLater extends Error {}

/** The workflow run that an activity belongs to. */
export interface Run {
  workflowId: string;
  runId: string;
  queue: string;
  signal: AbortSignal;
  /** How many earlier tries at this step ended with no word from their worker. */
  deaths: number;
  /** It must not wait or take long. Whatever it throws, an ordinary try follows. */
  quick?: boolean;
}

/** Work that kills its worker must not go on to kill every other. */
export const MOST_DEATHS = 3;

/** Set under `rowbell dev` and `rowbell test`. */
export interface Local {
  /** Whether Slack is only shown, and webhooks, commands and workflows, and SQL in other sources than these, are left to `standIn`. */
  preview: boolean;
  /** Sources that were made from a seed. */
  sources: string[];
}

/** What a process works with. The clock is the store's: see store/clock.ts. */
export interface Parts {
  configuration: Configuration;
  local?: Local;
  log: Logger;
  store: Store;
  sources: Sources;
  workflows: WorkflowClient;
  mailer: Mailer;
  slack: Channel;
  fetch: Fetch;
  /** Waits between two tries at a query. */
  sleep(delay: number, signal: AbortSignal): Promise<void>;
  /** Takes the place of an action that `local` keeps from being performed. By default, it is only shown. */
  standIn?(job: Job): Promise<Outcome>;
}

/** The parts of a process, and the revisions that it has read, which never change. */
export class Context implements Parts {
  readonly configuration: Configuration;
  readonly local?: Local;
  readonly log: Logger;
  readonly store: Store;
  readonly sources: Sources;
  readonly workflows: WorkflowClient;
  readonly mailer: Mailer;
  readonly slack: Channel;
  readonly fetch: Fetch;
  readonly sleep: Parts['sleep'];
  readonly standIn: Parts['standIn'];
  /** Set while `serve` stops: work in hand is finished, and no more is begun. */
  draining = false;
  /** By request, the new batches that its own workflow will see to. */
  readonly held = new Map<string, FreshBatch[]>();
  readonly #revisions = new Map<number, Alert>();

  constructor(parts: Parts) {
    this.configuration = parts.configuration;
    this.local = parts.local;
    this.log = parts.log;
    this.store = parts.store;
    this.sources = parts.sources;
    this.workflows = parts.workflows;
    this.mailer = parts.mailer;
    this.slack = parts.slack;
    this.fetch = parts.fetch;
    this.sleep = parts.sleep;
    this.standIn = parts.standIn;
  }

  get settings(): Configuration['settings'] {
    return this.configuration.settings;
  }

  get channels(): Channels {
    return { email: this.mailer, slack: this.slack };
  }

  source(name: string): Source {
    return this.sources.get(name);
  }

  /** False where `dev` must leave a real database untouched. */
  mayWrite(source: string): boolean {
    return !this.local?.preview || this.local.sources.includes(source);
  }

  /** Inside a transaction, pass it: waiting for a second connection could leave the pool stuck. */
  async revision(id: number, sql: Sql = this.store): Promise<Alert> {
    let alert = this.#revisions.get(id);
    if (!alert) {
      alert = compileAlert((await getRevision(sql, id)).definition, this.configuration.environment);
      this.#revisions.set(id, alert);
    }
    return alert;
  }

  /** Text that is fit to be stored or logged. */
  redact(text: string): string {
    return this.configuration.environment.redact(text).toWellFormed();
  }

  explain(error: unknown): string {
    return this.redact(explainError(error)).slice(0, 4000).toWellFormed();
  }

  /** What an alert with `debug` writes its statements to. */
  debugLog(check: string): (message: string) => void {
    return (message) => void addLog(this.store, check, this.redact(message)).catch(() => {});
  }

  warn(error: unknown, message: string): void {
    this.log.warn({ error: this.explain(error) }, message);
    if (error instanceof Error) this.log.debug(this.redact(error.stack ?? ''));
  }

  async close(): Promise<void> {
    this.mailer.close();
    await Promise.allSettled([this.store.close(), this.workflows.close(), this.sources.close()]);
  }
}
