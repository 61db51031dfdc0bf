import { z } from 'zod';
import { flag, list, parsed, text, whole, word } from '../../base/fields.ts';
import { elapsed, parseElapsed, timeout } from '../../base/time.ts';
import { type Format, isCurrency, readLocale } from '../../templates/formats.ts';
import { scheduleSchema } from '../schedule/schedule.ts';
import { actionSchema, identifier, queueName, statement, typedValue, valueType } from './action-schema.ts';

export const ALERT_NAME = /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,99}$/u;

const style = word('short', 'medium', 'long', 'full');

function readCurrency(written: string): Pick<Format, 'currency' | 'currencyFrom'> {
  const column = /^\{\{\s*(?:row\.)?([\p{L}\p{N}_]+)\s*\}\}$/u.exec(written)?.[1];
  if (column) return { currencyFrom: column };
  if (isCurrency(written.toUpperCase())) return { currency: written.toUpperCase() };
  throw new Error(`"${written}" is not a currency code such as EUR. For one from the row, write "{{ COLUMN }}".`);
}

export const formatsSchema = z.record(
  z.string(),
  z
    .strictObject({
      currency: parsed(readCurrency).optional().describe('A code such as EUR, or "{{ COLUMN }}".'),
      decimals: whole(0, 20).optional(),
      percent: flag.optional().describe('Shows 0.25 as 25%.'),
      date: style.optional(),
      time: style.optional(),
    })
    .transform(({ currency, ...rest }): Format => ({ ...rest, ...currency })),
);

export const locale = parsed(readLocale);

/** In milliseconds: `always` is 0, and `never` is infinite. */
const gap = parsed((written) => {
  const lower = written.toLowerCase();
  if (lower === 'never' || lower === 'always') return lower === 'never' ? Number.POSITIVE_INFINITY : 0;
  try {
    return parseElapsed(written);
  } catch (error) {
    throw new Error(`"repeat" is never, always or a duration: ${(error as Error).message}`);
  }
});

const repeat = list(gap)
  .refine(({ length }) => length > 0, '"repeat" needs at least one gap.')
  .refine((gaps) => gaps.slice(0, -1).every(Number.isFinite), '"never" can only be the last gap.')
  .describe('When a known exception is due again: never, always, a duration, or a list of the gaps after each report.');

const key = list(text).describe('The columns that identify an exception.');

export const notifySchema = z
  .strictObject({
    when: word('never', 'always', 'failure', 'group').default('failure'),
    to: list(text).default([]),
    slower_than: elapsed.optional(),
  })
  .prefault({});

export const OPERATIONS = ['insert', 'update', 'delete'] as const;
export type Operation = (typeof OPERATIONS)[number];

const eventSchema = z.strictObject({
  table: text.describe('As SQL names it: orders, sales.orders or "Order Lines".'),
  on: list(word(...OPERATIONS)).default([...OPERATIONS]),
  columns: list(text).optional().describe('An update counts only if it changes one of these.'),
  batch: elapsed.default(0).describe('How long to gather changes for one check.'),
});

const lapseSchema = z.strictObject({
  query: statement.describe('Gives series, last_seen and optionally period.'),
  since: word('period', 'last-check').optional(),
  min_period: elapsed.default(60_000),
});

export const alertSchema = z.strictObject({
  extends: list(text).optional().describe('Files whose keys are its defaults, by their path from this one.'),
  description: text.optional(),
  source: text.optional().describe('Optional where the project has one source.'),
  owner: list(text).default([]).describe('Who hears when it fails.'),
  enabled: flag.default(true),
  renamed_from: text.optional().describe("The alert's old name, whose state it takes over."),
  schedule: scheduleSchema.optional(),
  event: eventSchema.optional().describe('Runs the query for each committed change to a table.'),
  lapse: lapseSchema.optional().describe('Finds series whose data has stopped arriving. Replaces query and key.'),
  inputs: z
    .record(
      identifier,
      z.strictObject({ type: valueType.default('text'), default: typedValue.optional(), description: text.optional() }),
    )
    .default({}),
  query: statement.optional().describe('Read-only SQL. Binds: inputs, :scheduled_for, :last_checked.'),
  with: z
    .record(
      z.string().regex(/^[a-z_][a-z\d_]{0,62}$/, "a table's name here has only small letters, digits and _."),
      z.strictObject({ source: text, query: statement }),
    )
    .refine((parts) => Object.keys(parts).length > 0, '"with" needs at least one part.')
    .optional()
    .describe("Each result is a table of that name, and the query, in PostgreSQL's dialect, runs over them."),
  lookback: elapsed.default(600_000).describe('How far :last_checked reaches back, for rows that committed late.'),
  key: key.optional(),
  repeat: repeat.optional(),
  when_changed: list(text).default([]).describe('A known exception is due again when one of these columns changes.'),
  confirm: whole(1).default(1).describe('Consecutive checks that must find an exception before it is due.'),
  resolve_after: elapsed.default(0).describe('How long an exception must be gone before it has resolved.'),
  quiet_for: elapsed.default(0).describe('After a report, report nothing for so long.'),
  actions: list(actionSchema).optional(),
  action_sets: list(
    z.strictObject({
      name: text,
      inputs: z.record(identifier, typedValue).default({}),
      enabled: flag.default(true),
      key: key.optional(),
      repeat: repeat.optional(),
      actions: list(actionSchema).optional(),
    }),
  ).optional(),
  timeout: timeout.default(300_000),
  limits: z.strictObject({ rows: whole(1).default(2_000_000), actions: whole(1).default(1000) }).prefault({}),
  keep: elapsed.default(90 * 86_400_000).describe("The life of a check's details in history."),
  formats: formatsSchema.default({}),
  locale: locale.optional(),
  retries: whole(0, 100).default(3),
  on_failure: word('continue', 'pause').default('continue'),
  error_actions: list(actionSchema).default([]),
  queue: queueName.optional(),
  priority: whole(1, 5).default(3).describe('1 goes first.'),
  debug: flag.default(false).describe('Logs each statement and its time.'),
  notify: notifySchema,
});

export type AlertFile = z.output<typeof alertSchema>;
