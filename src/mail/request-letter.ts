import type { Choice } from '../definitions/action.ts';
import { readAddresses } from '../definitions/addresses.ts';
import type { Settings } from '../definitions/settings.ts';
import type { Block } from '../rules/payload.ts';

/** What leads a reply back to its request. It travels in several places, since mail systems rewrite each of them. */
export function referenceOf({ id, token }: { id: string; token: string }): string {
  return `${id}-${token}`;
}

export function replyAddress(
  { address, plus_addressing }: NonNullable<Settings['inbound']>,
  reference: string,
): string {
  const bare = readAddresses(address).good[0]?.address ?? address;
  return plus_addressing ? bare.replace('@', `+${reference}@`) : bare;
}

function spell({ keyword, variables }: Choice): string {
  const wanted = Object.entries(variables).map(([name, { required }]) => `${name}="…"${required ? '' : ' (optional)'}`);
  return [keyword, ...wanted].join(' ');
}

/** No keyword stands alone on a line, so no quoting or rewrapping of this can be read as an answer. */
export function howToAnswer(choices: Choice[], replyTo: string, subject: string, reference: string): Block[] {
  const buttons = choices.map(({ keyword, variables }) => {
    const body = [keyword, ...Object.keys(variables).map((name) => `${name}: `)].join('\r\n');
    const query = `subject=${encodeURIComponent(`Re: ${subject.slice(0, 120).toWellFormed()} [${reference}]`)}&body=${encodeURIComponent(body)}`;
    return { label: keyword, href: `mailto:${encodeURIComponent(replyTo).replace('%40', '@')}?${query}` };
  });
  return [
    { buttons },
    {
      text: `To answer, reply with one of these as your first line:\n${choices.map((choice) => `  • ${spell(choice)}`).join('\n')}`,
    },
  ];
}
