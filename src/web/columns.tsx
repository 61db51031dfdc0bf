// The columns of the lists that several pages show.

import type { Child, FC } from 'hono/jsx';
import type { AlertLine } from '../operations/alerts.ts';
import { statesOf } from '../operations/alerts.ts';
import { type ActionLine, type CheckLine, type RowLine, took } from '../operations/history.ts';
import { type RequestLine, stateOf } from '../operations/requests.ts';
import type { ListColumn } from './list.tsx';
import { alertPath, brief, exceptionPath, Status, sentence, Time } from './parts.tsx';

export function pairs(values: Record<string, string | null>): string {
  return Object.entries(values)
    .map(([name, value]) => `${name} = ${value}`)
    .join(', ');
}

export const AlertState: FC<{ of: AlertLine }> = ({ of }) => (
  <>
    {statesOf(of).map((state) => (
      <>
        <Status of={state} />{' '}
      </>
    ))}
  </>
);

export function linked<Item>(
  name: string,
  value: (item: Item) => string,
  href: (item: Item) => string | undefined,
  sort?: string,
): ListColumn<Item> {
  return {
    name,
    value,
    sort,
    cell: (item) => (href(item) ? <a href={href(item)}>{brief(value(item) || '–')}</a> : value(item)),
  };
}

export function status<Item>(name: string, value: (item: Item) => string, sort?: string): ListColumn<Item> {
  return { name, value, sort, cell: (item) => <Status of={value(item)} /> };
}

export function ago<Item>(
  name: string,
  value: (item: Item) => Date | null | undefined,
  sort?: string,
): ListColumn<Item> {
  return { name, value, sort, cell: (item) => <Time at={value(item)} relative /> };
}

export const alertColumn = <Item extends { alert: string }>(): ListColumn<Item> =>
  linked(
    'Alert',
    ({ alert }) => alert,
    ({ alert }) => alertPath(alert),
    'alert',
  );

export const ALERTS: ListColumn<AlertLine>[] = [
  {
    name: 'Alert',
    value: ({ name }) => name,
    cell: ({ name, description }) => (
      <>
        <a href={alertPath(name)}>{name}</a>
        <div class="muted">{description}</div>
      </>
    ),
  },
  { name: 'State', value: (alert) => statesOf(alert).join(', '), cell: (alert) => <AlertState of={alert} /> },
  { name: 'Open', value: ({ open, event }) => (event ? null : open) },
  { name: 'Owner', value: ({ owner }) => owner.join(', ') },
  { name: 'When', value: ({ schedule }) => schedule },
  ago('Checked', ({ last_checked }) => last_checked),
  ago('Next', ({ next }) => next[0]),
];

export const CHECKS: ListColumn<CheckLine>[] = [
  { name: 'Check', sort: 'id', value: ({ id }) => id, cell: ({ id }) => <a href={`/checks/${id}`}>#{id}</a> },
  alertColumn(),
  status('Status', (check) => check.status, 'status'),
  { name: 'Due', sort: 'due', value: (check) => check.run_at ?? check.scheduled_for },
  { name: 'Took', sort: 'took', value: took },
  { name: 'Exceptions', sort: 'exceptions', value: (check) => check.started_at && check.exceptions },
  { name: 'Actions', sort: 'actions', value: (check) => check.started_at && check.actions },
  {
    name: 'Note',
    value: (check) =>
      [
        check.due_times > 1 && `${check.due_times} due times`,
        check.baseline && 'baseline',
        check.error ?? check.actor,
        check.purged_at && 'purged',
      ]
        .filter(Boolean)
        .join('; '),
  },
];

export const REQUESTS: ListColumn<RequestLine>[] = [
  linked(
    'Request',
    ({ subject }) => subject,
    ({ id }) => `/requests/${id}`,
    'subject',
  ),
  { name: 'Number', value: ({ id }) => id, cell: null },
  { name: 'Asked', value: ({ to }) => to.join(', ') },
  status('Status', stateOf, 'status'),
  {
    name: 'Deadline',
    sort: 'deadline',
    value: ({ deadline }) => deadline,
    cell: (request) => request.status === 'open' && <Time at={request.deadline} relative />,
  },
  {
    name: 'Outcome',
    sort: 'response',
    value: ({ response, responder, note }) =>
      [response && `${response} by ${responder}`, note].filter(Boolean).join('; '),
  },
];

export const actionPath = ({ check, id }: ActionLine): string => `/checks/${check}/actions/${id}`;

export const KEY_OF_ACTION = linked<ActionLine>(
  'For',
  ({ exception }) => exception?.label ?? '',
  ({ exception }) => exception && exceptionPath(exception),
);

export const ACTIONS: ListColumn<ActionLine>[] = [
  linked('Action', ({ name }) => name, actionPath, 'name'),
  KEY_OF_ACTION,
  status('Status', (action) => action.status, 'status'),
  { name: 'To', sort: 'to', value: ({ to }) => to?.join(', ') },
  {
    name: 'Outcome',
    value: ({ error, summary }) => error ?? summary,
    cell: ({ error, summary, next_attempt_at }) => (
      <>
        {brief(error ?? summary ?? '')}
        {next_attempt_at && (
          <span class="muted">
            {' '}
            Next try <Time at={next_attempt_at} relative />.
          </span>
        )}
      </>
    ),
  },
  { name: 'Ended', sort: 'at', value: ({ finished_at }) => finished_at },
];

const Reason: FC<{ of: RowLine }> = ({ of }) => (
  <>
    <Status of={of.outcome} /> <span class="muted reason">{sentence(of.explanation)}</span>
  </>
);

export const reasonColumn = <Item extends RowLine>(): ListColumn<Item> => ({
  name: 'Reason',
  sort: 'reason',
  value: ({ explanation }) => explanation,
  cell: (row): Child => <Reason of={row} />,
});

/** With a scope, the first leads to the exception's page. */
export function valueColumns<Item extends RowLine>(names: string[], scope?: number): ListColumn<Item>[] {
  return names.map((name, index) => ({
    name,
    sort: `.${name}`,
    value: ({ values }) => values[name],
    cell: ({ values, key }) =>
      scope && index === 0 ? <a href={exceptionPath({ scope, key })}>{brief(values[name])}</a> : brief(values[name]),
  }));
}
