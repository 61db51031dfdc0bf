import { proxyAgent } from '../base/http.ts';
import { required } from '../definitions/yaml/environment.ts';
import type { Context } from '../engine/context.ts';
import { receiveClick } from '../engine/requests/clicks.ts';
import { explainSlack, Slack } from '../slack/slack.ts';
import type { SlackSocket } from '../slack/socket.ts';
import { keepBeating, Listening, PUSHED_PATIENCE } from './listening.ts';
import type { Stoppable } from './loop.ts';
import { loop } from './loop.ts';

/** Keeps a Socket Mode connection open, and the record of when clicks could come in. */
export async function listenToSlack(context: Context): Promise<Stoppable> {
  const { slack } = context;
  const listening = new Listening(context, 'slack', PUSHED_PATIENCE);
  // Under `dev`, answers come by the console, which is always there.
  if (!(slack instanceof Slack)) return keepBeating(context, listening);
  required(context.settings.slack?.app_token, 'slack.app_token');
  const sockets = await import('../slack/socket.ts');
  const dispatcher = await proxyAgent(context.configuration.environment.variables);
  const onError = (error: unknown): void => {
    listening.broken();
    context.warn(new Error(explainSlack(error)), 'a click in Slack could not be taken or answered');
  };
  let socket: SlackSocket | undefined;
  const connected = loop(context, 'connecting to Slack', 500, async (signal) => {
    if (!socket?.isOpen) {
      listening.broken();
      socket = new sockets.SlackSocket(
        slack,
        dispatcher,
        (click, stored) => receiveClick(context, click, stored),
        onError,
      );
      await socket.open(signal);
    }
    await listening.beat();
  });
  return { stop: () => connected.stop().then(() => socket?.close()) };
}
