import { createHmac } from 'node:crypto';
import pRetry from 'p-retry';
import { isAmong } from '../base/addresses.ts';
import { NotFound, UsageError } from '../base/problem.ts';
import { peopleIn } from '../definitions/alert/alert.ts';
import { consoleUrl } from '../definitions/project/settings.ts';
import type { Context } from '../engine/context.ts';
import { tellAdmin } from '../engine/notices.ts';
import { MailRefused } from '../mail/mailer.ts';
import { hashSecret, newSecret } from '../rules/secrets.ts';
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
import { listAlerts } from '../store/alerts.ts';
import { now } from '../store/clock.ts';
import type { Sql } from '../store/database.ts';
import { personNamed } from './find.ts';
import { watchesOpenTo } from './subscriptions.ts';

const LINK_LIFE = 15 * 60_000;
export const SESSION_LIFE = 14 * 86_400_000;
const SIGN_ON_LIFE = 12 * 3_600_000;
const SECOND_TAP = 60_000;
/** In a quarter of an hour. */
const LINKS_PER_ADDRESS = 5;
const LINKS_PER_MAILBOX = 20;
const LINKS_PER_CLIENT = 30;

export class TooMany extends Error {}

export type Role = 'operator' | 'auditor' | 'person';

export interface Holder {
  address: string;
  /** The operators' group, where single sign-on said that they are in it. */
  group?: string;
}

export function roleOf({ settings: { web, admin, lists } }: Context, { address, group }: Holder): Role {
  if ((group && group === web?.oidc?.operator_group) || isAmong(address, peopleIn(web?.operators ?? admin, lists)))
    return 'operator';
  return isAmong(address, peopleIn(web?.auditors ?? [], lists)) ? 'auditor' : 'person';
}

export async function alertsOwnedBy(context: Context, address: string): Promise<string[]> {
  const names: string[] = [];
  for (const { name, revision_id } of await listAlerts(context.store)) {
    const { owner, lists } = await context.revision(revision_id);
    if (isAmong(address, peopleIn(owner, lists))) names.push(name);
  }
  return names;
}

async function issue(sql: Sql, secret: string, life: number, credential: Partial<Credential>): Promise<string> {
  await insertCredential(sql, hashSecret(secret), { ...credential, expires_at: new Date((await now(sql)) + life) });
  return secret;
}

export async function hasBusinessHere(context: Context, holder: Holder): Promise<boolean> {
  const { address } = holder;
  return (
    roleOf(context, holder) !== 'person' ||
    (await isAddressee(context.store, address)) ||
    (await watchesOpenTo(context, address)).length > 0 ||
    (await alertsOwnedBy(context, address)).length > 0
  );
}

/** Not through the ledger, which would store the link. A server that defers it is tried again for longer than greylisting lasts. */
async function mailLink(context: Context, address: string, next: string): Promise<void> {
  if (!(await hasBusinessHere(context, { address }))) return;
  const send = async (): Promise<void> => {
    const secret = await issue(context.store, newSecret(32), LINK_LIFE, { kind: 'link', holder: address });
    const href = `${consoleUrl(context.settings)}/sign-in/${secret}${next === '/' ? '' : `?next=${encodeURIComponent(next)}`}`;
    const blocks = [
      { link: { label: 'Sign in', href } },
      { note: 'The link works once, for 15 minutes. If you did not ask for it, you can ignore this mail.' },
    ];
    await context.mailer.sendOnce([address], { subject: 'Sign in to Rowbell', blocks });
  };
  try {
    await pRetry(send, {
      retries: 15,
      maxTimeout: 60_000,
      unref: true,
      shouldRetry: ({ error }) => !(error instanceof MailRefused || context.draining),
    });
  } catch (error) {
    await tellAdmin(
      context,
      `sign-in/${address}`,
      'a sign-in link could not be mailed',
      `${address} cannot sign in to the console: ${context.explain(error)}`,
    );
  }
}

/** Answers the same, and as quickly, whether or not anyone has that address. */
export async function askForLink(context: Context, typed: string, client: string, next: string): Promise<void> {
  if (context.settings.web?.oidc) throw new UsageError("This console signs people in by the company's login.");
  const address = personNamed(typed, 'address');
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

/** One that single sign-on began is short, since nothing tells Rowbell when someone leaves the company. */
export function startSession(context: Context, holder: string, sign_on?: Credential['sign_on']): Promise<string> {
  return issue(context.store, newSecret(32), sign_on ? SIGN_ON_LIFE : SESSION_LIFE, {
    kind: 'session',
    holder,
    sign_on,
  });
}

/**
 * Spends the link, and gives a session's secret. `form` is a secret of the page that was sent, so that a second tap
 * on that page gets the same session, and nobody else who has the link.
 */
export function signIn(context: Context, link: string, form = newSecret(32)): Promise<string | undefined> {
  const secret = createHmac('sha256', link).update(form).digest('base64url');
  return context.store.transaction(async (tx) => {
    const spent = await spendCredential(tx, hashSecret(link), 'link');
    if (spent) return issue(tx, secret, SESSION_LIFE, { kind: 'session', holder: spent.holder });
    const made = await findCredential(tx, hashSecret(secret), 'session');
    return made && (await now(tx)) - made.created_at.getTime() < SECOND_TAP ? secret : undefined;
  });
}

export async function sessionHolder(context: Context, secret: string): Promise<Holder | undefined> {
  const session = await findCredential(context.store, hashSecret(secret), 'session');
  // Once there is single sign-on, no earlier link leads around it.
  if (!session || (context.settings.web?.oidc && !session.sign_on)) return undefined;
  return { address: session.holder, group: session.sign_on?.group };
}

export async function signOut(context: Context, secret: string): Promise<void> {
  await spendCredential(context.store, hashSecret(secret), 'session');
}

export async function createToken(context: Context, name: string, scope: TokenScope): Promise<string> {
  if (!/^[\w.-]{1,100}$/.test(name))
    throw new UsageError('A token\'s name has only letters, digits, ".", "_" and "-".');
  const secret = `rowbell_${newSecret(32)}`;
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
