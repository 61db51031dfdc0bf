// Clicks come in over a connection that we open, so no public URL is needed.

import { SocketModeClient, type SocketModeOptions } from '@slack/socket-mode';
import { z } from 'zod';
import type { Choice } from '../definitions/alert/action.ts';
import { required } from '../definitions/yaml/environment.ts';
import type { Speech } from '../templates/speech.ts';
import { CHOICE } from './blocks.ts';
import { formFor } from './form.ts';
import { SILENT, type Slack } from './slack.ts';

/** A press of a button, or its form coming back. */
export interface Click {
  /** The same where Slack delivers it twice. */
  id: string;
  /** The id of the action that asks, which no other installation has. */
  request: string;
  /** Its place among the request's choices. */
  choice: number;
  /** Nothing, where Slack vouches for no address. */
  person?: string;
  variables?: Record<string, string>;
}

/** What to show whoever clicked. */
export type Reaction =
  { say?: string } | { ask: Choice; subject: string; zone: string; speech: Speech } | { problem: string };

/** It calls `stored` as soon as the click may be acknowledged. */
export type ClickHandler = (click: Click, stored: () => Promise<void>) => Promise<Reaction>;

const user = z.object({ id: z.string() });
const origin = z.object({ request: z.string(), choice: z.int(), channel: z.string() });
const interaction = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('block_actions'),
    user,
    trigger_id: z.string(),
    channel: z.object({ id: z.string() }).optional(),
    actions: z.tuple([
      z.object({ action_id: z.string().startsWith(CHOICE), value: z.string(), action_ts: z.string().optional() }),
    ]),
  }),
  z.object({
    type: z.literal('view_submission'),
    user,
    view: z.object({
      id: z.string(),
      private_metadata: z.string().transform((text) => origin.parse(JSON.parse(text))),
      state: z.object({
        values: z.record(z.string(), z.record(z.string(), z.object({ value: z.string().nullish() }))),
      }),
    }),
  }),
]);

type Ack = (response?: object) => Promise<void>;

function clickIn(body: z.output<typeof interaction>): Click & { channel: string } {
  if (body.type === 'block_actions') {
    const [{ action_id, value, action_ts = body.trigger_id }] = body.actions;
    const choice = Number(action_id.slice(CHOICE.length));
    return { id: `${body.user.id}/${action_ts}`, request: value, choice, channel: body.channel?.id ?? body.user.id };
  }
  const { id, private_metadata, state } = body.view;
  const typed = Object.entries(state.values).map(([name, field]) => [
    name,
    field[name]?.value?.replaceAll('\0', '').toWellFormed() ?? '',
  ]);
  return { id: `${body.user.id}/${id}`, ...private_metadata, variables: Object.fromEntries(typed) };
}

async function interact(slack: Slack, payload: unknown, ack: Ack, handle: ClickHandler): Promise<void> {
  const { data: body } = interaction.safeParse(payload);
  // Such as a press of a link.
  if (!body) return ack();
  const { channel, ...click } = clickIn(body);
  let acknowledged: Promise<void> | undefined;
  const acknowledge = (response?: object): Promise<void> => {
    acknowledged ??= ack(response);
    return acknowledged;
  };
  const apologise = async (error: unknown): Promise<never> => {
    await slack
      .whisper(channel, body.user.id, 'Your answer could not be taken just now. Please try again shortly.')
      .catch(() => {});
    throw error;
  };
  // With no acknowledgement, Slack shows a warning too, and keeps a form open.
  const reaction = await slack
    .addressOf(body.user.id)
    .then((person) => handle({ ...click, person }, acknowledge))
    .catch(apologise);
  const [field] = Object.keys(click.variables ?? {}).sort(
    (a, b) => Number(mentions(reaction, b)) - Number(mentions(reaction, a)),
  );
  if ('problem' in reaction && field)
    return acknowledge({ response_action: 'errors', errors: { [field]: reaction.problem } });
  await acknowledge();
  if ('ask' in reaction && body.type === 'block_actions') {
    const metadata = JSON.stringify({ request: click.request, choice: click.choice, channel });
    const view = formFor(reaction.ask, reaction.subject, reaction.zone, metadata, reaction.speech);
    await (await slack.api()).views.open({ trigger_id: body.trigger_id, view }).catch(apologise);
  }
  const words = 'problem' in reaction ? reaction.problem : 'say' in reaction && reaction.say;
  if (words) await slack.whisper(channel, body.user.id, words);
}

const mentions = (reaction: Reaction, name: string): boolean =>
  'problem' in reaction && reaction.problem.includes(`"${name}"`);

/** One connection. The SDK's own reconnecting ends the process when Slack cannot be reached, so the caller makes a new one. */
export class SlackSocket {
  readonly #client: SocketModeClient;
  #open = false;

  constructor(
    slack: Slack,
    dispatcher: SocketModeOptions['dispatcher'],
    handle: ClickHandler,
    onError: (error: unknown) => void,
  ) {
    this.#client = new SocketModeClient({
      appToken: required(slack.settings?.app_token, 'slack.app_token'),
      clientOptions: slack.clientOptions,
      autoReconnectEnabled: false,
      logger: SILENT,
      dispatcher,
    });
    this.#client.on('connected', () => {
      this.#open = true;
    });
    this.#client.on('disconnected', () => {
      this.#open = false;
    });
    this.#client.on('interactive', ({ body, ack }) => void interact(slack, body, ack, handle).catch(onError));
  }

  get isOpen(): boolean {
    return this.#open;
  }

  async open(signal: AbortSignal): Promise<void> {
    // A connection that goes quiet before its greeting would be waited on for ever.
    const close = (): void => void this.close();
    const timer = setTimeout(close, 20_000);
    signal.addEventListener('abort', close);
    try {
      await this.#client.start();
    } catch (error) {
      throw error ?? new Error('the connection was closed at once');
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', close);
    }
  }

  close(): Promise<void> {
    return this.#client.disconnect();
  }
}
