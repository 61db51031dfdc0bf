// Trying an alert, and checking it now.

import type { FC } from 'hono/jsx';
import { counted } from '../../base/counted.ts';
import { type AlertDetail, showAlert } from '../../operations/alerts.ts';
import { submitCheck } from '../../operations/checks.ts';
import { dryRunApplied } from '../../operations/dry-run.ts';
import { describeCounts } from '../../rules/judge.ts';
import { pairs, reasonColumn, valueColumns } from '../columns.tsx';
import { Field, Form, Submit } from '../forms.tsx';
import { page } from '../layout.tsx';
import { linkWith, listOf, pageNumber } from '../list.tsx';
import { alertPath, Card, Heading } from '../parts.tsx';
import { orRejected } from '../refusals.tsx';
import { MessageView } from '../trace.tsx';
import { formOf, me, operatorsOnly, routes } from '../visit.ts';

const MOST_ROWS = 10_000;
const MESSAGES = 20;

const withInputs = (path: string, inputs: Record<string, string>): string =>
  `${path}?${new URLSearchParams(Object.entries(inputs).map(([name, value]): [string, string] => [`input.${name}`, value]))}`.replace(
    /\?$/,
    '',
  );

/** Preview comes first, since Enter presses the first button. */
export const TryForm: FC<{ alert: AlertDetail; inputs: Record<string, string> }> = ({ alert, inputs }) => (
  <Form to={`${alertPath(alert.name)}/preview`}>
    {alert.inputs.map(({ name, type, hint, required }) => (
      <Field label={`${name} (${type})`} name={`input.${name}`} value={inputs[name]} hint={hint} required={required} />
    ))}
    <Submit kind="primary">Preview</Submit>
    {!alert.event && alert.state !== 'disabled' && (
      <button type="submit" formaction={`${alertPath(alert.name)}/check`}>
        Check now
      </button>
    )}
  </Form>
);

export const previewPages = routes()
  .post('/alerts/:name/check', async (c) => {
    const { id } = await submitCheck(
      c.var.context,
      c.req.param('name'),
      { inputs: (await formOf(c)).group('input') },
      me(c),
    );
    return c.redirect(`/checks/${id}`, 303);
  })
  .post('/alerts/:name/preview', async (c) =>
    c.redirect(withInputs(`${alertPath(c.req.param('name'))}/preview`, (await formOf(c)).group('input')), 303),
  )
  .get('/alerts/:name/preview', operatorsOnly, async (c) => {
    const name = c.req.param('name');
    const inputs = (await formOf(c)).group('input');
    const alert = await showAlert(c.var.context, name);
    const last = Math.min(MOST_ROWS, pageNumber(c, 'messages') * MESSAGES);
    // A link on another site must not make the source work.
    const isAsked = !/site$/.test(c.req.header('sec-fetch-site') ?? '');
    const run = isAsked
      ? await orRejected(c, `${alertPath(name)}/preview`, () =>
          dryRunApplied(c.var.context, name, { inputs, messages: last }, MOST_ROWS),
        )
      : undefined;
    const sets = await Promise.all(
      (run?.action_sets ?? []).map(async (set, position) => ({
        set,
        rows: await listOf(c, {
          id: `rows-${position + 1}`,
          items: set.rows,
          columns: [...valueColumns(set.columns), reasonColumn()],
          empty: set.exceptions > 0 ? 'All that it finds is known already.' : 'The query finds nothing.',
        }),
      })),
    );
    const isCut = run?.action_sets.some(({ actions }) => actions > last);
    return page(
      c,
      `Preview of ${name}`,
      <>
        <Heading
          title="Preview"
          above={[withInputs(alertPath(name), inputs), name]}
          lead={
            run &&
            `${counted(run.exceptions, 'exception')} and ${counted(run.actions, 'action')}. Nothing was sent or changed.`
          }
        />
        <Card>
          <TryForm alert={alert} inputs={inputs} />
        </Card>
        {sets.map(({ set, rows }) => (
          <Card
            title={set.name ? `Action set ${set.name}` : 'Rows'}
            aside={
              <span class="muted">{[pairs(set.inputs), describeCounts(set.counts)].filter(Boolean).join(' · ')}</span>
            }
          >
            {set.rows.length === MOST_ROWS && (
              <p class="muted">A preview lists only the first {MOST_ROWS.toLocaleString('en')}.</p>
            )}
            {rows.view}
          </Card>
        ))}
        {run?.messages.map((message, index) => (
          <div id={`message-${index}`}>
            <Card title={message.name}>
              <MessageView of={message} />
            </Card>
          </div>
        ))}
        {run && isCut && (
          <p class="muted">
            These are the first {run.messages.length} of {counted(run.actions, 'action')}.{' '}
            {last < MOST_ROWS && (
              <a href={linkWith(c, { 'messages.page': String(last / MESSAGES + 1) }, `message-${run.messages.length}`)}>
                Show more
              </a>
            )}
          </p>
        )}
      </>,
    );
  });
