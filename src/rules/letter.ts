/** A part of a message, which is laid out both as text and as HTML. */
export type Block =
  | { text: string }
  | { html: string; plain?: string }
  | { note: string }
  | { code: string }
  | { fields: [string, string][] }
  | { table: { columns: { name: string; numeric: boolean }[]; rows: string[][] } }
  | { buttons: { label: string; href: string }[] }
  /** Buttons that answer at once, on a channel that has them. `request` is the id of the action that asks. */
  | { choices: { request: string; keywords: string[] } }
  | { link: { label: string; href: string } };

export interface Letter {
  subject: string;
  blocks: Block[];
  footer?: string;
  locale?: string;
  /** In place of `mail.from`. */
  from?: string;
  /** A layout, as what stands before and after the message. */
  frame?: { html: [string, string]; plain: [string, string] };
}
