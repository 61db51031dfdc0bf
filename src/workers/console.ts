import { once } from 'node:events';
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { parseHostPort } from '../definitions/project/settings.ts';
import { required } from '../definitions/yaml/environment.ts';
import type { Context } from '../engine/context.ts';
import { createApp } from '../web/app.tsx';
import type { DevConsole } from '../web/visit.ts';
import { type Stoppable, takePort } from './loop.ts';

export function startConsole(context: Context, dev?: DevConsole): Promise<Stoppable> {
  const { web } = context.settings;
  const listen = required(web?.listen, 'web.listen');
  if (web?.url) required(web.url, 'web.url');
  const { host, port } = parseHostPort(listen);
  const app = createApp(context, dev);
  return takePort(context, `web.listen (${listen})`, async () => {
    const server = createServer({ requestTimeout: 120_000 }, getRequestListener(app.fetch));
    await once(server.listen(port, host), 'listening');
    return {
      async stop() {
        const cutOff = setTimeout(() => server.closeAllConnections(), 2000);
        await once(server.close(), 'close');
        clearTimeout(cutOff);
      },
    };
  });
}
