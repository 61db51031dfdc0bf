import { afterAll, beforeAll, expect, test } from 'vitest';
import { startSession } from '../../src/operations/access.ts';
import { doctor } from '../../src/operations/doctor.ts';
import { launchBrowser } from '../harness/browser.ts';
import { follow, press, textOf } from '../harness/console.ts';
import { freePort } from '../harness/replies.ts';
import { atProvider, signOn, startProvider } from '../harness/sign-on.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const ACCOUNTS = {
  dba: { email: 'Dana@Example.com', email_verified: true, groups: ['staff', 'dbas'] },
  audrey: { email: 'audrey@example.com', groups: ['staff'] },
  forged: { email: 'olga@example.com', email_verified: false },
  nameless: {},
  outsider: { email: 'nobody@example.com', email_verified: true },
};
let project;
let base;
let browser;
let provider;

beforeAll(async () => {
  const port = await freePort();
  base = `http://127.0.0.1:${port}`;
  provider = await startProvider(base, ACCOUNTS);
  const oidc = { ...provider.settings, operator_group: 'dbas' };
  project = await VirtualProject.start({
    settings: {
      web: { listen: `127.0.0.1:${port}`, operators: 'olga@example.com', auditors: 'audrey@example.com', oidc },
    },
    alerts: { one: { query: 'select 1', actions: [] } },
  });
  browser = await launchBrowser();
});
afterAll(() => Promise.all([browser?.close(), project.close(), provider.server.close()]));

test("a member of the operators' group is an operator, for as long as that group is the one named", async () => {
  const page = await signOn(browser, base, 'dba');
  expect([page.url(), await textOf(page, '.account span')]).toEqual([`${base}/alerts/one`, 'dana@example.com']);
  await press(page, 'Pause');
  const { oidc } = project.context.settings.web;
  oidc.operator_group = 'others';
  expect((await page.goto('/alerts/one')).status()).toBe(403);
  oidc.operator_group = 'dbas';
});

test('an auditor sees the alert, and none of its buttons', async () => {
  const page = await signOn(browser, base, 'audrey');
  expect([await textOf(page, 'h1'), await page.locator('main button').count()]).toEqual([
    expect.stringContaining('one'),
    0,
  ]);
});

test.each([
  ['forged', 'has not verified'],
  ['nameless', 'no e-mail address'],
  ['outsider', 'Nothing here has been addressed'],
])('%s is refused, and told why', async (login, why) => {
  const page = await signOn(browser, base, login);
  expect(await textOf(page)).toContain(why);
  await page.goto('/me');
  expect(page.url()).toContain('/sign-in');
});

test('giving up at the provider is told, and an answer that was not asked for signs nobody in', async () => {
  const page = await atProvider(browser, base);
  await follow(page, '[ Cancel ]');
  expect(await textOf(page)).toContain('The provider did not sign you in');
  await page.goto('/sign-on/callback?code=x&state=y');
  expect(page.url()).toBe(`${base}/sign-in`);
});

test('no link by mail leads around it, and doctor tries the provider', async () => {
  const post = (path, body) =>
    fetch(base + path, { method: 'POST', headers: { origin: base }, body, redirect: 'manual' });
  expect((await post('/sign-in', 'address=olga@example.com')).status).toBe(400);
  const name = (await post('/sign-out')).headers.get('set-cookie').split('=')[0];
  const cookie = `${name}=${await startSession(project.context, 'olga@example.com')}`;
  expect((await fetch(`${base}/me`, { headers: { cookie }, redirect: 'manual' })).status).toBe(302);
  expect((await doctor(project.context)).findings).toContainEqual(
    expect.objectContaining({ name: 'single sign-on', ok: true }),
  );
});
