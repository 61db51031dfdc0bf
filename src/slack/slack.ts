import { setTimeout as pause } from 'node:timers/promises';
import type { Logger, UsersInfoResponse, WebClient, WebClientOptions } from '@slack/web-api';
import PQueue from 'p-queue';
import type { Fetch } from '../base/http.ts';
import { type Channel, type Message, nothingSent, type Sent } from '../channels/channel.ts';
import { redirectAddresses, sayMeantFor } from '../channels/redirect.ts';
import { isRoom } from '../definitions/alert/action.ts';
import type { Settings } from '../definitions/project/settings.ts';
import { required } from '../definitions/yaml/environment.ts';
import type { Letter } from '../rules/letter.ts';
import { contentOf, escapeText } from './blocks.ts';

export const SCOPES = ['chat:write', 'users:read', 'users:read.email'];
/** Slack takes about one message a second for each channel or person. */
const SPACING = 1000;
const REMEMBERED_FOR = 600_000;
const NO_MARKUP = { mrkdwn: false, parse: 'none', link_names: false } as const;

/** These are about one message. Anything else is about Slack or our app, and passes once that is fixed. */
const ABOUT_MESSAGE =
  /^(channel_not_found|not_in_channel|is_archived|user_disabled|cannot_dm_bot|restricted_action\w*|invalid_blocks\w*|invalid_arguments|msg_\w*too_long|no_text|message_not_found|cant_update_message|edit_window_closed)$/;

interface SlackError extends Error {
  data?: { error: string; needed?: string };
  retryAfter?: number;
}

export function explainSlack(thrown: unknown): string {
  const { data, message } = thrown as SlackError;
  if (data?.error === 'missing_scope') return `the app lacks the scope ${data.needed}`;
  if (/^(channel_not_found|not_in_channel)$/.test(data?.error ?? ''))
    return `${data?.error}. Check the name, and invite the app there with /invite`;
  return data?.error.slice(0, 200) ?? message;
}

/** The SDK would write to the console, and at its most talkative with rows in it. Its errors reach us anyway. */
export const SILENT = {
  debug() {},
  info() {},
  warn() {},
  error() {},
  setLevel() {},
  setName() {},
  getLevel: () => 'error',
} as Logger;

type User = NonNullable<UsersInfoResponse['user']>;

export class Slack implements Channel {
  readonly server = 'Slack';
  readonly limits = { connections: 1, oneByOne: true };
  readonly connections = new PQueue({ concurrency: 4 });
  #api?: WebClient;
  #workspace?: { team_id?: string; enterprise_id?: string };
  /** Both are forgotten every few minutes. */
  readonly #ids = new Map<string, string | undefined>();
  readonly #turns = new Map<string, number>();
  #forgetAt = 0;

  constructor(
    readonly settings: Settings['slack'],
    readonly fetch: Fetch,
    private readonly redirectTo?: string,
  ) {}

  /** The ledger retries. The SDK's own retries would post twice after a dropped connection. */
  get clientOptions(): WebClientOptions {
    return {
      slackApiUrl: this.settings?.api_url && required(this.settings.api_url, 'slack.api_url'),
      fetch: this.fetch as WebClientOptions['fetch'],
      retryConfig: { retries: 0 },
      rejectRateLimitedCalls: true,
      timeout: 15_000,
    };
  }

  async api(token: 'bot_token' | 'app_token' = 'bot_token'): Promise<WebClient> {
    // Most commands never reach Slack, and need not load it.
    const { WebClient } = await import('@slack/web-api');
    const open = (): WebClient =>
      new WebClient(required(this.settings?.[token], `slack.${token}`), { ...this.clientOptions, logger: SILENT });
    if (token === 'app_token') return open();
    this.#api ??= open();
    return this.#api;
  }

  send({ recipients: [recipient = ''], letter }: Message): Promise<Sent> {
    return this.#attempt(recipient, async (api) => {
      const [tester] = this.redirectTo === undefined ? [] : redirectAddresses(this.redirectTo);
      const target = tester ?? recipient;
      const channel = isRoom(target) ? target : await this.#idOf(api, target);
      if (!channel && isRoom(recipient))
        return {
          accepted: [],
          refused: { [recipient]: `Slack does not know ${tester}, whom "mail.redirect_to" names` },
        };
      if (!channel) return { accepted: [], unknown: true };
      const turn = Math.max(performance.now(), this.#turns.get(channel) ?? 0);
      this.#turns.set(channel, turn + SPACING);
      await pause(turn - performance.now());
      const posted = await api.chat.postMessage({
        channel,
        ...contentOf(tester ? sayMeantFor(letter, [recipient]) : letter),
        ...NO_MARKUP,
        unfurl_links: false,
        unfurl_media: false,
      });
      return { place: `${posted.channel}/${posted.ts}${tester ? `/${recipient}` : ''}` };
    });
  }

  async knows(person: string): Promise<boolean> {
    return (await this.#idOf(await this.api(), person)) !== undefined;
  }

  update(place: string, letter: Letter): Promise<Sent> {
    const [, channel = '', ts = '', meantFor] = /^([^/]*)\/([^/]*)(?:\/(.+))?$/.exec(place) ?? [];
    return this.#attempt(place, async (api) => {
      // A store that is a copy of production's knows real people's messages.
      if (this.redirectTo !== undefined && !meantFor) return {};
      await api.chat.update({
        channel,
        ts,
        ...contentOf(meantFor ? sayMeantFor(letter, [meantFor]) : letter),
        parse: 'none',
        link_names: false,
      });
      return {};
    });
  }

  /** Only this user sees it. */
  async whisper(channel: string, user: string, text: string): Promise<void> {
    await (await this.api()).chat.postEphemeral({ channel, user, text: escapeText(text.slice(0, 2000)), ...NO_MARKUP });
  }

  /** Asked anew for each click, so that a changed address or a closed account counts at once. */
  async addressOf(id: string): Promise<string | undefined> {
    const api = await this.api();
    const { user } = await api.users.info({ user: id });
    return user && (await this.#isColleague(api, user)) ? user.profile?.email?.toLowerCase() : undefined;
  }

  /** Another company's workspace may give its users any address. */
  async #isColleague(api: WebClient, user: User): Promise<boolean> {
    if (user.deleted || user.is_bot || user.is_stranger || user.is_email_confirmed === false) return false;
    this.#workspace ??= await api.auth.test();
    const { team_id, enterprise_id } = this.#workspace;
    return (
      (user.team_id ?? team_id) === team_id ||
      (Boolean(enterprise_id) && user.enterprise_user?.enterprise_id === enterprise_id)
    );
  }

  async #idOf(api: WebClient, email: string): Promise<string | undefined> {
    if (!this.#ids.has(email)) {
      const { user } = await api.users.lookupByEmail({ email }).catch((error: SlackError) => {
        if (error.data?.error !== 'users_not_found') throw error;
        return { user: undefined };
      });
      this.#ids.set(email, user && (await this.#isColleague(api, user as User)) ? user.id : undefined);
    }
    return this.#ids.get(email);
  }

  async #attempt(recipient: string, call: (api: WebClient) => Promise<Partial<Sent>>): Promise<Sent> {
    if (performance.now() > this.#forgetAt) {
      this.#forgetAt = performance.now() + REMEMBERED_FOR;
      this.#ids.clear();
      this.#turns.clear();
    }
    try {
      return { ...nothingSent(), accepted: [recipient], ...(await call(await this.api())) };
    } catch (thrown) {
      const { data, retryAfter } = thrown as SlackError;
      const why = explainSlack(thrown);
      if (ABOUT_MESSAGE.test(data?.error ?? '')) return { ...nothingSent(), refused: { [recipient]: why } };
      const doubtful = retryAfter === undefined && (!data || /^(fatal|internal)_error$/.test(data.error));
      return { ...nothingSent(), outage: why, doubtful, retryAfter: retryAfter && retryAfter * 1000 };
    }
  }
}
