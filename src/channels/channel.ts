// What the engine needs of a way to reach people. A person is their e-mail address on every one.

import type PQueue from 'p-queue';
import type { Address } from '../base/addresses.ts';
import type { ChannelName } from '../definitions/alert/action.ts';
import type { Letter } from '../rules/letter.ts';

export interface MailFile {
  filename: string;
  content: Buffer;
  /** Default: by its name. */
  contentType?: string;
  /** For a picture, what the HTML calls it. */
  cid?: string;
}

export const attachedNames = (files: { filename: string; cid?: string }[] = []): string | undefined =>
  files.flatMap(({ filename, cid }) => (cid ? [] : filename)).join(', ') || undefined;

/** A channel uses the parts that it has a place for. */
export interface Message {
  /** For mail, the part of the Message-ID before the @. It stays the same over every attempt. */
  id: string;
  letter: Letter;
  to: Address[];
  cc?: Address[];
  /** Who this attempt goes to, blind copies included. */
  recipients: string[];
  /** Where Rowbell gets the reply. */
  replyTo?: string;
  /** Or else, the people who do. */
  contact?: Address[];
  /** Where bounces go, if not to the sender. */
  bounceTo?: string;
  references?: string[];
  inReplyTo?: string;
  files?: MailFile[];
}

export interface Sent {
  accepted: string[];
  /** By address, what the server said. */
  refused: Record<string, string>;
  deferred: Record<string, string>;
  /** The server could not be used at all, so other messages would fare no better. */
  outage?: string;
  /** Milliseconds that the server has asked us to wait. */
  retryAfter?: number;
  /** The connection broke off, so the server may have the message. */
  doubtful?: boolean;
  /** It was refused for its size. */
  tooLarge?: boolean;
  /** The channel does not know this person. */
  unknown?: boolean;
  /** Where `update` finds the message. */
  place?: string;
}

export interface Limits {
  /** How many messages of one batch may be on their way at once. */
  connections: number;
  /** Milliseconds between two messages, over all processes. */
  rate?: number;
  /** In bytes, of a message with its attachment. Without it, the channel takes no attachment. */
  max_size?: number;
  /** A message has one recipient. */
  oneByOne?: boolean;
}

export interface Channel {
  /** As an error names it. */
  readonly server: string;
  readonly limits: Limits;
  /** One place for each connection. A sender keeps its place until it has recorded the outcome. */
  readonly connections: PQueue;
  /** It never throws for what a server does. */
  send(message: Message): Promise<Sent>;
  /** Whether it can reach this person. It throws where it cannot tell. Default: yes. */
  knows?(person: string): Promise<boolean>;
  /** Replaces what a message says, where the channel can. */
  update?(place: string, letter: Letter): Promise<Sent>;
}

export type Channels = Record<ChannelName, Channel>;

export const nothingSent = (): Sent => ({ accepted: [], refused: {}, deferred: {} });
