import { subscribe } from 'node:diagnostics_channel';
import type { Dispatcher, RequestInit, Response } from 'undici';

export interface Fetch {
  (url: string | URL, init?: RequestInit): Promise<Response>;
  /** What it sends through. Its own `request` takes a fraction of the time. */
  dispatcher(): Promise<Dispatcher>;
}

type Variables = Record<string, string | undefined>;

const connectErrors = new WeakSet<object>();
subscribe('undici:client:connectError', (message) => connectErrors.add((message as { error: Error }).error));

/** Whether a call failed for want of a connection, TLS included, so that nothing of it was sent. */
export const neverConnected = (error: unknown): boolean => connectErrors.has(error as object);

/** Node's own fetch ignores HTTPS_PROXY, and gives up after five minutes whatever the caller's timeout. */
export async function proxyAgent(variables: Variables): Promise<Dispatcher> {
  // Most commands make no call, and need not load it.
  const { EnvHttpProxyAgent } = await import('undici');
  const setting = (name: string): string => variables[name.toLowerCase()] ?? variables[name] ?? '';
  return new EnvHttpProxyAgent({
    httpProxy: setting('HTTP_PROXY'),
    httpsProxy: setting('HTTPS_PROXY'),
    noProxy: setting('NO_PROXY'),
    headersTimeout: 0,
    bodyTimeout: 0,
  });
}

export function httpClient(variables: Variables): Fetch {
  let agent: Promise<Dispatcher> | undefined;
  const dispatcher = (): Promise<Dispatcher> => (agent ??= proxyAgent(variables));
  const fetch = async (url: string | URL, init?: RequestInit): Promise<Response> =>
    (await import('undici')).fetch(url, { ...init, dispatcher: await dispatcher() });
  return Object.assign(fetch, { dispatcher });
}
