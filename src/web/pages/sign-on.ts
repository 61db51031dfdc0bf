import { HTTPException } from 'hono/http-exception';
import { UsageError } from '../../base/problem.ts';
import { beginSignOn, CALLBACK, endSignOn } from '../../operations/sign-on.ts';
import { cookieOf, keepCookie, localPath, routes, type Visit } from '../visit.ts';

const TIME_WITH_PROVIDER = 15 * 60_000;

function refused({ var: { context } }: Visit, error: Error & { error_description?: string; error?: string }): never {
  if (error instanceof UsageError) throw error;
  context.warn(error, 'single sign-on failed');
  const said = error.error_description ?? error.error;
  throw new HTTPException(said ? 403 : 502, {
    message: said
      ? `The provider did not sign you in: ${said}`
      : "The provider could not be reached, or its answer was not valid. Rowbell's log has the cause.",
  });
}

export const signOnPages = routes()
  .get('/sign-on', async (c) => {
    const { url, secrets } = await beginSignOn(c.var.context).catch((error) => refused(c, error));
    keepCookie(
      c,
      String(new URLSearchParams({ ...secrets, next: c.req.query('next') ?? '/' })),
      '_sign_on',
      TIME_WITH_PROVIDER,
    );
    return c.redirect(url);
  })
  .get(CALLBACK, async (c) => {
    const { state, nonce = '', verifier = '', next } = Object.fromEntries(new URLSearchParams(cookieOf(c, '_sign_on')));
    // It is an old one, or another tab's, or was not begun here at all.
    if (!state || state !== c.req.query('state')) return c.redirect(c.var.visitor ? '/' : '/sign-in');
    keepCookie(c, undefined, '_sign_on');
    keepCookie(
      c,
      await endSignOn(c.var.context, new URL(c.req.url).search, { state, nonce, verifier }).catch((error) =>
        refused(c, error),
      ),
    );
    return c.redirect(localPath(next) ?? '/');
  });
