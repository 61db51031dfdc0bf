import { isAmong } from '../base/addresses.ts';
import { NotFound, suggest, UsageError } from '../base/problem.ts';
import type { Value } from '../base/rows.ts';
import { parseZone } from '../base/time.ts';
import { peopleIn } from '../definitions/alert/alert.ts';
import { locale as localeField } from '../definitions/alert/alert-schema.ts';
import { shownColumns } from '../definitions/project/watch.ts';
import { parseWith } from '../definitions/yaml/parse.ts';
import { lockCapture, reconcile, storedNeeds, watchNeed, watchOf } from '../engine/changes/capture.ts';
import { releaseWatches } from '../engine/changes/capture-monitor.ts';
import { readerFor } from '../engine/changes/subscriptions.ts';
import type { Context } from '../engine/context.ts';
import { keyInWords, splitKey } from '../rules/keys.ts';
import { type Reader, showChange } from '../rules/row-message.ts';
import { OWN_WORK } from '../sources/driver.ts';
import { isBadValue, isMismatch } from '../sources/errors.ts';
import { type Person, putPerson } from '../store/people.ts';
import { lockRelay } from '../store/relays.ts';
import { deleteSubscriptions, putSubscription, subscriptionsOf, subscriptionsTo } from '../store/subscriptions.ts';
import { listWatches, type WatchRecord } from '../store/watches.ts';
import { asUsage, Conflict, outsideMaintenance, personNamed } from './find.ts';

async function watchNamed(context: Context, name: string): Promise<WatchRecord & { subscribed: boolean }> {
  const watches = await listWatches(context.store);
  const found = watches.find((each) => each.name === name);
  if (!found)
    throw new NotFound(
      `No watch "${name}" has been applied. ${suggest(
        name,
        watches.map((each) => each.name),
      )}`,
    );
  return found;
}

async function rowOf(
  context: Context,
  record: WatchRecord,
  typedKey: string,
): Promise<{ key: Value[]; row: Record<string, Value>; at: number } | undefined> {
  await outsideMaintenance(context);
  const { key_columns, relation, source } = record;
  const values = splitKey(typedKey, key_columns);
  const columns = [...new Set([...key_columns, ...shownColumns(watchOf(context, record))])];
  try {
    const found = await context
      .source(source)
      .read(OWN_WORK, (session) => session.catalog.findRow(relation, key_columns, values, columns));
    return found && { ...found, key: key_columns.map((column) => found.row[column] ?? null) };
  } catch (error) {
    if (isBadValue(error))
      throw new UsageError(`"${typedKey}" is not a key of ${record.name}: ${(error as Error).message}.`);
    if (isMismatch(error))
      throw new Conflict(
        `The watch ${record.name} no longer fits its table: ${(error as Error).message}. An operator can fix that.`,
      );
    throw error;
  }
}

export interface SubscriptionLine {
  id?: string;
  watch: string;
  key: string;
  user: string;
  columns: string[] | null;
  email: boolean;
}

/** What a person can subscribe to in one row, in their language. */
export async function describeRow(
  context: Context,
  name: string,
  typedKey: string,
  person: string,
): Promise<{
  title: string;
  link: string | null;
  columns: { name: string; label: string }[];
  subscription?: Pick<SubscriptionLine, 'columns' | 'email'>;
}> {
  const record = await watchNamed(context, name);
  const found = await rowOf(context, record, typedKey);
  if (!found) throw new NotFound(`${name} has no row with the key ${typedKey}.`);
  const watch = watchOf(context, record);
  const values = Object.fromEntries(
    Object.entries(found.row).map(([column, value]) => [column, { type: record.types[column] ?? 'text', value }]),
  );
  const changes = watch.columns.map((column) => ({ column, type: 'text', old: null, new: null }));
  const shown = showChange(
    { ...watch, watch: name, key: found.key, operation: 'update', values, changes },
    await readerFor(context, context.store, person),
  );
  const subscription = (await subscriptionsTo(context.store, name, [JSON.stringify(found.key)])).find(
    (each) => each.person === person,
  );
  return {
    title: shown.title,
    link: shown.link,
    columns: shown.changes.map(({ column, label }) => ({ name: column, label })),
    subscription,
  };
}

export async function setPreferences(
  context: Context,
  user: string,
  { locale, timezone }: { locale?: string; timezone?: string },
): Promise<void> {
  const person: Partial<Person> = {
    locale: locale ? asUsage('locale', () => parseWith(localeField, locale)) : undefined,
    timezone: timezone ? asUsage('timezone', () => parseZone(timezone)) : undefined,
  };
  if (person.locale || person.timezone) await putPerson(context.store, personNamed(user), person);
}

export interface Subscribing {
  user: string;
  columns?: string[];
  email?: boolean;
  locale?: string;
  timezone?: string;
}

/** Subscribing again replaces the columns, and whether it is mailed. */
export async function subscribe(
  context: Context,
  name: string,
  typedKey: string,
  request: Subscribing,
): Promise<SubscriptionLine> {
  const record = await watchNamed(context, name);
  const person = personNamed(request.user);
  const listed = watchOf(context, record).columns;
  const unlisted = request.columns?.find((column) => !listed.includes(column));
  if (unlisted !== undefined)
    throw new UsageError(`The watch ${name} does not list the column "${unlisted}". ${suggest(unlisted, listed)}`);
  if (!context.mayWrite(record.source))
    throw new UsageError(
      `A subscription puts triggers in "${record.source}", which is real. Use \`rowbell dev --live\`.`,
    );
  const noRow = new NotFound(`${name} has no row with the key ${typedKey}.`);
  if (!(await rowOf(context, record, typedKey))) throw noRow;
  await setPreferences(context, person, request);
  const line = {
    watch: name,
    key: typedKey,
    user: person,
    columns: request.columns?.length ? request.columns : null,
    email: request.email ?? false,
  };
  await context.store.transaction(async (tx) => {
    await lockCapture(tx, record.source);
    if (!(await listWatches(tx)).some((each) => each.name === name && each.subscribed)) {
      const needs = [...(await storedNeeds(context, tx)), watchNeed(context, record, true)].filter(
        ({ table }) => table === record.relation,
      );
      await reconcile(context, tx, record.source, { needs });
    }
    // With the triggers in place and the relay waiting, a deletion is either seen here or reaches the subscription.
    await lockRelay(tx, record.source);
    const found = await rowOf(context, record, typedKey);
    if (!found) throw noRow;
    await putSubscription(tx, { ...line, person, key: JSON.stringify(found.key), since: found.at });
  });
  return line;
}

export async function unsubscribe(context: Context, name: string, typedKey: string, user: string): Promise<void> {
  const person = personNamed(user);
  const none = new NotFound(`${person} does not subscribe to ${name} ${typedKey}.`);
  const record = (await listWatches(context.store)).find((each) => each.name === name);
  if (!record) throw none;
  const own = async (key: Value[] | undefined): Promise<string[]> =>
    (await subscriptionsTo(context.store, name, [JSON.stringify(key)]))
      .filter((each) => each.person === person)
      .map(({ id }) => id);
  let ids = await own(splitKey(typedKey, record.key_columns));
  // It may be another spelling of the key.
  if (ids.length === 0) ids = await own((await rowOf(context, record, typedKey).catch(() => undefined))?.key ?? []);
  if (ids.length === 0) throw none;
  await deleteSubscriptions(context.store, ids);
  await releaseWatches(context, record.source).catch((error) =>
    context.warn(error, 'the triggers stay until `serve` can remove them'),
  );
}

export async function subscriptions(
  context: Context,
  user: string | undefined,
  limit: number,
  before?: string,
): Promise<SubscriptionLine[]> {
  const watches = await listWatches(context.store);
  return (await subscriptionsOf(context.store, user && personNamed(user), limit, before)).map(
    ({ id, watch, key, person, columns, email }) => {
      const values: string[] = JSON.parse(key);
      const names = watches.find(({ name }) => name === watch)?.key_columns ?? [];
      return {
        id,
        watch,
        key: keyInWords(names, Object.fromEntries(values.map((value, index) => [names[index] ?? index, value]))),
        user: person,
        columns,
        email,
      };
    },
  );
}

/** The watches that this person may subscribe themselves to; for nobody in particular, all. */
export async function watchesOpenTo(context: Context, person: string | undefined): Promise<string[]> {
  const watches = await listWatches(context.store);
  const allowed = (record: WatchRecord): string[] => peopleIn(watchOf(context, record).allow, context.settings.lists);
  return watches.filter((record) => person === undefined || isAmong(person, allowed(record))).map(({ name }) => name);
}

export function preferencesOf(context: Context, person: string): Promise<Reader> {
  return readerFor(context, context.store, person);
}
