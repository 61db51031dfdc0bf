import { z } from 'zod';
import { XLSX_TYPE } from '../../base/xlsx.ts';
import { purge } from '../../engine/upkeep/purge.ts';
import { CSV_TYPE } from '../../mail/attachment.ts';
import { alertLines, pauseOrResume, showAlert, silence } from '../../operations/alerts.ts';
import { awaitCheck, cancel, reschedule, retry, submitCheck } from '../../operations/checks.ts';
import { delegate, delegations, undelegate } from '../../operations/delegations.ts';
import { doctor } from '../../operations/doctor.ts';
import { dryRunApplied } from '../../operations/dry-run.ts';
import { erase, erasures } from '../../operations/erase.ts';
import { openExceptions } from '../../operations/exceptions.ts';
import { EXPORT_FORMATS, exportRequests } from '../../operations/export.ts';
import { history, showCheck } from '../../operations/history.ts';
import { endMaintenance, maintenanceStatus, startMaintenance, verify } from '../../operations/maintenance.ts';
import { showAction } from '../../operations/messages.ts';
import { plans, unplan } from '../../operations/plans.ts';
import { requests, showRequest } from '../../operations/requests.ts';
import { reassign, respond, retryActions, withdraw } from '../../operations/respond.ts';
import { signature } from '../../operations/signatures.ts';
import { stream } from '../../operations/stream.ts';
import { subscribe, subscriptions, unsubscribe } from '../../operations/subscriptions.ts';
import { why } from '../../operations/why.ts';
import { CHECK_STATUSES } from '../../store/checks.ts';
import { REQUEST_STATUSES } from '../../store/requests.ts';
import { Download, type Endpoint, endpoint } from './endpoint.ts';
import * as is from './schemas.ts';

const MEDIA_TYPES = {
  json: 'application/json',
  csv: CSV_TYPE,
  xlsx: XLSX_TYPE,
};

const text = is.text.optional();
const time = is.time.optional();
const inputs = is.values.optional();
const done = (): object => ({});

/** One table gives the routes, checks their input, and makes the OpenAPI document. */
export const ENDPOINTS: Endpoint[] = [
  endpoint(
    'GET /alerts',
    'The applied alerts, by name',
    { limit: is.limit, after: text },
    z.array(is.alert),
    async ({ context }, { limit, after }) => {
      const alerts = await alertLines(context, false);
      return alerts
        .filter(({ name }) => name > (after ?? ''))
        .sort((a, b) => (a.name < b.name ? -1 : 1))
        .slice(0, limit);
    },
  ),
  endpoint('GET /alerts/:name', 'One alert, with its query', {}, is.alert, ({ context, id }) => showAlert(context, id)),
  endpoint(
    'GET /alerts/:name/exceptions',
    'Its open exceptions',
    { limit: is.limit },
    z.array(is.openExceptions),
    ({ context, id }, { limit }) => openExceptions(context, id, limit),
  ),
  endpoint(
    'GET /alerts/:name/why',
    'Why an exception was or was not reported',
    { key: is.text },
    z.array(is.why),
    ({ context, id }, { key }) => why(context, id, key),
  ),
  endpoint(
    'POST /alerts/:name/check',
    'Ask for a check; with wait, wait up to a minute for its outcome',
    { inputs, baseline: z.boolean().optional(), as_of: time, at: time, as: text, wait: z.boolean().optional() },
    is.check,
    async ({ context, id, by }, input) => {
      const check = await submitCheck(context, id, { ...input, asOf: input.as_of }, by);
      return input.wait && !input.at ? awaitCheck(context, check.id, undefined, 60_000) : check;
    },
  ),
  endpoint(
    'POST /alerts/:name/preview',
    'A dry run, which changes nothing',
    { inputs, as_of: time, limit: is.limit },
    is.dryRun,
    ({ context, id }, input) => dryRunApplied(context, id, { inputs: input.inputs, asOf: input.as_of }, input.limit),
  ),
  endpoint(
    'POST /alerts/:name/silence',
    'Silence it, or one key; 0 ends a silence',
    { for: is.duration, key: text },
    z.looseObject({ until: z.iso.datetime() }),
    ({ context, id, by }, input) => silence(context, id, { key: input.key, duration: input.for }, by),
  ),
  ...(['pause', 'resume'] as const).flatMap((kind) => [
    endpoint(
      `POST /alerts/:name/${kind}`,
      `${kind} one alert`,
      { at: time },
      is.paused,
      ({ context, id, by }, { at }) => pauseOrResume(context, kind, { alert: id, at }, by),
    ),
    endpoint(`POST /${kind}`, `${kind} all alerts`, { at: time }, is.paused, ({ context, by }, { at }) =>
      pauseOrResume(context, kind, { all: true, at }, by),
    ),
  ]),
  endpoint('GET /plans', 'What is planned for later', {}, z.array(is.plan), ({ context }) => plans(context)),
  endpoint('POST /plans/:id/cancel', 'Call a plan off', {}, is.nothing, ({ context, id }) =>
    unplan(context, id).then(done),
  ),

  endpoint(
    'GET /checks',
    'History, newest first',
    { alert: text, status: z.enum(CHECK_STATUSES).optional(), from: time, to: time, ...is.paging },
    z.array(is.check),
    ({ context }, input) => history(context, { ...input, status: input.status && [input.status] }),
  ),
  endpoint(
    'GET /checks/:id',
    'A check, with its action sets, rows, actions and log',
    { limit: is.limit },
    is.checkDetail,
    ({ context, id }, { limit }) => showCheck(context, id, limit),
  ),
  endpoint(
    'POST /checks/:id/retry',
    'Perform what is not done',
    { action: text },
    is.check,
    ({ context, id, by }, { action }) => retry(context, id, by, action),
  ),
  endpoint('POST /checks/:id/cancel', 'Cancel a check', {}, is.check, ({ context, id, by }) => cancel(context, id, by)),
  endpoint(
    'POST /checks/:id/reschedule',
    'Change a pending check',
    { at: time, inputs },
    is.check,
    ({ context, id, by }, input) => reschedule(context, id, input, by),
  ),
  endpoint('GET /actions/:id', 'An action, with its message', {}, is.action, ({ context, id }) =>
    showAction(context, id),
  ),
  endpoint('POST /purge', 'Purge old checks now', {}, z.object({ purged: z.int() }), async ({ context }) => ({
    purged: (await purge(context)).checks,
  })),

  endpoint(
    'GET /requests',
    'Requests, newest first',
    { alert: text, status: z.enum(REQUEST_STATUSES).optional(), user: text, ...is.paging },
    z.array(is.request),
    ({ context }, input) => requests(context, { ...input, person: input.user, status: input.status && [input.status] }),
  ),
  endpoint('GET /requests/:id', 'A request, with its trail', {}, is.requestDetail, ({ context, id }) =>
    showRequest(context, id),
  ),
  endpoint(
    'POST /requests/:id/respond',
    'Answer it, as the token or as someone who may answer',
    { keyword: is.text, variables: is.values.default({}), as: text },
    is.request,
    ({ context, id, by }, { keyword, variables, as }) =>
      respond(context, id, { keyword, variables, responder: as ?? by, operator: by, channel: 'http' }),
  ),
  endpoint(
    'POST /requests/:id/reassign',
    'Ask someone else instead',
    { to: is.text, seat: text },
    is.request,
    ({ context, id, by }, { to, seat }) => reassign(context, id, to, by, seat),
  ),
  endpoint(
    'POST /requests/:id/retry',
    'Perform what is not done of its actions',
    {},
    is.request,
    ({ context, id, by }) => retryActions(context, id, by),
  ),
  endpoint(
    'GET /signatures/:address',
    "The lines that pass as a person's signature",
    {},
    is.signature,
    async ({ context, id }) => ({ lines: await signature(context, id) }),
  ),
  endpoint('POST /signatures/:address/forget', 'Forget them', {}, is.signature, async ({ context, id }) => ({
    lines: await signature(context, id, true),
  })),
  endpoint('POST /requests/:id/withdraw', 'End it, and run nothing', {}, is.request, ({ context, id, by }) =>
    withdraw(context, id, by),
  ),

  endpoint('GET /delegations', 'The deputies, now and to come', {}, z.array(is.delegation), ({ context }) =>
    delegations(context),
  ),
  endpoint(
    'POST /people/:address/delegate',
    'Give a person a deputy',
    { to: is.text, from: time, until: is.time },
    is.delegation,
    ({ context, id, by }, wish) => delegate(context, id, wish, by),
  ),
  endpoint('POST /people/:address/undelegate', 'End that', {}, is.delegation, ({ context, id, by }) =>
    undelegate(context, id, by),
  ),
  endpoint(
    'GET /export/requests',
    'A line for each seat, streamed as JSON, CSV or a workbook',
    { alert: text, from: time, to: time, format: z.enum(EXPORT_FORMATS).default('json') },
    z.array(z.looseObject({ request: z.string(), person: z.string().nullable(), vote: z.string().nullable() })),
    async ({ context }, wish) =>
      new Download(`requests.${wish.format}`, MEDIA_TYPES[wish.format], await exportRequests(context, wish)),
  ),
  endpoint(
    'POST /erase',
    "Remove a person's or a row's data",
    { address: text, alert: text, key: text, dry_run: z.boolean().optional() },
    is.erased,
    ({ context, by }, wish) => erase(context, { ...wish, dryRun: wish.dry_run }, by),
  ),
  endpoint('GET /erasures', 'Who erased something, and when', {}, z.array(is.erasure), ({ context }) =>
    erasures(context),
  ),

  endpoint(
    'GET /subscriptions',
    'Subscriptions, newest first',
    { user: text, ...is.paging },
    z.array(is.subscription),
    ({ context }, { user, limit, before }) => subscriptions(context, user, limit, before),
  ),
  endpoint(
    'POST /watches/:name/subscribe',
    'Subscribe a person to a row',
    {
      key: is.text,
      user: is.text,
      columns: z.array(is.text).optional(),
      email: z.boolean().optional(),
      locale: text,
      timezone: text,
    },
    is.subscription,
    ({ context, id }, input) => subscribe(context, id, input.key, input),
  ),
  endpoint(
    'POST /watches/:name/unsubscribe',
    'End a subscription',
    { key: is.text, user: is.text },
    is.nothing,
    ({ context, id }, { key, user }) => unsubscribe(context, id, key, user).then(done),
  ),
  endpoint(
    'GET /stream',
    "A person's stream, newest first",
    { user: is.text, ...is.paging },
    z.array(is.streamMessage),
    ({ context }, input) => stream(context, input.user, input),
  ),

  endpoint('GET /maintenance', 'The state of maintenance', {}, is.maintenance, ({ context }) =>
    maintenanceStatus(context),
  ),
  endpoint(
    'POST /maintenance/start',
    'Start it, and answer when all has stopped',
    { grace: is.duration.optional(), reason: text, at: time, for: is.duration.optional() },
    is.maintenance.extend({ quiet: z.boolean() }),
    ({ context, by }, input) => startMaintenance(context, input, by),
  ),
  endpoint('POST /maintenance/verify', 'Prove that work can run', {}, is.findings, ({ context }) => verify(context)),
  endpoint(
    'POST /maintenance/end',
    'End it, and resume',
    { drop: z.array(z.union([is.text, z.int()]).transform(String)).default([]) },
    z.looseObject({ resumed: z.array(z.string()) }),
    ({ context, by }, { drop }) => endMaintenance(context, drop, by),
  ),
  endpoint('POST /doctor', 'Try every connection, permission and trigger', {}, is.findings, ({ context }) =>
    doctor(context),
  ),
];
