import { hash } from 'node:crypto';
import { BlockList, isIPv6 } from 'node:net';
import { getConnInfo } from '@hono/node-server/conninfo';
import { Hono, type Context as HonoContext, type MiddlewareHandler } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { HTTPException } from 'hono/http-exception';
import { bareAddresses } from '../base/addresses.ts';
import { consoleUrl } from '../definitions/project/settings.ts';
import type { Context } from '../engine/context.ts';
import { isOperator, SESSION_LIFE, sessionHolder } from '../operations/access.ts';
import { isId } from '../operations/find.ts';
import type { LocalMailbox } from './local-mailbox.ts';

export interface Visitor {
  address: string;
  operator: boolean;
  /** Then signing out is the proxy's business. */
  byProxy?: boolean;
}

/** What `rowbell dev` adds to the console. */
export interface DevConsole {
  /** Whoever opens /dev/<secret> is signed in as `operator`. */
  secret: string;
  operator: string;
  mailbox?: LocalMailbox;
}

export type Env = { Variables: { context: Context; dev?: DevConsole; visitor?: Visitor } };
export type Visit = HonoContext<Env>;

export function routes(): Hono<Env> {
  return new Hono<Env>();
}

/** Cookies ignore ports, and two consoles on one host must not sign each other out. */
function cookieName({ settings }: Context): string {
  return `rowbell_${hash('sha256', consoleUrl(settings) ?? '').slice(0, 8)}`;
}

export function sessionSecret(c: Visit): string | undefined {
  return getCookie(c, cookieName(c.var.context));
}

export function keepSession(c: Visit, secret: string | undefined): void {
  const { context } = c.var;
  const options = {
    httpOnly: true,
    sameSite: 'Lax',
    secure: consoleUrl(context.settings)?.startsWith('https:'),
    path: '/',
  } as const;
  if (secret) setCookie(c, cookieName(context), secret, { ...options, maxAge: SESSION_LIFE / 1000 });
  else deleteCookie(c, cookieName(context), options);
}

function comesFrom(c: Visit, networks: string[]): boolean {
  const family = (address: string): 'ipv4' | 'ipv6' => (isIPv6(address) ? 'ipv6' : 'ipv4');
  const list = new BlockList();
  for (const [address = '', bits] of networks.map((network) => network.split('/')))
    list.addSubnet(address, Number(bits ?? (isIPv6(address) ? 128 : 32)), family(address));
  const peer = getConnInfo(c).remote.address ?? '';
  return list.check(peer, family(peer));
}

/** Behind a proxy, everyone has its address, so its word for the client is taken. */
export function clientOf(c: Visit): string {
  const proxied = comesFrom(c, c.var.context.settings.web?.proxy?.addresses ?? ['127.0.0.1', '::1']);
  return (
    (proxied && c.req.header('x-forwarded-for')?.split(',').at(-1)?.trim()) ||
    getConnInfo(c).remote.address ||
    ''
  ).slice(0, 60);
}

export const identify: MiddlewareHandler<Env> = async (c, next) => {
  const { context, dev } = c.var;
  const { proxy } = context.settings.web ?? {};
  const named = proxy && comesFrom(c, proxy.addresses) ? bareAddresses([c.req.header(proxy.header) ?? '']) : [];
  const secret = sessionSecret(c);
  const address = named.length === 1 ? named[0] : secret && (await sessionHolder(context, secret));
  if (address)
    c.set('visitor', {
      address,
      operator: address === dev?.operator || isOperator(context, address),
      byProxy: named.length === 1,
    });
  await next();
};

export const signedIn: MiddlewareHandler<Env> = async (c, next) => {
  if (c.var.visitor) return next();
  if (c.req.method !== 'GET')
    throw new HTTPException(401, { message: 'You are not signed in. Sign in, and then try again.' });
  const { pathname, search } = new URL(c.req.url);
  return c.redirect(pathname === '/' ? '/sign-in' : `/sign-in?next=${encodeURIComponent(pathname + search)}`);
};

export const operatorsOnly: MiddlewareHandler<Env> = async (c, next) => {
  if (c.var.visitor?.operator) return next();
  if (c.req.path === '/') return c.redirect('/me');
  throw new HTTPException(403, { message: 'This is for the operators that rowbell.yaml names.' });
};

/** Behind `signedIn`. */
export function me(c: Visit): string {
  return (c.var.visitor as Visitor).address;
}

export interface Form {
  /** Undefined where it is empty. */
  get(name: string): string | undefined;
  all(name: string): string[];
  /** The filled-in fields named `prefix.NAME`, by NAME. */
  group(prefix: string): Record<string, string>;
}

export async function formOf(c: Visit): Promise<Form> {
  const fields = new URLSearchParams(await c.req.text());
  if ([...fields].flat().some((text) => text.includes('\0')))
    throw new HTTPException(400, { message: 'The form holds a NUL character.' });
  return {
    get: (name) => fields.get(name)?.trim() || undefined,
    all: (name) => fields.getAll(name),
    group: (prefix) =>
      Object.fromEntries(
        [...fields]
          .filter(([name, value]) => name.startsWith(`${prefix}.`) && value !== '')
          .map(([name, value]) => [name.slice(prefix.length + 1), value]),
      ),
  };
}

/** The id that a page of older rows begins before. */
export function pageBefore(c: Visit): string | undefined {
  const before = c.req.query('before');
  if (before !== undefined && !isId(before))
    throw new HTTPException(400, { message: '"before" is the number of a row.' });
  return before;
}
