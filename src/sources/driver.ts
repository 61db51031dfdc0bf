// What the engine needs of a kind of database. Values and types are spelt as PostgreSQL spells them, and errors have its codes.

import type { Column, Row } from '../base/rows.ts';
import type { Bound } from './binds.ts';
import type { Outbox } from './outbox.ts';
import type { Ddl, OwnTable, Presence } from './set-up.ts';
import type { Catalog } from './tables.ts';

export type Access = 'read' | 'write';

export interface SourceSettings {
  name: string;
  url(access: Access): string;
  connections: number;
  /** The reader is meant to see only what policies let it. Otherwise a query that they would filter fails. */
  rowSecurity: boolean;
  /** What a session is known by on the server while it does this installation's work. */
  workName(): Promise<string>;
  /** The virtual time, under `rowbell test`. */
  clock?: () => number;
}

/** An action's entry in the source's table of those that have taken effect. The rest tells the triggers who makes its changes. */
export interface Mark {
  id: string;
  origin?: string;
  user?: string;
}

export interface Use {
  timezone: string;
  timeout: number;
  signal?: AbortSignal;
  debug?: (message: string) => void;
  /** For a write: no row that it has read can change before it is written. */
  repeatable?: boolean;
  /** For a write that performs an action. It is made as the transaction begins, where a second attempt waits until the first has ended. */
  mark?: Mark;
  /** For a write that only fills temporary tables, and so spends its time as a read does. */
  onlyReads?: boolean;
  /** For a write that changes tables themselves, which MySQL cannot take back. */
  ddl?: boolean;
  /** Tells this query from others, to remember whether it is slow. */
  label?: string;
  /** With `label`: it fails with `SourceBusy` once it is known to be slow. */
  quick?: boolean;
}

export const OWN_WORK = { timezone: 'UTC', timeout: 60_000 };

export interface Page {
  columns: Column[];
  rows: Row[];
}

/** Rowbell's own tables and triggers in a source. */
export interface Installation {
  presence(): Promise<Presence>;
  forgetPerformed(ids: string[]): Promise<void>;
  /** How far behind the relay is. Nothing, where there is no outbox. */
  lag(): Promise<{ seconds: number; changes: number } | undefined>;
  /** Throws where the role lacks a permission that it needs on it. */
  tryTable(table: OwnTable): Promise<void>;
}

/** One transaction in a source. */
export interface Session {
  /** From here on, a lost connection leaves the outcome unknown. */
  committing: boolean;
  /** Its mark was there already. */
  performedBefore: boolean;
  readonly catalog: Catalog;
  readonly own: Installation;
  /** `count` is the rows that it matched. */
  run(bound: Bound): Promise<{ command: string; count: number | null }>;
  /** Gives at least one page, so that the columns of an empty result are known too. `often` has it planned once. */
  stream(bound: Bound, often?: boolean): AsyncGenerator<Page>;
  /** The columns of a query, without running it. It refuses one that writes. */
  describe(bound: Bound): Promise<Column[]>;
  /** Throws where a statement could not run, or not exactly once. False where it cannot be judged before it runs. */
  examine(bound: Bound): Promise<boolean>;
  /** Statements with no binds. */
  script(text: string): Promise<void>;
  /** Reads within a write, and leaves nothing behind. */
  readOnly<T>(work: () => Promise<T>): Promise<T>;
  /** Lets the transaction stand idle while a query runs elsewhere. True where a later change to a row still fails its write. */
  standBy(): Promise<boolean>;
  commit(): Promise<void>;
}

/** A connection, for one transaction. */
export interface Link<S extends Session = Session> {
  begin(use: Use, signal: AbortSignal): Promise<S>;
  /** Takes back what was not committed, and forgets all that the session has set. */
  finish(): Promise<void>;
  /** Ends the statement in hand, from another connection. Closing the socket alone would leave it running. */
  cancel(): Promise<void>;
  release(broken: boolean): void;
}

export const WRITERS = 4;

export interface Driver<S extends Session = Session> {
  readonly ddl: Ddl;
  connect(access: Access): Promise<Link<S>>;
  /** How many of this role's sessions, of any process, are in a transaction of ours. With `terminate`, they are ended too. */
  sessionsAtWork(access: Access, terminate: boolean): Promise<number>;
  openOutbox(): Promise<Outbox>;
  close(): Promise<void>;
}
