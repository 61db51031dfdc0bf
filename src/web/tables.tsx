import type { FC } from 'hono/jsx';
import type { AlertLine } from '../operations/alerts.ts';
import type { ActionLine, ActionSetLine, CheckLine } from '../operations/history.ts';
import { took } from '../operations/history.ts';
import { type RequestLine, stateOf } from '../operations/requests.ts';
import { describeCounts, REASONS } from '../rules/judge.ts';
import { alertPath, brief, Card, Status, Table, Time } from './parts.tsx';

export function pairs(values: Record<string, string | null>): string {
  return Object.entries(values)
    .map(([name, value]) => `${name} = ${value}`)
    .join(', ');
}

export const AlertState: FC<{ of: AlertLine }> = ({ of }) => (
  <>
    <Status of={of.state} />
    {of.silences.some(({ key }) => key === null) && (
      <>
        {' '}
        <Status of="silenced" />
      </>
    )}
  </>
);

export const ChecksTable: FC<{ checks: CheckLine[]; empty?: string }> = ({ checks, empty }) => (
  <Table
    empty={empty}
    head={['Check', 'Alert', 'Status', 'Due', 'Took', 'Exceptions', 'Actions', 'Note']}
    rows={checks.map((check) => [
      <a href={`/checks/${check.id}`}>#{check.id}</a>,
      <a href={alertPath(check.alert)}>{check.alert}</a>,
      <Status of={check.status} />,
      <Time at={check.run_at ?? check.scheduled_for} />,
      took(check),
      check.started_at && check.exceptions,
      check.started_at && check.actions,
      [
        check.due_times > 1 && `${check.due_times} due times`,
        check.baseline && 'baseline',
        check.error?.slice(0, 120) ?? check.actor,
        check.purged_at && 'purged',
      ]
        .filter(Boolean)
        .join('; '),
    ])}
  />
);

export const RequestsTable: FC<{ requests: RequestLine[]; empty?: string }> = ({ requests, empty }) => (
  <Table
    empty={empty}
    head={['Request', 'Asked', 'Status', 'Deadline or response']}
    rows={requests.map((request) => [
      <a href={`/requests/${request.id}`}>{request.subject}</a>,
      request.to.join(', '),
      <Status of={stateOf(request)} />,
      request.response
        ? `${request.response} by ${request.responder}${request.note ? `; ${brief(request.note)}` : ''}`
        : (request.note ?? <Time at={request.deadline} relative />),
    ])}
  />
);

export const ActionsTable: FC<{ actions: ActionLine[]; check: string }> = ({ actions, check }) => (
  <Table
    head={['Action', 'Status', 'To', 'Outcome']}
    rows={actions.map((action) => [
      <a href={`/checks/${check}/actions/${action.id}`}>{action.name}</a>,
      <Status of={action.status} />,
      action.to?.join(', '),
      <>
        {brief(action.error ?? action.summary ?? '')}
        {action.next_attempt_at && (
          <span class="muted">
            {' '}
            Next try <Time at={action.next_attempt_at} relative />.
          </span>
        )}
      </>,
    ])}
  />
);

export const ActionSetCard: FC<{ set: ActionSetLine }> = ({ set }) => (
  <Card
    title={set.name ? `Action set ${set.name}` : 'Rows'}
    aside={<span class="muted">{[pairs(set.inputs), describeCounts(set.counts)].filter(Boolean).join(' · ')}</span>}
  >
    <Table
      empty={
        set.exceptions > 0
          ? 'All that it found was known already. Only rows that were acted on or held back are kept.'
          : 'The query found nothing.'
      }
      head={[...set.columns, 'Reason']}
      rows={set.rows.map(({ values, reason }) => [
        ...set.columns.map((column) => brief(values[column])),
        <Status of={reason} title={REASONS[reason]} />,
      ])}
    />
  </Card>
);
