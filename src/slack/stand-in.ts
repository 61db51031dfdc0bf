import { randomUUID } from 'node:crypto';
import PQueue from 'p-queue';
import { type Channel, type Message, nothingSent, type Sent } from '../channels/channel.ts';

/** Takes Slack's place under `rowbell dev` and `rowbell test`. It knows everyone, and sends nothing. */
export class SlackStandIn implements Channel {
  readonly server = 'Slack';
  readonly limits = { connections: 1, oneByOne: true };
  readonly connections = new PQueue({ concurrency: 1 });

  constructor(private readonly show: (message: Message) => void) {}

  async send(message: Message): Promise<Sent> {
    this.show(message);
    return { ...nothingSent(), accepted: message.recipients, place: randomUUID() };
  }
}
