import { timingSafeEqual } from 'node:crypto';
import { NotFound } from '../../base/problem.ts';
import { askForLink, linkHolder, signIn, signOut, startSession } from '../../operations/access.ts';
import { hashSecret } from '../../rules/secrets.ts';
import { page } from '../layout.tsx';
import { Card, Field, Heading, Post } from '../parts.tsx';
import { clientOf, formOf, keepSession, routes, sessionSecret, type Visit } from '../visit.ts';

/** Only a path on this site, so that a sign-in link cannot lead elsewhere. */
function destination(next: string | undefined): string {
  return next && /^\/(?![/\\])[\x21-\x7e]{0,500}$/.test(next) ? next : '/';
}

function spent(c: Visit): Promise<Response> {
  return page(
    c,
    'Sign in',
    <>
      <Heading title="This link no longer works" />
      <Card>
        <p>
          It has been used, or is more than 15 minutes old. <a href="/sign-in">Ask for a new one</a>.
        </p>
      </Card>
    </>,
    410,
  );
}

export const signInPages = routes()
  .get('/sign-in', (c) =>
    page(
      c,
      'Sign in',
      <>
        <Heading title="Sign in" lead="We mail you a link. There is no password." />
        <Card>
          <form method="post" action="/sign-in" class="inline">
            <input type="hidden" name="next" value={destination(c.req.query('next'))} />
            <Field label="Your e-mail address" name="address" type="email" required />
            <button type="submit" class="primary">
              Mail me a link
            </button>
          </form>
        </Card>
      </>,
    ),
  )
  .post('/sign-in', async (c) => {
    const form = await formOf(c);
    await askForLink(c.var.context, form.get('address') ?? '', clientOf(c), destination(form.get('next')));
    return page(
      c,
      'Check your mail',
      <>
        <Heading title="Check your mail" />
        <Card>
          <p>If Rowbell has anything for that address, a link is on its way. It works once, for 15 minutes.</p>
        </Card>
      </>,
    );
  })
  // Scanners open links, so opening this one spends nothing.
  .get('/sign-in/:secret', async (c) => {
    const address = await linkHolder(c.var.context, c.req.param('secret'));
    if (!address) return spent(c);
    return page(
      c,
      'Sign in',
      <>
        <Heading title="Sign in" />
        <Card>
          <Post to={c.req.path} kind="primary" fields={{ next: destination(c.req.query('next')) }}>
            Sign in as {address}
          </Post>
        </Card>
      </>,
    );
  })
  .post('/sign-in/:secret', async (c) => {
    const session = await signIn(c.var.context, c.req.param('secret'));
    if (!session) return spent(c);
    keepSession(c, session);
    return c.redirect(destination((await formOf(c)).get('next')), 303);
  })
  .post('/sign-out', async (c) => {
    await signOut(c.var.context, sessionSecret(c) ?? '');
    keepSession(c, undefined);
    return c.redirect('/sign-in', 303);
  })
  .get('/dev/:secret', async (c) => {
    const { context, dev } = c.var;
    if (!dev || !timingSafeEqual(hashSecret(dev.secret), hashSecret(c.req.param('secret'))))
      throw new NotFound('This link is not the one that `rowbell dev` printed last.');
    keepSession(c, await startSession(context, dev.operator));
    return c.redirect(dev.mailbox ? '/mailbox' : '/');
  });
