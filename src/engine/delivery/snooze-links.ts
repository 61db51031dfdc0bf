import { bare, type Draft, withSnoozeLink } from '../../actions/message.ts';
import { consoleUrl } from '../../definitions/project/settings.ts';
import { hashSecret, newSecret } from '../../rules/secrets.ts';
import { addSnoozeLink } from '../../store/silences.ts';
import type { Context } from '../context.ts';
import { named } from './request-copies.ts';

/** Each in `to` gets a copy with a link of their own, so that it is known who snoozed. Those who are copied get none. */
export function withSnoozeLinks({ store, settings }: Context, draft: Draft): Draft {
  const url = consoleUrl(settings);
  if (!url) throw new Error('"snooze" needs a link, and the rowbell.yaml of this process has no "web"');
  const people = bare(draft.to);
  return {
    ...draft,
    personal: {
      people,
      async copyFor(address) {
        if (!address) return {};
        const secret = newSecret(24);
        await addSnoozeLink(store, hashSecret(secret), draft.id, address);
        return {
          id: `${draft.id}.${people.indexOf(address) + 1}`,
          to: named(draft, [address]),
          cc: undefined,
          letter: withSnoozeLink(draft.letter, `${url}/snooze/${secret}`),
        };
      },
    },
  };
}
