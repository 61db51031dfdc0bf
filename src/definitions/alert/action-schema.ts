import { z } from 'zod';
import { flag, list, parsed, text, whole, word } from '../../base/fields.ts';
import { duration, timeout } from '../../base/time.ts';
import { parseType } from '../../base/types.ts';
import { emailSchema, slackSchema } from './mail-schema.ts';

export const identifier = z.string().regex(/^[\p{L}_][\p{L}\p{N}_]*$/u, 'a name here has only letters, digits and _.');
export const queueName = z
  .string()
  .regex(/^[\w.-]{1,100}$/, 'a queue name has only letters, digits, ".", "_" and "-".');
/** It is parsed once its source's dialect is known. */
export const statement = parsed(String);
export const typedValue = z.union([text, z.array(text), z.null()]);
export const valueType = parsed(parseType);

/** As the reference libraries of Standard Webhooks read it: base64, with or without the prefix. */
export const WEBHOOK_SECRET = /^(whsec_)?(?=.)([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/;

const webhook = z.strictObject({
  url: text.describe('Its host never comes from a row.'),
  method: word('post', 'put', 'patch').default('post'),
  headers: z.record(z.string().regex(/^[\w-]+$/, 'this is not a header name.'), text).default({}),
  json: z.json().optional().describe('The body. Default: the alert, the check and the row.'),
  secret: text.optional().describe('Signs the call as Standard Webhooks do.'),
  timeout: timeout.optional(),
});

const variable = z.strictObject({
  type: valueType.default('text'),
  required: flag.default(false),
  default: text.optional(),
  max_length: whole(1, 100_000).default(2000),
  agree: flag.optional().describe('False: votes add up even where they differ in this.'),
});

const actions = z.lazy((): z.ZodType<ActionFile[]> => list(actionSchema));

const responses = z.strictObject({
  within: duration.describe('How long to wait for a response, from when the message is accepted.'),
  valid: z.record(
    z.string().regex(/^[\p{L}\p{N}][\p{L}\p{N}_-]*$/u, 'a keyword is one word.'),
    z
      .strictObject({
        aliases: list(text).default([]),
        needs: z
          .union([whole(1, 1000), word('all')])
          .default(1)
          .describe('How many people must choose it, or all.'),
        variables: z.record(identifier, variable.nullable()).default({}),
        actions: actions.optional(),
      })
      .nullable(),
  ),
  invalid: actions.optional(),
  no_response: actions.optional(),
  remind: list(duration).default([]).describe('Durations from sending.'),
  responders: list(text).default([]).describe('Who may answer besides "to".'),
  except: list(text).default([]).describe('Who may not answer.'),
  link: flag.default(false).describe('Adds a link to a page to answer on.'),
  operators_may_answer: flag.default(true).describe('False: only those who were asked, by their own hand.'),
  withdraw_when_resolved: flag.default(false),
  recheck: z
    .union([
      z.strictObject({
        ignore: list(text).default([]).describe('Columns that may change while the request waits.'),
        query: statement.optional().describe("Finds the row, in place of the alert's query."),
        source: text.optional().describe("Where that query runs. Default: where the alert's does."),
      }),
      flag,
    ])
    .optional()
    .describe("How the row is looked at again before a response's actions run. Default: by the alert's query."),
  confirmation: word('in-doubt', 'always').default('in-doubt').describe('When a reply by mail must be confirmed.'),
});

const plainKeys = {
  name: text.optional(),
  if: text.optional().describe('A Liquid condition, such as: freight > 100'),
  queue: queueName.optional(),
  level: word('detail', 'summary', 'no-exception', 'resolved').optional(),
  group_by: list(text).optional(),
  on_error: word('stop', 'continue', 'abort').optional(),
  email: emailSchema.optional(),
  slack: slackSchema.optional(),
  sql: list(statement).optional().describe('A statement, or a list in one transaction, with binds such as :order_id.'),
  source: text.optional().describe("Where the SQL runs. Default: the alert's source."),
  expect_rows: z.union([whole(0), word('any')]).optional(),
  webhook: webhook.optional(),
  command: z.array(text).min(1).optional().describe('The program and its arguments. No shell reads them.'),
  env: z.record(identifier, text).optional().describe('Environment variables for a command.'),
  timeout: timeout.optional(),
  concurrency: whole(1, 100).optional().describe('How many calls of a webhook are made at once. Default: 1.'),
  check: z
    .union([z.strictObject({ alert: text, inputs: z.record(identifier, text).optional() }), text])
    .optional()
    .describe('Another alert to check.'),
  inputs: z.record(identifier, text).optional(),
  wait: flag.optional().describe('Waits for the other check, and fails if it does.'),
  workflow: z.strictObject({ type: text, task_queue: text, args: list(z.json()).default([]) }).optional(),
};

export type Webhook = z.output<typeof webhook>;
export type VariableFile = z.output<typeof variable>;
export type ResponsesFile = z.output<typeof responses>;

export interface ActionFile extends z.output<z.ZodObject<typeof plainKeys>> {
  responses?: ResponsesFile;
  escalate?: (ActionFile[] | 'stop')[];
  threshold?: { above: number; detail: ActionFile[]; summary: ActionFile[] };
}

export const actionSchema: z.ZodType<ActionFile> = z.strictObject({
  ...plainKeys,
  responses: responses.optional().describe('Makes this message a request.'),
  escalate: z
    .array(z.union([actions, z.string().toLowerCase().pipe(z.literal('stop'))]))
    .min(1)
    .optional()
    .describe('The nth report of an exception uses the nth step.'),
  threshold: z.strictObject({ above: whole(0), detail: actions, summary: actions }).optional(),
});
