// Single sign-on by OpenID Connect: the code flow, with PKCE.

import type { Configuration, CustomFetch } from 'openid-client';
import { bareAddresses } from '../base/addresses.ts';
import { isLoopback } from '../base/loopback.ts';
import { NotFound, UsageError } from '../base/problem.ts';
import { consoleUrl } from '../definitions/project/settings.ts';
import { required } from '../definitions/yaml/environment.ts';
import type { Context } from '../engine/context.ts';
import { hasBusinessHere, startSession } from './access.ts';

const library = (): Promise<typeof import('openid-client')> => import('openid-client');

export const CALLBACK = '/sign-on/callback';

/** What the browser keeps while it is with the provider. */
export interface SignOnSecrets {
  state: string;
  nonce: string;
  verifier: string;
}

/** Asked for each time, since people sign in rarely, and a provider may change its keys and addresses. */
export async function discover(context: Context): Promise<Configuration> {
  const { oidc } = context.settings.web ?? {};
  if (!oidc) throw new NotFound('This console has no single sign-on.');
  const client = await library();
  const [issuer, id, secret] = (['issuer', 'client_id', 'client_secret'] as const).map((key) =>
    required(oidc[key], `web.oidc.${key}`),
  ) as [string, string, string];
  const url = new URL(issuer);
  return client.discovery(url, id, secret, undefined, {
    timeout: 10,
    [client.customFetch]: context.fetch as unknown as CustomFetch,
    execute: isLoopback(url.hostname) ? [client.allowInsecureRequests] : [],
  });
}

export async function beginSignOn(context: Context): Promise<{ url: string; secrets: SignOnSecrets }> {
  const [client, provider] = [await library(), await discover(context)];
  const secrets = {
    state: client.randomState(),
    nonce: client.randomNonce(),
    verifier: client.randomPKCECodeVerifier(),
  };
  // Some providers give groups only under this scope, and others refuse it.
  const groups =
    context.settings.web?.oidc?.operator_group && provider.serverMetadata().scopes_supported?.includes('groups');
  const url = client.buildAuthorizationUrl(provider, {
    redirect_uri: consoleUrl(context.settings) + CALLBACK,
    scope: groups ? 'openid email groups' : 'openid email',
    state: secrets.state,
    nonce: secrets.nonce,
    code_challenge: await client.calculatePKCECodeChallenge(secrets.verifier),
    code_challenge_method: 'S256',
  });
  return { url: url.href, secrets };
}

/** Gives a session's secret. `query` is what the provider sent the browser back with. */
export async function endSignOn(
  context: Context,
  query: string,
  { state, nonce, verifier }: SignOnSecrets,
): Promise<string> {
  const [client, provider] = [await library(), await discover(context)];
  const tokens = await client.authorizationCodeGrant(
    provider,
    new URL(consoleUrl(context.settings) + CALLBACK + query),
    {
      pkceCodeVerifier: verifier,
      expectedState: state,
      expectedNonce: nonce,
    },
  );
  const wanted = context.settings.web?.oidc?.operator_group;
  let claims: Record<string, unknown> = tokens.claims() ?? {};
  if ((!claims.email || (wanted && !claims.groups)) && provider.serverMetadata().userinfo_endpoint)
    claims = { ...(await client.fetchUserInfo(provider, tokens.access_token, String(claims.sub))), ...claims };
  const [address, second] = bareAddresses([String(claims.email ?? '')]);
  if (!address || second || address.startsWith('*@'))
    throw new UsageError(
      'The provider gave no e-mail address for you. Whoever runs it must release the claim "email".',
    );
  if (String(claims.email_verified) === 'false')
    throw new UsageError(`The provider has not verified that ${address} is yours.`);
  const group = [claims.groups].flat().includes(wanted) ? wanted : undefined;
  if (!(await hasBusinessHere(context, { address, group })))
    throw new UsageError(`Nothing here has been addressed to ${address}, and it has no role.`);
  return startSession(context, address, { group });
}
