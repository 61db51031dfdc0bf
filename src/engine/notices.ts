import { hash } from 'node:crypto';
import { DAY } from '../base/wall-clock.ts';
import { peopleIn } from '../definitions/alert/alert.ts';
import type { Block, Letter } from '../rules/letter.ts';
import { batches } from '../store/batches.ts';
import type { Transaction } from '../store/database.ts';
import { takeTurnToTell } from '../store/notices.ts';
import { addToStream } from '../store/stream.ts';
import type { Context } from './context.ts';
import { recordLetters } from './ledger.ts';

export interface Notice {
  to: string[];
  subject: string;
  blocks: Block[];
  /** Keys of ongoing troubles. The notice goes out only if one of them has not been told within `every`. */
  troubles?: string[];
  every?: number;
}

export function admins({ settings }: Context): string[] {
  return peopleIn(settings.admin, settings.lists);
}

/** The same for two errors that differ only in their numbers, as those of one persisting failure do. */
export function gist(error: string): string {
  return hash('sha256', error.replace(/\b[\da-f-]{8,}\b|\d+/gi, '')).slice(0, 16);
}

/** Mails a notice through the ledger, and puts it in each person's stream. */
export async function tell(
  context: Context,
  tx: Transaction,
  { to, subject, blocks, troubles, every = DAY }: Notice,
): Promise<void> {
  let fresh = troubles === undefined;
  for (const trouble of [...new Set(troubles)].sort()) fresh = (await takeTurnToTell(tx, trouble, every)) || fresh;
  if (!fresh) return;
  const people = [...new Set(to)];
  const letter: Letter = {
    subject: `[Rowbell] ${subject}`,
    blocks,
    footer: 'A notice from Rowbell about its own work.',
  };
  context.log.info({ notice: subject }, people.length > 0 ? 'notice' : 'a notice has nobody to go to: set "admin"');
  if (people.length === 0) return;
  await recordLetters(context, tx, batches.notice(), 'notice', [{ to: people, letter }]);
  await addToStream(
    tx,
    people.map((person) => ({ person, message: { notice: { subject, blocks } } })),
  );
}

/** An ongoing trouble of the installation, told once a day. */
export function tellAdmin(
  context: Context,
  trouble: string,
  subject: string,
  text: string,
  every?: number,
): Promise<void> {
  return context.store.transaction((tx) =>
    tell(context, tx, { to: admins(context), subject, blocks: [{ text }], troubles: [trouble], every }),
  );
}
