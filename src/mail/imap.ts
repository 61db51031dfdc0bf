import { type FetchMessageObject, ImapFlow } from 'imapflow';
import { MAX_MAIL_BYTES } from './incoming.ts';
import { isLoopback } from './mailer.ts';
import type { AccessTokens } from './oauth.ts';

/** A person who opens the mailbox marks mail read, so Rowbell marks what it has stored with a flag of its own. */
const STORED = 'RowbellStored';
/** Read mail that is older is left alone: the mailbox may have had a life before Rowbell. */
const LOOK_BACK_MS = 7 * 86_400_000;
const BATCH = 500;

export interface ImapOptions {
  url: string;
  tokens?: AccessTokens;
  deliver(raw: Buffer, arrival: { receivedAt: Date }): Promise<void>;
  onRefused?(why: string): void;
  /** How long the server may stay silent. */
  timeoutMs?: number;
}

const arrival = (mail: FetchMessageObject): Date => new Date(mail.internalDate ?? Date.now());

export class ImapInbox {
  #client?: ImapFlow;
  #closed = false;
  #renewToken = false;
  /** Stands in for the flag on servers that keep none, such as Exchange. Ids hold only while `validity` does. */
  #stored: { validity?: bigint; uids: Set<number> } = { uids: new Set() };

  constructor(private readonly options: ImapOptions) {}

  /** Resolves only if every mail that had arrived before the call is stored. */
  async drain(): Promise<void> {
    const client = this.#client?.usable ? this.#client : await this.#connect();
    // A mail that cannot be stored holds up the later ones, since the first response to a request wins.
    for (const mail of await this.#asking(() => this.#waiting(client))) await this.#take(client, mail);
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
      const { responseText, message } = cause as Error & { responseText?: string };
      throw new Error(`IMAP: ${responseText ?? message}`, { cause });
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
      await client.connect().catch((error: { authenticationFailed?: boolean }) => {
        // A token can be revoked before its time is up.
        this.#renewToken = error.authenticationFailed === true;
        throw error;
      });
      const { uidValidity } = await client.mailboxOpen(decodeURIComponent(url.pathname.slice(1)) || 'INBOX');
      if (uidValidity !== this.#stored.validity) this.#stored = { validity: uidValidity, uids: new Set() };
    });
    return client;
  }

  async #waiting(client: ImapFlow): Promise<FetchMessageObject[]> {
    // A server searches only the mail that it has told this connection about.
    await client.noop();
    const recent = { since: new Date(Date.now() - LOOK_BACK_MS), ...(keepsFlag(client) && { unKeyword: STORED }) };
    const found = await client.search({ or: [{ seen: false }, recent] }, { uid: true });
    if (!Array.isArray(found)) throw new Error('the mailbox could not be searched.');
    const stored = this.#stored.uids;
    this.#stored.uids = new Set(found.filter((uid) => stored.has(uid)));
    const uids = found.filter((uid) => !stored.has(uid));
    const mails: FetchMessageObject[] = [];
    for (let at = 0; at < uids.length; at += BATCH) {
      mails.push(
        ...(await client.fetchAll(uids.slice(at, at + BATCH), { size: true, internalDate: true }, { uid: true })),
      );
    }
    // The server may slip in news of other mail's flags.
    const listed = mails.filter((mail) => mail.size !== undefined);
    if (listed.length < uids.length) throw new Error('mail went missing while it was being listed.');
    return listed.sort((a, b) => arrival(a).getTime() - arrival(b).getTime() || a.uid - b.uid);
  }

  async #take(client: ImapFlow, mail: FetchMessageObject): Promise<void> {
    const uid = String(mail.uid);
    const receivedAt = arrival(mail);
    if ((mail.size ?? 0) > MAX_MAIL_BYTES) {
      this.options.onRefused?.(
        `The mail of ${receivedAt.toISOString()} has ${mail.size} bytes, over the limit of ${MAX_MAIL_BYTES}.`,
      );
    } else {
      const raw = await this.#asking(async () => {
        const { source } = (await client.fetchOne(uid, { source: true }, { uid: true })) || {};
        if (!source) throw new Error('a mail could not be fetched.');
        return source;
      });
      await this.options.deliver(raw, { receivedAt });
    }
    await this.#asking(async () => {
      const flags = keepsFlag(client) ? ['\\Seen', STORED] : ['\\Seen'];
      if (!(await client.messageFlagsAdd(uid, flags, { uid: true })))
        throw new Error('a mail could not be marked read.');
    });
    this.#stored.uids.add(mail.uid);
  }
}

function keepsFlag({ mailbox }: ImapFlow): boolean {
  const flags = mailbox ? mailbox.permanentFlags : undefined;
  return flags !== undefined && (flags.has('\\*') || flags.has(STORED));
}
