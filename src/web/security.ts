import { ReadableStream as NodeStream } from 'node:stream/web';
import type { MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { HTTPException } from 'hono/http-exception';
import { consoleUrl } from '../definitions/project/settings.ts';
import type { Env, Visit } from './visit.ts';

const POLICY =
  "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const SANDBOX =
  "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'self'";

export const headers: MiddlewareHandler<Env> = async (c, next) => {
  if (/%00/.test(c.req.url)) throw new HTTPException(400, { message: 'The address holds a NUL character.' });
  await next();
  // Secrets are in some paths, so no other site may be told where a visitor came from.
  const usual = {
    'Content-Security-Policy': POLICY,
    'Referrer-Policy': 'same-origin',
    'X-Content-Type-Options': 'nosniff',
    'Cache-Control': 'no-store',
  };
  for (const [name, value] of Object.entries(usual)) if (!c.res.headers.has(name)) c.res.headers.set(name, value);
};

/** HTML that was sent as mail: it may style itself, and do nothing else. With `links`, a click on one leads the whole page there. */
export function sandboxed(c: Visit, html: string, links = false): Response {
  const allowed = links ? ' allow-top-navigation-by-user-activation' : '';
  // Without a target, a link would fail within the frame, and leave an error there.
  return c.html(`${html}<base target="${links ? '_top' : '_blank'}">`, 200, {
    'Content-Security-Policy': `sandbox${allowed}; ${SANDBOX}`,
  });
}

/** A reader that has stopped must not hold what is being read for it. */
const STALLED = 30_000;

/** Never shown in the browser, whatever it holds. */
export function download(
  c: Visit,
  filename: string,
  content: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  type = 'application/octet-stream',
): Response {
  c.env?.outgoing?.setTimeout(STALLED, () => c.env.outgoing?.destroy());
  return c.body(NodeStream.from(content) as ReadableStream, 200, {
    'Content-Type': type,
    'Content-Disposition': `attachment; filename*=UTF-8''${encodeURIComponent(filename).replaceAll("'", '%27')}`,
  });
}

/** For every content type, where Hono's own check looks only at those of forms. A browser always says where a POST comes from. */
export const sameOrigin: MiddlewareHandler<Env> = async (c, next) => {
  const site = c.req.header('sec-fetch-site');
  const own = [c.req.url, consoleUrl(c.var.context.settings) ?? c.req.url].map((url) => new URL(url).origin);
  const safe =
    c.req.method === 'GET' ||
    c.req.method === 'HEAD' ||
    (site ? site === 'same-origin' : own.includes(c.req.header('origin') ?? ''));
  if (!safe) throw new HTTPException(403, { message: 'This form was not sent from a page of the console.' });
  await next();
};

export function atMost(maxSize: number, words: string): MiddlewareHandler<Env> {
  return bodyLimit({
    maxSize,
    onError: () => {
      throw new HTTPException(413, { message: `The request is larger than ${words}.` });
    },
  });
}
