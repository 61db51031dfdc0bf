import { once } from 'node:events';
import Provider from 'oidc-provider';
import { follow, pageFor, press } from './console.ts';
import { freePort } from './replies.ts';

/** An OpenID provider for the console at `base`, with the claims of each login. `settings` go in `web.oidc`. */
export async function startProvider(base, accounts) {
  const port = await freePort();
  const issuer = `http://127.0.0.1:${port}`;
  const client = { client_id: 'rowbell', client_secret: 'a secret of some length' };
  const server = new Provider(issuer, {
    clients: [{ ...client, redirect_uris: [`${base}/sign-on/callback`] }],
    claims: { email: ['email', 'email_verified'], groups: ['groups'] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  }).listen(port, '127.0.0.1');
  await once(server, 'listening');
  return { server, settings: { issuer, ...client } };
}

/** A new visitor of the alert `one`, at the provider's first form. */
export async function atProvider(browser, base) {
  const page = await pageFor(browser, base);
  // The provider's own pages ask for a font.
  await page.route(
    ({ hostname }) => hostname !== '127.0.0.1',
    (route) => route.abort(),
  );
  await page.goto('/alerts/one');
  await follow(page, "Sign in with your company's login");
  return page;
}

export async function signOn(browser, base, login) {
  const page = await atProvider(browser, base);
  await page.locator('[name=login]').fill(login);
  await page.locator('[name=password]').fill('any');
  await press(page, 'Sign-in');
  await press(page, 'Continue');
  return page;
}
