import type { ModalView } from '@slack/web-api';
import type { Choice } from '../definitions/alert/action.ts';
import { ENGLISH, type Speech } from '../templates/speech.ts';
import { plain } from './blocks.ts';

function hintFor({ type, default: usual }: Choice['variables'][string], zone: string, { say }: Speech): string {
  const form = type.startsWith('timestamp')
    ? say`As 2027-03-31 17:00, in the zone ${zone}.`
    : { date: say`As 2027-03-31.`, boolean: say`Yes or no.` }[type];
  return [form, usual !== undefined && say`Default: ${usual}`].filter(Boolean).join(' ');
}

/** Asks for a choice's variables. Each field is text, so that it is read as it would be in a mail. */
export function formFor(
  { keyword, variables }: Choice,
  subject: string,
  zone: string,
  metadata: string,
  speech = ENGLISH,
): ModalView {
  const fields = Object.entries(variables).map(([name, variable]) => {
    const hint = hintFor(variable, zone, speech);
    return {
      type: 'input',
      block_id: name,
      label: plain(name, 2000),
      hint: hint ? plain(hint, 2000) : undefined,
      optional: !variable.required || variable.default !== undefined,
      element: { type: 'plain_text_input', action_id: name, max_length: Math.min(3000, variable.max_length) },
    } as const;
  });
  return {
    type: 'modal',
    callback_id: 'answer',
    private_metadata: metadata,
    title: plain(keyword, 24),
    submit: plain(keyword, 24),
    close: plain(speech.say`Cancel`, 24),
    blocks: [{ type: 'section', text: plain(subject, 3000) }, ...fields],
  };
}
