import type { Column, Row, Typed } from '../base/rows.ts';
import type { Inputs } from '../definitions/alert/inputs.ts';
import type { Letter } from './letter.ts';
import type { RowMessage } from './row-message.ts';

/** Where a summary's rows are among those of its check. */
export interface Summary {
  position: number;
  grouped: boolean;
  /** The numbers of its first and last row. */
  span: [number, number];
  count: number;
  /** Rows that the query found too, and that were not due. */
  leftOut: number;
}

/** All that an action's templates and binds can see. With its revision, this fixes what the action does. */
export interface Facts {
  check: {
    id: string;
    scheduledFor: number;
    /** What its query had for :last_checked, where it binds that. */
    lastChecked?: number;
    actor: string | null;
    actionSet: string;
    inputs: Inputs;
    depth?: number;
  };
  columns: Column[];
  /** For a summary, only the values that it is grouped by. */
  row?: Row;
  firstSeen?: number;
  summary?: Summary;
  extras?: Record<string, Typed>;
  /** Which of its action set's requests this is, or follows from. */
  ask?: number;
}

export interface DefinedPayload {
  revision: number;
  action: string;
  facts: Facts;
  /** Where this sends a request that is open already to its present recipients. */
  again?: 'reminder' | 'reassigned' | 'deputy' | 'delayed';
  /** Those whom a reminder is not for, since a list has reminded them. */
  listed?: string[];
}

/** A message in Rowbell's own words. */
export interface LetterPayload {
  to: string[];
  letter: Letter;
  /** Where it answers a reply: that reply's Message-ID, and the reference of the request if it is still open. */
  thread?: { inReplyTo?: string; reference?: string; replyTo?: string };
}

/** A row's change, for a subscriber. */
export interface ChangePayload {
  to: [string];
  change: RowMessage;
}

/** One reminder of several requests. */
export interface ListPayload {
  to: [string];
  requests: string[];
}

/** Brings a request's messages up to date, on a channel that can. */
export interface UpdatePayload {
  to: [];
  update: string;
}

export type OwnPayload = LetterPayload | ChangePayload | ListPayload | UpdatePayload;
/** One from which something was `erased` can no longer be performed. */
export type Payload = (DefinedPayload | OwnPayload) & { erased?: true };
