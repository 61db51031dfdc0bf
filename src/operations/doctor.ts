import { sourcesOf, sourcesWritten } from '../definitions/alert/alert.ts';
import type { Project } from '../definitions/project/project.ts';
import { consoleUrl } from '../definitions/project/settings.ts';
import { describeMistake } from '../definitions/yaml/yaml-file.ts';
import { storedNeeds } from '../engine/changes/capture.ts';
import { gapsIn, outboxLag } from '../engine/changes/capture-monitor.ts';
import type { Context } from '../engine/context.ts';
import { differences } from '../engine/revisions/difference.ts';
import { inspect } from '../engine/revisions/inspect.ts';
import { finding } from '../engine/upkeep/canary.ts';
import { pausesInTemporal } from '../engine/upkeep/schedules.ts';
import { type Access, OWN_WORK } from '../sources/driver.ts';
import { type OwnTable, PERMISSIONS } from '../sources/set-up.ts';
import { listAlerts, queuesInUse } from '../store/alerts.ts';
import { now } from '../store/clock.ts';
import { proveWrite } from '../store/database.ts';
import { requireEnvironment } from '../store/environment.ts';
import { listeningSince } from '../store/listening.ts';
import { openWindow } from '../store/maintenance.ts';
import { installationId, isMigrated, requireUtf8 } from '../store/migrate.ts';
import { type Finding, SYSTEM_QUEUE } from '../workflows/contract.ts';
import { accessTokens } from './connect.ts';
import { examineSlack } from './doctor-slack.ts';
import { CALLBACK, discover } from './sign-on.ts';
import { lacking, unsetSettings, validate } from './validate.ts';

function must(condition: unknown, problem: string): void {
  if (!condition) throw new Error(problem);
}

async function examineSource(
  context: Context,
  name: string,
  project: Project | undefined,
  stored: boolean,
): Promise<Finding[]> {
  const source = context.source(name);
  const version = (access: Access): Promise<string> => source[access](OWN_WORK, (session) => session.catalog.version());
  const findings = [await finding(context, `source ${name}`, () => version('read'), `Check sources.${name}.url.`)];
  if (context.settings.sources[name]?.write_url)
    findings.push(
      await finding(context, `source ${name}, for writing`, () => version('write'), `Check sources.${name}.write_url.`),
    );
  if (findings.some(({ ok }) => !ok)) return findings;

  const alerts = project?.alerts.filter(({ alert }) => sourcesOf(alert).includes(name)) ?? [];
  findings.push(
    await finding(context, `queries and permissions in ${name}`, async () => {
      const mistakes: string[] = [];
      for (const entry of alerts) mistakes.push(...(await inspect(context, entry)).mistakes.map(describeMistake));
      must(mistakes.length === 0, mistakes.join('\n'));
      return `${alerts.length} alerts`;
    }),
  );
  if (!stored || !context.mayWrite(name)) return findings;
  const needs = (await storedNeeds(context, context.store)).filter((need) => need.source === name && need.active);
  const own: OwnTable[] = [];
  if (alerts.some(({ alert }) => sourcesWritten(alert).includes(name))) own.push('performed');
  if (needs.length > 0) own.push('outbox');
  for (const table of own) {
    const named = source.ddl.nameOf(table);
    findings.push(
      await finding(
        context,
        `${named} in ${name}`,
        () => source.write(OWN_WORK, (session) => session.own.tryTable(table)),
        `Run \`rowbell apply\`, or: ${named.includes('.') ? 'GRANT USAGE ON SCHEMA rowbell TO the_role; ' : ''}GRANT ${PERMISSIONS[table].toUpperCase()} ON ${named} TO the_role;`,
      ),
    );
  }
  if (needs.length === 0) return findings;
  const triggers = await finding(context, `triggers in ${name}`, async () => {
    const { functions } = await source.write(OWN_WORK, (session) => session.own.presence());
    const gaps = gapsIn(needs, functions, {});
    must(gaps.length === 0, gaps.map(({ table, text }) => `${table} ${text}`).join('\n'));
    const { changes = 0, seconds = 0 } = (await outboxLag(context, name)) ?? {};
    must(
      seconds < 60 || (await openWindow(context.store)),
      `${changes} changes have waited up to ${Math.round(seconds)}s. Is \`rowbell serve\` running?`,
    );
    const blind = functions.every(({ files }) => !files)
      ? '. Without the PROCESS permission, a TRUNCATE goes unnoticed'
      : '';
    return `${changes} changes wait${blind}`;
  });
  return [...findings, triggers];
}

async function examineTemporal(context: Context, stored: boolean): Promise<Finding[]> {
  const { store } = context;
  const reached = await finding(
    context,
    'Temporal',
    async () => {
      await context.workflows.checkNamespace(stored ? await installationId(store) : undefined);
      return `namespace ${context.workflows.namespace}`;
    },
    'Check "temporal" in rowbell.yaml, or the TEMPORAL_* variables.',
  );
  if (!reached.ok || !stored) return [reached];
  const schedules = async (): Promise<void> => {
    const records = await listAlerts(store);
    const found = await pausesInTemporal(context, records);
    for (const { name } of records) must(found.has(name), `${name} has no Schedule`);
  };
  const queues = [...new Set([SYSTEM_QUEUE, ...(await queuesInUse(store))])].map((queue) =>
    finding(
      context,
      `queue ${queue}`,
      async () =>
        must(await context.workflows.hasWorker(queue, await now(store)), 'no worker has asked it for work lately'),
      `rowbell serve --queue ${queue}`,
    ),
  );
  return [reached, await finding(context, 'Schedules', schedules, 'rowbell apply'), ...(await Promise.all(queues))];
}

async function examineInbound(context: Context, stored: boolean): Promise<Finding[]> {
  const { smtp, imap, oauth2 } = context.settings.inbound ?? {};
  const findings: Finding[] = [];
  if (context.settings.inbound && !smtp && !imap) {
    findings.push({
      name: 'replies',
      ok: true,
      detail:
        'Rowbell itself takes none in, as "inbound" has no smtp or imap. Your mail server must pass them to `rowbell inbound` or POST /inbound.',
    });
  }
  if (smtp && stored) {
    const listening = async (): Promise<void> =>
      must(
        (await listeningSince(context.store, new Date((await now(context.store)) - 10_000))).some(
          ({ channel }) => channel === 'smtp',
        ),
        `no Rowbell listens on ${smtp}`,
      );
    findings.push(
      await finding(
        context,
        'replies by SMTP',
        listening,
        'Run `rowbell serve`, and see that no other program has the port.',
      ),
    );
  }
  if (imap) {
    const { ImapInbox } = await import('../mail/imap.ts');
    const inbox = new ImapInbox({
      url: imap,
      tokens: oauth2 && accessTokens(context, oauth2),
      deliver: async () => {},
    });
    findings.push(
      await finding(
        context,
        'replies by IMAP',
        () => inbox.verify().finally(() => inbox.close()),
        'Check inbound.imap, and inbound.oauth2 if the server wants it.',
      ),
    );
  }
  return findings;
}

/** Tries every connection, permission and trigger from this process, and leaves nothing changed. */
export async function doctor(context: Context): Promise<{ ok: boolean; findings: Finding[] }> {
  let project: Project | undefined;
  const files = await finding(context, 'files', async () => {
    project = validate(context.configuration);
    const lacks = context.local?.preview ? [] : [...unsetSettings(context.configuration), ...lacking(project)];
    must(lacks.length === 0, lacks.map(describeMistake).join('\n'));
  });
  const store = await finding(
    context,
    'store',
    async () => {
      await requireUtf8(context.store);
      must(await isMigrated(context.store), 'it is not set up for this version');
      if (!context.local?.preview) await requireEnvironment(context.store, context.configuration.environmentName);
      await proveWrite(context.store);
    },
    'Check "store" and its disk, and run `rowbell apply`.',
  );
  const applied = async (): Promise<string | undefined> => {
    const waiting = (await differences(context, context.store, project?.alerts ?? [], new Map())).filter(
      ({ change }) => change !== 'unchanged',
    );
    must(waiting.length === 0, `the files differ from what is in force: ${waiting.map(({ name }) => name).join(', ')}`);
    return (await openWindow(context.store)) && 'all held by maintenance';
  };
  const groups = await Promise.all([
    store.ok && project ? finding(context, 'alerts', applied, 'rowbell apply') : [],
    examineTemporal(context, store.ok),
    finding(
      context,
      'mail',
      () => context.mailer.verify().then(() => `from ${context.mailer.from.address}`),
      'Check mail.url and mail.from.',
    ),
    examineInbound(context, store.ok),
    examineSlack(context),
    context.settings.web?.oidc
      ? finding(
          context,
          'single sign-on',
          () => discover(context).then(() => `returns to ${consoleUrl(context.settings)}${CALLBACK}`),
          'Check web.oidc.issuer.',
        )
      : [],
    ...Object.keys(context.settings.sources).map((name) => examineSource(context, name, project, store.ok)),
  ]);
  const findings = [files, store, ...groups.flat()];
  return { ok: findings.every(({ ok }) => ok), findings };
}
