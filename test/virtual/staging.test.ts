import { afterAll, beforeAll, expect, test } from 'vitest';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { apply } from '../../src/operations/apply.ts';
import { connect } from '../../src/operations/connect.ts';
import { respond } from '../../src/operations/respond.ts';
import { installationId } from '../../src/store/migrate.ts';
import { asking, Shop } from '../harness/shop.ts';
import { FakeSlack } from '../harness/slack.ts';

const QA = 'qa@example.com';

let shop;
let project;
let slack;
beforeAll(async () => {
  slack = await new FakeSlack().start();
  for (const person of ['ann@example.com', QA]) slack.addUser(person);
  const chat = asking('chat', { responders: 'ann@example.com' });
  chat.actions = {
    slack: { to: ['#approvals', '{{ approver }}'], text: 'Order {{ id }}.' },
    responses: chat.actions[0].responses,
  };
  shop = await Shop.start(
    {
      plain: {
        query: "select 'Kim <kim@customer.example>' as email",
        actions: {
          email: {
            to: '{{ email }}',
            cc: 'raj@example.com',
            bcc: 'zoe@example.com',
            reply_to: 'rep@example.com',
            html: '<html><body>Hi</body></html>',
            subject: 'Plain',
          },
        },
      },
      failing: {
        query: 'select 1 / (count(*) - 1) as id from orders where id = -1',
        owner: 'owen@example.com',
        actions: { email: { to: '{{ id }}' } },
      },
      approval: asking('approval'),
      chat,
    },
    { slack: slack.settings, mail: { redirect_to: QA }, environments: { staging: null } },
  );
  ({ project } = shop);
});
afterAll(async () => {
  await project.close();
  await slack.stop();
});

test('a mail names nobody else in its envelope or headers, and says who it was meant for', async () => {
  expect((await project.check('plain')).status).toBe('succeeded');
  const [{ headerLines, text, html }] = project.mailbox.about('Plain');
  expect(headerLines.map(({ line }) => line).join()).not.toMatch(/kim|raj|zoe|rep@/i);
  for (const part of [text, html])
    expect(part).toContain('meant for: kim@customer.example, raj@example.com, zoe@example.com');
});

test('a dry run says where its messages would really go', async () => {
  expect((await project.cli('check', 'plain', '--dry-run')).stdout).toContain(`messages go only to ${QA}.`);
});

test('a tester can answer a request, and notices and mail outside the ledger are redirected too', async () => {
  const order = await shop.place('approval');
  await project.check('approval');
  await shop.reply(await order.mail(), 'APPROVE');
  const confirmation = await order.mail('Please confirm: ');
  expect(confirmation.text).not.toContain('also says');
  await shop.reply(confirmation, 'APPROVE');
  await order.mail('Carried out: ');
  expect(await order.row()).toMatchObject({ who: 'ann@example.com' });

  await project.check('failing');
  await project.mailbox.waitFor('failing');
  await project.context.mailer.sendOnce(['ann@example.com'], { subject: 'Sign in', blocks: [] });
  expect(new Set(project.mailbox.mails.flatMap(({ recipients }) => recipients))).toEqual(new Set([QA]));
});

test('Slack messages go to the tester, and still say so once they are updated', async () => {
  const order = await shop.place('chat');
  await project.check('chat');
  await respond(project.context, (await order.request()).id, {
    keyword: 'APPROVE',
    variables: {},
    responder: 'ann@example.com',
    channel: 'cli',
  });
  await project.settle();
  expect(
    slack.posts.map(({ to, blocks }) => [to, /meant for: (\S+?)".*carried out/.exec(JSON.stringify(blocks))?.[1]]),
  ).toEqual([
    [QA, '#approvals'],
    [QA, 'ann@example.com'],
  ]);
});

test('another environment may neither apply to the store nor use it, until it claims it', async () => {
  for (const command of ['apply', 'serve', 'history']) {
    const { code, stderr } = await project.command('--env', 'staging', command);
    expect([code, stderr]).toEqual([2, expect.stringContaining('belongs to the settings without an environment')]);
  }
  const staging = connect(loadConfiguration(project.dir, { ROWBELL_ENV: 'staging' }), {
    workflows: project.context.workflows,
  });
  const id = () => installationId(staging.store);
  const before = await id();
  await apply(staging, { claim: 'copy' });
  expect(await id()).not.toBe(before);
  await Promise.all([staging.store.close(), staging.sources.close()]);
  await expect(project.apply()).rejects.toThrow('belongs to the environment "staging"');
});
