import { raw } from 'hono/html';
import type { Child } from 'hono/jsx';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { maintenanceWindow } from '../operations/maintenance.ts';
import { unreadCount } from '../operations/stream.ts';
import { Here } from './forms.tsx';
import { Time, Zone } from './parts.tsx';
import type { Visit } from './visit.ts';
import { isOperator, seesAll } from './visit.ts';

function links(c: Visit): [string, string][] {
  const { visitor, dev } = c.var;
  const own: [string, string][] = [
    ['/me', 'For me'],
    ['/me/decisions', 'Decisions'],
    ['/me/deputy', 'Deputy'],
    ['/me/stream', 'Stream'],
    ['/me/subscriptions', 'Subscriptions'],
  ];
  if (!seesAll(c)) return visitor ? own : [];
  const mailbox: [string, string][] = dev?.mailbox ? [['/mailbox', 'Mailbox']] : [];
  return [
    ['/', 'Overview'],
    ['/alerts', 'Alerts'],
    ['/checks', 'Checks'],
    ['/requests', 'Requests'],
    ['/misfires', 'Misfires'],
    ['/maintenance', 'Maintenance'],
    ...mailbox,
    ...own,
  ];
}

/** A whole page. An error page must not depend on the store, so what comes from there may be missing. */
export async function page(
  c: Visit,
  title: string,
  content: Child,
  status: ContentfulStatusCode = 200,
  language = 'en',
): Promise<Response> {
  const { context, visitor, zone, rejected } = c.var;
  const [window, unread] = await Promise.all([
    visitor && maintenanceWindow(context),
    visitor && unreadCount(context, visitor.address),
  ]).catch(() => []);
  const current = links(c)
    .filter(([href]) => c.req.path === href || c.req.path.startsWith(`${href}/`))
    .at(-1)?.[0];
  const { pathname, search } = new URL(c.req.url);
  const here = { path: pathname + search, rejected, operator: isOperator(c) };
  const within = (child: Child): Child => (
    <Here.Provider value={here}>
      <Zone.Provider value={zone}>{child}</Zone.Provider>
    </Here.Provider>
  );
  // First, so that it is known whether a form has shown the refusal.
  const drawn = raw(String(within(content)));
  if (rejected) c.header('Refresh', undefined);
  return c.html(
    String(
      within(
        <>
          {raw('<!doctype html>')}
          <html lang="en">
            <head>
              <meta charset="utf-8" />
              <meta name="viewport" content="width=device-width, initial-scale=1" />
              <title>{title} · Rowbell</title>
              <link rel="stylesheet" href="/assets/style.css" />
              <link rel="icon" href="/assets/bell.svg" />
              <script src="/assets/live.js" type="module" />
            </head>
            <body class={visitor ? 'signed-in' : 'guest'} data-instead={rejected && here.path}>
              <a class="skip" href="#main">
                Skip to the content
              </a>
              <header>
                <a class="brand" href="/">
                  <img src="/assets/bell.svg" alt="" width="24" height="24" /> Rowbell
                </a>
                {visitor && (
                  <>
                    <search>
                      <form action="/search">
                        <input
                          type="search"
                          name="q"
                          aria-label="Search"
                          placeholder={seesAll(c) ? 'Key, address, alert' : 'Find a request'}
                          value={pathname === '/search' ? c.req.query('q') : undefined}
                        />
                      </form>
                    </search>
                    <nav aria-label="Main">
                      {links(c).map(([href, label]) => (
                        <a
                          href={href}
                          aria-current={href === current ? 'page' : undefined}
                          class={href === '/me' ? 'own' : undefined}
                        >
                          {label}
                          {href === '/me/stream' && (
                            <span id="unread" class="badge" title="Unread" hidden={!unread}>
                              {unread === 100 ? '99+' : unread}
                            </span>
                          )}
                        </a>
                      ))}
                    </nav>
                    <form class="account" method="post" action="/sign-out">
                      <span title={visitor.address}>
                        {visitor.address}
                        {visitor.role === 'auditor' && ' (auditor)'}
                      </span>
                      {!visitor.byProxy && (
                        <button type="submit" class="quiet">
                          Sign out
                        </button>
                      )}
                    </form>
                  </>
                )}
              </header>
              <main id="main" lang={language}>
                {window && (
                  <p class="banner" role="status">
                    <strong>Maintenance</strong> since <Time at={window.started_at} />
                    {seesAll(c) && window.reason ? ` (${window.reason})` : ''}. Alerts are held, and answers are kept.{' '}
                    {seesAll(c) && <a href="/maintenance">Details</a>}
                  </p>
                )}
                {rejected && !rejected.shown && (
                  <p class="banner bad" role="alert">
                    {rejected.message}
                  </p>
                )}
                {drawn}
                {visitor && (
                  <p class="zone muted">
                    Times are in {zone}. <a href="/me/subscriptions#zone">Change the zone</a>
                  </p>
                )}
              </main>
            </body>
          </html>
        </>,
      ),
    ),
    rejected?.status ?? status,
  );
}
