import addressparser from 'nodemailer/lib/addressparser';
import { parsed } from './fields.ts';

export interface Address {
  name: string;
  address: string;
}

const ADDRESS = /^[^\s@<>(),;:"\\[\]\p{C}]{1,64}@[\p{L}\p{N}]([\p{L}\p{N}.-]{0,251}[\p{L}\p{N}])?$/u;

export function isAddress(text: string): boolean {
  return ADDRESS.test(text) && !text.includes('..');
}

/** Reads a list such as `Ann <ann@example.com>, raj@example.com`, and keeps apart what is no address. */
export function readAddresses(text: string): { good: Address[]; bad: string[] } {
  const trimmed = text.trim();
  if (isAddress(trimmed)) return { good: [{ name: '', address: trimmed }], bad: [] };
  // A line break followed by "Bcc:" would be read as a group of further recipients.
  if (/[\r\n]/.test(trimmed)) return { good: [], bad: [trimmed] };
  const good: Address[] = [];
  const bad: string[] = [];
  for (const { name, address } of addressparser(trimmed, { flatten: true })) {
    // "ann@example.com raj@example.com" parses as one address with the other as its name.
    const swallowed = name.includes('@') && !trimmed.includes('<');
    if (isAddress(address) && !swallowed) good.push({ name, address });
    else bad.push(`${name} ${address}`.trim());
  }
  return { good, bad };
}

/** Whether an address is among these, which may be patterns such as `*@example.com`. */
export function isAmong(address: string, patterns: readonly string[]): boolean {
  const lower = address.toLowerCase();
  return patterns.some((each) => {
    const pattern = each.toLowerCase();
    return pattern.startsWith('*@') ? lower.endsWith(pattern.slice(1)) : pattern === lower;
  });
}

/** Replaces the names of lists by their members. */
export function expandLists(entries: readonly string[], lists: Record<string, string[]>): string[] {
  return entries.flatMap((entry) => (Object.hasOwn(lists, entry) ? (lists[entry] as string[]) : entry));
}

/** The bare, lower-case addresses in these entries, each once. */
export function bareAddresses(entries: readonly string[]): string[] {
  return [...new Set(entries.flatMap((entry) => readAddresses(entry).good.map((one) => one.address.toLowerCase())))];
}

export const address = parsed((text) => {
  const { good, bad } = readAddresses(text);
  if (text.includes('${') || (good.length > 0 && bad.length === 0)) return text;
  throw new Error(`"${text}" is not an e-mail address.`);
});
