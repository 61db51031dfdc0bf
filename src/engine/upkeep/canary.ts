import { sourcesOf, sourcesWritten } from '../../definitions/alert/alert.ts';
import { OWN_WORK } from '../../sources/driver.ts';
import { listAlerts, queuesInUse } from '../../store/alerts.ts';
import { proveWrite } from '../../store/database.ts';
import { mailOutage } from '../../store/leases.ts';
import { capturedSources } from '../../store/relays.ts';
import { type Canary, type Finding, SYSTEM_QUEUE } from '../../workflows/contract.ts';
import type { Context } from '../context.ts';
import { admins } from '../notices.ts';

const PATIENCE = 20_000;
const STUCK = 900_000;

/** What `step` returns is the detail, and what it throws is the problem. */
export async function finding(
  context: Context,
  name: string,
  step: () => Promise<unknown>,
  fix?: string,
): Promise<Finding> {
  try {
    const detail = await step();
    return { name, ok: true, detail: typeof detail === 'string' ? detail : undefined };
  } catch (error) {
    return { name, ok: false, detail: context.explain((error as Error).cause ?? error), fix };
  }
}

async function sendCanaryMail(context: Context): Promise<string> {
  const recipients = admins(context);
  if (recipients.length === 0)
    return context.mailer.verify().then(() => 'it answers; with no "admin", nothing was sent');
  const letter = {
    subject: '[Rowbell] canary',
    blocks: [{ text: '`rowbell maintenance verify` sent this to prove that mail works.' }],
  };
  await context.mailer.sendOnce(recipients, letter);
  return `it took a mail for ${recipients.join(', ')}`;
}

async function isWrittenTo(context: Context, source: string): Promise<boolean> {
  if ((await capturedSources(context.store)).includes(source)) return true;
  for (const { revision_id } of await listAlerts(context.store)) {
    if (sourcesWritten(await context.revision(revision_id)).includes(source)) return true;
  }
  return false;
}

/** A server that greets us may still refuse our account, and then no notice can say so. */
async function greetMailServer({ mailer, store }: Context): Promise<void> {
  await mailer.verify();
  const error = await mailOutage(store, STUCK);
  if (error) throw new Error(error);
}

/** Run by a worker, with its own connections, and past the gate. */
export function probe(context: Context, { sources, mail }: Canary): Promise<Finding[]> {
  const trySource = async (name: string): Promise<void> => {
    // One that is only read may be a hot standby.
    for (const kind of (await isWrittenTo(context, name)) ? (['read', 'write'] as const) : (['read'] as const))
      await context.source(name)[kind]({ ...OWN_WORK, timeout: 10_000 }, (session) => session.catalog.version());
  };
  return Promise.all([
    finding(context, 'store', () => proveWrite(context.store)),
    ...sources.map((name) => finding(context, `source ${name}`, () => trySource(name))),
    ...(mail
      ? [finding(context, 'mail', () => (mail === 'send' ? sendCanaryMail(context) : greetMailServer(context)))]
      : []),
  ]);
}

/** Sends a canary through every queue. A `full` one also tries the sources, and sends a mail. */
export async function sendCanaries(context: Context, full: boolean): Promise<Finding[]> {
  const alerts = await Promise.all(
    (await listAlerts(context.store)).map(({ revision_id }) => context.revision(revision_id)),
  );
  const queues = [...new Set([SYSTEM_QUEUE, ...(await queuesInUse(context.store))])];
  const sourcesOn = (queue: string): string[] =>
    queue === SYSTEM_QUEUE
      ? Object.keys(context.settings.sources)
      : [...new Set(alerts.flatMap((alert) => (alert.queue === queue ? sourcesOf(alert) : [])))];
  const findings = await Promise.all(
    queues.map(async (queue): Promise<Finding[]> => {
      const canary: Canary = {
        sources: full ? sourcesOn(queue) : [],
        mail: queue === SYSTEM_QUEUE ? (full ? 'send' : 'greet') : undefined,
      };
      const name = `queue ${queue}`;
      try {
        const found = await context.workflows.runCanary(queue, canary, PATIENCE);
        if (!found)
          return [
            {
              name,
              ok: false,
              detail: `no worker took it within ${PATIENCE / 1000}s`,
              fix: `rowbell serve --queue ${queue}`,
            },
          ];
        return [
          { name, ok: true },
          ...found.flatMap((each) =>
            queue === SYSTEM_QUEUE ? each : each.ok ? [] : { ...each, name: `${each.name}, from ${name}` },
          ),
        ];
      } catch (error) {
        return [
          { name, ok: false, detail: `Temporal cannot be used: ${context.explain((error as Error).cause ?? error)}` },
        ];
      }
    }),
  );
  return findings.flat();
}
