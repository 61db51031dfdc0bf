// What becomes of an error: a form is shown again with it, and anything else gets a page that says it.

import type { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { NotFound, UsageError } from '../base/problem.ts';
import type { Context } from '../engine/context.ts';
import { QueryFailure } from '../engine/evaluation/gather.ts';
import { TooMany } from '../operations/access.ts';
import { Conflict, FieldError } from '../operations/find.ts';
import { CheckFailure } from '../rules/failures.ts';
import { isOutage } from '../store/database.ts';
import { isTemporalFailure } from '../temporal/connection.ts';
import { formId } from './forms.tsx';
import { page } from './layout.tsx';
import { Card, Heading } from './parts.tsx';
import { type Env, fieldsOf, localPath, type Rejected, type Visit } from './visit.ts';

function classify(context: Context, error: Error): [ContentfulStatusCode, string] {
  const message = context.redact(error.message);
  if (error instanceof HTTPException) return [error.status, message];
  if (error instanceof UsageError) return [error instanceof NotFound ? 404 : 400, message];
  if (error instanceof Conflict) return [409, message];
  if (error instanceof TooMany) return [429, message];
  if (error instanceof QueryFailure || error instanceof CheckFailure) return [422, `The query failed: ${message}`];
  context.warn(error, 'a web request failed');
  return isOutage(error) || isTemporalFailure(error)
    ? [503, 'A database or Temporal cannot be reached just now. Please try again shortly.']
    : [500, "Something went wrong. Rowbell's log has the cause."];
}

/** Without the sentences that tell of a command. */
const forBrowser = (message: string): string => message.replace(/(?<=[.?] )[^.?]*`rowbell [^`]*`[^.]*\.?/g, '').trim();

async function rejection(c: Visit, error: Error, form?: string): Promise<Rejected> {
  const { context } = c.var;
  const [status, message] = classify(context, error);
  const typed = await fieldsOf(c);
  const about =
    error instanceof FieldError ? { field: error.field, message: context.redact(error.problem) } : { message };
  const said = forBrowser(about.message);
  return {
    ...about,
    message: said.charAt(0).toUpperCase() + said.slice(1),
    form: form ?? typed.get('form') ?? '',
    typed,
    status,
  };
}

/** For a page that shows the very form which asked for it. Nothing, where that is refused. */
export async function orRejected<T>(
  c: Visit,
  to: string,
  work: () => Promise<T>,
  field?: string,
): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    c.set('rejected', { field, ...(await rejection(c, error as Error, formId(to))) });
    return undefined;
  }
}

export async function refuse(app: Hono<Env>, c: Visit, error: Error): Promise<Response> {
  if (error instanceof HTTPException && error.res) return error.res;
  // Its body may be unread, and the connection is then dropped, which the client must not learn only by its next request.
  if (c.req.method === 'POST') c.header('Connection', 'close');
  const isApi = /^\/(api\/|inbound$|metrics$)/.test(c.req.path);
  const isForm = c.req.method === 'POST' && !isApi && !(error instanceof HTTPException);
  const back = isForm && localPath(c.var.back ?? (await fieldsOf(c)).get('back'));
  if (back)
    return app.fetch(new Request(new URL(back, c.req.url), { headers: c.req.header() }), {
      ...c.env,
      rejected: await rejection(c, error),
    });
  const [status, message] = classify(c.var.context, error);
  if (isApi) return c.json({ error: message }, status);
  const title = status === 404 ? 'Not found' : 'That did not work';
  return page(
    c,
    title,
    <>
      <Heading title={title} />
      <Card>
        <p class="text" role="alert">
          {forBrowser(message)}
        </p>
        <p>
          <a href="/">To the start page</a>
        </p>
      </Card>
    </>,
    status,
  );
}
