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
import { isOutage } from '../store/database.ts';
import { keepBeating, Listening, PUSHED_PATIENCE } from './listening.ts';
import { loop, type Stoppable, takePort } from './loop.ts';
import { listenToSlack } from './slack.ts';

type Inbound = NonNullable<Settings['inbound']>;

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

/** Nothing listens unless `inbound` or `slack` names it. */
export async function startGateway(context: Context): Promise<Stoppable[]> {
  const { inbound } = context.settings;
  return [
    ...(inbound?.smtp ? [await listenBySmtp(context, inbound)] : []),
    ...(inbound?.imap ? [listenByImap(context, inbound)] : []),
    ...(context.settings.slack?.app_token ? [await listenToSlack(context)] : []),
    ...(inboundChannels(context).includes(HANDED_OVER)
      ? [await keepBeating(context, new Listening(context, HANDED_OVER, PUSHED_PATIENCE))]
      : []),
  ];
}
