import { z } from 'zod';

/** A field that is written as a scalar and read by `parse`, whose error becomes the message. */
export function parsed<T>(parse: (text: string) => T) {
  return z.union([z.string(), z.number()]).transform((value, context): T => {
    try {
      return parse(String(value).trim());
    } catch (error) {
      context.addIssue({ code: 'custom', message: (error as Error).message });
      return z.NEVER;
    }
  });
}

/** One value stands for a list of one. */
export function list<T extends z.ZodType>(item: T) {
  return z.union([z.array(item), item.transform((one): z.output<T>[] => [one])]) as z.ZodType<z.output<T>[]>;
}

/** One of a few words, in any letter case. */
export function word<const T extends readonly [string, ...string[]]>(...words: T) {
  return z.preprocess((value) => (typeof value === 'string' ? value.trim().toLowerCase() : value), z.enum(words));
}

/** Text, even where YAML took it for a number or a boolean. */
export const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);

/** Also as text, since `${NAME}` always gives text, and `yes` is text in YAML 1.2. */
export const flag = z.union([z.boolean(), z.stringbool()]);

export function whole(least: number, most = Number.MAX_SAFE_INTEGER) {
  return parsed((value) => {
    const number = /^\d[\d_]*$/.test(value) ? Number(value.replaceAll('_', '')) : Number.NaN;
    if (number >= least && number <= most) return number;
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new Error(`"${value}" is not a whole number ${range}.`);
  });
}
