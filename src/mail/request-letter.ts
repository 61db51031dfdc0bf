import { readAddresses } from '../base/addresses.ts';
import type { Choice } from '../definitions/alert/action.ts';
import type { Settings } from '../definitions/project/settings.ts';
import type { Unconfirmed } from '../rules/judge-reply.ts';
import type { Block } from '../rules/letter.ts';
import { MY_SIGNATURE, SHORTEST_CUT } from '../rules/reply/index.ts';
import type { Speech } from '../templates/speech.ts';

/** Stands for a token or a link's secret, in the record and in previews. */
export const MASK = '…';

/** Where a reply goes. The reference leads it back to its seat, and travels in several places, since mail systems rewrite each. */
export interface ReplyPath {
  reference: string;
  replyTo: string;
}

export function replyPath(
  { address, plus_addressing }: NonNullable<Settings['inbound']>,
  request: string,
  token: string,
): ReplyPath {
  const bare = readAddresses(address).good[0]?.address ?? address;
  const reference = `${request}-${token}`;
  return { reference, replyTo: plus_addressing ? bare.replace('@', `+${reference}@`) : bare };
}

/** A provider that wants a login usually refuses any other envelope sender than the account's own. */
export function bounceAddress({ inbound, mail }: Settings, { replyTo }: ReplyPath): string | undefined {
  return (inbound?.bounces ?? !mail.url?.includes('@')) ? replyTo : undefined;
}

export function maskTokens(text: string): string {
  return text.replace(/(?<=\d-)[\da-f]{32}(?![\da-z])|(?<=\/(?:answer|snooze)\/)[\w-]{32}/gi, MASK);
}

function button(
  label: string,
  lines: string[],
  subject: string,
  { reference, replyTo }: ReplyPath,
): { label: string; href: string } {
  const cut = subject.slice(0, SHORTEST_CUT).toWellFormed();
  const query = `subject=${encodeURIComponent(`Re: ${cut} [${reference}]`)}&body=${encodeURIComponent(lines.join('\r\n'))}`;
  return { label, href: `mailto:${encodeURIComponent(replyTo).replace('%40', '@')}?${query}` };
}

function spell({ keyword, variables }: Choice, { say }: Speech): string {
  const wanted = Object.entries(variables).map(
    ([name, { required }]) => `${name}="…"${required ? '' : ` ${say`(optional)`}`}`,
  );
  return [keyword, ...wanted].join(' ');
}

export const isTime = ({ type }: { type: string }): boolean => type.startsWith('timestamp');

export function answerButtons(choices: Choice[], subject: string, path: ReplyPath): Block {
  const buttons = choices.map(({ keyword, variables }) =>
    button(keyword, [keyword, ...Object.keys(variables).map((name) => `${name}: `)], subject, path),
  );
  return { buttons };
}

/** No keyword stands alone on a line, so no quoting or rewrapping of this can be read as an answer. */
export function howToAnswer(
  choices: Choice[],
  subject: string,
  path: ReplyPath,
  speech: Speech,
  zone?: string,
): Block[] {
  const { say } = speech;
  const takesTime = zone && choices.some(({ variables }) => Object.values(variables).some(isTime));
  return [
    answerButtons(choices, subject, path),
    {
      text: `${say`To answer, reply with one of these as your first line:`}\n${choices.map((choice) => `  • ${spell(choice, speech)}`).join('\n')}`,
    },
    ...(takesTime ? [{ note: say`Write a time as 2027-03-31 17:00. It is read in the zone ${zone}.` }] : []),
  ];
}

/** The answer as it was read, what else the reply said, and how to confirm it. */
export function howToConfirm(
  { keyword, given, extra }: Unconfirmed,
  subject: string,
  path: ReplyPath,
  { say, retell }: Speech,
): Block[] {
  const mine = retell(MY_SIGNATURE);
  const said = extra
    .map(({ text, inserted }) => (inserted || text.startsWith('Attached: ') ? retell(text) : text))
    .filter(Boolean);
  const maySign = extra.some(({ inserted }) => !inserted);
  const confirm = say`To confirm ${keyword}, reply with that word as your first line.`;
  const sign = say`If the other text is only your signature, add the line "${mine}", and you will not be asked about it again. Text that you confirm on two requests is taken for it too.`;
  return [
    { fields: [[say`Answer`, keyword], ...Object.entries(given)] },
    ...(said.length > 0
      ? [
          { text: say`The reply also says:` },
          { code: said.join('\n') },
          {
            text: say`Rowbell cannot act on those words. If you confirm, ${keyword} is carried out in full, with no condition.`,
          },
        ]
      : []),
    {
      buttons: [
        button(say`Confirm ${keyword}`, [keyword], subject, path),
        ...(maySign ? [button(say`Confirm: that is my signature`, [keyword, mine], subject, path)] : []),
      ],
    },
    { text: maySign ? `${confirm} ${sign}` : confirm },
  ];
}
