import type { Context } from '../engine/context.ts';
import { finding } from '../engine/upkeep/canary.ts';
import { explainSlack, SCOPES, Slack } from '../slack/slack.ts';
import type { Finding } from '../workflows/contract.ts';
/** Each token by itself, and the scopes of the bot's. */
export async function examineSlack(context: Context): Promise<Finding[]> {
  const { slack, settings } = context;
  if (!settings.slack || !(slack instanceof Slack)) return [];
  const explained = <T>(call: () => Promise<T>): Promise<T> =>
    call().catch((error) => Promise.reject(new Error(explainSlack(error))));
  const bot = async (): Promise<string> => {
    const { team, response_metadata } = await explained(async () => (await slack.api()).auth.test());
    const lacking = SCOPES.filter((scope) => response_metadata?.scopes && !response_metadata.scopes.includes(scope));
    if (lacking.length > 0) throw new Error(`the app lacks the scope ${lacking.join(' and ')}`);
    return `workspace ${team}`;
  };
  const app = (): Promise<unknown> => explained(async () => (await slack.api('app_token')).apps.connections.open());
  return Promise.all([
    finding(
      context,
      'slack.bot_token',
      bot,
      `It is the Bot User OAuth Token (xoxb-…), with the scopes ${SCOPES.join(', ')}. After adding a scope, install the app again.`,
    ),
    ...(settings.slack.app_token
      ? [
          finding(
            context,
            'slack.app_token',
            app,
            'It is an app-level token (xapp-…) with the scope connections:write, and Socket Mode is on.',
          ),
        ]
      : []),
  ]);
}
