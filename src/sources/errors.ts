// What an error from a source means, by PostgreSQL's SQLSTATE. Other drivers translate theirs.
import pg from 'pg';

/** Every connection that a slow query may use is taken. The query is to be tried again shortly. */
export class SourceBusy extends Error {}
export class SourceTimeout extends Error {}
export class RowTooLarge extends Error {}

/** A timeout that may be the connection's fault, or this process's. */
export class NoAnswer extends Error {}

/** What a server has answered, from a driver other than PostgreSQL's. */
export class ServerError extends Error {
  readonly severity = 'ERROR';
  readonly detail?: string;

  constructor(
    message: string,
    readonly code: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

/** The line of the statement that it is about, from 0. */
export const lineOf = (error: unknown): number | undefined => (error as { statementLine?: number }).statementLine;

/** The table that a permission is lacking on. */
export function deniedTable({ message }: Error): string | undefined {
  return /(?:^permission denied for (?:table|view|materialized view)|command denied to user .* for table) (.+)$/
    .exec(message)?.[1]
    ?.replaceAll("'", '');
}

const ROW_SECURITY =
  'Hidden rows would look resolved. Give the reader BYPASSRLS; or, if it is meant to see only what the policies let it, set "row_security: true" on the source';

export function explainError(error: unknown): string {
  if (!isServerError(error)) {
    const { message, code } = error as NodeJS.ErrnoException;
    return message || String(code);
  }
  const hint = /affected by row-level security/.test(error.message) ? ROW_SECURITY : error.hint;
  return [error.message, error.detail, hint].filter(Boolean).join('. ').replace(/\.\./g, '.');
}

/** The server has answered. Any other error is the connection's, or our own. */
export function isServerError(error: unknown): error is pg.DatabaseError | ServerError {
  return error instanceof pg.DatabaseError || error instanceof ServerError;
}

function inState(states: RegExp): (error: unknown) => boolean {
  return (error) => isServerError(error) && states.test(error.code ?? '');
}

/** The statement may work later as it stands: a lost connection, a deadlock, a lock that was not free. */
export const isTransient = inState(/^(08|28|3D|40|53|55P03|57P|25P03|25006)/);
/** A mistake in a query, a missing permission or a write, which would only happen again. */
export const isQueryMistake = inState(/^(42|0A|25006)/);
/** The values of one row can cause it, as with a division by zero. */
export const isAboutValues = (error: unknown): boolean =>
  error instanceof RowTooLarge || inState(/^(2[0-3]|2F|38|39|54|P0)/)(error);
export const isBadValue = inState(/^22/);
/** A name, a type or a permission is not as the statement expects. */
export const isMismatch = inState(/^42/);
export const isMissingTable = inState(/^42P01/);
export const isPermissionDenied = inState(/^42501/);
export const isLockConflict = inState(/^(55P03|40P01)/);
export const isCancelled = inState(/^57014/);

/** The source as a whole cannot be used, whatever the query. Class 08 may be about a foreign table's server. */
export function isSourceDown(error: unknown): boolean {
  if (isServerError(error)) return /^(28|3D|53300|57P)/.test(error.code ?? '') || error.severity === 'FATAL';
  return (
    error instanceof Error && /^E[A-Z_]+ |onnect/.test(`${(error as NodeJS.ErrnoException).code} ${error.message}`)
  );
}

/** A query tried to write. */
export function isWrite(error: unknown): boolean {
  return (
    isServerError(error) &&
    (error.code === '25006' || /data-modifying|INTO is not allowed|cannot specify INTO/.test(error.message))
  );
}
