import { DAY } from '../../base/wall-clock.ts';
import { listAlerts } from '../../store/alerts.ts';
import { checksWithStatus } from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import { idleBatches, nextWaiting } from '../../store/leases.ts';
import { listeningSince } from '../../store/listening.ts';
import { pageOf } from '../../store/listing.ts';
import { forgetTold } from '../../store/notices.ts';
import { requestsListing } from '../../store/request-lists.ts';
import { showTime } from '../../templates/formats.ts';
import { checkBatch } from '../../workflows/contract.ts';
import type { Context } from '../context.ts';
import { tellAdmin } from '../notices.ts';
import { inboundChannels } from '../requests/deadline.ts';

export async function tellDeafGateway(context: Context): Promise<void> {
  const { store } = context;
  const [open] = await pageOf(store, requestsListing({ status: ['open'] }), 1);
  const spans = await listeningSince(store, new Date((await now(store)) - 120_000));
  for (const channel of inboundChannels(context)) {
    if (spans.some((span) => span.channel === channel)) await forgetTold(store, `inbound/${channel}`);
    else if (open && process.uptime() > 60) {
      await tellAdmin(
        context,
        `inbound/${channel}`,
        `replies cannot come in by ${channel === 'slack' ? 'Slack' : channel.toUpperCase()}`,
        'Deadlines wait until they can. To find the cause: rowbell doctor',
      );
    }
  }
}

export async function queuesWithWork(context: Context, settling: number): Promise<Set<string>> {
  const { store } = context;
  const waiting = new Set<string>();
  const settled = (await now(store)) - settling;
  for (const record of await listAlerts(store)) {
    if (!record.paused && record.next_due_at && record.next_due_at.getTime() < settled)
      waiting.add((await context.revision(record.revision_id)).queue);
  }
  for (const check of await checksWithStatus(store, 'pending', 'running', 'delivering')) {
    if ((check.run_at ?? check.created_at).getTime() > settled) continue;
    waiting.add(
      (await nextWaiting(store, checkBatch(check.id)))?.queue ?? (await context.revision(check.revision_id)).queue,
    );
  }
  for (const { batch } of await idleBatches(store, settling))
    waiting.add((await nextWaiting(store, batch))?.queue ?? '');
  return waiting;
}

export async function tellIdleQueue(context: Context, queue: string, hasWork: boolean): Promise<void> {
  if (!hasWork || (await context.workflows.hasWorker(queue, await now(context.store)))) {
    await forgetTold(context.store, `queue/${queue}/`);
    return;
  }
  await tellAdmin(
    context,
    `queue/${queue}/`,
    `the queue ${queue} has work and no worker`,
    `Nothing is lost: the work waits. To have it done, run:\n\nrowbell serve --queue ${queue}`,
  );
}

export async function tellEndingCalendars(context: Context): Promise<void> {
  const time = await now(context.store);
  for (const record of await listAlerts(context.store)) {
    const { calendars, timezone } = await context.revision(record.revision_id);
    for (const [name, calendar] of Object.entries(calendars)) {
      const end = calendar.runsOut;
      if (end === undefined || end > time + 30 * DAY || end < time - 7 * DAY) continue;
      const text = `The last date that the calendar "${name}" lists ends at ${showTime(end, timezone)}. After it, every weekday counts as a business day. Add the dates to come, and run: rowbell apply`;
      await tellAdmin(context, `calendar/${name}`, `the calendar ${name} is running out`, text, 7 * DAY);
    }
  }
}
