// What Slack answers, in the types of its SDK. unit/slack.test.ts has the compiler check this file.
import type {
  AppsConnectionsOpenResponse,
  AuthTestResponse,
  ChatPostEphemeralResponse,
  ChatPostMessageResponse,
  ChatUpdateResponse,
  UsersInfoResponse,
  UsersLookupByEmailResponse,
  ViewsOpenResponse,
} from '@slack/web-api';

type User = UsersInfoResponse['user'] & UsersLookupByEmailResponse['user'];

export const TEAM = 'T0SHOP';

export const answers = {
  user: (id: string, email: string): User => ({ id, team_id: TEAM, deleted: false, is_bot: false, profile: { email } }),
  found: (user: User): UsersInfoResponse & UsersLookupByEmailResponse => ({ ok: true, user }),
  auth: (): AuthTestResponse => ({ ok: true, team: 'Shop', team_id: TEAM, user_id: 'U0BOT', bot_id: 'B0BOT' }),
  socket: (url: string): AppsConnectionsOpenResponse => ({ ok: true, url }),
  posted: (channel: string, ts: string): ChatPostMessageResponse & ChatUpdateResponse => ({ ok: true, channel, ts }),
  whispered: (message_ts: string): ChatPostEphemeralResponse => ({ ok: true, message_ts }),
  opened: (id: string): ViewsOpenResponse => ({ ok: true, view: { id } }),
  refused: (error: string, needed?: string): ChatPostMessageResponse => ({ ok: false, error, needed }),
};
