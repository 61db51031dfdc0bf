import { Webhook } from 'standardwebhooks';
import { neverConnected } from '../base/http.ts';
import { plainRow } from '../base/rows.ts';
import { formatDuration } from '../base/time.ts';
import type { WebhookAction } from '../definitions/alert/action.ts';
import { WEBHOOK_SECRET } from '../definitions/alert/action-schema.ts';
import { render, renderJson } from '../templates/render.ts';
import type { ActionDeps, Job, Outcome } from './job.ts';

export interface Call {
  method: string;
  url: string;
  headers: Record<string, string>;
  body: string;
}

const LONGEST_RETRY_AFTER = 86_400_000;

export function draftCall({ id, alert, action, facts, locals, listed }: Job<WebhookAction>): Call {
  const { url, method, headers, json } = action.webhook;
  const target = render(url, locals, 'url', alert);
  // Escaping leaves dots alone, and a value of ".." would climb to another path.
  if (target !== url && /\/\.\.?(\/|$)/.test(target.split(/[?#]/)[0] as string))
    throw new Error('a value of "." or ".." cannot stand in a URL\'s path.');
  const rows = listed.map((row) => plainRow(facts.columns, row));
  const standard = {
    alert: alert.name,
    check: facts.check.id,
    level: action.level,
    ...(facts.summary ? { rows } : { row: rows[0] ?? null }),
  };
  // A header holds only printable ASCII, and a line break in one would start another.
  const header = (value: string): string =>
    render(value, locals, 'exact', alert).replace(/[^\x20-\x7e]+/g, encodeURIComponent);
  return {
    method: method.toUpperCase(),
    url: target,
    headers: {
      accept: '*/*',
      'content-type': 'application/json',
      'user-agent': 'Rowbell',
      'idempotency-key': id,
      ...Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), header(value)])),
    },
    body: JSON.stringify(json === undefined ? standard : renderJson(json, locals, alert)),
  };
}

function signature(id: string, body: string, secret: string): Record<string, string> {
  const now = new Date();
  // `apply` refuses any other, but a stored revision may have one.
  const signer = WEBHOOK_SECRET.test(secret)
    ? new Webhook(secret)
    : new Webhook(Buffer.from(secret), { format: 'raw' });
  return {
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': signer.sign(id, now, body),
  };
}

function retryAfter(value: string): number | undefined {
  const delay = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(delay) ? undefined : Math.min(Math.max(delay, 1000), LONGEST_RETRY_AFTER);
}

export async function performWebhook(job: Job<WebhookAction>, { signal, fetch }: ActionDeps): Promise<Outcome> {
  const { webhook, timeout } = job.action;
  const call = draftCall(job);
  const url = new URL(call.url);
  const headers = { ...call.headers, ...(webhook.secret && signature(job.id, call.body, webhook.secret)) };
  if (url.username)
    headers.authorization ??= `Basic ${Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString('base64')}`;
  const stop = new AbortController();
  const onAbort = (): void => stop.abort(signal.reason);
  signal.addEventListener('abort', onAbort);
  const timer = setTimeout(() => stop.abort(), timeout);
  try {
    signal.throwIfAborted();
    const { method, body } = call;
    const calling = (await fetch.dispatcher()).request({
      origin: url.origin,
      path: url.pathname + url.search,
      method,
      headers,
      body,
      signal: stop.signal,
    });
    // The client heeds the signal only once it has a connection.
    const response = await new Promise<Awaited<typeof calling>>((resolve, reject) => {
      stop.signal.onabort = () => reject(stop.signal.reason);
      calling.then(resolve, reject);
    });
    const status = response.statusCode;
    if (status < 300) {
      // Read to its end, the connection can be used again. One that has no end must not hold up the next call.
      const cut = setTimeout(() => response.body.destroy(), 1000).unref();
      response.body
        .on('error', () => {})
        .on('close', () => clearTimeout(cut))
        .resume();
      return { status: 'done', result: { summary: `HTTP ${status}` } };
    }
    // The first chunk says why, and the rest may have no end.
    const [first] = await response.body.take(1).toArray();
    const said = Buffer.from(first ?? []).toString('utf8', 0, 300);
    const error =
      `HTTP ${status} ${status < 400 ? 'is a redirect, which is never followed. Use the final URL.' : said}`.trim();
    if (status === 408 || status === 429 || status >= 500)
      return {
        status: 'pending',
        error,
        delay: retryAfter(String(response.headers['retry-after'] ?? '')),
        outage: status === 429 || status === 503,
      };
    return { status: 'failed', error };
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    return {
      status: 'pending',
      outage: !signal.aborted,
      // Unless no connection was made, the call may have arrived.
      result: neverConnected(error) ? undefined : { doubtful: true },
      error:
        stop.signal.aborted && !signal.aborted
          ? `no answer within ${formatDuration(timeout)}`
          : `the call failed: ${(typeof code === 'string' && code) || message}`,
    };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', onAbort);
  }
}
