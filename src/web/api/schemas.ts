import { z } from 'zod';
import { CHECK_STATUSES } from '../../store/checks.ts';
import { REQUEST_STATUSES } from '../../store/requests.ts';

export const text = z
  .string()
  .max(100_000)
  .refine((value) => !value.includes('\0') && value.isWellFormed(), 'it holds a character that is no text');
export const time = text.describe("ISO 8601, in the project's zone unless it names one.");
export const duration = text.describe('Such as 30s, 15m or 2h.');
/** A fraction or a large number would lose digits as a JSON number, so those come as text. */
export const values = z.record(text, z.union([text, z.int(), z.boolean()]).transform(String));
export const limit = z.coerce.number().int().min(1).max(1000).default(50);
export const paging = {
  limit,
  before: z
    .string()
    .regex(/^\d{1,18}$/)
    .optional()
    .describe('The id that the page begins before, as the Link header gives it.'),
};

const id = z.string();
const instant = z.iso.datetime();
const row = z.record(z.string(), z.string().nullable());

export const alert = z.looseObject({
  name: z.string(),
  state: z.enum(['active', 'paused', 'failing', 'disabled']),
  schedule: z.string(),
  last_checked: instant.nullable(),
  next: z.array(instant),
});

export const check = z.looseObject({
  id,
  alert: z.string(),
  status: z.enum(CHECK_STATUSES),
  scheduled_for: instant,
  started_at: instant.nullable(),
  finished_at: instant.nullable(),
  actor: z.string().nullable(),
  exceptions: z.int(),
  actions: z.int(),
  error: z.string().nullable(),
  cancel_reason: z.string().nullable(),
});

export const action = z.looseObject({
  id,
  name: z.string(),
  type: z.string(),
  status: z.string(),
  error: z.string().nullable(),
  attempts: z.int(),
});
const actionSet = z.looseObject({
  name: z.string(),
  exceptions: z.int(),
  actions: z.int(),
  rows: z.array(z.object({ reason: z.string(), values: row })),
});
const line = z.looseObject({ at: instant, message: z.string() });

export const checkDetail = check.extend({
  action_sets: z.array(actionSet),
  ledger: z.array(action),
  log: z.array(line),
});
export const dryRun = z.looseObject({
  exceptions: z.int(),
  actions: z.int(),
  action_sets: z.array(actionSet),
  messages: z.array(z.looseObject({ name: z.string(), text: z.string() })),
});
export const why = z.looseObject({
  action_set: z.string(),
  status: z.string(),
  explanation: z.string(),
  row: row.optional(),
});
export const openExceptions = z.looseObject({
  action_set: z.string(),
  count: z.int(),
  rows: z.array(z.looseObject({ values: row, first_seen: instant, reason: z.string() })),
});

export const request = z.looseObject({
  id,
  alert: z.string(),
  status: z.enum(REQUEST_STATUSES),
  to: z.array(z.string()),
  deadline: instant.nullable(),
  response: z.string().nullable(),
  responder: z.string().nullable(),
  carried_out: z.boolean().nullable(),
  votes: z.array(z.looseObject({ person: z.string(), response: z.string(), at: instant, by: z.string().optional() })),
  standing: z.string().nullable(),
});
export const requestDetail = request.extend({
  messages: z.array(z.looseObject({ kind: z.string(), at: instant, to: z.array(z.string()), text: z.string() })),
  trail: z.array(line),
  ledger: z.array(action),
});
export const delegation = z.looseObject({
  person: z.string(),
  deputy: z.string(),
  from: instant,
  until: instant,
  active: z.boolean(),
});
const counts = z.record(z.string(), z.int());
export const erasure = z.object({ id, at: instant, actor: z.string(), alert: z.string().nullable(), counts });
export const erased = z.object({ id: id.nullable(), dry_run: z.boolean(), counts, kept: z.array(z.string()) });
export const signature = z.object({ lines: z.array(z.string()) });

export const subscription = z.looseObject({
  watch: z.string(),
  key: z.string(),
  user: z.string(),
  columns: z.array(z.string()).nullable(),
  email: z.boolean(),
});
export const streamMessage = z.looseObject({
  id,
  watch: z.string().nullable(),
  title: z.string(),
  link: z.string().nullable(),
  operation: z.enum(['update', 'delete', 'notice']),
  changes: z.array(z.looseObject({ column: z.string(), old: z.string().nullable(), new: z.string().nullable() })),
  text: z.string(),
});

export const plan = z.looseObject({ id: z.int(), at: instant, what: z.string() });
export const paused = z.looseObject({ alerts: z.array(z.string()), at: instant.optional() });
export const maintenance = z.looseObject({
  active: z.boolean(),
  aborted: z.array(
    z.looseObject({
      id,
      alert: z.string(),
      actor: z.string().nullable(),
      scheduled_for: instant,
      done: z.int(),
      left: z.int(),
    }),
  ),
});
export const findings = z.object({
  ok: z.boolean(),
  findings: z.array(z.looseObject({ name: z.string(), ok: z.boolean() })),
});
export const nothing = z.object({});
