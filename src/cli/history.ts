import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Option } from 'commander';
import { counted } from '../base/counted.ts';
import { purge } from '../engine/upkeep/purge.ts';
import {
  type ActionLine,
  type ActionSetLine,
  type CheckDetail,
  type CheckLine,
  history,
  showCheck,
  took,
} from '../operations/history.ts';
import { attachmentFor } from '../operations/messages.ts';
import { type RequestDetail, requestsOfCheck, showRequest, stateOf } from '../operations/requests.ts';
import { describeCounts } from '../rules/judge.ts';
import { deputiesInWords } from '../rules/seats.ts';
import { CHECK_STATUSES } from '../store/checks.ts';
import { define, type Invocation, type Register, wholeNumber } from './invocation.ts';
import { fields, indent, pairs, paragraphs, progress, table } from './output.ts';

export function describeActionSet({ name, inputs, exceptions, actions, counts, columns, rows }: ActionSetLine): string {
  const reasons = describeCounts(counts);
  const title = [name && `Action set ${name}`, pairs(inputs)].filter(Boolean).join(', ');
  const head = `${title && `${title}: `}${counted(exceptions, 'exception')}${reasons && ` (${reasons})`}, ${counted(actions, 'action')}`;
  return rows.length === 0
    ? head
    : `${head}\n${indent(
        table(
          [...columns, 'reason'],
          rows.map(({ values, reason }) => [...columns.map((column) => values[column]), reason]),
        ),
      )}`;
}

export function describeActions(cli: Invocation, actions: ActionLine[]): string {
  const rows = actions.map(({ id, name, status, to, summary, error, next_attempt_at }) => [
    id.slice(0, 8),
    name,
    next_attempt_at ? `${status} until ${cli.time(next_attempt_at)}` : status,
    to?.join(', '),
    error ?? summary,
  ]);
  return table(['action', 'name', 'status', 'to', 'outcome'], rows);
}

function describeChecks(cli: Invocation, checks: CheckLine[]): string {
  const rows = checks.map(
    ({
      id,
      alert,
      status,
      scheduled_for,
      started_at,
      finished_at,
      actor,
      cause,
      exceptions,
      actions,
      error,
      due_times,
      purged_at,
      baseline,
    }) => [
      id,
      alert,
      status,
      cli.time(scheduled_for),
      took({ started_at, finished_at }),
      actor ?? cause,
      started_at && exceptions,
      started_at && actions,
      [
        due_times > 1 && `${due_times} due times`,
        baseline && 'baseline',
        error,
        purged_at && `purged ${cli.time(purged_at)}`,
      ]
        .filter(Boolean)
        .join('; '),
    ],
  );
  return table(
    [
      'check',
      'alert',
      'status',
      `due (${cli.configuration.settings.timezone})`,
      'took',
      'actor',
      'exceptions',
      'actions',
      'note',
    ],
    rows,
  );
}

function describeCheck(cli: Invocation, check: CheckDetail): string {
  const { action_sets, ledger, started, log } = check;
  return paragraphs(
    fields({
      Check: `${check.id} of ${check.alert}`,
      Status: check.status,
      Why: check.error,
      Stopping: check.cancel_reason,
      Actor: check.actor ?? check.cause,
      'Submitted by': check.submitted_by === check.actor ? null : check.submitted_by,
      'Started by': check.parent_id && `check ${check.parent_id}`,
      Inputs: pairs(check.inputs),
      Due: [cli.time(check.scheduled_for), cli.time(check.covers_through)].filter(Boolean).join(' to '),
      Started: cli.time(check.started_at),
      Finished: cli.time(check.finished_at),
      Purged: cli.time(check.purged_at),
      Workflow: check.workflow_id,
    }),
    ...action_sets.map(describeActionSet),
    ledger.length > 0 && describeActions(cli, ledger),
    check.actions > ledger.length &&
      !check.purged_at &&
      `These are ${ledger.length} of ${check.actions} actions. --limit shows more.`,
    started.length > 0 && `It started:\n${indent(describeChecks(cli, started))}`,
    log.length > 0 && `Log:\n${indent(log.map(({ at, message }) => `${cli.time(at)}  ${message}`).join('\n'))}`,
  );
}

function describeRequest(cli: Invocation, request: RequestDetail, withMessages: boolean): string {
  const { id, subject, to, responders, except, deadline, response, responder, variables, trail, ledger } = request;
  const head = {
    Status: stateOf(request),
    Why: request.note,
    Asked: to.join(', '),
    Deputies: deputiesInWords(request.seats),
    Votes: request.standing?.replaceAll('\n', ' '),
    'May answer too': responders.join(', '),
    'May not': except.join(', '),
    Deadline: cli.time(deadline),
    Response: response && `${response} by ${responder}`,
    With: pairs(variables ?? {}),
    Comment: request.comment,
    Follows: request.follows && `request ${request.follows}`,
    'Led to': request.follow_ups.map((each) => `request ${each.id}`).join(', '),
  };
  const lines = trail.map(
    ({ at, message, words }) => `${cli.time(at)}  ${message}${words ? `\n${words.replace(/^/gm, '    > ')}` : ''}`,
  );
  const messages = (withMessages ? request.messages : []).map(
    (each) =>
      `── ${each.kind} to ${each.to.join(', ')}, ${cli.time(each.at)}${each.accepted ? '' : ' (it may not have arrived)'}\n${indent(paragraphs(each.subject, each.text.trimEnd()))}`,
  );
  return `Request ${id}: ${subject}\n${indent(paragraphs(fields(head), lines.join('\n'), ledger.length > 0 && describeActions(cli, ledger), ...messages))}`;
}

/** The number in `request/7`. */
export const requestIn = (id: string): string | undefined => /^(?:request|response)\/(.*)$/.exec(id)?.[1];

export const register: Register = (program, cli) => {
  define(program, 'history', 'history late-orders --from 2027-01-01 --status failed')
    .option('--from <time>', 'those that began at or after this')
    .option('--to <time>', 'those that began up to this; a date includes its whole day')
    .addOption(new Option('--status <status...>', 'only these').choices(CHECK_STATUSES))
    .option('--limit <n>', 'the most to list (default: 50, or 10000 with --json)', wholeNumber)
    .action(async (alert, options) => {
      const limit = options.limit ?? (cli.json ? 10_000 : 50);
      const checks = await history(await cli.open(), { ...options, alert, limit });
      cli.print(checks, () =>
        checks.length > 0
          ? paragraphs(describeChecks(cli, checks), checks.length === limit && '--limit shows more.')
          : 'There are no such checks.',
      );
    });

  define(program, 'show', 'show 42')
    .option('--limit <n>', 'the most rows and actions to show', wholeNumber, 100)
    .action(async (id, { limit }) => {
      const context = await cli.open();
      const number = requestIn(id);
      if (number !== undefined) {
        const request = await showRequest(context, number);
        return cli.print(request, () => describeRequest(cli, request, true));
      }
      const check = await showCheck(context, id, limit);
      const requests = await requestsOfCheck(context, id, limit);
      cli.print({ ...check, requests }, () =>
        paragraphs(describeCheck(cli, check), ...requests.map((request) => describeRequest(cli, request, false))),
      );
    });

  define(program, 'attachment', 'attachment 3f9c21aa > rows.csv').action(async (id, name) =>
    pipeline(Readable.from((await attachmentFor(await cli.open(), id, name)).open()), process.stdout, { end: false }),
  );

  define(program, 'purge', 'purge').action(async () => {
    progress('Purging');
    const { checks, requests } = await purge(await cli.open());
    cli.print(
      { purged: checks, requests },
      () => `Purged ${counted(checks, 'check')}${requests > 0 ? ` and ${counted(requests, 'request')}` : ''}.`,
    );
  });
};
