import type { Fetch } from '../base/http.ts';
import type { OAuth2 } from '../definitions/project/settings.ts';
import { required } from '../definitions/yaml/environment.ts';
import { Refusals } from './refusals.ts';

interface AccessToken {
  token: string;
  expires: number;
}

/** Lends `use` the latest refresh token that stems from the configured one, and keeps the one that it returns. */
export type Rotate = (configured: string, use: (latest: string) => Promise<string | undefined>) => Promise<void>;

/** Access tokens for SMTP and IMAP, by refresh token or by client credentials. */
export class AccessTokens {
  #current?: AccessToken;
  #fetching?: Promise<AccessToken>;
  readonly #refusals = new Refusals();

  constructor(
    private readonly settings: OAuth2,
    private readonly fetch: Fetch,
    private readonly rotate: Rotate,
  ) {}

  async get(renew = false): Promise<AccessToken> {
    if (!renew && this.#current && this.#current.expires > Date.now()) return this.#current;
    this.#fetching ??= this.#renew().finally(() => {
      this.#fetching = undefined;
    });
    return this.#fetching;
  }

  async #renew(): Promise<AccessToken> {
    this.#refusals.throwIfWaiting();
    const { refresh_token } = this.settings;
    await (refresh_token
      ? this.rotate(required(refresh_token, 'oauth2.refresh_token'), (latest) => this.#grant(latest))
      : this.#grant());
    return this.#current as AccessToken;
  }

  /** Returns the new refresh token, if the server gave one. */
  async #grant(refresh_token?: string): Promise<string | undefined> {
    const { token_url, client_id, client_secret, scope } = this.settings;
    const fields = {
      grant_type: refresh_token ? 'refresh_token' : 'client_credentials',
      client_id,
      client_secret,
      refresh_token,
      scope,
    };
    const response = await this.fetch(required(token_url, 'oauth2.token_url'), {
      method: 'POST',
      body: new URLSearchParams(
        Object.entries(fields).filter((entry): entry is [string, string] => entry[1] !== undefined),
      ),
      redirect: 'error',
      signal: AbortSignal.timeout(20_000),
    });
    const answer = (await response.json().catch(() => ({}))) as Record<string, string | undefined>;
    if (!answer.access_token) {
      const said = [answer.error, answer.error_description].filter(Boolean).join(': ') || 'no reason';
      const reason = (refresh_token ? said.replaceAll(refresh_token, '…') : said).replace(/\s+/g, ' ').slice(0, 500);
      const error = new Error(`the OAuth2 server gave no token (HTTP ${response.status}, ${reason}).`);
      if (response.status < 500) this.#refusals.note(error);
      throw error;
    }
    this.#refusals.clear();
    // Renewing early keeps a token from running out between here and the login.
    this.#current = { token: answer.access_token, expires: Date.now() + Number(answer.expires_in ?? 3600) * 900 };
    return answer.refresh_token;
  }
}
