import type { Value } from '../../base/rows.ts';
import { shownColumns, type Watch } from '../../definitions/project/watch.ts';
import { orderKey } from '../../rules/keys.ts';
import { describeChanges, type Reader, type RowMessage } from '../../rules/row-message.ts';
import type { Captured } from '../../sources/outbox.ts';
import { batches } from '../../store/batches.ts';
import type { Sql, Transaction } from '../../store/database.ts';
import { personOf } from '../../store/people.ts';
import { addToStream } from '../../store/stream.ts';
import { deleteSubscriptions, putSubscription, type Subscription, subscriptionsTo } from '../../store/subscriptions.ts';
import { listWatches, type WatchRecord } from '../../store/watches.ts';
import type { Context } from '../context.ts';
import { recordLetters } from '../ledger.ts';
import { watchOf } from './capture.ts';

export async function readerFor({ settings }: Context, sql: Sql, person: string): Promise<Reader> {
  const { locale, timezone } = await personOf(sql, person);
  return { locale: locale ?? settings.locale, timezone: timezone ?? settings.timezone, fallback: settings.locale };
}

/** Its title and link are stored as written, with `${NAME}` not filled in. */
export function filledIn({ configuration }: Context, message: RowMessage): RowMessage {
  return {
    ...message,
    ...(configuration.environment.expand({ title: message.title, link: message.link }) as Pick<
      Watch,
      'title' | 'link'
    >),
  };
}

interface Delivery {
  subscription: Subscription;
  message: RowMessage;
  /** What the row was and is called. */
  keys: string[];
}

async function routeWatch(
  context: Context,
  tx: Transaction,
  record: WatchRecord,
  changes: Captured[],
): Promise<Delivery[]> {
  const watch = watchOf(context, record);
  const { title, link } = record.definition as Watch;
  const shown = shownColumns(watch);
  const valuesOf = (row: Captured['old']): Value[] => record.key_columns.map((column) => row?.[column] ?? null);
  const keyOf = (row: Captured['old']): string => JSON.stringify(valuesOf(row));
  const stored = await subscriptionsTo(tx, record.name, [...new Set(changes.map(({ old }) => keyOf(old)))]);
  const byKey = new Map<string, Subscription[]>();
  const file = (subscription: Subscription, key: string): unknown =>
    byKey.get(key)?.push(subscription) ?? byKey.set(key, [subscription]);
  for (const subscription of stored) file(subscription, subscription.key);

  const deliveries: Delivery[] = [];
  for (const change of changes) {
    const key = keyOf(change.old);
    const all = byKey.get(key) ?? [];
    // A change from before the subscription may still have been in the outbox.
    const reached = all.filter(({ since }) => since <= change.at);
    if (reached.length === 0) continue;
    const row = change.new ?? change.old;
    const values = Object.fromEntries(
      shown.map((column) => [column, { type: record.types[column] ?? 'text', value: row?.[column] ?? null }]),
    );
    for (const subscription of reached) {
      const described = describeChanges(
        change,
        watch.columns.filter((column) => subscription.columns?.includes(column) ?? true),
        record.types,
      );
      const operation = change.operation as RowMessage['operation'];
      if (described)
        deliveries.push({
          subscription,
          keys: [...new Set([keyOf(row), key])],
          message: {
            watch: record.name,
            key: valuesOf(row),
            operation,
            title,
            link,
            labels: watch.labels,
            formats: watch.formats,
            values,
            changes: described,
          },
        });
    }
    if (change.new && keyOf(change.new) === key) continue;
    // The row is gone, or its subscribers follow it to its new key.
    byKey.set(
      key,
      all.filter((subscription) => !reached.includes(subscription)),
    );
    for (const subscription of change.new ? reached : []) file(subscription, keyOf(change.new));
  }

  const kept = [...byKey].flatMap(([key, subscriptions]) =>
    subscriptions.map((subscription) => ({ subscription, key })),
  );
  const unmoved = new Set(
    kept.filter(({ subscription, key }) => subscription.key === key).map(({ subscription }) => subscription),
  );
  await deleteSubscriptions(
    tx,
    stored.filter((subscription) => !unmoved.has(subscription)).map(({ id }) => id),
  );
  for (const { subscription, key } of kept)
    if (subscription.key !== key) await putSubscription(tx, { ...subscription, key });
  return deliveries;
}

/** In the relay's transaction, so each change reaches each subscriber's stream once. */
export async function routeToSubscribers(
  context: Context,
  tx: Transaction,
  source: string,
  captured: Captured[],
): Promise<void> {
  for (const record of await listWatches(tx)) {
    const changes = captured.filter(({ relation, old }) => relation === record.relation && old !== null);
    if (record.source !== source || !record.subscribed || changes.length === 0) continue;
    const deliveries = await routeWatch(context, tx, record, changes);
    await addToStream(
      tx,
      deliveries.map(({ subscription, message }) => ({ person: subscription.person, message: { change: message } })),
    );
    const mailed = deliveries.filter(({ subscription }) => subscription.email);
    await recordLetters(
      context,
      tx,
      batches.stream(),
      record.name,
      mailed.map(({ subscription: { person }, message, keys }) => ({
        to: [person],
        change: message,
        order: keys.map((key) => orderKey(`${record.name} ${person} ${key}`)),
      })),
    );
  }
}
