import { isChannel } from '../../definitions/alert/action.ts';
import { storyOf } from '../../operations/exceptions.ts';
import { ACTIONS, KEY_OF_ACTION, pairs, REQUESTS, reasonColumn } from '../columns.tsx';
import { Field, Form, ForOperators, Post, Submit } from '../forms.tsx';
import { page } from '../layout.tsx';
import { listOf } from '../list.tsx';
import { alertPath, brief, Card, Facts, Heading, Status, sentence, Time } from '../parts.tsx';
import { formOf, me, routes } from '../visit.ts';
import { messageView } from './actions.tsx';

export const exceptionPages = routes()
  .get('/exceptions/:scope/:key', async (c) => {
    const story = await storyOf(c.var.context, c.req.param('scope'), c.req.param('key'));
    const { alert, label, values, why } = story;
    const [requests, actions, findings] = await Promise.all([
      listOf(c, { id: 'requests', items: story.requests, size: 10, columns: REQUESTS }),
      listOf(c, {
        id: 'actions',
        items: story.actions,
        size: 10,
        columns: ACTIONS.filter((column) => column !== KEY_OF_ACTION),
        empty: 'Nothing that is still kept was sent or done for it.',
      }),
      listOf(c, {
        id: 'checks',
        items: story.findings,
        size: 10,
        columns: [
          {
            name: 'Check',
            sort: 'check',
            value: ({ check }) => check,
            cell: ({ check }) => <a href={`/checks/${check}`}>#{check}</a>,
          },
          { name: 'At', value: ({ at }) => at },
          reasonColumn(),
        ],
      }),
    ]);
    const messages = await Promise.all(
      actions.shown
        .filter(({ type, status }) => isChannel(type) && status !== 'unmet')
        .map(async (action) => (
          <details>
            <summary>
              <Time at={action.finished_at} />: {action.summary ?? action.name}{' '}
              {action.to && `to ${action.to.join(', ')} `}
              <Status of={action.status} />
            </summary>
            {await messageView(c, action.id)}
          </details>
        )),
    );
    const isKnown = why.status !== 'never-found';
    const isOpen = isKnown && why.status !== 'resolved';
    const title = label ? `Exception ${label}` : 'An erased row';
    return page(
      c,
      `${title} in ${alert}`,
      <>
        <Heading
          title={
            <>
              {brief(title)} {isKnown && <Status of={why.status} />}
            </>
          }
          above={[alertPath(alert), alert]}
        />
        {isKnown && (
          <p class={`banner ${why.outcome?.endsWith('delivered') ? 'bad' : isOpen ? 'busy' : 'good'}`}>
            {sentence(why.explanation)}
          </p>
        )}
        <div class="columns">
          <Card title="The row">
            <Facts
              of={Object.entries(values).map(([name, value]) => [name, value === '' ? ' ' : (value ?? brief(value))])}
            />
          </Card>
          {isKnown && (
            <Card title="Where it stands">
              <Facts
                of={[
                  ['Found', <Time at={why.first_seen} />],
                  ['Reports', why.reports],
                  ['Last reported', why.reported_at && <Time at={why.reported_at} />],
                  ['Due again', why.due_again_at && <Time at={why.due_again_at} />],
                  ['Resolved', why.resolved_at && <Time at={why.resolved_at} />],
                  ['Action set', why.action_set],
                  ['Inputs', pairs(why.inputs)],
                ]}
              />
              {why.silences.map(({ id, whole, until, by, snoozed }) => (
                <div class="row">
                  <span>
                    {whole ? 'The whole alert is silenced' : snoozed ? 'Snoozed' : 'Silenced'} until <Time at={until} />
                    {by && `, by ${by}`}
                  </span>
                  {!whole && (
                    <ForOperators>
                      <Post to={`${alertPath(alert)}/unsilence`} fields={{ id: String(id) }}>
                        End
                      </Post>
                    </ForOperators>
                  )}
                </div>
              ))}
              {isOpen && (
                <ForOperators>
                  <Form to={`${c.req.path}/snooze`}>
                    <Field label="Report nothing of it for" name="for" value="1d" required />
                    <Submit>Snooze</Submit>
                  </Form>
                </ForOperators>
              )}
            </Card>
          )}
        </div>
        {requests.any && <Card title="Requests and decisions">{requests.view}</Card>}
        <Card title="What was sent and done">
          {actions.view}
          {messages}
        </Card>
        {findings.any && <Card title="Checks that reported it or held it back">{findings.view}</Card>}
      </>,
    );
  })
  .post('/exceptions/:scope/:key/snooze', async (c) => {
    const { scope, key } = c.req.param();
    await (await storyOf(c.var.context, scope, key)).snooze((await formOf(c)).get('for') ?? '', me(c));
    return c.redirect(`/exceptions/${scope}/${key}`, 303);
  });
