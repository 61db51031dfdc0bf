import { randomBytes } from 'node:crypto';
import { isAmong } from '../base/addresses.ts';
import { NotFound, UsageError } from '../base/problem.ts';
import { peopleIn } from '../definitions/alert/alert.ts';
import { consoleUrl } from '../definitions/project/settings.ts';
import type { Context } from '../engine/context.ts';
import { hashSecret } from '../rules/secrets.ts';
import {
  type Credential,
  countAttempt,
  deleteToken,
  findCredential,
  insertCredential,
  isAddressee,
  spendCredential,
  type TokenScope,
} from '../store/access.ts';
import { now } from '../store/clock.ts';
import { personNamed } from './find.ts';
import { watchesOpenTo } from './subscriptions.ts';

const LINK_LIFE = 15 * 60_000;
export const SESSION_LIFE = 14 * 86_400_000;
/** In a quarter of an hour. */
const LINKS_PER_ADDRESS = 5;
const LINKS_PER_MAILBOX = 20;
const LINKS_PER_CLIENT = 30;

export class TooMany extends Error {}

export function isOperator({ settings }: Context, address: string): boolean {
  return isAmong(address, peopleIn(settings.web?.operators ?? settings.admin, settings.lists));
}

async function issue(context: Context, kind: Credential['kind'], holder: string, life: number): Promise<string> {
  const secret = randomBytes(32).toString('base64url');
  await insertCredential(context.store, hashSecret(secret), {
    kind,
    holder,
    expires_at: new Date((await now(context.store)) + life),
  });
  return secret;
}

async function hasBusinessHere(context: Context, address: string): Promise<boolean> {
  return (
    isOperator(context, address) ||
    (await isAddressee(context.store, address)) ||
    (await watchesOpenTo(context, address)).length > 0
  );
}

/** Sent at once and not through the ledger, which would store the link. */
async function mailLink(context: Context, address: string, next: string): Promise<void> {
  if (!(await hasBusinessHere(context, address))) return;
  const href = `${consoleUrl(context.settings)}/sign-in/${await issue(context, 'link', address, LINK_LIFE)}${next === '/' ? '' : `?next=${encodeURIComponent(next)}`}`;
  const blocks = [
    { link: { label: 'Sign in', href } },
    { note: 'The link works once, for 15 minutes. If you did not ask for it, you can ignore this mail.' },
  ];
  await context.mailer.sendOnce([address], { subject: 'Sign in to Rowbell', blocks });
}

/** Answers the same, and as quickly, whether or not anyone has that address. */
export async function askForLink(context: Context, typed: string, client: string, next: string): Promise<void> {
  const address = personNamed(typed);
  const tooMany =
    (await countAttempt(context.store, `client/${client}`)) > LINKS_PER_CLIENT ||
    (await countAttempt(context.store, `address/${hashSecret(`${address} ${client}`).toString('hex')}`)) >
      LINKS_PER_ADDRESS;
  if (tooMany)
    throw new TooMany(
      'There have been too many requests for a sign-in link. Use the newest one that was mailed, or try again in a quarter of an hour.',
    );
  // Many clients together must not flood one mailbox. Refusing outright would let anyone lock its owner out.
  if ((await countAttempt(context.store, `mailbox/${hashSecret(address).toString('hex')}`)) > LINKS_PER_MAILBOX) return;
  void mailLink(context, address, next).catch((error) => context.warn(error, 'a sign-in link could not be mailed'));
}

export async function linkHolder(context: Context, secret: string): Promise<string | undefined> {
  return (await findCredential(context.store, hashSecret(secret), 'link'))?.holder;
}

export function startSession(context: Context, address: string): Promise<string> {
  return issue(context, 'session', address, SESSION_LIFE);
}

/** Spends the link, and gives a session's secret. */
export async function signIn(context: Context, secret: string): Promise<string | undefined> {
  const link = await spendCredential(context.store, hashSecret(secret), 'link');
  return link && startSession(context, link.holder);
}

export async function sessionHolder(context: Context, secret: string): Promise<string | undefined> {
  return (await findCredential(context.store, hashSecret(secret), 'session'))?.holder;
}

export async function signOut(context: Context, secret: string): Promise<void> {
  await spendCredential(context.store, hashSecret(secret), 'session');
}

export async function createToken(context: Context, name: string, scope: TokenScope): Promise<string> {
  if (!/^[\w.-]{1,100}$/.test(name))
    throw new UsageError('A token\'s name has only letters, digits, ".", "_" and "-".');
  const secret = `rowbell_${randomBytes(32).toString('base64url')}`;
  if (!(await insertCredential(context.store, hashSecret(secret), { kind: 'token', holder: name, scope })))
    throw new UsageError(`There is a token "${name}" already. Revoke it first.`);
  return secret;
}

export function tokenFor(context: Context, secret: string): Promise<Credential | undefined> {
  return findCredential(context.store, hashSecret(secret), 'token');
}

export async function revokeToken(context: Context, name: string): Promise<void> {
  if (!(await deleteToken(context.store, name))) throw new NotFound(`There is no token "${name}".`);
}
