import { bareAddresses } from '../base/addresses.ts';
import { NotFound, suggest, UsageError } from '../base/problem.ts';
import { parseTime, parseTimeEnd } from '../base/time.ts';
import type { Alert } from '../definitions/alert/alert.ts';
import type { Context } from '../engine/context.ts';
import { type AlertRecord, alertsCalled, findAlert, listAlerts } from '../store/alerts.ts';
import { findCheck, type NamedCheck } from '../store/checks.ts';
import { now } from '../store/clock.ts';
import { gateIsOpen } from '../store/maintenance.ts';

/** What a person gave for one option is wrong. A form shows `problem` beside the field of that name. */
export class FieldError extends UsageError {
  readonly field: string;

  constructor(
    what: string,
    readonly problem: string,
    message = `${what}: ${problem}`,
  ) {
    super(message);
    this.field = what.replace(/^--/, '').replace(' ', '.');
  }
}

/** What a person typed may be wrong, which is bad usage and not a failure. */
export function asUsage<T>(what: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new FieldError(what, (error as Error).message);
  }
}

export function readTime(
  { settings }: Context,
  what: string,
  text: string | undefined,
  endOfDay = false,
  zone = settings.timezone,
): Date | undefined {
  return text === undefined
    ? undefined
    : new Date(asUsage(what, () => (endOfDay ? parseTimeEnd : parseTime)(text, zone)));
}

/** A time for something to happen at. One that has passed is more likely a slip than a wish for "now". */
export async function readFutureTime(context: Context, text: string | undefined): Promise<Date | undefined> {
  const time = readTime(context, '--at', text);
  if (time && time.getTime() < (await now(context.store)) - 60_000)
    throw new FieldError(
      '--at',
      'that time has passed.',
      `--at: ${time.toISOString()} has passed. Times are in ${context.settings.timezone} unless they name a zone.`,
    );
  return time;
}

export function isId(text: string): boolean {
  return /^\d{1,18}$/.test(text);
}

export function personNamed(text: string, field = ''): string {
  const [address, second] = bareAddresses([text]);
  const problem = `"${text}" is not one e-mail address.`;
  if (!address || second || address.startsWith('*@')) throw new FieldError(field, problem, problem);
  return address;
}

export async function alertNamed(context: Context, name: string): Promise<{ record: AlertRecord; alert: Alert }> {
  const record = name.includes('\0') ? undefined : await findAlert(context.store, name);
  if (record) return { record, alert: await context.revision(record.revision_id) };
  const known = (await listAlerts(context.store)).map((each) => each.name);
  throw new NotFound(
    `No alert "${name}" has been applied. ${suggest(name, known)} If it is new, run \`rowbell apply\`.`,
  );
}

/** For what an alert leaves behind when it is dropped. */
export async function alertsEverNamed(context: Context, name: string): Promise<AlertRecord[]> {
  const records = name.includes('\0') ? [] : await alertsCalled(context.store, name);
  return records.length > 0 ? records : [(await alertNamed(context, name)).record];
}

export async function checkNumbered(context: Context, id: string): Promise<NamedCheck> {
  const check = isId(id) ? await findCheck(context.store, id) : undefined;
  if (!check) throw new NotFound(`There is no check "${id}". \`rowbell history\` lists them.`);
  return check;
}

/** Something cannot be done in the present state of things. */
export class Conflict extends Error {}

/** For what would run in a source without passing the gate. */
export async function outsideMaintenance({ store }: Context): Promise<void> {
  if (!(await gateIsOpen(store)))
    throw new Conflict(
      'This needs the database, which is left alone during maintenance. Please try again when that has ended.',
    );
}
