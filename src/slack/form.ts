import type { ModalView } from '@slack/web-api';
import type { Choice } from '../definitions/alert/action.ts';
import { plain } from './blocks.ts';

function hintFor({ type, default: usual }: Choice['variables'][string], zone: string): string {
  const form = type.startsWith('timestamp')
    ? `As 2027-03-31 17:00, in the zone ${zone}.`
    : { date: 'As 2027-03-31.', boolean: 'Yes or no.' }[type];
  return [form, usual !== undefined && `Default: ${usual}`].filter(Boolean).join(' ');
}

/** Asks for a choice's variables. Each field is text, so that it is read as it would be in a mail. */
export function formFor({ keyword, variables }: Choice, subject: string, zone: string, metadata: string): ModalView {
  const fields = Object.entries(variables).map(([name, variable]) => {
    const hint = hintFor(variable, zone);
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
    close: plain('Cancel', 24),
    blocks: [{ type: 'section', text: plain(subject, 3000) }, ...fields],
  };
}
