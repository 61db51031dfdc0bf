import type { MiddlewareHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { Gauge, Registry } from 'prom-client';
import { NotFound } from '../../base/problem.ts';
import { parseWith } from '../../definitions/yaml/parse.ts';
import { tokenFor } from '../../operations/access.ts';
import { figures } from '../../operations/figures.ts';
import { asUsage } from '../../operations/find.ts';
import { health } from '../../operations/health.ts';
import { MAX_MAIL_BYTES, takeInMail } from '../../operations/inbound.ts';
import type { TokenScope } from '../../store/access.ts';
import { atMost, download } from '../security.ts';
import { type Env, me, routes, seesAll, type Visit, visitorOf } from '../visit.ts';
import { Download } from './endpoint.ts';
import { ENDPOINTS } from './endpoints.ts';
import { openApi } from './openapi.ts';

/** Only reading takes an operator's or auditor's session in place of a token, so no other site can make a browser act here. */
function needs(scope: TokenScope): MiddlewareHandler<Env> {
  return async (c, next) => {
    const secret = /^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
    const token = secret ? await tokenFor(c.var.context, secret) : undefined;
    if (!secret && scope === 'read') c.set('visitor', await visitorOf(c));
    if (token && token.scope !== 'full' && token.scope !== scope)
      throw new HTTPException(403, { message: `This token is limited to "${token.scope}".` });
    if (token) c.set('visitor', { address: `token:${token.holder}`, role: 'operator' });
    if (seesAll(c)) return next();
    c.header('WWW-Authenticate', 'Bearer');
    throw new HTTPException(401, {
      message:
        'This needs "Authorization: Bearer TOKEN", with a token from `rowbell token create` that is not revoked.',
    });
  };
}

async function bodyOf(c: Visit): Promise<unknown> {
  const text = await c.req.text();
  return asUsage('The body is not JSON', () => JSON.parse(text.trim() || '{}'));
}

function linkToNext(c: Visit, shape: object, limit: unknown, result: unknown): void {
  const [cursor, field] = 'before' in shape ? ['before', 'id'] : ['after', 'name'];
  if (!(cursor in shape) || !Array.isArray(result) || result.length !== limit) return;
  const { pathname, searchParams } = new URL(c.req.url);
  searchParams.set(cursor, result.at(-1)[field]);
  c.header('Link', `<${pathname}?${searchParams}>; rel="next"`);
}

/** All that programs call, as against people. */
export const machineRoutes = routes()
  .get('/healthz', async (c) => {
    const state = await health(c.var.context);
    return c.json(state, state.store && state.temporal ? 200 : 503);
  })
  .get('/metrics', needs('read'), async (c) => {
    const registry = new Registry();
    for (const { name, help, values } of await figures(c.var.context)) {
      const gauge = new Gauge({
        name: `rowbell_${name}`,
        help,
        labelNames: Object.keys(values[0]?.labels ?? { none: '' }),
        registers: [registry],
      });
      for (const { labels, value } of values) gauge.set(labels, value);
    }
    return c.body(await registry.metrics(), 200, { 'Content-Type': registry.contentType });
  })
  .post('/inbound', needs('inbound'), atMost(MAX_MAIL_BYTES, '25 MB'), async (c) => {
    const raw = Buffer.from(await c.req.arrayBuffer());
    return c.json(await takeInMail(c.var.context, 'http', raw, { from: c.req.query('from'), to: c.req.queries('to') }));
  })
  .get('/api/openapi.json', needs('read'), (c) => c.json(openApi()));

for (const { method, path, input, handle } of ENDPOINTS) {
  machineRoutes.on(method, path, needs(method === 'get' ? 'read' : 'full'), atMost(256 * 1024, '256 KB'), async (c) => {
    const given = method === 'get' ? c.req.query() : await bodyOf(c);
    const read = asUsage('The request is not valid', () => parseWith(input, given));
    const result = await handle(
      { context: c.var.context, id: Object.values<string>(c.req.param())[0] ?? '', by: me(c) },
      read as never,
    );
    if (result instanceof Download) return download(c, result.filename, result.content, result.type);
    linkToNext(c, input.shape, read.limit, result);
    return c.json(result as object);
  });
}

machineRoutes.all('/api/*', needs('read'), (c) => {
  throw new NotFound(`There is no ${c.req.method} ${c.req.path}. /api/openapi.json lists what there is.`);
});
