import { timingSafeEqual } from 'node:crypto';
import { NotFound } from '../../base/problem.ts';
import { askForLink, linkHolder, signIn, signOut, startSession } from '../../operations/access.ts';
import { hashSecret } from '../../rules/secrets.ts';
import { Field, Form, Post, Submit } from '../forms.tsx';
import { page } from '../layout.tsx';
import { once } from '../once.ts';
import { Card, Heading } from '../parts.tsx';
import { clientOf, cookieOf, formOf, keepCookie, localPath, routes, type Visit } from '../visit.ts';

const destination = (next: string | undefined): string => localPath(next) ?? '/';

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
  .get('/sign-in', (c) => {
    const next = destination(c.req.query('next'));
    const content = c.var.context.settings.web?.oidc ? (
      <>
        <Heading title="Sign in" />
        <Card>
          <p>
            <a class="button primary" href={`/sign-on?${new URLSearchParams({ next })}`}>
              Sign in with your company's login
            </a>
          </p>
        </Card>
      </>
    ) : (
      <>
        <Heading title="Sign in" lead="We mail you a link. There is no password." />
        <Card>
          <Form to="/sign-in" fields={{ next }}>
            <Field label="Your e-mail address" name="address" type="email" required />
            <Submit kind="primary">Mail me a link</Submit>
          </Form>
        </Card>
      </>
    );
    return page(c, 'Sign in', content);
  })
  .post('/sign-in', once, async (c) => {
    const form = await formOf(c);
    await askForLink(c.var.context, form.get('address') ?? '', clientOf(c), destination(form.get('next')));
    return c.redirect('/sign-in/sent', 303);
  })
  .get('/sign-in/sent', (c) =>
    page(
      c,
      'Check your mail',
      <>
        <Heading title="Check your mail" />
        <Card>
          <p>If Rowbell has anything for that address, a link is on its way. It works once, for 15 minutes.</p>
        </Card>
      </>,
    ),
  )
  // Scanners open links, so opening this one spends nothing.
  .get('/sign-in/:secret', async (c) => {
    const address = await linkHolder(c.var.context, c.req.param('secret'));
    if (!address) return c.var.visitor ? c.redirect(destination(c.req.query('next'))) : spent(c);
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
    const form = await formOf(c);
    const session = await signIn(c.var.context, c.req.param('secret'), form.get('once'));
    if (!session) return spent(c);
    keepCookie(c, session);
    return c.redirect(destination(form.get('next')), 303);
  })
  .post('/sign-out', async (c) => {
    await signOut(c.var.context, cookieOf(c) ?? '');
    keepCookie(c, undefined);
    return c.redirect('/sign-in', 303);
  })
  .get('/dev/:secret', async (c) => {
    const { context, dev } = c.var;
    if (!dev || !timingSafeEqual(hashSecret(dev.secret), hashSecret(c.req.param('secret'))))
      throw new NotFound('This link is not the one that `rowbell dev` printed last.');
    keepCookie(c, await startSession(context, dev.operator));
    return c.redirect(dev.mailbox ? '/mailbox' : '/');
  });
