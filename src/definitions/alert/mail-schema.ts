import { z } from 'zod';
import { address } from '../../base/addresses.ts';
import { flag, list, parsed, text, word } from '../../base/fields.ts';
import { elapsed } from '../../base/time.ts';
import { readLocale } from '../../templates/formats.ts';
import { isTemplate } from '../../templates/render.ts';

/** Without a label, a mail makes one from the name. */
export interface ChosenColumn {
  name: string;
  /** One text, or one for each language. */
  label?: string | Record<string, string>;
}

const label = z.union([
  text,
  z.record(
    z
      .string()
      .regex(/^[a-z]{2}([-_]\w+)*$|^(fil|haw|yue)$/i, 'a language is written as in a locale, such as de or de-CH.'),
    text,
  ),
  z.null(),
]);

const columns = list(z.union([text, z.record(z.string(), label)]))
  .transform((entries): ChosenColumn[] =>
    entries.flatMap((entry) =>
      typeof entry === 'string'
        ? { name: entry }
        : Object.entries(entry).map(([name, given]) => ({ name, label: given ?? undefined })),
    ),
  )
  .describe('Only these are shown or attached, in this order: a list, or a map to their labels.');

const locale = parsed((written) => (isTemplate(written) ? written : readLocale(written))).describe(
  "For formats and Rowbell's own words. It may come from the row.",
);

const format = word('csv', 'xlsx');

const attachment = z.union([
  z.strictObject({
    format: format.optional().describe("Default: by the filename's ending, or else csv."),
    columns: columns.optional(),
    filename: text.optional(),
    delimiter: z.enum([',', ';', '\t', '|']).optional(),
    file: text.optional().describe('A file of the project, in place of the rows.'),
  }),
  z
    .string()
    .pipe(z.transform((written: string): unknown => written).pipe(format))
    .transform((chosen) => ({ format: chosen })),
]) as z.ZodType<Attach>;

export interface Attach {
  format?: 'csv' | 'xlsx';
  columns?: ChosenColumn[];
  filename?: string;
  delimiter?: string;
  file?: string;
}

export const emailSchema = z.strictObject({
  to: list(text).describe('Addresses, templates, or names of lists.'),
  cc: list(text).default([]),
  bcc: list(text).default([]),
  from: text
    .refine(
      (written) => !isTemplate(written),
      'a From never comes from a row. Write it out, and use "reply_to" for an address of the row.',
    )
    .pipe(z.transform((written: string): string | number => written).pipe(address))
    .optional()
    .describe('Default: mail.from.'),
  reply_to: list(text).optional().describe('Not on a request.'),
  locale: locale.optional(),
  subject: text.optional(),
  body: text.optional().describe('Plain text. Without it, the mail shows the row.'),
  html: text.optional().describe('The HTML part. Values are escaped.'),
  layout: text.optional().describe('A page in templates/ that has {{ content }}.'),
  footer: z.union([flag, z.string()]).optional().describe("Your own text in place of Rowbell's, or false for none."),
  columns: columns.optional(),
  attach: list(attachment).optional().describe('csv, xlsx, {format, columns, filename} or {file}.'),
  snooze: elapsed.optional().describe('Its recipient may silence this exception for up to so long.'),
});

export const slackSchema = z.strictObject({
  to: list(text).describe('Addresses, templates, names of lists, or "#channel" in quotes.'),
  text: text.optional().describe('Plain text. Without it, the message shows the row.'),
  subject: text
    .optional()
    .describe('What lists call it, and a mail in its place. Default: the first line of the text.'),
  locale: locale.optional(),
  columns: columns.optional(),
});

export type EmailFile = z.output<typeof emailSchema>;
