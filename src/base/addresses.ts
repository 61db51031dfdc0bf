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

/** A line such as `Ann <ann@example.com>, raj@example.com; zoe@example.com bob@example.com`. */
function readLine(line: string): { good: Address[]; bad: string[] } {
  const good: Address[] = [];
  const bad: string[] = [];
  // The parser would take the second of two addresses that only a space parts for the name of the first.
  const parted = line.replace(/"(?:[^"\\]|\\.)*"|(>|@[^\s,;<>"]+)\s+(?=[^\s,;<(])/g, (match, end?: string) =>
    end ? `${end}, ` : match,
  );
  for (const entry of addressparser(parted)) {
    // "Bcc: x@example.com" parses as a group, and is a header that someone hoped to add.
    if (!entry.group && isAddress(entry.address ?? ''))
      good.push({ name: entry.name, address: entry.address as string });
    else bad.push(entry.group ? line : `${entry.name} ${entry.address}`.trim());
  }
  return { good, bad };
}

/** Reads addresses parted by commas, semicolons, spaces or line breaks, and keeps apart what is no address. */
export function readAddresses(text: string): { good: Address[]; bad: string[] } {
  const trimmed = text.trim();
  if (isAddress(trimmed)) return { good: [{ name: '', address: trimmed }], bad: [] };
  const lines = trimmed.split(/[\r\n]+/).map((line) => readLine(line.trim()));
  return { good: lines.flatMap(({ good }) => good), bad: lines.flatMap(({ bad }) => bad) };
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
