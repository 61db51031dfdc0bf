import type { Dispatcher, RequestInit, Response } from 'undici';

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/** Node's own fetch ignores HTTPS_PROXY, and gives up after five minutes whatever the caller's timeout. */
export function httpClient(variables: Record<string, string | undefined>): Fetch {
  let dispatcher: Dispatcher | undefined;
  const setting = (name: string): string => variables[name.toLowerCase()] ?? variables[name] ?? '';
  return async (url, init) => {
    // Most commands make no call, and need not load it.
    const { EnvHttpProxyAgent, fetch } = await import('undici');
    dispatcher ??= new EnvHttpProxyAgent({
      httpProxy: setting('HTTP_PROXY'),
      httpsProxy: setting('HTTPS_PROXY'),
      noProxy: setting('NO_PROXY'),
      headersTimeout: 0,
      bodyTimeout: 0,
    });
    return fetch(url, { ...init, dispatcher });
  };
}
