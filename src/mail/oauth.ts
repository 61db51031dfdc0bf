import { required } from '../definitions/environment.ts';
import type { OAuth2 } from '../definitions/settings.ts';

/** Access tokens for SMTP and IMAP, by refresh token or by client credentials. */
export class AccessTokens {
  #current?: { token: string; expires: number };
  #fetching?: Promise<{ token: string; expires: number }>;
  #refreshToken?: string;

  constructor(private readonly settings: OAuth2) {
    this.#refreshToken = settings.refresh_token;
  }

  async get(renew = false): Promise<{ token: string; expires: number }> {
    if (!renew && this.#current && this.#current.expires > Date.now()) return this.#current;
    this.#fetching ??= this.#fetch().finally(() => {
      this.#fetching = undefined;
    });
    this.#current = await this.#fetching;
    return this.#current;
  }

  async #fetch(): Promise<{ token: string; expires: number }> {
    const { token_url, client_id, client_secret, scope } = this.settings;
    const refresh_token = this.#refreshToken;
    const fields = {
      grant_type: refresh_token ? 'refresh_token' : 'client_credentials',
      client_id,
      client_secret,
      refresh_token,
      scope,
    };
    const response = await fetch(required(token_url, 'oauth2.token_url'), {
      method: 'POST',
      body: new URLSearchParams(
        Object.entries(fields).filter((entry): entry is [string, string] => entry[1] !== undefined),
      ),
      redirect: 'error',
      signal: AbortSignal.timeout(20_000),
    });
    const answer = (await response.json().catch(() => ({}))) as {
      access_token?: string;
      expires_in?: number;
      refresh_token?: string;
      error?: string;
    };
    if (!answer.access_token)
      throw new Error(`the OAuth2 server gave no token (HTTP ${response.status}, ${answer.error ?? 'no reason'}).`);
    if (refresh_token) this.#refreshToken = answer.refresh_token ?? refresh_token;
    // Renewing early keeps a token from running out between here and the login.
    return { token: answer.access_token, expires: Date.now() + Number(answer.expires_in ?? 3600) * 900 };
  }
}
