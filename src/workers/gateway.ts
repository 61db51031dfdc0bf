import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { bareAddresses } from '../base/addresses.ts';
import { parseHostPort, type Settings } from '../definitions/project/settings.ts';
import { required } from '../definitions/yaml/environment.ts';
import type { Context } from '../engine/context.ts';
import { tellAdmin } from '../engine/notices.ts';
import { HANDED_OVER, inboundChannels } from '../engine/requests/deadline.ts';
import { type Envelope, hasValidToken, receive } from '../engine/requests/gateway.ts';
import { ImapInbox } from '../mail/imap.ts';
import { startListener } from '../mail/listener.ts';
import { accessTokens } from '../operations/connect.ts';
import { now } from '../store/clock.ts';
import { isOutage } from '../store/database.ts';
import { noteListening } from '../store/listening.ts';
import { loop, type Stoppable, takePort } from './loop.ts';

type Inbound = NonNullable<Settings['inbound']>;

/** Keeps the record of when replies could come in. A failure, or a process that stood still, begins a new span. */
class Listening {
  #id = randomUUID();
  #last = Date.now();

  constructor(
    private readonly context: Context,
    private readonly channel: string,
    /** The longest time between two beats that is no break. */
    private readonly patience: number,
  ) {}

  broken(): void {
    this.#id = randomUUID();
  }

  async beat(takeIn?: () => Promise<void>): Promise<void> {
    const { store } = this.context;
    try {
      const began = Date.now();
      const through = new Date(await now(store));
      if (Date.now() - this.#last > this.patience) this.broken();
      await takeIn?.();
      await noteListening(store, this.#id, this.channel, through);
      // Taking mail in is listening, however long it lasts. Waiting for the store is not.
      this.#last = takeIn ? Date.now() : began;
    } catch (error) {
      this.broken();
      throw error;
    }
  }
}

/** A reply that is pushed to us is dated when it is stored, so even a short standstill can make it late. */
const PUSHED_PATIENCE = 3000;

async function keepBeating(context: Context, listening: Listening): Promise<Stoppable> {
  await listening.beat().catch(() => {});
  return loop(context, 'noting that replies can come in', 1000, () => listening.beat());
}

function listenBySmtp(context: Context, { smtp, address, tls }: Inbound): Promise<Stoppable> {
  const listening = new Listening(context, 'smtp', PUSHED_PATIENCE);
  const read = (file: string): Buffer => readFileSync(resolve(context.configuration.dir, file));
  const options = {
    ...parseHostPort(required(smtp, 'inbound.smtp')),
    address: bareAddresses([required(address, 'inbound.address')])[0] as string,
    tls: tls && { key: read(tls.key), cert: read(tls.cert) },
    async deliver(raw: Buffer, envelope: Envelope): Promise<void> {
      await receive(context, 'smtp', raw, envelope).catch((error) => {
        listening.broken();
        context.warn(error, 'a reply could not be stored, so its sender was asked to try again');
        throw error;
      });
    },
  };
  return takePort(context, `inbound.smtp (${smtp})`, async () => {
    const listener = await startListener(options);
    const beats = await keepBeating(context, listening);
    return { stop: () => beats.stop().then(() => listener.stop()) };
  });
}

function listenByImap(context: Context, { imap, oauth2 }: Inbound): Stoppable {
  const listening = new Listening(context, 'imap', 15_000);
  const inbox = new ImapInbox({
    url: required(imap, 'inbound.imap'),
    tokens: oauth2 && accessTokens(context, oauth2),
    async deliver(raw, { onlyIfOurs, ...envelope }) {
      if (!onlyIfOurs || (await hasValidToken(context, raw))) await receive(context, 'imap', raw, envelope);
    },
    isAboutMail: (error) => !isOutage(error),
    onRefused: (why: string) =>
      void tellAdmin(context, 'inbound/refused', 'a mail in the reply mailbox was not read', context.redact(why)).catch(
        (error) => context.warn(error, why),
      ),
  });
  const polls = loop(context, 'reading the IMAP mailbox', 2000, () => listening.beat(() => inbox.drain()));
  return { stop: () => Promise.all([polls.stop(), inbox.close()]).then(() => inbox.close()) };
}

/** Nothing listens unless `inbound` names it. */
export async function startGateway(context: Context): Promise<Stoppable[]> {
  const { inbound } = context.settings;
  return [
    ...(inbound?.smtp ? [await listenBySmtp(context, inbound)] : []),
    ...(inbound?.imap ? [listenByImap(context, inbound)] : []),
    ...(inboundChannels(context).includes(HANDED_OVER)
      ? [await keepBeating(context, new Listening(context, HANDED_OVER, PUSHED_PATIENCE))]
      : []),
  ];
}
