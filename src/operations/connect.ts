import { setTimeout as pause } from 'node:timers/promises';
import { destination, type Logger, pino } from 'pino';
import { httpClient } from '../base/http.ts';
import type { Message } from '../channels/channel.ts';
import type { Configuration } from '../definitions/project/project.ts';
import type { OAuth2 } from '../definitions/project/settings.ts';
import { required } from '../definitions/yaml/environment.ts';
import { Context, type Parts } from '../engine/context.ts';
import { Mailer } from '../mail/mailer.ts';
import { AccessTokens } from '../mail/oauth.ts';
import { maskTokens } from '../mail/request-letter.ts';
import { fullText } from '../slack/blocks.ts';
import { Slack } from '../slack/slack.ts';
import { SlackStandIn } from '../slack/stand-in.ts';
import { Sources } from '../sources/sources.ts';
import { Store } from '../store/database.ts';
import { installationId } from '../store/migrate.ts';
import { rotateRefreshToken } from '../store/refresh-tokens.ts';
import { temporalWorkflows } from '../temporal/client.ts';

function standardLog(): Logger {
  const options = {
    base: undefined,
    level: process.env.ROWBELL_LOG ?? 'info',
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level: string) => ({ level }) },
  };
  return pino(options, destination(2));
}

export function accessTokens({ store, fetch }: Pick<Parts, 'store' | 'fetch'>, settings: OAuth2): AccessTokens {
  return new AccessTokens(settings, fetch, (configured, use) => rotateRefreshToken(store, configured, use));
}

function showSlack(context: Context, { letter, recipients }: Message): void {
  const answer = letter.blocks.some((block) => 'choices' in block)
    ? '\nTo answer it: rowbell respond REQUEST KEYWORD --as ADDRESS'
    : '';
  const preview = context.redact(maskTokens(`${fullText(letter).slice(0, 3000)}${answer}`));
  context.log.info({ preview }, `would post in Slack to ${recipients.join(', ')}`);
}

/** A context with the servers that the configuration names, but for the parts that are given. Each connects when first used. */
export function connect(configuration: Configuration, given: Partial<Parts> = {}): Context {
  const { settings, environment } = configuration;
  const { mail } = settings;
  const store = new Store(required(settings.store, 'store'), (error, message) => context.warn(error, message));
  const fetch = httpClient(environment.variables);
  const context: Context = new Context({
    configuration,
    store,
    fetch,
    log: given.log ?? standardLog(),
    sources: new Sources(settings, () => installationId(store).catch(() => undefined)),
    workflows: temporalWorkflows(configuration),
    mailer: new Mailer(mail, mail.oauth2 && accessTokens({ store, fetch }, mail.oauth2)),
    slack: given.local?.preview
      ? new SlackStandIn((message) => showSlack(context, message))
      : new Slack(settings.slack, fetch, mail.redirect_to),
    sleep: (delay, signal) => pause(delay, undefined, { signal }),
    ...given,
  });
  return context;
}
