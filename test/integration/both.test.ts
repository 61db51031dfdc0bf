// The same stories on Temporal and on the runner of `rowbell test`. What a user can see of them must agree.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Project } from '../harness/project.ts';
import { asking, Shop } from '../harness/shop.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const mail = (to, subject) => ({ email: { to, subject } });
const ALERTS = {
  late: {
    query: "select id from orders where alert = 'late' and status = 'requested'",
    key: 'id',
    actions: [
      mail('ann@example.com', 'Order {{ id }}. Late'),
      { ...mail('ann@example.com', 'Order {{ id }}. On time'), level: 'resolved' },
    ],
  },
  repriced: {
    event: { table: 'orders', on: 'update', columns: 'total' },
    query: "select :new.id as id, :old.total as was, :new.total as total where :new.alert = 'repriced'",
    actions: mail('ann@example.com', 'Order {{ id }}. From {{ was }} to {{ total }}'),
  },
  approval: asking('approval'),
  unanswered: asking('unanswered', { within: '1s', no_response: mail('cfo@example.com', 'Order {{ id }}. No answer') }),
};

let shops;
beforeAll(async () => {
  // A gateway that a busy machine holds up across a deadline earns the request its grace.
  const settings = { inbound: { grace: '1s' } };
  shops = await Promise.all([Project, VirtualProject].map((Kind) => Shop.start(ALERTS, settings, Kind)));
});
afterAll(() => Promise.all(shops.map(({ project }) => project.close())));

async function play(shop, alert, story) {
  const { project } = shop;
  const order = await shop.place(alert);
  const seen = await story(order, shop, project);
  const { status, who } = await order.row();
  return {
    seen,
    row: { status, who },
    mails: order.mails('.*').map(({ recipients, subject }) => `${recipients}: ${subject.replace(/Order \d+\./, '#')}`),
    requests: (await order.requests()).map(({ status, response, carried_out }) => ({ status, response, carried_out })),
  };
}

async function onBoth(alert, story) {
  const [real, virtual] = await Promise.all(shops.map((shop) => play(shop, alert, story)));
  // A receipt and a new request leave in batches of their own, in either order.
  const inAnyOrder = ({ mails, ...rest }) => ({ ...rest, mails: mails.toSorted() });
  expect(inAnyOrder(virtual)).toEqual(inAnyOrder(real));
  return real;
}

test('an exception is told once, resolves, and is new when it comes back', async () => {
  const { seen, mails } = await onBoth('late', async (order, _, project) => {
    const checks = [];
    for (const status of ['requested', 'requested', 'shipped', 'requested']) {
      await order.set(`status = '${status}'`);
      const { exceptions, actions } = await project.check('late');
      checks.push([exceptions, actions]);
    }
    return checks;
  });
  expect(seen.join(' ')).toBe('1,1 1,0 0,1 1,1');
  expect(mails).toEqual(['ann@example.com: # Late', 'ann@example.com: # On time', 'ann@example.com: # Late']);
});

test("a row's changes are told in order", async () => {
  const { mails } = await onBoth('repriced', async (order) => {
    for (const total of [200, 300]) await order.set(`total = ${total}`);
    await order.mail('', { nth: 2 });
  });
  expect(mails).toEqual(['ann@example.com: # From 100 to 200', 'ann@example.com: # From 200 to 300']);
});

test('a row that changed is asked about again, and then approved', async () => {
  const { row, requests } = await onBoth('approval', async (order, shop, project) => {
    await project.check('approval');
    await order.set('total = 90000');
    await shop.reply(await order.mail(), 'APPROVE');
    await shop.reply(await order.mail('', { nth: 2 }), 'APPROVE');
    await order.mail('Carried out: ');
  });
  expect(row).toEqual({ status: 'approved', who: 'ann@example.com' });
  expect(requests).toMatchObject([{ carried_out: false }, { carried_out: true }]);
});

test('silence escalates, and a late answer runs nothing', async () => {
  const { row, requests, mails } = await onBoth('unanswered', async (order, shop, project) => {
    await project.check('unanswered');
    await project.wait?.('1m');
    await order.mail('', { to: 'cfo@example.com' });
    await shop.reply(await order.mail(), 'APPROVE');
    await order.mail('Re: ');
  });
  expect([row.status, requests[0].status]).toEqual(['requested', 'expired']);
  expect(mails).toEqual(['ann@example.com: #', 'cfo@example.com: # No answer', 'ann@example.com: Re: #']);
});
