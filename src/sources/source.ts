import { setTimeout as pause } from 'node:timers/promises';
import { formatDuration } from '../base/time.ts';
import type { Access, Driver, Session, SourceSettings, Use } from './driver.ts';
import { isCancelled, isServerError, NoAnswer, SourceBusy, SourceTimeout } from './errors.ts';
import type { Outbox } from './outbox.ts';
import type { Ddl } from './set-up.ts';

/** A query that runs longer than this counts as slow, and needs one of the connections that slow ones may take. */
const QUICK = 1000;
/** How long a connection that works may take to report that its statement was cancelled. */
const CANCEL_ANSWER = 2000;

/**
 * A timeout is the statement's fault, and final, only if the time was not lost on the way: to a connection that went
 * quiet, or a process that stood still. What becomes of the work once it is cancelled tells them apart.
 */
async function wasTooSlow(kind: Access, work: Promise<unknown>): Promise<boolean> {
  const ended = work.then(
    () => false,
    // A read also spends time of its own between statements, on its rows.
    (error) => isCancelled(error) || (kind === 'read' && error instanceof SourceTimeout),
  );
  return Promise.race([ended, pause(CANCEL_ANSWER, false, { ref: false })]);
}

/** A user's database: its timeouts, cancelling, and the sharing of its connections. */
export class Source<S extends Session = Session> {
  readonly #slow = new Set<string>();
  #slowRunning = 0;

  constructor(
    readonly settings: SourceSettings,
    private readonly driver: Driver<S>,
  ) {}

  get ddl(): Ddl {
    return this.driver.ddl;
  }

  /** Read-only, and always rolled back. */
  async read<T>(use: Use, work: (session: S) => Promise<T>): Promise<T> {
    const { label } = use;
    if (label === undefined) return this.#session('read', use, work);
    // A fifth of the connections, and at least one, stay free for quick queries.
    const room = (): boolean =>
      this.#slowRunning < this.settings.connections - Math.ceil(this.settings.connections / 5);
    const busy = new AbortController();
    let counted = false;
    const countAsSlow = (): void => {
      this.#slow.add(label);
      if (counted) return;
      counted = !use.quick && room();
      if (counted) this.#slowRunning++;
      else
        busy.abort(
          new SourceBusy(use.quick ? 'its query is slow' : `waiting for a connection to ${this.settings.name}`),
        );
    };
    if (this.#slow.has(label)) countAsSlow();
    let timer: NodeJS.Timeout | undefined;
    try {
      const signal = AbortSignal.any([busy.signal, ...(use.signal ? [use.signal] : [])]);
      return await this.#session('read', { ...use, signal }, (session) => {
        this.#slow.delete(label);
        timer = setTimeout(countAsSlow, QUICK);
        return work(session);
      });
    } finally {
      clearTimeout(timer);
      if (counted) this.#slowRunning--;
    }
  }

  /** Rolled back unless `work` commits. */
  write<T>(use: Use, work: (session: S) => Promise<T>): Promise<T> {
    return this.#session('write', use, work);
  }

  /** How many sessions, of any process, are in a transaction of ours. With `terminate`, they are ended too. */
  async sessionsAtWork(terminate: boolean): Promise<number> {
    const { url } = this.settings;
    // A role may end only its own sessions.
    const writers = url('read') === url('write') ? 0 : await this.driver.sessionsAtWork('write', terminate);
    return writers + (await this.driver.sessionsAtWork('read', terminate));
  }

  openOutbox(): Promise<Outbox> {
    return this.driver.openOutbox();
  }

  close(): Promise<void> {
    return this.driver.close();
  }

  async #session<T>(kind: Access, use: Use, work: (session: S) => Promise<T>): Promise<T> {
    use.signal?.throwIfAborted();
    const link = await this.driver.connect(kind);
    const stop = new AbortController();
    const onAbort = (): void => stop.abort(use.signal?.reason);
    use.signal?.addEventListener('abort', onAbort);
    if (use.signal?.aborted) onAbort();
    const timer = setTimeout(
      () =>
        stop.abort(
          new SourceTimeout(`it ran longer than its timeout of ${formatDuration(use.timeout)}, and was cancelled.`),
        ),
      use.timeout,
    );
    // The driver ignores signals, and a connection that has gone quiet would never answer.
    const stopped = new Promise<never>((_, reject) => {
      if (stop.signal.aborted) reject(stop.signal.reason);
      stop.signal.addEventListener('abort', () => reject(stop.signal.reason));
    });
    const run = async (): Promise<T> => {
      const result = await work(await link.begin(use, stop.signal));
      await link.finish();
      return result;
    };
    const running = run();
    try {
      const result = await Promise.race([running, stopped]);
      link.release(false);
      return result;
    } catch (error) {
      // A server that cannot be reached ends the statement at its own timeout.
      if (!isServerError(error)) await link.cancel().catch(() => {});
      const lost = error instanceof SourceTimeout && !(await wasTooSlow(use.onlyReads ? 'read' : kind, running));
      link.release(true);
      throw lost ? new NoAnswer(`no answer came within its timeout of ${formatDuration(use.timeout)}`) : error;
    } finally {
      clearTimeout(timer);
      use.signal?.removeEventListener('abort', onAbort);
    }
  }
}
