// `mail.redirect_to`. Each channel applies it as the last step before its server, so that no path goes round it.

import { bareAddresses } from '../base/addresses.ts';
import { required } from '../definitions/yaml/environment.ts';
import type { Letter } from '../rules/letter.ts';
import { escapeHtml } from '../templates/render.ts';
import type { Message } from './channel.ts';

/** It throws rather than give nobody, which a channel must never take for "not redirected". */
export const redirectAddresses = (setting: string): string[] => bareAddresses([required(setting, 'mail.redirect_to')]);

export function sayMeantFor(letter: Letter, recipients: string[]): Letter {
  const code = `Redirected. This was meant for: ${recipients.join(', ')}`;
  const { frame, blocks } = letter;
  if (!frame) return { ...letter, blocks: [{ code }, ...blocks] };
  const top = frame.html[0].replace(
    /^(?:[\s\S]*?<body\b[^>]*>)?/i,
    (start) => `${start}<p><b>${escapeHtml(code)}</b></p>`,
  );
  return {
    ...letter,
    frame: { html: [top, frame.html[1]], plain: [`${code}\n\n${frame.plain[0]}`.trim(), frame.plain[1]] },
  };
}

/** No header names anyone else, so that a tester's reply cannot reach them either. */
export function redirected(message: Message, setting: string | undefined): Message {
  if (setting === undefined) return message;
  const recipients = redirectAddresses(setting);
  const to = recipients.map((address) => ({ name: '', address }));
  return {
    ...message,
    letter: sayMeantFor(message.letter, message.recipients),
    recipients,
    to,
    cc: undefined,
    contact: undefined,
  };
}
