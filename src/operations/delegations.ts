import { NotFound } from '../base/problem.ts';
import { parseTime, parseTimeEnd } from '../base/time.ts';
import type { Context } from '../engine/context.ts';
import { recordLetters } from '../engine/ledger.ts';
import type { Delegation } from '../rules/deputies.ts';
import { delegationProblem, isInForce } from '../rules/deputies.ts';
import { batches } from '../store/batches.ts';
import { now } from '../store/clock.ts';
import type { Transaction } from '../store/database.ts';
import { lock } from '../store/database.ts';
import { delegationsSince, endDelegation, insertDelegation, markDueFor } from '../store/delegations.ts';
import { showTime } from '../templates/formats.ts';
import { ids } from '../workflows/contract.ts';
import { asUsage, FieldError, personNamed } from './find.ts';
export type DelegationLine = Pick<Delegation, 'person' | 'deputy' | 'until' | 'actor'> & {
  from: Date;
  active: boolean;
};

function lineOf(delegation: Delegation, time: number): DelegationLine {
  const { person, deputy, starts, until, actor } = delegation;
  return { person, deputy, from: starts, until, actor, active: isInForce(delegation, time) };
}

/** Those in force or to come; with a person, those that they give or take. */
export async function delegations({ store }: Context, person?: string): Promise<DelegationLine[]> {
  const time = await now(store);
  return (await delegationsSince(store, new Date(time)))
    .filter((each) => !person || each.person === person || each.deputy === person)
    .map((each) => lineOf(each, time));
}

/** Runs a change to this person's delegation, one at a time, and has their open requests follow. */
function changing<T>(
  context: Context,
  person: string,
  change: (tx: Transaction, time: Date) => Promise<T>,
): Promise<T> {
  return context.store.transaction(async (tx) => {
    await lock(tx, 'delegations');
    const result = await change(tx, new Date(await now(tx)));
    for (const id of await markDueFor(tx, person)) tx.afterCommit(() => context.workflows.wake(ids.response(id)));
    return result;
  });
}

/** Nobody is to give away another's vote unseen. */
function tellBoth(
  context: Context,
  tx: Transaction,
  { person, deputy }: Delegation,
  subject: string,
  text: string,
): Promise<void> {
  const letter = { subject, blocks: [{ text }], footer: 'Sent by Rowbell.' };
  return recordLetters(context, tx, batches.notice(), 'delegation', [{ to: [person, deputy], letter }]);
}

function tellEnded(context: Context, tx: Transaction, ended: Delegation, by: string): Promise<void> {
  const { person, deputy } = ended;
  return tellBoth(
    context,
    tx,
    ended,
    `${deputy} is no longer the deputy of ${person}`,
    `${by} has ended it. Answers that ${deputy} has given stand.`,
  );
}

export interface Wish {
  to: string;
  from?: string;
  /** A date stands for the end of its day. */
  until: string;
  /** The zone of those times. Default: the project's. */
  zone?: string;
}

/** It takes the place of any that the person has. */
export function delegate(context: Context, who: string, wish: Wish, by: string): Promise<DelegationLine> {
  const [person, deputy] = [personNamed(who, 'person'), personNamed(wish.to, 'to')];
  const { from, zone = context.settings.timezone } = wish;
  const begins = from === undefined ? 0 : asUsage('from', () => parseTime(from, zone));
  const until = new Date(asUsage('until', () => parseTimeEnd(wish.until, zone)));
  return changing(context, person, async (tx, time) => {
    const wanted = { person, deputy, starts: new Date(Math.max(begins, time.getTime())), until, actor: by };
    if (until <= time) throw new FieldError('until', `${showTime(until, zone, false)} has passed.`);
    const problem = delegationProblem(wanted, await delegationsSince(tx, time));
    if (problem) throw new FieldError('to', problem, problem);
    const earlier = await endDelegation(tx, person, time);
    if (earlier && earlier.deputy !== deputy) await tellEnded(context, tx, earlier, by);
    const delegation = await insertDelegation(tx, wanted);
    const span = `from ${showTime(wanted.starts, zone, false)} until ${showTime(until, zone, false)}`;
    await tellBoth(
      context,
      tx,
      delegation,
      `${deputy} is the deputy of ${person}`,
      `${by} has made ${deputy} the deputy of ${person}, ${span}. In that time, both get the requests that ask ${person}, and either may answer.`,
    );
    return lineOf(delegation, time.getTime());
  });
}

/** A person who names their own deputy sends their requests to nobody outside. */
export function delegateOwn(context: Context, person: string, wish: Wish): Promise<DelegationLine> {
  const domain = person.split('@')[1];
  if (personNamed(wish.to, 'to').split('@')[1] !== domain)
    throw new FieldError('to', `Choose someone with an address at ${domain}. Only an operator can name anyone else.`);
  return delegate(context, person, wish, person);
}

export function undelegate(context: Context, who: string, by: string): Promise<DelegationLine> {
  const person = personNamed(who);
  return changing(context, person, async (tx, time) => {
    const ended = await endDelegation(tx, person, time);
    if (!ended) throw new NotFound(`${person} has no deputy. \`rowbell delegations\` lists those who do.`);
    await tellEnded(context, tx, ended, by);
    return lineOf(ended, time.getTime());
  });
}
