import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** One connection. While it is quiet nothing crosses it, not even the news that one end has closed. */
class Link {
  /** The last that the client has sent. */
  said = '';
  #held;

  constructor(client, server, onSend) {
    this.sockets = [client, server];
    client.on('data', (bytes) => {
      this.said = (this.said + bytes.toString('latin1')).slice(-4000);
      onSend(this, () => this.#pass(() => server.write(bytes)));
    });
    server.on('data', (bytes) => this.#pass(() => client.write(bytes)));
    client.on('error', () => {}).on('close', () => this.#pass(() => server.destroySoon()));
    server.on('error', () => {}).on('close', () => this.#pass(() => client.destroySoon()));
  }

  #pass(step) {
    if (this.#held) this.#held.push(step);
    else step();
  }

  silence() {
    this.#held ??= [];
  }

  resume() {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const step of held) step();
  }

  cut() {
    for (const socket of this.sockets) socket.destroy();
  }
}

/** A TCP proxy on loopback whose connections can go quiet, as behind a firewall that has forgotten them. */
export class QuietProxy {
  #links = new Set();
  #traps = new Set();
  #server;

  static async to(port) {
    const proxy = new QuietProxy();
    proxy.#server = createServer({ noDelay: true }, (client) => {
      const server = connect({ host: '127.0.0.1', port, noDelay: true });
      const link = new Link(client, server, (...sent) => proxy.#onSend(...sent));
      proxy.#links.add(link);
      server.on('close', () => proxy.#links.delete(link));
    }).listen(0, '127.0.0.1');
    await once(proxy.#server, 'listening');
    proxy.port = proxy.#server.address().port;
    return proxy;
  }

  #onSend(link, forward) {
    const trap = [...this.#traps].find(({ pattern }) => pattern.test(link.said));
    if (!trap || trap.delivered) forward();
    if (!trap) return;
    link.silence();
    trap.spring([link]);
  }

  /** Silences the connections that are open now, and returns them. New ones work. */
  silence() {
    for (const link of this.#links) link.silence();
    return [...this.#links];
  }

  /** Silences the next connection to send this, just before or after it is `delivered`. None, if none does in time. */
  silenceAt(pattern, { delivered, patience }) {
    return new Promise((resolve) => {
      const spring = (links) => {
        this.#traps.delete(trap);
        clearTimeout(timer);
        resolve(links);
      };
      const trap = { pattern, delivered, spring };
      const timer = setTimeout(spring, patience, []);
      this.#traps.add(trap);
    });
  }

  cutWhere(hasSaid) {
    for (const link of this.#links) if (hasSaid(link.said)) link.cut();
  }

  stop() {
    for (const link of this.#links) link.cut();
    this.#server.close();
  }
}
