import { readFileSync } from 'node:fs';
import type { Hono } from 'hono';
import { etag } from 'hono/etag';
import { HTTPException } from 'hono/http-exception';
import type { Context } from '../engine/context.ts';
import { machineRoutes } from './api/index.ts';
import { once } from './once.ts';
import { actionPages } from './pages/actions.tsx';
import { alertPages } from './pages/alerts.tsx';
import { answerPages } from './pages/answer.tsx';
import { checkPages } from './pages/checks.tsx';
import { deputyPages } from './pages/deputy.tsx';
import { exceptionPages } from './pages/exceptions.tsx';
import { mailboxPages } from './pages/mailbox.tsx';
import { maintenancePages } from './pages/maintenance.tsx';
import { myPages } from './pages/me.tsx';
import { overviewPages } from './pages/overview.tsx';
import { previewPages } from './pages/preview.tsx';
import { requestPages } from './pages/requests.tsx';
import { searchPages } from './pages/search.tsx';
import { signInPages } from './pages/sign-in.tsx';
import { signOnPages } from './pages/sign-on.ts';
import { snoozePages } from './pages/snooze.tsx';
import { streamPages } from './pages/stream.tsx';
import { subscriptionPages } from './pages/subscriptions.tsx';
import { togetherPages } from './pages/together.tsx';
import { refuse } from './refusals.tsx';
import { atMost, headers, sameOrigin } from './security.ts';
import { type DevConsole, type Env, identify, routes, signedIn, staffOnly } from './visit.ts';

const ASSETS = { 'style.css': 'text/css', 'live.js': 'text/javascript', 'bell.svg': 'image/svg+xml' };

/** Each group of routes stands behind every guard above it, so a route that is added at the end is closed. */
export function createApp(context: Context, dev?: DevConsole): Hono<Env> {
  const app: Hono<Env> = routes().use(async (c, next) => {
    c.set('context', context);
    c.set('dev', dev);
    c.set('zone', context.settings.timezone);
    c.set('rejected', c.env?.rejected);
    await next();
  });
  app.use(headers);
  for (const [name, type] of Object.entries(ASSETS)) {
    const text = readFileSync(new URL(`./assets/${name}`, import.meta.url), 'utf8');
    app.get(`/assets/${name}`, etag(), (c) =>
      c.body(text, 200, { 'Content-Type': `${type}; charset=utf-8`, 'Cache-Control': 'no-cache' }),
    );
  }
  app.route('/', machineRoutes);
  app
    .use(atMost(256 * 1024, '256 KB'))
    .route('/', answerPages)
    .route('/', snoozePages);
  app.use(sameOrigin, identify).route('/', signInPages).route('/', signOnPages);
  app.use(signedIn, once);
  for (const pages of [myPages, searchPages, togetherPages, deputyPages, streamPages, subscriptionPages])
    app.route('/', pages);
  app.use(staffOnly);
  for (const pages of [
    overviewPages,
    alertPages,
    previewPages,
    exceptionPages,
    checkPages,
    actionPages,
    requestPages,
    maintenancePages,
    mailboxPages,
  ])
    app.route('/', pages);
  return app
    .notFound((c) => refuse(app, c, new HTTPException(404, { message: 'There is no such page.' })))
    .onError((error, c) => refuse(app, c, error));
}
