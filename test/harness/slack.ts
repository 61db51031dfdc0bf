// A stand-in for Slack's Web API and Socket Mode. Its payloads have the fields of the samples in Slack's Java SDK.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { expect } from 'vitest';
import { WebSocketServer } from 'ws';
import { answers, TEAM } from './slack-samples.ts';

const SCOPE_OF = { 'users.info': 'users:read', 'users.lookupByEmail': 'users:read.email' };

/** Every text object in a message or a form. */
export const textsIn = (value) =>
  value && typeof value === 'object'
    ? typeof value.text === 'string' && value.type
      ? [value]
      : Object.values(value).flatMap(textsIn)
    : [];

/** The limits that Slack documents. */
export function isWithinLimits(blocks) {
  const buttons = blocks.filter(({ type }) => type === 'actions').map(({ elements }) => elements);
  return (
    blocks.length <= 50 &&
    textsIn(blocks).every(({ type, text }) => text.length > 0 && (type === 'text' || text.length <= 3000)) &&
    textsIn(blocks).reduce((sum, { text }) => sum + text.length, 0) <= 13_000 &&
    buttons.every((row) => row.length <= 25 && row.every(({ text }) => text.text.length <= 75))
  );
}

export class FakeSlack {
  posts = [];
  whispers = [];
  views = [];
  users = [];
  rooms = { '#approvals': 'C0APPROVALS' };
  scopes = ['chat:write', 'users:read', 'users:read.email'];
  /** Lets a test answer a call in its own way, by returning true. */
  onCall = (_method, _response) => false;
  onPost = (_post) => {};
  #count = 0;
  #acks = new Map();
  #server = createServer((request, response) => this.#serve(request, response).catch(() => response.destroy()));
  #sockets = new WebSocketServer({ server: this.#server });

  async start() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.port = this.#server.address().port;
    this.#sockets.on('connection', (socket) => {
      socket
        .on('error', () => {})
        .on('message', (data) => {
          const { envelope_id, payload } = JSON.parse(data);
          this.#acks.get(envelope_id)?.(payload ?? {});
        });
      socket.send(JSON.stringify({ type: 'hello', num_connections: this.#sockets.clients.size }));
    });
    return this;
  }

  get settings() {
    return { bot_token: 'xoxb-right', app_token: 'xapp-right', api_url: `http://127.0.0.1:${this.port}/api/` };
  }

  get connections() {
    return this.#sockets.clients.size;
  }

  addUser(email, more = {}) {
    this.users.push({ ...answers.user(`U${this.users.length + 1}`, email), ...more });
    return this.users.at(-1).id;
  }

  #idOf = (email) => this.users.find(({ profile }) => profile.email === email).id;
  #stamp = () => `1800000000.${String(++this.#count).padStart(6, '0')}`;

  async #serve(request, response) {
    const method = request.url.split('/').at(-1);
    const args = Object.fromEntries(new URLSearchParams(await readText(request)));
    for (const name of ['blocks', 'view']) args[name] &&= JSON.parse(args[name]);
    if (this.onCall(method, response)) return;
    const token = method === 'apps.connections.open' ? 'xapp-right' : 'xoxb-right';
    const scope = SCOPE_OF[method] ?? (method.startsWith('chat.') && 'chat:write');
    const answer =
      request.headers.authorization !== `Bearer ${token}`
        ? answers.refused('invalid_auth')
        : scope && !this.scopes.includes(scope)
          ? answers.refused('missing_scope', scope)
          : this.#answer(method, args);
    response
      .writeHead(200, { 'content-type': 'application/json', 'x-oauth-scopes': this.scopes.join() })
      .end(JSON.stringify(answer));
  }

  #answer(method, args) {
    const user = this.users.find(
      ({ id, profile }) => id === (args.user ?? args.channel) || profile.email === args.email,
    );
    if (!isWithinLimits(args.blocks ?? args.view?.blocks ?? []) || args.view?.title.text.length > 24)
      return answers.refused('invalid_blocks');
    switch (method) {
      case 'auth.test':
        return answers.auth();
      case 'apps.connections.open':
        return answers.socket(`ws://127.0.0.1:${this.port}/link`);
      case 'users.info':
      case 'users.lookupByEmail':
        return user ? answers.found(user) : answers.refused(args.email ? 'users_not_found' : 'user_not_found');
      case 'chat.postMessage': {
        const channel = user ? `D${user.id}` : this.rooms[args.channel];
        if (!channel) return answers.refused('channel_not_found');
        const post = {
          ...args,
          to: user?.profile.email ?? args.channel,
          channel,
          ts: this.#stamp(),
          arrivedAt: Date.now(),
        };
        post.shown = () =>
          textsIn(post.blocks)
            .map(({ text }) => text)
            .join('\n');
        post.buttons = () => post.blocks.flatMap(({ type, elements }) => (type === 'actions' ? elements : []));
        post.original = post.buttons();
        this.posts.push(post);
        this.onPost(post);
        return answers.posted(channel, post.ts);
      }
      case 'chat.update': {
        const post = this.posts.find(({ channel, ts }) => channel === args.channel && ts === args.ts);
        return post ? answers.posted(Object.assign(post, args).channel, post.ts) : answers.refused('message_not_found');
      }
      case 'chat.postEphemeral':
        this.whispers.push({ to: user.profile.email, channel: args.channel, text: args.text });
        return answers.whispered(this.#stamp());
      case 'views.open':
        this.views.push({ ...args.view, id: `V${this.#stamp()}`, trigger_id: args.trigger_id });
        return answers.opened(this.views.at(-1).id);
      default:
        return answers.refused('unknown_method');
    }
  }

  /** Waits for a message with this in its text. */
  async post(part, to) {
    const find = () => this.posts.find((post) => post.text.includes(part) && (!to || post.to === to));
    await expect.poll(find, { message: `a Slack message about ${part}` }).toBeDefined();
    return find();
  }

  /** Resolves to the acknowledgement; or to nothing, where none came within `patience`. */
  async deliver(payload, patience = 60_000) {
    await expect.poll(() => this.connections).toBeGreaterThan(0);
    const envelope_id = this.#stamp();
    const acknowledged = new Promise((resolve) => {
      this.#acks.set(envelope_id, resolve);
      setTimeout(resolve, patience).unref();
    });
    const sockets = [...this.#sockets.clients];
    sockets[this.#count % sockets.length]?.send(
      JSON.stringify({ envelope_id, type: 'interactive', accepts_response_payload: true, payload }),
    );
    return acknowledged;
  }

  #common(email) {
    const user = { id: this.#idOf(email), username: email.split('@')[0], name: email.split('@')[0], team_id: TEAM };
    return {
      user,
      team: { id: TEAM, domain: 'shop' },
      api_app_id: 'A0ROWBELL',
      trigger_id: this.#stamp(),
      is_enterprise_install: false,
    };
  }

  /** Of the message as it was posted, since a screen may be out of date. */
  press({ original, channel, ts }, label, email) {
    const button = original.find(({ text }) => text.text === label);
    return {
      type: 'block_actions',
      ...this.#common(email),
      container: { type: 'message', message_ts: ts, channel_id: channel, is_ephemeral: false },
      channel: { id: channel, name: 'approvals' },
      message: { type: 'message', ts },
      state: { values: {} },
      actions: [{ ...button, block_id: 'b1', action_ts: this.#stamp() }],
    };
  }

  click(post, label, email = post.to, patience = undefined) {
    return this.deliver(this.press(post, label, email), patience);
  }

  submit(view, typed, email) {
    const fields = view.blocks.filter(({ type }) => type === 'input');
    const values = Object.fromEntries(
      fields.map(({ block_id, element }) => [
        block_id,
        { [element.action_id]: { type: element.type, value: typed[block_id] ?? null } },
      ]),
    );
    return this.deliver({
      type: 'view_submission',
      ...this.#common(email),
      view: { ...view, hash: '1', state: { values } },
    });
  }

  disconnect() {
    return Promise.all(
      [...this.#sockets.clients].map((socket) => new Promise((closed) => socket.on('close', closed).terminate())),
    );
  }

  stop() {
    this.disconnect();
    this.#server.closeAllConnections();
    this.#server.close();
  }
}
