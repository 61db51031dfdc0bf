export interface LocalMail {
  id: string;
  at: Date;
  from: string;
  /** Who this copy went to. */
  recipients: string[];
  to: string[];
  cc: string[];
  /** Only a request has one. */
  replyTo?: string;
  messageId?: string;
  subject: string;
  text: string;
  html: string;
  attachments: { filename: string; content: Buffer }[];
}

/** What `rowbell dev` gives the console in place of people's mail clients. */
export interface LocalMailbox {
  /** Newest first. */
  list(limit: number): Promise<LocalMail[]>;
  read(id: string): Promise<LocalMail>;
  /** From its first recipient, unless another sender is named. */
  reply(id: string, words: string, from?: string): Promise<void>;
}
