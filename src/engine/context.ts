import type { Client } from '@temporalio/client';
import { destination, type Logger, pino } from 'pino';
import { type Fetch, httpClient } from '../base/http.ts';
import { UsageError } from '../base/problem.ts';
import { type Alert, compileAlert } from '../definitions/alert/alert.ts';
import type { Configuration } from '../definitions/project/project.ts';
import type { OAuth2 } from '../definitions/project/settings.ts';
import { required } from '../definitions/yaml/environment.ts';
import { Mailer } from '../mail/mailer.ts';
import { AccessTokens } from '../mail/oauth.ts';
import { explainError } from '../sources/errors.ts';
import { Source } from '../sources/source.ts';
import { getRevision } from '../store/alerts.ts';
import { type Sql, Store } from '../store/database.ts';
import { addLog } from '../store/logs.ts';
import { installationId } from '../store/migrate.ts';
import { rotateRefreshToken } from '../store/refresh-tokens.ts';
import { temporalClient, temporalTarget } from '../temporal/connection.ts';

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
}

/** Work that kills its worker must not go on to kill every other. */
export const MOST_DEATHS = 3;

/** Set under `rowbell dev`. */
export interface Local {
  /** Whether outside effects are only shown. */
  preview: boolean;
  /** Sources that `dev` made from a seed. */
  sources: string[];
}

/** All that a process holds: its settings, its pools, and revisions, which never change. */
export class Context {
  readonly log: Logger;
  readonly store: Store;
  readonly mailer: Mailer;
  readonly fetch: Fetch;
  /** Set while `serve` stops: work in hand is finished, and no more is begun. */
  draining = false;
  #temporal?: Client;
  #storeId?: string;
  readonly #sources = new Map<string, Source>();
  readonly #revisions = new Map<number, Alert>();

  constructor(
    readonly configuration: Configuration,
    readonly local?: Local,
    log?: Logger,
  ) {
    this.log =
      log ??
      pino(
        {
          base: undefined,
          level: process.env.ROWBELL_LOG ?? 'info',
          timestamp: pino.stdTimeFunctions.isoTime,
          formatters: { level: (level) => ({ level }) },
        },
        destination(2),
      );
    this.store = new Store(required(this.settings.store, 'store'), (error, message) => this.warn(error, message));
    this.fetch = httpClient(configuration.environment.variables);
    const { mail } = this.settings;
    this.mailer = new Mailer(mail, mail.oauth2 && this.accessTokens(mail.oauth2));
  }

  accessTokens(settings: OAuth2): AccessTokens {
    return new AccessTokens(settings, this.fetch, (configured, use) => rotateRefreshToken(this.store, configured, use));
  }

  get settings(): Configuration['settings'] {
    return this.configuration.settings;
  }

  get temporal(): Client {
    this.#temporal ??= temporalClient(temporalTarget(this.configuration));
    return this.#temporal;
  }

  source(name: string): Source {
    let source = this.#sources.get(name);
    if (!source) {
      const settings = this.settings.sources[name];
      if (!settings)
        throw new UsageError(
          `the rowbell.yaml of this process has no source "${name}". Restart it with the current file.`,
        );
      source = new Source({
        name,
        url: () => required(settings.url, `sources.${name}.url`),
        writeUrl: () => required(settings.write_url ?? settings.url, `sources.${name}.write_url`),
        connections: settings.connections,
        rowSecurity: settings.row_security,
        workName: () => this.#workName(),
      });
      this.#sources.set(name, source);
    }
    return source;
  }

  /** With the store's id in it, so that maintenance never ends the queries of another installation. */
  async #workName(): Promise<string> {
    this.#storeId ??= await installationId(this.store).catch(() => undefined);
    return `rowbell work ${this.#storeId?.slice(0, 8) ?? ''}`.trim();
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
    await Promise.allSettled([
      this.store.close(),
      this.#temporal?.connection.close(),
      ...[...this.#sources.values()].map((source) => source.close()),
    ]);
  }
}
