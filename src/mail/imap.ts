import { type FetchMessageObject, ImapFlow, type SearchObject } from 'imapflow';
import { isLoopback } from '../base/loopback.ts';
import { MAX_MAIL_BYTES } from './incoming.ts';
import type { AccessTokens } from './oauth.ts';
import { Refusals } from './refusals.ts';

/** A person who opens the mailbox marks mail read, so Rowbell marks what it has stored with a flag of its own. */
const STORED = 'RowbellStored';
/** Read mail that is older is left alone: the mailbox may have had a life before Rowbell. */
const LOOK_BACK_MS = 7 * 86_400_000;
const BATCH = 500;
/** How long a mail that could not be stored is left before the next try. */
const SET_ASIDE_MS = 600_000;

export interface ImapOptions {
  url: string;
  tokens?: AccessTokens;
  /** With `onlyIfOurs`, it stores only a mail that has a valid token. */
  deliver(raw: Buffer, arrival: { receivedAt: Date; onlyIfOurs?: boolean }): Promise<void>;
  /** Whether a failure to store a mail is that mail's own, so that others would fare better. By default, none is. */
  isAboutMail?(error: unknown): boolean;
  onRefused?(why: string): void;
  /** How long the server may stay silent. */
  timeoutMs?: number;
}

type ImapError = Error & { responseText?: string; authenticationFailed?: boolean; throttleReset?: number };

const arrival = (mail: FetchMessageObject): Date => new Date(mail.internalDate ?? Date.now());

export class ImapInbox {
  #client?: ImapFlow;
  #closed = false;
  #renewToken = false;
  /** Stands in for the flag on servers that keep none, such as Exchange. Ids hold only while `validity` does. */
  #stored: { validity?: bigint; uids: Set<number> } = { uids: new Set() };

  readonly #refusals = new Refusals();
  /** By id, when a mail that could not be stored is to be tried again. */
  readonly #setAside = new Map<number, number>();
  /** It holds up no other mail, but may be a reply, so the drain does not count as whole. */
  #unfetched = false;
  #junk?: { path: string; validity?: bigint; next?: number };

  constructor(private readonly options: ImapOptions) {}

  /** Resolves only if every mail that had arrived before the call is stored. */
  async drain(): Promise<void> {
    this.#refusals.throwIfWaiting();
    const client = this.#client?.usable ? this.#client : await this.#connect();
    this.#unfetched = false;
    // While the store is down, the later ones wait too, since the first response to a request wins.
    for (const mail of await this.#asking(() => this.#waiting(client))) await this.#take(client, mail);
    await this.#drainJunk(client);
    if (this.#unfetched) throw new Error('IMAP: a mail could not be fetched.');
  }

  /** Signs in and opens the mailbox, and takes nothing. */
  async verify(): Promise<void> {
    await this.#connect();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#client?.close();
  }

  /** After a failure the connection's state is unknown, so the next drain makes a new one. */
  async #asking<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (cause) {
      this.#client?.close();
      this.#client = undefined;
      const { responseText, message, authenticationFailed, throttleReset } = cause as ImapError;
      const error = new Error(`IMAP: ${responseText ?? message}`, { cause });
      if (throttleReset) this.#refusals.wait(error, throttleReset);
      else if (authenticationFailed) this.#refusals.note(error);
      throw error;
    }
  }

  async #connect(): Promise<ImapFlow> {
    const { tokens, timeoutMs = 30_000 } = this.options;
    const url = new URL(this.options.url);
    const secure = url.protocol === 'imaps:';
    const user = decodeURIComponent(url.username);
    const accessToken = (await tokens?.get(this.#renewToken))?.token;
    this.#renewToken = false;
    if (this.#closed) throw new Error('IMAP: the inbox is closed.');
    this.#client?.close();
    const client = new ImapFlow({
      host: url.hostname.replace(/^\[|\]$/g, ''),
      port: Number(url.port) || (secure ? 993 : 143),
      secure,
      doSTARTTLS: secure ? undefined : !isLoopback(url.hostname),
      auth: accessToken ? { user, accessToken } : { user, pass: decodeURIComponent(url.password) },
      logger: false,
      disableAutoIdle: true,
      connectionTimeout: timeoutMs,
      greetingTimeout: timeoutMs,
      socketTimeout: timeoutMs,
    });
    // The command that was under way fails too, and that is what gets reported.
    client.on('error', () => client.close());
    this.#client = client;
    await this.#asking(async () => {
      await client.connect().catch((error: ImapError) => {
        // A token can be revoked before its time is up.
        this.#renewToken = error.authenticationFailed === true;
        throw error;
      });
      this.#refusals.clear();
      const path = (await client.list()).find(({ specialUse }) => specialUse === '\\Junk')?.path;
      this.#junk = path && path !== this.#inbox ? { ...this.#junk, path } : undefined;
      await this.#openInbox(client);
    });
    return client;
  }

  get #inbox(): string {
    return decodeURIComponent(new URL(this.options.url).pathname.slice(1)) || 'INBOX';
  }

  async #openInbox(client: ImapFlow): Promise<void> {
    const { uidValidity } = await client.mailboxOpen(this.#inbox);
    if (uidValidity === this.#stored.validity) return;
    this.#stored = { validity: uidValidity, uids: new Set() };
    this.#setAside.clear();
  }

  /** A reply that a filter took for spam must not count as silence. The folder is left as it is. */
  async #drainJunk(client: ImapFlow): Promise<void> {
    const junk = this.#junk;
    if (!junk) return;
    const { uidNext, uidValidity } = await this.#asking(async () => {
      const status = await client.status(junk.path, { uidNext: true, uidValidity: true });
      if (!status) throw new Error(`the folder ${junk.path} could not be read.`);
      return status;
    });
    const first = (uidValidity === junk.validity && junk.next) || 1;
    if (first === uidNext) return;
    try {
      const mails = await this.#asking(async () => {
        await client.mailboxOpen(junk.path, { readOnly: true });
        const found = await search(client, { uid: `${first}:*`, since: new Date(Date.now() - LOOK_BACK_MS) });
        return list(
          client,
          found.filter((uid) => uid >= first),
        );
      });
      for (const mail of mails.filter(({ size = 0 }) => size <= MAX_MAIL_BYTES))
        await this.#deliver(client, mail, true);
      if (!this.#unfetched) Object.assign(junk, { validity: uidValidity, next: uidNext });
    } finally {
      if (this.#client === client) await this.#asking(() => this.#openInbox(client));
    }
  }

  async #waiting(client: ImapFlow): Promise<FetchMessageObject[]> {
    // A server searches only the mail that it has told this connection about.
    await client.noop();
    const recent = { since: new Date(Date.now() - LOOK_BACK_MS), ...(keepsFlag(client) && { unKeyword: STORED }) };
    const found = await search(client, { or: [{ seen: false }, recent] });
    const stored = this.#stored.uids;
    this.#stored.uids = new Set(found.filter((uid) => stored.has(uid)));
    return list(
      client,
      found.filter((uid) => !stored.has(uid) && (this.#setAside.get(uid) ?? 0) <= Date.now()),
    );
  }

  /** False where this mail alone cannot be stored. */
  async #deliver(client: ImapFlow, mail: FetchMessageObject, onlyIfOurs?: boolean): Promise<boolean> {
    const receivedAt = arrival(mail);
    const { source: raw } =
      (await this.#asking(() => client.fetchOne(String(mail.uid), { source: true }, { uid: true }))) || {};
    if (!raw) {
      this.#unfetched = true;
      return false;
    }
    try {
      await this.options.deliver(raw, { receivedAt, onlyIfOurs });
      return true;
    } catch (error) {
      if (!this.options.isAboutMail?.(error)) throw error;
      if (!onlyIfOurs) this.#setAside.set(mail.uid, Date.now() + SET_ASIDE_MS);
      this.options.onRefused?.(
        `The mail of ${receivedAt.toISOString()} could not be stored, and is left unread: ${(error as Error).message}`,
      );
      return false;
    }
  }

  async #take(client: ImapFlow, mail: FetchMessageObject): Promise<void> {
    if ((mail.size ?? 0) > MAX_MAIL_BYTES) {
      this.options.onRefused?.(
        `The mail of ${arrival(mail).toISOString()} has ${mail.size} bytes, over the limit of ${MAX_MAIL_BYTES}.`,
      );
    } else if (!(await this.#deliver(client, mail))) {
      return;
    }
    await this.#asking(async () => {
      const flags = keepsFlag(client) ? ['\\Seen', STORED] : ['\\Seen'];
      if (!(await client.messageFlagsAdd(String(mail.uid), flags, { uid: true })))
        throw new Error('a mail could not be marked read.');
    });
    this.#stored.uids.add(mail.uid);
    this.#setAside.delete(mail.uid);
  }
}

async function search(client: ImapFlow, query: SearchObject): Promise<number[]> {
  const found = await client.search(query, { uid: true });
  if (!Array.isArray(found)) throw new Error('the mailbox could not be searched.');
  return found;
}

/** In the order of arrival. */
async function list(client: ImapFlow, uids: number[]): Promise<FetchMessageObject[]> {
  const mails: FetchMessageObject[] = [];
  for (let at = 0; at < uids.length; at += BATCH)
    mails.push(
      ...(await client.fetchAll(uids.slice(at, at + BATCH), { size: true, internalDate: true }, { uid: true })),
    );
  // The server may slip in news of other mail's flags.
  const listed = mails.filter((mail) => mail.size !== undefined);
  if (listed.length < uids.length) throw new Error('mail went missing while it was being listed.');
  return listed.sort((a, b) => arrival(a).getTime() - arrival(b).getTime() || a.uid - b.uid);
}

function keepsFlag({ mailbox }: ImapFlow): boolean {
  const flags = mailbox ? mailbox.permanentFlags : undefined;
  return flags !== undefined && (flags.has('\\*') || flags.has(STORED));
}
