import { z } from 'zod';
import { list, parsed, text } from '../../base/fields.ts';
import { namesUsed } from '../../templates/names.ts';
import { formatsSchema } from '../alert/alert-schema.ts';

const template = parsed((source) => {
  namesUsed(source);
  return source;
});

export const watchSchema = z.strictObject({
  source: text.optional().describe('Optional where the project has one source.'),
  table: text.describe('It needs a primary key.'),
  title: template.optional().describe('Names the row. Default: the watch and the key.'),
  link: template
    .refine(
      (url) => /^(https?:\/\/[^/?#{\\]+([/?#]|$)|\$\{[^}]+\})/i.test(url),
      'a link begins with https:// and a host that does not come from a row.',
    )
    .optional(),
  columns: list(text).describe('Only these can be subscribed to, or shown.'),
  allow: list(text).default([]).describe('Who may subscribe themselves in the console.'),
  labels: z.record(z.string(), z.record(z.string(), text)).default({}).describe('Names of columns, by language.'),
  formats: formatsSchema
    .refine(
      (formats) => Object.values(formats).every(({ currencyFrom }) => !currencyFrom),
      'a watch takes a currency code, not a column.',
    )
    .default({}),
});

export type Watch = z.output<typeof watchSchema>;

/** The columns that its title and link read. */
export function shownColumns({ title = '', link = '' }: Pick<Watch, 'title' | 'link'>): string[] {
  return [title, link].flatMap((source) => namesUsed(source).globals.map(({ name }) => name));
}
