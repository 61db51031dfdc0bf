import { request as httpRequest } from 'node:http';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createToken, revokeToken, startSession } from '../../src/operations/access.ts';
import { showRequest } from '../../src/operations/requests.ts';
import { ENDPOINTS } from '../../src/web/api/endpoints.ts';
import { createApp } from '../../src/web/app.tsx';
import { launchBrowser } from '../harness/browser.ts';
import { freePort, replyTo, requestIdOf } from '../harness/replies.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const NASTY = '<img src=x onerror=alert(1)>';
let project;
let base;
let browser;
let lastOrder = 0;

beforeAll(async () => {
  const port = await freePort();
  base = `http://127.0.0.1:${port}`;
  const decide = (status) => ({ sql: `update orders set status = '${status} by ' || :responder where id = :id` });
  project = await VirtualProject.start({
    seed: "create table orders (id int primary key, customer text, approver text, status text default 'new')",
    settings: {
      inbound: { address: 'replies@example.com' },
      web: {
        listen: `127.0.0.1:${port}`,
        operators: 'olga@example.com',
        auditors: 'audrey@example.com',
        proxy: { header: 'X-User', addresses: '127.0.0.1' },
      },
      watches: {
        orders: { table: 'orders', title: 'Order {{ id }}', columns: ['status', 'customer'], allow: 'ann@example.com' },
      },
    },
    alerts: {
      approval: {
        query: "select id, customer, approver from orders where status = 'new'",
        key: 'id',
        actions: {
          email: { to: '{{ approver }}', cc: 'carl@example.com', subject: 'Approve {{ id }}?' },
          responses: {
            within: '1h',
            link: true,
            valid: {
              APPROVE: { actions: decide('approved') },
              REJECT: { variables: { reason: { required: true } }, actions: decide('rejected') },
            },
          },
        },
      },
      report: { inputs: { day: { type: 'date', default: '2027-01-01' } }, query: 'select :day as day', actions: [] },
    },
  });
  browser = await launchBrowser();
});
afterAll(() => Promise.all([browser?.close(), project.close()]));

async function ask(approver = 'ann@example.com') {
  const order = ++lastOrder;
  await project.sql('insert into orders values ($1, $2, $3)', [order, NASTY, approver]);
  const check = await project.check('approval');
  const mails = project.mailbox.about(`Approve ${order}?`);
  const status = async () => (await project.sql('select status from orders where id = $1', [order]))[0].status;
  return {
    order,
    check,
    mails,
    id: requestIdOf(mails[0]),
    status,
    link: /http\S+\/answer\/\S+/.exec(mails[0].text)[0],
  };
}

const call = (path, { headers, ...options } = {}) =>
  fetch(path.startsWith('/') ? base + path : path, {
    redirect: 'manual',
    headers: { origin: base, ...headers },
    ...options,
  });
const as = (address) => ({ 'x-user': address });
const post = (path, fields, headers) => call(path, { method: 'POST', body: new URLSearchParams(fields), headers });

async function signedInPage(address) {
  const page = await (await browser.newContext()).newPage();
  page.problems = [];
  page.on('console', (message) => message.type() === 'error' && page.problems.push(message.text()));
  page.on('dialog', (dialog) => page.problems.push(`dialog: ${dialog.message()}`));
  const before = project.mailbox.about('Sign in').length;
  await page.goto(`${base}/me`);
  await page.getByLabel('Your e-mail address').fill(address);
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'Check your mail' }).waitFor();
  page.link = /http\S+/.exec((await project.mailbox.waitFor('Sign in', before + 1)).at(-1).text)[0];
  await page.goto(page.link);
  await page.getByRole('button', { name: `Sign in as ${address}` }).click();
  await page.waitForURL(`${base}/me`);
  return page;
}

describe('in a browser', () => {
  test('a person signs in by a link that works once, follows an order, approves it, and sees the change arrive', async () => {
    const request = await ask();
    const page = await signedInPage('ann@example.com');
    expect((await call(page.link)).status).toBe(410);

    await page.goto(`${base}/subscribe/orders/${request.order}`);
    await page.getByRole('button', { name: 'Subscribe', exact: true }).click();
    await page.getByRole('link', { name: 'For me' }).click();
    await page.getByRole('link', { name: `Approve ${request.order}?` }).click();
    await page.getByText(NASTY).waitFor();
    await page.getByRole('button', { name: 'APPROVE' }).click();
    await page.getByText('ann@example.com answered APPROVE').waitFor();
    await page.locator('#unread', { hasText: '1' }).waitFor();

    await page.getByRole('link', { name: /^Stream/ }).click();
    await page.getByText('status changed from new to approved by ann@example.com.').waitFor();
    await project.sql("update orders set customer = 'Live' where id = $1", [request.order]);
    await page.getByText(`customer changed from ${NASTY} to Live.`).waitFor();
    await page.locator('#unread').waitFor({ state: 'hidden' });
    expect(page.problems).toEqual([]);
  });

  test('an operator previews, checks, reads the mail in a sandbox, pauses, and holds maintenance', async () => {
    const page = await signedInPage('olga@example.com');
    await project.sql('insert into orders values ($1, $2, $3)', [++lastOrder, NASTY, 'raj@example.com']);
    await page.goto(`${base}/alerts/approval`);
    await page.getByRole('button', { name: 'Preview' }).click();
    await page.getByText('1 exception and 1 action. Nothing was sent').waitFor();
    await page.goBack();
    await page.getByRole('button', { name: 'Check now' }).click();
    await page.locator('h1', { hasText: 'succeeded' }).waitFor();
    await page.getByRole('link', { name: 'email' }).click();
    await page.frameLocator('iframe[sandbox=""]').getByText(NASTY).waitFor();

    await page.goto(`${base}/alerts/report`);
    await page.getByRole('button', { name: 'Pause' }).click();
    await page.getByRole('button', { name: 'Resume' }).waitFor();
    await page.getByRole('link', { name: 'Maintenance' }).click();
    await page.getByRole('button', { name: 'Start' }).click();
    await page.getByText('No query of ours runs in a source').waitFor();
    expect((await post('/subscribe/orders/1', { column: 'status' }, as('ann@example.com'))).status).toBe(409);
    await page.getByRole('button', { name: 'End maintenance' }).click();
    await page.getByRole('heading', { name: 'Start a window' }).waitFor();
    expect(page.problems).toEqual([]);
  });

  test('a person ticks several requests and answers them together, each with its own second look', async () => {
    const mine = [];
    while (mine.length < 4) mine.push(await ask('mia@example.com'));
    const page = await signedInPage('mia@example.com');
    for (const { order } of mine.slice(0, 3)) await page.getByLabel(`Tick Approve ${order}?`).check();
    await page.getByRole('button', { name: 'Answer the ticked ones' }).click();
    await page.getByRole('heading', { name: 'Answer 3 at once' }).waitFor();
    await project.sql("update orders set customer = 'Another' where id = $1", [mine[1].order]);
    await page.getByRole('button', { name: 'APPROVE' }).click();
    await page.getByText('It was not carried out: customer had changed').waitFor();
    await project.settle();
    const approved = 'approved by mia@example.com';
    expect(await Promise.all(mine.map(({ status }) => status()))).toEqual([approved, 'new', approved, 'new']);
    const others = await ask();
    const path = `/me/together?id=${mine[3].id}&id=${others.id}`;
    expect((await post(path, { keyword: 'APPROVE' }, as('mia@example.com'))).status).toBe(404);
    expect([await mine[3].status(), await others.status(), page.problems]).toEqual(['new', 'new', []]);

    await page.getByRole('link', { name: 'Deputy' }).click();
    await page.getByLabel("Deputy's address").fill('max@example.org');
    await page.getByLabel('Last day').fill('2027-03-05');
    await page.keyboard.press('Enter');
    await page.getByText('Choose someone with an address at example.com').waitFor();
    await page.getByLabel("Deputy's address").fill('max@example.com');
    await page.keyboard.press('Enter');
    await page.getByRole('button', { name: 'End' }).waitFor();
    await expect
      .poll(() => project.mailbox.about(`Approve ${mine[3].order}?`).at(-1).recipients)
      .toEqual(['max@example.com']);
    await post('/me/deputy/end', { person: 'mia@example.com' }, as('max@example.com'));
    expect(await project.json('delegations')).toHaveLength(1);
  });
});

test("a request's link acts only on POST, as its own recipient, and afterwards says what happened", async () => {
  const request = await ask();
  expect(request.mails.map(({ recipients, text }) => [recipients, text.includes('/answer/')])).toEqual([
    [['ann@example.com'], true],
    [['carl@example.com'], false],
  ]);
  expect((await call(`${request.link}?keyword=APPROVE`)).status).toBe(200);
  expect(await (await post(request.link, { keyword: 'REJECT' })).text()).toContain('reason');
  expect((await showRequest(project.context, request.id)).status).toBe('open');
  await post(request.link, { keyword: 'REJECT', 'variable.reason': 'too dear' });
  await expect.poll(request.status).toBe('rejected by ann@example.com');
  expect(await (await post(request.link, { keyword: 'APPROVE' })).text()).toMatch(
    /your answer was not taken[\s\S]*answered REJECT/,
  );
  expect((await call(`${request.link}x`)).status).toBe(404);
});

test('every route is closed to a stranger, shows another person nothing of anyone else, and lets an auditor only look', async () => {
  const request = await ask();
  const pending = await project.ask('report', { at: '2999-01-01', as: 'ann@example.com' });
  const [action] = (await project.show(request.check.id)).ledger;
  const [message] = (await project.store.query('select id from rowbell.messages where request_id = $1', [request.id]))
    .rows;
  const fill = (path) =>
    path
      .replace(
        ':id',
        path.includes('requests')
          ? request.id
          : path.includes('/me/checks')
            ? pending.id
            : path.includes('/api/actions')
              ? action.id
              : request.check.id,
      )
      .replace(':scope/:key', `${action.exception.scope}/${action.exception.key}`)
      .replace(':action', action.id)
      .replace(':name', 'approval')
      .replace(':message', message.id)
      .replace(':address', 'ann@example.com')
      .replace(':watch', 'orders')
      .replace(':key', request.order)
      .replace(/:\w+/, 'x')
      .replace('*', 'x');
  const routes = [
    ...new Set(
      createApp(project.context)
        .routes.filter(({ method }) => method !== 'ALL')
        .map(({ method, path }) => `${method} ${path}`),
    ),
  ];
  expect(routes.length).toBeGreaterThan(80);
  const reached = async (headers) => {
    const open = [];
    for (const route of routes) {
      const [method, path] = route.split(' ');
      const response = await call(fill(path), {
        method,
        headers,
        body:
          method === 'POST' ? new URLSearchParams({ keyword: 'APPROVE', column: 'status', through: '1' }) : undefined,
      });
      const live = path.endsWith('/live');
      expect(live ? '' : await response.text(), route).not.toMatch(/ann@example|onerror|Approve \d/);
      if (live) await response.body.cancel();
      if (response.status < 400 && !/^\/(sign-in|me$)/.test(response.headers.get('location') ?? '')) open.push(route);
    }
    return open.filter((route) => !route.includes('/assets/'));
  };
  expect(await reached({})).toEqual(['GET /healthz', 'GET /sign-in', 'GET /sign-in/sent']);
  expect(
    (await reached(as('bob@example.com'))).filter(
      (route) => !/ \/(healthz|sign-in.*|sign-on.*|subscribe)$/.test(route),
    ),
  ).toEqual([
    'GET /me/decisions',
    'GET /me',
    'GET /search',
    'GET /me/together',
    'POST /me/together',
    'GET /me/deputy',
    'POST /me/deputy/end',
    'GET /me/stream',
    'POST /me/stream/read',
    'GET /me/stream/live',
    'GET /me/subscriptions',
    'POST /me/preferences',
  ]);
  for (const route of routes.filter(
    (each) => !/ \/(me|sign|dev|answer|snooze|mailbox|subscribe|api\/(stream|.*why))/.test(each),
  )) {
    const [method, path] = route.split(' ');
    const { status } = await call(fill(path), {
      method,
      headers: as('audrey@example.com'),
      body: method === 'POST' ? 'keyword=APPROVE' : undefined,
    });
    expect(status, route).toBeOneOf(method === 'POST' || /preview|withdraw/.test(path) ? [401, 403] : [200]);
  }
  expect([await request.status(), (await project.show(pending.id)).status]).toEqual(['new', 'pending']);

  await post(`/me/checks/${pending.id}`, { at: '2998-01-01T10:00', 'input.day': '2027-02-02' }, as('ann@example.com'));
  expect(await project.show(pending.id)).toMatchObject({
    run_at: new Date('2998-01-01T10:00Z'),
    inputs: { day: '2027-02-02' },
  });
  for (const route of routes.filter(
    (each) =>
      each.startsWith('GET') &&
      !/live|mailbox|sign-on$|:secret|\/me\/alerts|\/me\/req|\/api\/(stream|.*why)/.test(each),
  )) {
    expect((await call(fill(route.slice(4)), { headers: as('olga@example.com') })).status, route).toBeLessThan(400);
  }
});

test('a form from another site is refused, and pages carry a strict policy', async () => {
  for (const from of [{ origin: 'https://evil.example' }, { origin: 'null' }, { 'sec-fetch-site': 'same-site' }]) {
    expect((await post('/alerts/approval/pause', {}, { ...as('olga@example.com'), ...from })).status).toBe(403);
  }
  expect((await post('/api/pause', {}, as('olga@example.com'))).status).toBe(401);
  expect((await call('/sign-in')).headers.get('content-security-policy')).toMatch(/^default-src 'none';(?!.*unsafe)/);
});

test("a proxy's header counts only from the proxy, and a session only until signing out", async () => {
  const app = createApp(project.context);
  const from = (remoteAddress) =>
    app.request('/me', { headers: as('olga@example.com') }, { incoming: { socket: { remoteAddress } } });
  expect([
    (await from('127.0.0.1')).status,
    (await from('::ffff:127.0.0.1')).status,
    (await from('127.0.0.2')).status,
  ]).toEqual([200, 200, 302]);
  const name = (await post('/sign-out', {})).headers.get('set-cookie').split('=')[0];
  const cookie = { cookie: `${name}=${await startSession(project.context, 'bob@example.com')}` };
  expect((await call('/me', { headers: cookie })).status).toBe(200);
  await post('/sign-out', {}, cookie);
  expect((await call('/me', { headers: cookie })).status).toBe(302);
});

test('sign-in does not reveal who exists, and is limited', async () => {
  await ask('raj@example.com');
  const answers = async (address) => {
    const all = [];
    for (let time = 0; time < 6; time++)
      all.push(
        await post('/sign-in', { address, next: '//evil.example' }).then(async (response) => [
          response.status,
          await response.text(),
        ]),
      );
    return all;
  };
  const before = project.mailbox.about('Sign in').length;
  const unknown = await answers('nobody@example.com');
  expect(await answers('raj@example.com')).toEqual(unknown);
  expect(unknown.map(([status]) => status)).toEqual([303, 303, 303, 303, 303, 429]);
  const mails = (await project.mailbox.waitFor('Sign in', before + 5)).slice(before);
  expect(mails.map(({ recipients, text }) => [recipients[0], text.includes('evil')])).toEqual(
    Array(5).fill(['raj@example.com', false]),
  );
});

describe('the API', () => {
  const bearer = async (name, scope) => ({
    authorization: `Bearer ${await createToken(project.context, name, scope)}`,
  });

  test('does what the CLI does, paged, in the shapes that its OpenAPI document gives', async () => {
    const headers = { authorization: `Bearer ${(await project.json('token', 'create', 'full')).token}` };
    const request = await ask();
    const api = async (route, path, body) => {
      const response = await call(path, { headers, method: route.split(' ')[0], body: body && JSON.stringify(body) });
      const value = await response.json();
      expect(response.status, JSON.stringify(value)).toBe(200);
      return ENDPOINTS.find((each) => `${each.method.toUpperCase()} ${each.path}` === route).output.parse(value);
    };
    const check = await api('POST /api/alerts/:name/check', '/api/alerts/report/check', {
      wait: true,
      inputs: { day: '2-FEB-2027' },
    });
    expect(check).toMatchObject({ status: 'succeeded', actor: 'token:full', inputs: { day: '2027-02-02' } });
    const ids = {
      checks: request.check.id,
      requests: request.id,
      alerts: 'approval',
      signatures: 'ann@example.com',
      actions: (await project.show(request.check.id)).ledger[0].id,
    };
    for (const { path, input } of ENDPOINTS.filter(({ method }) => method === 'get')) {
      const query = new URLSearchParams(
        Object.entries({ key: '1', user: 'ann@example.com' }).filter(([name]) => name in input.shape),
      );
      await api(`GET ${path}`, `${path.replace(/:\w+/, ids[path.split('/')[2]])}?${query}`);
    }
    expect(
      await api('POST /api/requests/:id/respond', `/api/requests/${request.id}/respond`, {
        keyword: 'approve',
        as: 'ann@example.com',
      }),
    ).toMatchObject({ status: 'answered' });

    const paged = [];
    for (let next = '/api/checks?limit=2'; next; ) {
      const response = await call(next, { headers });
      paged.push(...(await response.json()).map(({ id }) => id));
      next = /<(.+)>/.exec(response.headers.get('link'))?.[1];
    }
    expect(paged).toEqual((await project.history()).map(({ id }) => id));
    expect(Object.keys((await (await call('/api/openapi.json', { headers })).json()).paths)).toContain(
      '/api/checks/{id}/retry',
    );
  });

  test('holds a token to its scope, stores only its hash, and forgets it when revoked', async () => {
    const [read, inbound] = [await bearer('read', 'read'), await bearer('mta', 'inbound')];
    const request = await ask();
    const body = await replyTo(request.mails[0], 'APPROVE');
    const statuses = async (headers) => [
      (await call('/api/alerts', { headers })).status,
      (await call('/api/purge', { method: 'POST', headers })).status,
      (await call('/inbound', { method: 'POST', headers, body })).status,
    ];
    expect([await statuses(read), await statuses(inbound)]).toEqual([
      [200, 403, 403],
      [403, 403, 200],
    ]);
    await expect.poll(request.status).toBe('approved by ann@example.com');
    expect(await (await call('/metrics', { headers: read })).text()).toMatch(
      /rowbell_checks_last_hour\{alert="approval",status="succeeded"\} \d+[\s\S]*rowbell_open_requests \d+[\s\S]*rowbell_outbox_lag_seconds\{source="shop"\}/,
    );
    expect(
      JSON.stringify((await project.store.query("select encode(hash, 'escape'), * from rowbell.credentials")).rows),
    ).not.toContain(read.authorization.slice(-20));
    await revokeToken(project.context, 'read');
    expect(await statuses(read)).toEqual([401, 401, 401]);
  });

  test.each([
    ['/api/alerts/report/check', '{', 400, 'not JSON'],
    ['/api/alerts/report/check', '{"input": {}}', 400, 'Did you mean "inputs"?'],
    ['/api/alerts/report/check', '{"inputs": {"day": "soon"}}', 400, '"soon"'],
    ['/api/alerts/report/check', '{"as": "\\u0000"}', 400, 'no text'],
    ['/api/alerts/reprot/check', '{}', 404, 'Did you mean "report"?'],
    ['/api/checks/99999999999999999999/retry', '{}', 404, 'no check'],
    ['/api/pause', 'x'.repeat(300_000), 413, '256 KB'],
    ['/inbound', '{"text": "APPROVE"}', 400, 'raw mail'],
  ])('refuses a bad POST to %s, and names the cause (%#)', async (path, body, status, cause) => {
    const response = await call(path, { method: 'POST', headers: await bearer(`bad${lastOrder++}`, 'full'), body });
    expect([response.status, (await response.json()).error]).toEqual([status, expect.stringContaining(cause)]);
  });
});

test('a POST may come in chunks, or with no body at all', async () => {
  const post = (token, path, ...chunks) =>
    new Promise((answered, failed) => {
      const headers = { authorization: `Bearer ${token}` };
      const sending = httpRequest(`${base}${path}`, { method: 'POST', headers }, (response) =>
        answered(response.resume().statusCode),
      ).on('error', failed);
      if (chunks.length === 0) for (const name of ['content-length', 'transfer-encoding']) sending.removeHeader(name);
      for (const chunk of chunks) sending.write(chunk);
      sending.end();
    });
  expect(await post(await createToken(project.context, 'bare', 'full'), '/api/alerts/report/resume')).toBe(200);
  expect(
    await post(
      await createToken(project.context, 'chunks', 'inbound'),
      '/inbound',
      'From: ann@example.com\r\nSubject: In chunks\r\n',
      '\r\nHello\r\n',
    ),
  ).toBe(200);
  expect((await project.store.query("select from rowbell.replies where subject = 'In chunks'")).rowCount).toBe(1);
});
