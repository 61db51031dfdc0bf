import type { Child } from 'hono/jsx';
import { NotFound } from '../../base/problem.ts';
import { isChannel } from '../../definitions/alert/action.ts';
import { NOT_DONE } from '../../engine/checks/retry.ts';
import { attachmentFor, attachmentNames, showAction } from '../../operations/messages.ts';
import { actionPath } from '../columns.tsx';
import { ForOperators, Post } from '../forms.tsx';
import { page } from '../layout.tsx';
import { Card, exceptionPath, Facts, Heading, Status, Time } from '../parts.tsx';
import { download, sandboxed } from '../security.ts';
import { MessageView } from '../trace.tsx';
import { routes, type Visit } from '../visit.ts';

async function actionOf(c: Visit): ReturnType<typeof showAction> {
  const action = await showAction(c.var.context, c.req.param('action') ?? '');
  if (action.check !== c.req.param('id')) throw new NotFound('That check has no such action.');
  return action;
}

/** An action's message as it was sent, with its files. */
export async function messageView(c: Visit, id: string): Promise<Child> {
  const action = await showAction(c.var.context, id);
  const path = actionPath(action);
  const files = (await attachmentNames(c.var.context, id, action.message.attachment).catch(() => [])).map((name) => (
    <a href={`${path}/attachment?${new URLSearchParams({ name })}`}>Download {name}</a>
  ));
  return (
    <>
      <MessageView of={action.message} frame={`${path}/html`} />
      {action.message.more_in_request && (
        <p>
          This is the first of several copies. <a href={`/requests/${action.message.more_in_request}`}>The request</a>{' '}
          has each.
        </p>
      )}
      {files.length > 0 && <p class="actions">{files}</p>}
    </>
  );
}

export const actionPages = routes()
  .get('/checks/:id/actions/:action', async (c) => {
    const { id, name, status, check, error, summary, attempts, finished_at, exception, type } = await actionOf(c);
    return page(
      c,
      name,
      <>
        <Heading
          title={
            <>
              {name} <Status of={status} />
            </>
          }
          above={[`/checks/${check}`, `Check ${check}`]}
        >
          {NOT_DONE.includes(status) && (
            <ForOperators>
              <Post to={`/checks/${check}/retry`} kind="primary" fields={{ action: id }}>
                Retry this action
              </Post>
            </ForOperators>
          )}
        </Heading>
        {error && <p class="banner bad">{error}</p>}
        <Card>
          <Facts
            of={[
              ['For', exception && <a href={exceptionPath(exception)}>{exception.label}</a>],
              ['Ended', <Time at={finished_at} />],
              ['Attempts', attempts],
              ['Outcome', !isChannel(type) && summary],
              ['Id', id],
            ]}
          />
        </Card>
        <Card title={isChannel(type) ? 'The message' : 'What it does'}>{await messageView(c, id)}</Card>
      </>,
    );
  })
  .get('/checks/:id/actions/:action/html', async (c) => sandboxed(c, (await actionOf(c)).message.html ?? ''))
  .get('/checks/:id/actions/:action/attachment', async (c) => {
    const { filename, open } = await attachmentFor(c.var.context, c.req.param('action'), c.req.query('name'));
    return download(c, filename, open());
  });
