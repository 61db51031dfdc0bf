import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serve } from '@hono/node-server';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { localMailbox } from '../../src/dev/answer.ts';
import { mailFile } from '../../src/dev/mailbox.ts';
import { cancel } from '../../src/operations/checks.ts';
import { endMaintenance } from '../../src/operations/maintenance.ts';
import { reassign } from '../../src/operations/respond.ts';
import { setPreferences } from '../../src/operations/subscriptions.ts';
import { addToStream } from '../../src/store/stream.ts';
import { createApp } from '../../src/web/app.tsx';
import { launchBrowser } from '../harness/browser.ts';
import {
  axeViolations,
  button,
  expectAllWithinTab,
  follow,
  loading,
  pageFor,
  press,
  tapTwice,
  textOf,
} from '../harness/console.ts';
import { refusal } from '../harness/mailbox.ts';
import { freePort, requestIdOf } from '../harness/replies.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

let project;
let base;
let browser;
let olga;
const open = (address, options) => pageFor(browser, base, address, options);
const requestFor = (order) => requestIdOf(project.mailbox.about(`Approve order ${order}?`)[0]);

beforeAll(async () => {
  const port = await freePort();
  base = `http://127.0.0.1:${port}`;
  const decide = (status) => ({ sql: `update orders set status = '${status}' where id = :id` });
  project = await VirtualProject.start({
    now: new Date(Date.now() - 3 * 3_600_000).toISOString(),
    seed: `create table orders (id int primary key, customer text, total numeric, approver text default 'ann@example.com', status text default 'new', held timestamptz);
      insert into orders select g, 'Customer ' || g, g * 12.5 from generate_series(1, 8) g;
      create table lines (invoice int, line int, part text, price numeric, rep text default 'raj@example.com');
      insert into lines select 9000 + g / 2, g % 2, 'Part ' || g, g * 1.5 from generate_series(2, 121) g;
      update lines set rep = 'gone@example.com', part = '=Widget' where (invoice, line) = (9001, 0); create table divisor as select 1 as n`,
    settings: {
      inbound: { address: 'replies@example.com' },
      web: {
        listen: `127.0.0.1:${port}`,
        operators: 'olga@example.com',
        auditors: 'audrey@example.com',
        proxy: { header: 'X-User' },
      },
    },
    alerts: {
      approval: {
        description: 'Orders that need a manager',
        owner: 'owen@example.com',
        schedule: { cron: '0 0 29 2 *', timezone: 'Asia/Tokyo' },
        query: "select id, customer, total, approver from orders where status = 'new'",
        key: 'id',
        actions: {
          email: { to: '{{ approver }}', subject: 'Approve order {{ id }}?' },
          responses: {
            within: '2d',
            responders: ['eve@example.com', 'ed@example.com'],
            except: 'eve@example.com',
            valid: {
              APPROVE: { actions: decide('approved') },
              REJECT: { variables: { reason: { required: true } }, actions: decide('rejected') },
              HOLD: {
                variables: { until: { type: 'timestamptz' }, days: { type: 'integer' } },
                actions: { sql: "update orders set held = :until, status = 'held' where id = :id" },
              },
            },
          },
        },
      },
      overpriced: {
        description: 'Invoice lines above the list price',
        inputs: { above: { type: 'numeric', default: 0 } },
        query:
          'select invoice, line, part, price / (table divisor) as price, rep from lines where price > :above order by 1, 2',
        key: ['invoice', 'line'],
        retries: 0,
        actions: { email: { to: '{{ rep }}', subject: 'Invoice {{ invoice }}, line {{ line }}', attach: 'csv' } },
      },
      ping: {
        query: 'select 1 as one',
        repeat: 'always',
        actions: { email: { to: 'slow@example.com', subject: 'Ping' } },
      },
    },
  });
  project.mailbox.onRecipient = (address) =>
    address === 'gone@example.com' ? refusal(550, 'No such user') : undefined;
  await project.check('approval');
  await project.check('overpriced');
  await project.wait('3h');
  browser = await launchBrowser();
  olga = await open('olga@example.com');
});
afterAll(() => Promise.all([browser?.close(), project.close()]));

async function search(page, text) {
  await page.goto('/');
  await page.getByRole('searchbox').fill(text);
  await loading(page, () => page.keyboard.press('Enter'));
  return textOf(page);
}

describe('a manager', () => {
  test('answers once by a double tap, sees a mistake beside its field, and finds their decisions in one named zone', async () => {
    await setPreferences(project.context, 'ed@example.com', { timezone: 'America/New_York' });
    const ann = await open('ann@example.com');
    await ann.goto(`/me/requests/${requestFor(1)}`);
    await tapTwice(ann, 'APPROVE');
    expect(await textOf(ann)).toMatch(/ann@example.com answered APPROVE(?![\s\S]*not taken)/);

    await ann.goto(`/me/requests/${requestFor(2)}`);
    expect(await textOf(ann)).not.toMatch(/Tokyo|JST|GMT\+9/);
    await ann.getByLabel('days, for HOLD').fill('soon');
    await ann.getByLabel('until (UTC time)').fill('2031-05-01T10:00');
    await press(ann, 'HOLD');
    expect(await textOf(ann, '.field:has([aria-invalid])')).toMatch(/days, for HOLD[\s\S]*"soon"/);
    await ann.getByLabel('days, for HOLD').fill('3');
    await press(ann, 'HOLD');
    await project.settle();
    expect(await project.sql('select held from orders where id = 2')).toEqual([
      { held: new Date('2031-05-01T10:00Z') },
    ]);

    await ann.goto(`/me/requests/${requestFor(3)}`);
    await project.sql('update orders set total = 1 where id = 3');
    await ann.getByLabel('reason, for REJECT').fill('too dear');
    await press(ann, 'REJECT');
    await project.settle();
    await ann.goto('/me/decisions');
    // They are listed by request, and those are numbered as their mails happen to leave.
    const decision = (order) => textOf(ann, `tr:has-text("order ${order}?")`);
    expect(await decision(3)).toMatch(/REJECT\s+reason = too dear[\s\S]*REJECT was not carried out/);
    expect(await decision(1)).toContain('APPROVE was carried out');
    expect(await textOf(ann)).toContain('Times are in UTC');
    expect(await search(ann, 'order 2')).toContain('Approve order 2?');
  });

  test('is not shown as waiting what they may not answer', async () => {
    await reassign(project.context, requestFor(4), 'max@example.com', 'olga');
    const waiting = async (address) => {
      const page = await open(address);
      await page.goto('/me');
      return (await textOf(page)).match(/(?<=order )[45](?=\?)/g)?.sort() ?? null;
    };
    expect(await Promise.all(['ann', 'eve', 'ed', 'max'].map((name) => waiting(`${name}@example.com`)))).toEqual([
      ['5'],
      null,
      ['4', '5'],
      ['4'],
    ]);
    const eve = await open('eve@example.com');
    expect([await search(eve, 'order'), (await eve.goto(`/me/requests/${requestFor(5)}`)).status()]).toEqual([
      expect.stringContaining('Nothing was found'),
      404,
    ]);
  });

  test('who was ever asked signs in by a double tap, though the mail is deferred; and their stream ends with the session', async () => {
    await reassign(project.context, requestFor(4), 'ann@example.com', 'olga');
    const usual = project.mailbox.onRecipient;
    project.mailbox.onRecipient = (address) => {
      if (address !== 'max@example.com') return undefined;
      project.mailbox.onRecipient = usual;
      return refusal(450, 'Greylisted');
    };
    const page = await open();
    await page.goto('/me');
    await page.getByLabel('Your e-mail address').fill('max@example.com');
    await tapTwice(page, 'Mail me a link');
    await page.goto(/http\S+/.exec((await project.mailbox.waitFor('Sign in'))[0].text)[0]);
    await tapTwice(page, 'Sign in as max@example.com');
    expect([page.url(), project.mailbox.about('Sign in').length]).toEqual([`${base}/me`, 1]);

    await Promise.all([page.waitForResponse(/stream\/live/), page.goto('/me/stream')]);
    await page.request.post('/sign-out', { headers: { origin: base } });
    await page.waitForURL(/sign-in/);
  });
});

test('an owner sees how long things take and who is waited for, and no row', async () => {
  await project.check('approval');
  const owen = await open('owen@example.com');
  await owen.goto('/me');
  await follow(owen, 'approval');
  const text = await textOf(owen);
  expect(text).toMatch(/Stays open\s+3 hours[\s\S]*An answer takes\s+3 hours[\s\S]*ann@example.com\s+6/);
  expect(text).not.toContain('Customer');
  expect((await owen.goto('/me/alerts/overpriced')).status()).toBe(404);
});

describe('an operator', () => {
  test('finds a key, a part of a row, an address and an alert', async () => {
    expect(await search(olga, 'invoice=9007,line=1')).toMatch(/invoice=9007,line=1\s+overpriced\s+open/);
    expect((await search(olga, '9007')).match(/invoice=9007/g)).toHaveLength(2);
    expect(await search(olga, 'MAX@example.com')).toContain('Approve order 4?');
    expect(await search(olga, 'raj@example.com')).toMatch(/Messages[\s\S]*Invoice 9060, line 1/);
    expect(await search(olga, 'list price')).toContain('overpriced');
    expect(await search(olga, '%"\\')).toContain('Nothing was found');
    await olga.goto('/alerts');
    await olga.getByLabel('Owner').selectOption('owen@example.com');
    await olga.getByLabel('State').selectOption('firing');
    await press(olga, 'Filter');
    expect(await olga.locator('tbody tr td:first-child a').allInnerTexts()).toEqual(['approval']);
  });

  test("reads an exception's story: its request, its mail with its file, a mail that failed; and snoozes it", async () => {
    await search(olga, '1');
    await follow(olga, '1');
    expect(await textOf(olga)).toMatch(
      /1\s+resolved[\s\S]*APPROVE by ann@example.com[\s\S]*It was new, so it was reported/,
    );

    await search(olga, 'widget');
    await follow(olga, 'invoice=9001,line=0');
    expect(await textOf(olga)).toMatch(/It was new, but none of its actions got through[\s\S]*No such user/);
    expect(await textOf(olga)).not.toContain('so it was reported');
    await olga.locator('main summary').first().click();
    const [file] = await Promise.all([
      olga.waitForEvent('download'),
      olga.getByRole('link', { name: 'Download overpriced.csv' }).click(),
    ]);
    expect(file.suggestedFilename()).toBe('overpriced.csv');

    await olga.getByLabel('Report nothing of it for').fill('a while');
    await press(olga, 'Snooze');
    expect(await textOf(olga, '.field:has([aria-invalid])')).toMatch(/^[^-]*"a while"[^-]*$/);
    expect(await olga.getByLabel('Report nothing of it for').inputValue()).toBe('a while');
    await olga.getByLabel('Report nothing of it for').fill('2d');
    await press(olga, 'Snooze');
    expect((await project.json('why', 'overpriced', '9001,0'))[0].silences).toMatchObject([{ by: 'olga@example.com' }]);
    await press(olga, 'End');
    expect(await textOf(olga)).not.toContain('Snoozed until');

    await olga.goto(`/checks/${(await project.history('overpriced'))[0].id}`);
    expect(await textOf(olga, '#actions tbody tr:first-child')).toMatch(/invoice=9001,line=0\s+failed/);
  });

  test('pages, sorts and downloads a list, whole', async () => {
    await olga.goto('/alerts/overpriced');
    const list = '[id^=exceptions]';
    expect(await textOf(olga, list)).toContain('1–25 of 120');
    await follow(olga, 'price');
    await follow(olga, 'price');
    await follow(olga, 'Next →');
    expect(await textOf(olga, list)).toMatch(/Part 96\s+144[\s\S]*26–50 of 120/);
    const lines = (await (await olga.request.get(await olga.locator(`${list} .file`).getAttribute('href'))).text())
      .trim()
      .split('\r\n');
    expect([lines.length, lines[1], lines.at(-1)]).toEqual([
      121,
      expect.stringContaining('Part 121'),
      expect.stringContaining(",'=Widget,"),
    ]);
  });

  test('does the same with the stream, the silences and the planned windows', async () => {
    const downloaded = async (id) =>
      (await (await olga.request.get(await olga.locator(`#${id} .file`).getAttribute('href'))).text())
        .trim()
        .split('\r\n');
    const notice = (number) => ({ notice: { subject: `Notice ${number}`, blocks: [{ text: 'Words' }] } });
    const entries = Array.from({ length: 60 }, (_, at) => ({ person: 'olga@example.com', message: notice(at + 1) }));
    await addToStream(project.context.store, entries);
    await olga.goto('/me/stream');
    expect(await textOf(olga, '.stream li:first-child')).toContain('Notice 60');
    await follow(olga, 'Time');
    await follow(olga, 'Next →');
    expect(await textOf(olga, '.stream li:last-child')).toContain('Notice 60');
    expect((await downloaded('stream')).flatMap((line) => /,Notice (\d+),/.exec(line)?.[1] ?? []).map(Number)).toEqual(
      entries.map((_, at) => at + 1),
    );

    for (let hours = 1; hours <= 7; hours++)
      await project.json('silence', 'overpriced', '--key', `${9010 + hours},0`, '--for', `${hours}h`);
    await olga.goto('/alerts/overpriced');
    await follow(olga, 'Until');
    await follow(olga, 'Until');
    expect(await textOf(olga, '#silences')).toMatch(/9017[\s\S]*9013[\s\S]*1–5 of 7/);
    expect(await downloaded('silences')).toHaveLength(8);

    for (const year of [2098, 2099]) await project.json('maintenance', 'start', '--at', `${year}-01-01 10:00`);
    await olga.goto('/maintenance');
    await follow(olga, 'At');
    await follow(olga, 'At');
    expect((await downloaded('planned')).slice(1).map((line) => line.slice(0, 4))).toEqual(['2099', '2098']);
  });

  test('previews by Enter, keeps the input, and starts one check by a double tap', async () => {
    const checks = (await project.history('overpriced')).length;
    await olga.goto('/alerts/overpriced');
    await olga.getByLabel('above').fill('much');
    await loading(olga, () => olga.keyboard.press('Enter'));
    expect(await textOf(olga, '.field:has([aria-invalid])')).toMatch(/^[^-]*"much"[^-]*$/);
    await olga.getByLabel('above').fill('180');
    await loading(olga, () => olga.keyboard.press('Enter'));
    await olga.reload();
    expect(await textOf(olga)).toContain('1 exception and 1 action.');
    await follow(olga, '← overpriced');
    expect(await olga.getByLabel('above').inputValue()).toBe('180');
    await tapTwice(olga, 'Check now');
    await project.settle();
    expect(await project.history('overpriced')).toHaveLength(checks + 1);
  });

  test('can trust the figures after a check with another input, one that fails and one that is cancelled', async () => {
    await project.check('overpriced', { inputs: { above: '1000' } });
    await project.sql('update divisor set n = 0');
    await project.check('overpriced');
    await cancel(project.context, (await project.ask('overpriced', { at: '2999-01-01' })).id, 'olga');
    await olga.goto('/');
    expect(await textOf(olga, '#firing')).toMatch(/overpriced[\s\S]*failing\s+120\b/);
    expect(await textOf(olga, '#failing')).toContain('division by zero');
  });

  test('sees the page of a check that is delivering change by itself', async () => {
    project.mailbox.onRecipient = () => refusal(451, 'Later');
    await olga.goto(`/checks/${(await project.check('ping')).id}`);
    expect(await textOf(olga, 'h1')).toContain('delivering');
    project.mailbox.onRecipient = () => undefined;
    await project.wait('2m');
    await olga.locator('h1', { hasText: 'succeeded' }).waitFor();
  });

  test('withdraws only after a confirmation', async () => {
    const id = requestFor(8);
    await olga.goto(`/requests/${id}`);
    await follow(olga, 'Withdraw…');
    expect((await project.json('show', `request/${id}`)).status).toBe('open');
    await tapTwice(olga, 'Withdraw it');
    expect(await textOf(olga, 'h1')).toContain('withdrawn');
  });

  test('keeps the result of starting maintenance, and opens no second window by a reload', async () => {
    await olga.goto('/maintenance');
    await olga.getByLabel('Expected to last').fill('long');
    await olga.getByLabel('Reason').fill('Patch');
    await press(olga, 'Start');
    expect(await textOf(olga, '.field:has([aria-invalid])')).toMatch(/^Expected to last[^-]*$/);
    await olga.getByLabel('Expected to last').fill('1h');
    await press(olga, 'Start');
    await olga.reload();
    expect(await textOf(olga)).toMatch(/No query of ours runs[\s\S]*Patch/);
    await endMaintenance(project.context, [], 'tess');
    await olga.reload();
    expect((await project.json('maintenance', 'status')).active).toBe(false);
  });
});

test("in the local mailbox, a mail's button fills in the reply", async () => {
  const dir = join(project.dir, 'mail');
  mkdirSync(dir);
  writeFileSync(mailFile(dir, '1'), project.mailbox.about('Approve order 7?')[0].raw);
  const app = createApp(project.context, { secret: 'x', operator: 'olga@example.com', mailbox: localMailbox(dir) });
  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const page = await pageFor(browser, `http://127.0.0.1:${server.address().port}`);
  await page.goto('/dev/x');
  expect(await axeViolations(page)).toEqual([]);
  await page.goto('/mailbox/1');
  await loading(page, () => page.frameLocator('iframe').getByRole('link', { name: 'APPROVE' }).click());
  expect([await page.getByLabel('Your words').inputValue(), await axeViolations(page)]).toEqual(['APPROVE', []]);
  await page.close();
});

test.each([
  ['wide', { viewport: { width: 1360, height: 900 } }],
  ['narrow-dark', { viewport: { width: 390, height: 844 }, colorScheme: 'dark' }],
])('every page passes axe, fits the screen, and can be walked by keyboard: %s', async (look, options) => {
  const [{ id }] = await project.history('approval', 'succeeded').then((checks) => checks.slice(-1));
  const [action] = (await project.show(id)).ledger;
  const request = requestFor(5);
  const pages = {
    olga: `/ /alerts /alerts/overpriced /alerts/approval /alerts/approval/preview /checks /checks?alert=nope /checks/${id} /checks/${id}/actions/${action.id}
      /exceptions/${action.exception.scope}/${action.exception.key} /requests /requests/${request} /requests/${request}/withdraw /misfires /maintenance /search?q=5 /nowhere`,
    ann: `/me /me/decisions /me/requests/${request} /me/together?id=${request} /me/deputy /me/stream /me/subscriptions`,
    owen: '/me/alerts/approval',
    '': '/sign-in /sign-in/sent /sign-in/spent',
  };
  for (const [name, paths] of Object.entries(pages)) {
    const page = await open(name && `${name}@example.com`, options);
    for (const path of paths.split(/\s+/)) {
      await page.goto(path);
      if (process.env.SCREENSHOTS)
        await page.screenshot({
          path: join(process.env.SCREENSHOTS, `${look}${path.replace(/\W/g, '_').slice(0, 30)}.png`),
          fullPage: true,
        });
      expect
        .soft(await page.evaluate('document.documentElement.scrollWidth - innerWidth'), path)
        .toBeLessThanOrEqual(0);
      expect.soft(await axeViolations(page), path).toEqual([]);
      if (look === 'wide') await expectAllWithinTab(page);
      if (path === '/alerts/overpriced')
        expect((await button(page, 'Silence').boundingBox()).y).toBeLessThan(options.viewport.height * 1.5);
    }
  }
});
