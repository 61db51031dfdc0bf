import { z } from 'zod';
import { list, parsed, text, whole, word } from '../../base/fields.ts';
import { duration } from '../../base/time.ts';

/** Read once the project's zone is known. */
const time = parsed(String);
const parts = list(text).optional();

/** Each entry stands for one thing that happened, or for `count` of them. */
function entries<Shape extends z.ZodRawShape>(shape: Shape) {
  const entry = z.strictObject({
    ...shape,
    at: time.optional().describe('When it happened. A date stands for its whole day.'),
    count: whole(1).default(1),
  });
  return list(entry).optional();
}

const rows = z.strictObject({
  query: text,
  source: text.optional(),
  are: z.array(z.unknown()).describe('The rows, each a list of its values. In order only if the query has ORDER BY.'),
});

const expectation = z.strictObject({
  mail: entries({
    to: parts,
    cc: parts,
    bcc: parts,
    from: parts,
    reply_to: parts,
    subject: parts,
    body: parts,
    html: parts,
    attachment: parts,
  }),
  slack: entries({ to: text.optional(), text: parts }),
  webhooks: entries({ url: parts, method: parts, body: parts, json: z.unknown().optional() }),
  commands: entries({ command: parts }),
  workflows: entries({ type: parts, task_queue: parts, args: z.unknown().optional() }),
  failures: entries({ alert: text.optional(), error: parts }),
  outcome: word('valid', 'unconfirmed', 'invalid', 'late', 'stranger').optional().describe("Of this step's reply."),
  rows: list(rows).optional(),
});

const step = z.strictObject({
  sql: list(text).optional().describe('Changes the source, in one transaction.'),
  source: text.optional().describe('For sql, where there are several.'),
  wait: duration.optional().describe('All that falls due on the way happens, in order.'),
  until: time.optional().describe('Waits until this time.'),
  downtime: duration.optional().describe('Time passes while Rowbell is not running.'),
  check: text.optional().describe('Checks this alert or suite now.'),
  inputs: z.record(z.string(), z.union([text, z.array(text)])).optional(),
  reply: z
    .strictObject({
      from: text,
      text,
      subject: text.optional().describe('A part of the subject of the mail to answer. Default: their latest request.'),
      forwarded_by: text.optional().describe('The mail to answer is one that this person got.'),
    })
    .optional(),
  pause: text.optional(),
  resume: text.optional(),
  expect: expectation.optional(),
});

export const testSchema = z.strictObject({
  description: text.optional(),
  now: time.optional().describe('When it begins. Default: the real time.'),
  alerts: list(text)
    .refine(({ length }) => length > 0, 'name an alert, or leave this out for all.')
    .optional()
    .describe('The alerts that take part, with those that they check. Default: all.'),
  seed: z
    .union([z.record(z.string(), text), text])
    .optional()
    .describe('A SQL file in place of dev_seed; or one for each source.'),
  env: z.record(z.string(), text).default({}).describe('Values for ${NAME}.'),
  steps: z.array(step).min(1, 'a test needs at least one step.'),
});

export type TestFile = z.output<typeof testSchema>;
export type WrittenStep = TestFile['steps'][number];
export type Expectation = NonNullable<WrittenStep['expect']>;
