// A shop whose orders need a decision, for the tests of what counts as one.
import { expect } from 'vitest';
import { requests, showRequest } from '../../src/operations/requests.ts';
import { freePort, replyTo, requestIdOf, sendRaw } from './replies.ts';
import { VirtualProject } from './virtual-project.ts';

const SEED = `create table orders (id int primary key, alert text, approver text, total numeric default 100,
  status text default 'requested', who text, note text, margin int default 5, days_open int default 0, placed timestamptz default now())`;

export const APPROVE = {
  sql: "update orders set status = 'approved', who = :responder, note = :comment where id = :id",
};

/** An alert that asks about the orders that bear its name. */
export const asking = (name, { email, columns = 'total', where = 'true', alert, ...responses } = {}) => ({
  owner: 'owen@example.com',
  query: `select id, approver, ${columns} from orders where alert = '${name}' and status = 'requested' and ${where}`,
  key: 'id',
  actions: [
    {
      email: { to: '{{ approver }}', subject: 'Order {{ id }}.', ...email },
      responses: { within: '1h', valid: { APPROVE: { actions: APPROVE } }, ...responses },
    },
  ],
  ...alert,
});

export class Shop {
  #lastId = 0;

  static async start(alerts, { seed = '', inbound, ...settings } = {}, Kind = VirtualProject) {
    const shop = new Shop();
    shop.port = await freePort();
    shop.project = await Kind.start({
      seed: `${SEED}; ${seed}`,
      settings: {
        inbound: { address: 'replies@example.com', smtp: `127.0.0.1:${shop.port}`, ...inbound },
        ...settings,
      },
      alerts,
    });
    return shop;
  }

  async reply(mail, words, options) {
    await sendRaw(this.port, await replyTo(mail, words, options));
  }

  /** Places an order, and does not check. */
  async place(alert, approver = 'ann@example.com') {
    const { project } = this;
    const id = ++this.#lastId;
    await project.sql('insert into orders (id, alert, approver) values ($1, $2, $3)', [id, alert, approver]);
    const mails = (prefix, to) =>
      project.mailbox
        .about(new RegExp(`^${prefix}Order ${id}\\.`))
        .filter(({ recipients }) => !to || recipients.includes(to));
    const all = async () =>
      (await requests(project.context, { alert, limit: 999 }))
        .filter(({ subject }) => subject.includes(`Order ${id}.`))
        .reverse();
    return {
      id,
      mails,
      /** Waits for the nth mail whose subject is the order's after this prefix. */
      async mail(prefix = '', { to, nth = 1 } = {}) {
        await expect
          .poll(() => mails(prefix, to).length, { message: `${prefix}Order ${id}` })
          .toBeGreaterThanOrEqual(nth);
        return mails(prefix, to)[nth - 1];
      },
      requests: all,
      request: async (index = 0) => showRequest(project.context, (await all())[index].id),
      row: async () => (await project.sql('select * from orders where id = $1', [id]))[0],
      set: (assignments) => project.sql(`update orders set ${assignments} where id = $1`, [id]),
    };
  }

  /** Places orders, and waits until their approver has been asked and their deadlines are set. */
  async askAll(alert, count, approver = 'ann@example.com') {
    const orders = [];
    while (orders.length < count) orders.push(await this.place(alert, approver));
    await this.project.check(alert);
    return Promise.all(
      orders.map(async (order) => {
        const first = await order.mail('', { to: approver });
        const outcomes = async () => (await order.request()).replies.map(({ outcome }) => outcome);
        return { ...order, first, requestId: requestIdOf(first), outcomes };
      }),
    );
  }

  async ask(alert, approver) {
    return (await this.askAll(alert, 1, approver))[0];
  }
}
