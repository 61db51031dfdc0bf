// What workflows, activities and clients agree on. No secret passes through Temporal, and of a row only who is asked.

/** Rowbell's own workflows and notices. Every `serve` works on it. */
export const SYSTEM_QUEUE = 'system';

export const ALERT_ATTRIBUTE = { name: 'RowbellAlert', type: 'KEYWORD' } as const;
export const CHECK_ATTRIBUTE = { name: 'RowbellCheck', type: 'KEYWORD' } as const;

/** Tells a waiting workflow to look at the store again. */
export const WAKE_SIGNAL = 'wake';

/** Carries a reply to a `response` workflow: one that a gateway has stored, or one sent directly. */
export const REPLY_SIGNAL = 'emailReply';

export const ids = {
  response: (request: string): string => `response/${request}`,
  schedule: (alert: string): string => `alert/${alert}`,
  sweep: 'rowbell/sweep',
  /** Temporal adds the nominal time. */
  firing: (alert: string): string => `check/${alert}`,
  fired: (alert: string, at: number): string => `${ids.firing(alert)}-${new Date(at).toISOString().slice(0, 19)}Z`,
  wakeUp: (alert: string): string => `check/${alert}/overdue`,
  check: (alert: string, check: string, attempt: number): string =>
    `check/${alert}/${check}${attempt > 1 ? `/attempt-${attempt}` : ''}`,
  delivery: (batch: string): string => `delivery/${batch}`,
  canary: (queue: string, id: string): string => `canary/${queue}/${id}`,
  plan: (plan: number): string => `plan/${plan}`,
};

/** A workflow's last argument. Histories from before quick steps lack it, and `patched()` would add two events to each. */
export const QUICK_STEPS = { quick: true } as const;

export function checkBatch(check: string): string {
  return `check/${check}`;
}

export interface CheckInput {
  alert: string;
  alertId: number;
  /** From a Schedule: the revision whose spec it fires by. */
  revision?: number;
  /** A check that is in the store already. Without it, the workflow claims whatever is due. */
  check?: string;
  /** The workflow's run was made by a reset, so it may have claimed a check before. */
  reset?: true;
}

export type Claim =
  /** `fresh`: this very step has started it, so no worker has died of its query. */
  | { check: string; actionSets: string[]; more: boolean; fresh?: boolean }
  /** Nothing to check now. `until` is when a check that was asked for later is to run. */
  | { check?: undefined; until?: number; more: boolean };

/** `ended`: the check is over, and its outcome recorded. */
export type Evaluated = { ended: true } | { ended: false; actions: boolean };

/**
 * `check`: a check's own actions. `errors`: its error_actions. `response`: those of a request's answer. `request`: any
 * other that follows from a request. `notice`: Rowbell's own mail, which goes first and passes the maintenance gate.
 * `stream`: mail to subscribers.
 */
export type BatchKind = 'check' | 'errors' | 'response' | 'request' | 'notice' | 'stream';

/** Actions that are performed together. The name is also that of its delivery workflow. */
export interface BatchRef {
  batch: string;
  batch_kind: BatchKind;
}

/** One that has just been recorded, and has no workflow yet. `queue` is that of its first action. */
export interface FreshBatch extends BatchRef {
  queue: string;
}

export interface Batch {
  batch: string;
  /** The running check that performs it, if one does. */
  check?: string;
  /** That of its next action. A quick step runs where its workflow does, which may be elsewhere. */
  queue?: string;
}

/** Empty where nothing is left. Otherwise the next action is on `queue`, and its turn comes in `wait` milliseconds. */
export interface Progress {
  queue?: string;
  wait?: number;
  /** It waits for a check that it has started, whose end wakes it. */
  awaits?: true;
}

export type Ending = 'completed' | 'cancelled' | 'broken';

/** What a `response` workflow has seen, at a moment when it had taken in every signal so far. */
export interface Seen {
  now: number;
  /** The numbers, from 0, of this run's reply signals that came directly. Their content stays in the history. */
  direct: number[];
}

export interface RequestState {
  open: boolean;
  /** When to look again, if nothing comes, and what falls due then. Without `next`, it is not waiting for an answer. */
  wakeAt?: number;
  next?: 'reminder' | 'deadline' | 'deputy';
  /** For Temporal's UI: for whom it waits and until when, or how it ended. */
  details: string;
  /** What follows from its end, for `followUp`. */
  batches?: FreshBatch[];
}

export interface Canary {
  sources: string[];
  mail?: 'greet' | 'send';
}

export interface Finding {
  name: string;
  ok: boolean;
  detail?: string;
  fix?: string;
}

/** Each is safe to run twice, even at the same time. */
export interface Activities {
  claim(input: CheckInput, firedAt: number | null): Promise<Claim>;
  evaluate(check: string, position: number): Promise<Evaluated>;
  perform(batch: Batch): Promise<Progress>;
  finish(input: CheckInput, ending: Ending): Promise<void>;
  abandon(batch: string): Promise<void>;
  /** These four are one transaction under the names of its occasions: it judges what has come, and then the time. */
  advance(request: string, seen: Seen): Promise<RequestState>;
  judgeReply(request: string, seen: Seen): Promise<RequestState>;
  sendReminder(request: string, seen: Seen): Promise<RequestState>;
  closeAtDeadline(request: string, seen: Seen): Promise<RequestState>;
  followUp(request: string, batches: FreshBatch[]): Promise<void>;
  withdraw(request: string): Promise<void>;
  carryOut(plan: number): Promise<void>;
  probe(canary: Canary): Promise<Finding[]>;
  sweep(): Promise<void>;
}

/** Whether a reply's signal carries the reply itself, and not the id of one that a gateway has stored. */
export const isDirect = (signal: unknown): boolean => !(signal as { stored?: string } | undefined)?.stored;
