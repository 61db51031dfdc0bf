import type { Path } from '../../base/problem.ts';
import type { Duration } from '../../base/time.ts';
import type { ActionFile, VariableFile, Webhook } from './action-schema.ts';
import type { Attach, ChosenColumn, EmailFile } from './mail-schema.ts';
import type { Statement } from './statement.ts';

export type Level = 'detail' | 'summary' | 'no-exception' | 'resolved' | 'error';

export interface Common {
  /** Where it stands in its file. Joined by dots, this identifies it within a revision. */
  path: Path;
  id: string;
  name: string;
  level: Level;
  groupBy: string[];
  condition?: string;
  queue?: string;
  onError: 'stop' | 'continue' | 'abort';
  /** Names that exist here beside the row, with their types: a response's variables, `responder`, `error`. */
  extras: Record<string, string>;
}

export interface Choice {
  keyword: string;
  aliases: string[];
  needs: number | 'all';
  variables: Record<string, VariableFile>;
  actions: Action[];
}

/** How the row is looked at again before a response's actions run. */
export interface Recheck {
  ignore: string[];
  /** In place of the alert's own. */
  query?: Statement;
  /** Where that runs, if not where the alert's does. */
  source?: string;
  /** Where it was written, which may be a request that this one follows. */
  path: Path;
}

export interface Responses {
  within: Duration;
  remind: Duration[];
  choices: Choice[];
  invalid?: Action[];
  noResponse: Action[];
  responders: string[];
  except: string[];
  link: boolean;
  operatorsMayAnswer: boolean;
  withdrawWhenResolved: boolean;
  /** Null where it is off. */
  recheck: Recheck | null;
  confirmation: 'in-doubt' | 'always';
}

export interface Picture {
  cid: string;
  filename: string;
  content: Buffer;
}

export interface Layout {
  source: string;
  pictures: Picture[];
}

export type RowsAttach = Omit<Attach, 'file'> & Required<Pick<Attach, 'format'>>;

export interface Email extends Omit<EmailFile, 'layout' | 'attach'> {
  layout?: Layout;
  attach: (RowsAttach | { filename: string; content: Buffer })[];
}

/** A mail in its author's own dress may go to a customer, so it leaves out the alert's description and Rowbell's notes. */
export const isOutward = ({ layout, footer = true }: Email): boolean => layout !== undefined || footer !== true;

export const rowsAttached = ({ attach }: Email): RowsAttach[] => attach.filter((each) => 'format' in each);

/** What is kept out of the attachments is not shown either. Nothing, where it is all of them. */
export const columnsShown = (email: Email): ChosenColumn[] | undefined =>
  email.columns ?? rowsAttached(email).find(({ columns }) => columns)?.columns;

export const CHANNELS = ['email', 'slack'] as const;
export type ChannelName = (typeof CHANNELS)[number];

/** A Slack message has the parts of a mail too, since it is mailed to whoever Slack does not know. */
export type MessageAction = Common & { type: ChannelName; message: Email; responses?: Responses };
export type RequestAction = MessageAction & { responses: Responses };
export type SqlAction = Common & {
  type: 'sql';
  source: string;
  statements: Statement[];
  expectRows?: number | 'any';
  timeout: number;
};
export type WebhookAction = Common & { type: 'webhook'; webhook: Webhook; timeout: number; concurrency: number };
export type CommandAction = Common & {
  type: 'command';
  command: string[];
  env: Record<string, string>;
  timeout: number;
};
export type CheckAction = Common & { type: 'check'; alert: string; inputs: Record<string, string>; wait: boolean };
export type WorkflowAction = Common & { type: 'workflow'; workflow: NonNullable<ActionFile['workflow']> };
export type Action = MessageAction | SqlAction | WebhookAction | CommandAction | CheckAction | WorkflowAction;

/** An entry of `actions`: an action, or a choice among actions that the planner makes. */
export type Entry =
  | Action
  | { type: 'escalate'; path: Path; steps: Action[][] }
  | { type: 'threshold'; path: Path; above: number; detail: Action[]; summary: Action[] };

/** Every action that these entries may lead to, follow-ups of requests aside. */
export function actionsOf(entries: Entry[]): Action[] {
  return entries.flatMap((entry) => {
    if (entry.type === 'escalate') return entry.steps.flat();
    return entry.type === 'threshold' ? [...entry.detail, ...entry.summary] : [entry];
  });
}

export const isChannel = (type: string | undefined): type is ChannelName => CHANNELS.includes(type as ChannelName);

export const isMessage = (action: Action | undefined): action is MessageAction => isChannel(action?.type);

/** A Slack channel, as against a person. */
export const isRoom = (recipient: string): boolean => recipient.startsWith('#') && !recipient.includes('@');

export function isRequest(action: Action | undefined): action is RequestAction {
  return isMessage(action) && action.responses !== undefined;
}

export function isPlainMessage(action: Action): boolean {
  return isMessage(action) && !action.responses;
}

/** What a response's actions see too, unless a column, an input or a variable has that name. */
export const RESPONSE_NAMES: Record<string, string> = { comment: 'text', responders: 'text[]', on_behalf_of: 'text' };

/** Those of `RESPONSE_NAMES` that an action sees, where no column hides them. */
export function responseNames({ extras }: Action, inputs: object): Record<string, string> {
  if (!('response' in extras)) return {};
  return Object.fromEntries(Object.entries(RESPONSE_NAMES).filter(([name]) => !(name in extras || name in inputs)));
}

export function followUpsOf(action: Action): Action[] {
  if (!isRequest(action)) return [];
  const { choices, invalid = [], noResponse } = action.responses;
  return [...choices.flatMap((choice) => choice.actions), ...invalid, ...noResponse].flatMap((next) => [
    next,
    ...followUpsOf(next),
  ]);
}
