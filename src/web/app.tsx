import { readFileSync } from 'node:fs';
import type { Hono } from 'hono';
import { etag } from 'hono/etag';
import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { NotFound, UsageError } from '../base/problem.ts';
import type { Context } from '../engine/context.ts';
import { QueryFailure } from '../engine/evaluation/gather.ts';
import { TooMany } from '../operations/access.ts';
import { Conflict } from '../operations/find.ts';
import { CheckFailure } from '../rules/failures.ts';
import { isOutage } from '../store/database.ts';
import { isTemporalFailure } from '../temporal/connection.ts';
import { machineRoutes } from './api/index.ts';
import { page } from './layout.tsx';
import { alertPages } from './pages/alerts.tsx';
import { answerPages } from './pages/answer.tsx';
import { checkPages } from './pages/checks.tsx';
import { deputyPages } from './pages/deputy.tsx';
import { mailboxPages } from './pages/mailbox.tsx';
import { maintenancePages } from './pages/maintenance.tsx';
import { myPages } from './pages/me.tsx';
import { overviewPages } from './pages/overview.tsx';
import { requestPages } from './pages/requests.tsx';
import { signInPages } from './pages/sign-in.tsx';
import { snoozePages } from './pages/snooze.tsx';
import { streamPages } from './pages/stream.tsx';
import { subscriptionPages } from './pages/subscriptions.tsx';
import { togetherPages } from './pages/together.tsx';
import { Card, Heading } from './parts.tsx';
import { atMost, headers, sameOrigin } from './security.ts';
import { type DevConsole, type Env, identify, operatorsOnly, routes, signedIn, type Visit } from './visit.ts';

const ASSETS = { 'style.css': 'text/css', 'live.js': 'text/javascript', 'bell.svg': 'image/svg+xml' };

function classify(context: Context, error: Error): [ContentfulStatusCode, string] {
  const message = context.redact(error.message);
  if (error instanceof HTTPException) return [error.status, message];
  if (error instanceof UsageError) return [error instanceof NotFound ? 404 : 400, message];
  if (error instanceof Conflict) return [409, message];
  if (error instanceof TooMany) return [429, message];
  if (error instanceof QueryFailure || error instanceof CheckFailure) return [422, `The query failed: ${message}`];
  context.warn(error, 'a web request failed');
  return isOutage(error) || isTemporalFailure(error)
    ? [503, 'A database or Temporal cannot be reached just now. Please try again shortly.']
    : [500, "Something went wrong. Rowbell's log has the cause."];
}

function refuse(c: Visit, [status, message]: [ContentfulStatusCode, string]): Response | Promise<Response> {
  // Its body may be unread, and the connection is then dropped, which the client must not learn only by its next request.
  if (c.req.method === 'POST') c.header('Connection', 'close');
  if (/^\/(api\/|inbound$|metrics$)/.test(c.req.path)) return c.json({ error: message }, status);
  const title = status === 404 ? 'Not found' : 'That did not work';
  return page(
    c,
    title,
    <>
      <Heading title={title} />
      <Card>
        <p class="text" role="alert">
          {message}
        </p>
        <p>
          <a href="/">To the start page</a>
        </p>
      </Card>
    </>,
    status,
  );
}

/** Each group of routes stands behind every guard above it, so a route that is added at the end is closed. */
export function createApp(context: Context, dev?: DevConsole): Hono<Env> {
  const app = routes().use(async (c, next) => {
    c.set('context', context);
    c.set('dev', dev);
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
  app.use(sameOrigin, identify).route('/', signInPages);
  app.use(signedIn);
  for (const pages of [myPages, togetherPages, deputyPages, streamPages, subscriptionPages]) app.route('/', pages);
  app.use(operatorsOnly);
  for (const pages of [overviewPages, alertPages, checkPages, requestPages, maintenancePages, mailboxPages])
    app.route('/', pages);
  return app
    .notFound((c) => refuse(c, [404, 'There is no such page.']))
    .onError((error, c) => refuse(c, classify(context, error)));
}
