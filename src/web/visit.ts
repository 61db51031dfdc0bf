import { hash } from 'node:crypto';
import { BlockList, isIPv6 } from 'node:net';
import type { HttpBindings } from '@hono/node-server';
import { getConnInfo } from '@hono/node-server/conninfo';
import { Hono, type Context as HonoContext, type MiddlewareHandler } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { HTTPException } from 'hono/http-exception';
import { streamSSE } from 'hono/streaming';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { bareAddresses } from '../base/addresses.ts';
import { consoleUrl } from '../definitions/project/settings.ts';
import type { Context } from '../engine/context.ts';
import { type Role, roleOf, SESSION_LIFE, sessionHolder } from '../operations/access.ts';
import { preferencesOf } from '../operations/subscriptions.ts';
import type { LocalMailbox } from './local-mailbox.ts';

export interface Visitor {
  address: string;
  role: Role;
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

/** A form that was refused, to be shown again as it was typed. */
export interface Rejected {
  form: string;
  field?: string;
  message: string;
  typed: URLSearchParams;
  status: ContentfulStatusCode;
  /** Set by the form or field that shows the message. */
  shown?: boolean;
}

export type Env = {
  Bindings: Partial<HttpBindings> & { rejected?: Rejected };
  Variables: {
    context: Context;
    dev?: DevConsole;
    visitor?: Visitor;
    /** The one that a signed-in visitor reads and types all times in. */
    zone: string;
    rejected?: Rejected;
    /** The page to show a refusal on, where the form does not say. */
    back?: string;
  };
};
export type Visit = HonoContext<Env>;

export function routes(): Hono<Env> {
  return new Hono<Env>();
}

/** Cookies ignore ports, and two consoles on one host must not sign each other out. */
function cookieName({ settings }: Context): string {
  return `rowbell_${hash('sha256', consoleUrl(settings) ?? '').slice(0, 8)}`;
}

export function cookieOf(c: Visit, kind: '' | '_sign_on' = ''): string | undefined {
  return getCookie(c, cookieName(c.var.context) + kind);
}

/** With no value, it is removed. By default it is the session's. */
export function keepCookie(c: Visit, value: string | undefined, kind: '' | '_sign_on' = '', life = SESSION_LIFE): void {
  const { context } = c.var;
  const options = {
    httpOnly: true,
    sameSite: 'Lax',
    secure: consoleUrl(context.settings)?.startsWith('https:'),
    path: '/',
  } as const;
  if (value) setCookie(c, cookieName(context) + kind, value, { ...options, maxAge: life / 1000 });
  else deleteCookie(c, cookieName(context) + kind, options);
}

/** Only a path on this site, so that no link or form can lead elsewhere. */
export function localPath(path: string | null | undefined): string | undefined {
  return path && /^\/(?![/\\])[\x21-\x7e]{0,2000}$/.test(path) ? path : undefined;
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

export async function visitorOf(c: Visit): Promise<Visitor | undefined> {
  const { context, dev } = c.var;
  const { proxy } = context.settings.web ?? {};
  const named = proxy && comesFrom(c, proxy.addresses) ? bareAddresses([c.req.header(proxy.header) ?? '']) : [];
  const [secret, byProxy] = [cookieOf(c), named.length === 1];
  const holder = byProxy ? { address: named[0] as string } : secret && (await sessionHolder(context, secret));
  if (!holder) return undefined;
  return {
    address: holder.address,
    role: holder.address === dev?.operator ? 'operator' : roleOf(context, holder),
    byProxy,
  };
}

export const identify: MiddlewareHandler<Env> = async (c, next) => {
  const visitor = await visitorOf(c);
  if (visitor) c.set('zone', (await preferencesOf(c.var.context, visitor.address)).timezone);
  c.set('visitor', visitor);
  await next();
};

export const SIGNED_OUT = { event: 'signed-out', data: 'yes' };

export const signedIn: MiddlewareHandler<Env> = async (c, next) => {
  if (c.var.visitor) return next();
  // A page that listens would otherwise go on trying.
  if (c.req.header('accept') === 'text/event-stream') return streamSSE(c, (events) => events.writeSSE(SIGNED_OUT));
  if (c.req.method !== 'GET')
    throw new HTTPException(401, { message: 'You are not signed in. Sign in, and then try again.' });
  const { pathname, search } = new URL(c.req.url);
  return c.redirect(pathname === '/' ? '/sign-in' : `/sign-in?next=${encodeURIComponent(pathname + search)}`);
};

export const isOperator = (c: Visit): boolean => c.var.visitor?.role === 'operator';
export const seesAll = (c: Visit): boolean => isOperator(c) || c.var.visitor?.role === 'auditor';

export const operatorsOnly: MiddlewareHandler<Env> = async (c, next) => {
  if (isOperator(c)) return next();
  const message = seesAll(c)
    ? 'An auditor sees everything, and changes nothing.'
    : 'This is for the operators that rowbell.yaml names.';
  throw new HTTPException(403, { message });
};

/** Auditors may only look. */
export const staffOnly: MiddlewareHandler<Env> = async (c, next) => {
  if (seesAll(c) && c.req.method !== 'POST') return next();
  return c.req.path === '/' ? c.redirect('/me') : operatorsOnly(c, next);
};

/** Behind `signedIn`. */
export function me(c: Visit): string {
  return (c.var.visitor as Visitor).address;
}

export interface Posted {
  /** Undefined where it is empty. */
  get(name: string): string | undefined;
  all(name: string): string[];
  /** The filled-in fields named `prefix.NAME`, by NAME. */
  group(prefix: string): Record<string, string>;
}

export async function fieldsOf(c: Visit): Promise<URLSearchParams> {
  return c.req.method === 'POST' ? new URLSearchParams(await c.req.text()) : new URL(c.req.url).searchParams;
}

export async function formOf(c: Visit): Promise<Posted> {
  const fields = await fieldsOf(c);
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

/** What a `datetime-local` field gave, in the visitor's zone. */
export const inOwnZone = (c: Visit, time: string | undefined): string | undefined => time && `${time} ${c.var.zone}`;
